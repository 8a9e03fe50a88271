package eval

import (
	"encoding/binary"
	"go/ast"
	"go/token"
	"maps"
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

func isError(v Value) bool { return v.kind() == reflect.Interface && !v.Type.EmptyInterface() }

// NillableError reports whether t is error, or an interface or a pointer that implements it.
func (c *Compiler) NillableError(t *gobin.Type) bool {
	errorType, err := c.Bin.LookupType("error")
	return t.Path == "error" || err == nil && errorType.Runtime != 0 &&
		(t.Kind == reflect.Interface || t.Kind == reflect.Pointer) && c.Bin.MissingMethod(t, errorType) == ""
}

// errorArgument returns one as the type error, which what it wraps has too.
func (c *Compiler) errorArgument(n ast.Expr) Value {
	err := c.value(n)
	if !isError(err) {
		panic(c.mistake(n, "%s is %s, not an error", c.expr.Text(n), err.typeName()))
	}
	if err.kept {
		panic(c.tooLate(n))
	}
	if t := c.Runtime.Known.Named("error"); t != nil {
		err.Type = t
	}
	return err
}

// eachError writes a loop over an error and all that it wraps, depth first as in
// package errors. visit may jump out, or to unwrap for the loop to go on at once.
// The code that unknown writes runs for an error whose Unwrap is not a getter.
func (c *Compiler) eachError(err Value, visit func(link Value, descriptor vm.Reg, unwrap vm.Label), unknown func()) {
	// A frame is a slice that an Unwrap returned: the address of its next error, and how many are left.
	const frameBytes, errorBytes = 16, 16
	a, frames := c.A, c.reserve(frameBytes*goruntime.MaxChain)
	defer a.Scope()()
	table, data := a.New(c.word(err, 0, 8)), a.New(c.word(err, 8, 8))
	link, top, count := Value{Type: err.Type, Pieces: Words(table, data)}, a.New(vm.Imm(frames)), a.New(vm.RegZero)
	load := func(from Value) {
		first, second := c.word(from, 0, 8), c.word(from, 8, 8)
		a.Set(table, first)
		a.Set(data, second)
	}
	unwrap, pop, done := a.Label(), a.Label(), a.Label()

	again := a.Here()
	a.Do(vm.OpAdd, count, count, vm.Imm(1))
	tooMany := c.fail(probes.SizeLimit, "the chain has more than %d errors", goruntime.MaxChain)
	a.JumpIf(vm.OpEq, table, vm.RegZero, pop)
	a.JumpIf(vm.OpNotBelow, count, vm.Imm(goruntime.MaxChain+1), tooMany)
	descriptor := c.dynamicType(link)
	visit(link, descriptor, unwrap)

	a.Bind(unwrap)
	onHeld(c, link, descriptor, c.unwrappers(), func(g getter, wrapper Value) {
		for _, f := range g.path {
			wrapper = wrapper.part(f.Type, f.Offset)
		}
		if g.result.Kind == reflect.Interface {
			load(wrapper)
			a.Jump(again)
			return
		}
		a.Store(top, c.word(wrapper, goruntime.PointerAt, 8))
		a.Store(top.Plus(8), c.word(wrapper, goruntime.LenAt, 8))
		a.Do(vm.OpAdd, top, top, vm.Imm(frameBytes))
		a.Jump(pop)
	})
	c.ifHasMethod(descriptor, unknown, "Unwrap")

	a.Bind(pop)
	a.JumpIf(vm.OpEq, top, vm.Imm(frames), done)
	next, left := a.Loaded(top.Plus(-frameBytes), 8), a.Loaded(top.Plus(8-frameBytes), 8)
	a.If(vm.OpEq, left, vm.RegZero, func() {
		a.Do(vm.OpSub, top, top, vm.Imm(frameBytes))
		a.Jump(pop)
	})
	a.Store(top.Plus(-frameBytes), a.New(next.Plus(errorBytes)))
	a.Store(top.Plus(8-frameBytes), a.New(left.Plus(-1)))
	load(At(err.Type, next, 0))
	a.Jump(again)
	a.Bind(done)
}

// unwrappers returns the errors whose Unwrap only returns an error, or a slice of them.
func (c *Compiler) unwrappers() map[*gobin.Type]getter {
	if c.wrappers == nil {
		c.wrappers = c.heldGetters("Unwrap", func(e *goruntime.Error) string { return e.Unwrap })
		maps.DeleteFunc(c.wrappers, func(_ *gobin.Type, g getter) bool {
			return g.result.Path != "error" && g.result.Path != "[]error"
		})
	}
	return c.wrappers
}

func (c *Compiler) opaqueChain(methods string) vm.Label {
	return c.fail(probes.Unreadable, "the chain has an error with an %s method that a probe cannot call; assert its type", methods)
}

// anyError goes to no unless test, which is given where to go for true, does so for an error of a chain.
// It is undecided if none is found, and test has called doubt or the chain was not followed to its end.
func (c *Compiler) anyError(err Value, methods string, no vm.Label, test func(e chainLink)) {
	a, yes := c.A, c.A.Label()
	inDoubt := a.New(vm.RegZero)
	doubt := func() { a.Set(inDoubt, vm.Imm(1)) }
	c.eachError(err, func(link Value, descriptor vm.Reg, unwrap vm.Label) {
		test(chainLink{link, descriptor, yes, unwrap, doubt})
	}, doubt)
	a.JumpIf(vm.OpEq, inDoubt, vm.RegZero, no)
	a.Jump(c.opaqueChain(methods))
	a.Bind(yes)
}

// A chainLink is an error that is being tested.
type chainLink struct {
	Value
	descriptor vm.Reg
	yes, next  vm.Label
	doubt      func()
}

func (c *Compiler) errorIs(n *ast.CallExpr, no vm.Label) {
	a, err, target := c.A, c.errorArgument(n.Args[0]), c.typed(n.Args[1], c.value(n.Args[1]))
	done := a.Label()
	a.If(vm.OpEq, c.word(err, 0, 8), vm.RegZero, func() {
		c.equal(n, err, target, no)
		a.Jump(done)
	})
	c.anyError(err, "Unwrap or Is", no, func(e chainLink) {
		c.not(e.yes, func(other vm.Label) { c.equal(n, e.Value, target, other) })
		c.knownIs(n, e, target)
		c.ifHasMethod(e.descriptor, e.doubt, "Is")
	})
	a.Bind(done)
}

// knownIs does what the Is methods of known errors do, and falls through for any other.
func (c *Compiler) knownIs(n ast.Node, e chainLink, target Value) {
	a := c.A
	hasIs := func(k *goruntime.Known) bool { return k.Error != nil && (k.Error.Is != nil || k.Error.IsOnlyOwnType) }
	for known, t := range c.Runtime.Known.Described(hasIs) {
		a.If(vm.OpEq, e.descriptor, vm.RegBias.Plus(int64(t.Runtime)), func() {
			switch {
			case known.Error.IsOnlyOwnType && target.kind() == reflect.Interface:
				a.JumpIf(vm.OpNe, c.dynamicType(target), e.descriptor, e.next)
			case known.Error.IsOnlyOwnType && target.Type.Path != t.Path:
				a.Jump(e.next)
			case known.Error.Is != nil && c.Bin.HasDWARF(): // by which the variables of its meanings are found
				number := c.number(At(t, c.word(e.Value, 8, 8), 0))
				for _, meaning := range known.Error.Is {
					c.means(n, number, meaning, target, e.yes, e.next)
				}
				a.Jump(e.next)
			}
		})
	}
}

// means decides if the number has this meaning, and otherwise falls through.
func (c *Compiler) means(n ast.Node, number vm.Reg, meaning goruntime.Meaning, target Value, yes, no vm.Label) {
	a := c.A
	addr, errorType, ok := c.Bin.Global(meaning.Target.Package, meaning.Target.Name)
	if !ok || target.kind() != reflect.Interface {
		return
	}
	for _, errno := range meaning.Numbers {
		a.If(vm.OpEq, number, vm.Imm(errno), func() {
			c.equal(n, target, At(errorType, a.New(vm.RegBias.Plus(int64(addr))), 0), no)
			a.Jump(yes)
		})
	}
}

// errorAs writes errors.As(err, new(T)) or errors.As(err, &v). It sets nothing.
func (c *Compiler) errorAs(n *ast.CallExpr, no vm.Label) {
	err, t := c.errorArgument(n.Args[0]), c.asTarget(n.Args[1])
	c.anyError(err, "Unwrap or As", no, func(e chainLink) {
		c.not(e.yes, func(other vm.Label) { c.held(n.Args[1], e.Value, t, other) })
		c.ifHasMethod(e.descriptor, e.doubt, "As")
	})
}

// asTarget returns the type that the second argument of errors.As points to.
func (c *Compiler) asTarget(n ast.Expr) *gobin.Type {
	switch n := ast.Unparen(n).(type) {
	case *ast.CallExpr:
		if calleeName(n) == "new" && len(n.Args) == 1 {
			return c.concreteType(n.Args[0])
		}
	case *ast.UnaryExpr:
		if literal, ok := n.X.(*ast.CompositeLit); ok && n.Op == token.AND {
			return c.concreteType(literal.Type)
		}
		if name, ok := n.X.(*ast.Ident); ok && n.Op == token.AND {
			if v := c.scope.lookup(name.Name); v != nil && v.Type != nil && v.Type.Kind != reflect.Interface {
				return v.Type
			}
		}
	}
	panic(c.mistake(n, "name the error's type here, as in new(*fs.PathError)"))
}

// errorAsType writes errors.AsType[T](err), without its second result.
func (c *Compiler) errorAsType(n *ast.CallExpr) Value {
	generic, ok := ast.Unparen(n.Fun).(*ast.IndexExpr)
	if !ok {
		panic(c.mistake(n.Fun, "name the error's type, as in errors.AsType[*fs.PathError]"))
	}
	err, t := c.errorArgument(n.Args[0]), c.concreteType(generic.Index)
	if t.Size > maxMerged {
		panic(c.mistake(generic.Index, "%s is too large to be copied; use errors.As", t.Name))
	}
	return c.merged(t, func(set func(Value), _ vm.Label) {
		undecided := func() { c.A.Jump(c.opaqueChain("Unwrap or As")) }
		c.eachError(err, func(link Value, descriptor vm.Reg, _ vm.Label) {
			other := c.A.Label()
			set(c.held(generic.Index, link, t, other))
			c.A.Bind(other)
			c.ifHasMethod(descriptor, undecided, "As")
		}, undecided)
	})
}

// ifHasMethod writes then for a type, by its descriptor, that has a method with one of some names.
// A longer name than 7 bytes is known by those and by its length.
func (c *Compiler) ifHasMethod(descriptor vm.Reg, then func(), names ...string) {
	const methodCount, methodsAt, methodSize = 4, 8, 16 // in abi.UncommonType
	a, rt := c.A, c.Runtime
	defer a.Scope()()
	found, done, unreadable := a.Label(), a.Label(), c.fail(probes.Unreadable, "its memory could not be read")
	kind, uncommon := c.kindOf(descriptor), a.New(descriptor.Plus(rt.HeaderSize))
	for k, size := range rt.DescriptorSizes {
		if size != rt.HeaderSize {
			a.If(vm.OpEq, kind, vm.Imm(k), func() { a.Set(uncommon, descriptor.Plus(size)) })
		}
	}
	method := a.Calc(vm.OpAdd, uncommon, a.Peeked(uncommon.Plus(methodsAt), 4, unreadable))
	a.For(a.New(vm.RegZero), a.Peeked(uncommon.Plus(methodCount), 2, unreadable), vm.Imm(1), func(vm.Label) {
		// A name is a byte of flags, its length and its text.
		at := a.Calc(vm.OpAdd, a.Peeked(method, 4, unreadable), vm.RegBias.Plus(int64(rt.Types)+1))
		start := a.Peeked(at, 8, unreadable)
		for _, name := range names {
			var want [8]byte
			size := min(1+len(name), len(want))
			copy(want[len(want)-size:], append([]byte{byte(len(name))}, name...))
			a.JumpIf(vm.OpEq, a.Calc(vm.OpShl, start, vm.Imm(64-8*size)), vm.Imm(binary.LittleEndian.Uint64(want[:])), found)
		}
		a.Set(method, method.Plus(methodSize))
	})
	a.Jump(done)
	a.Bind(found)
	then()
	a.Bind(done)
}
