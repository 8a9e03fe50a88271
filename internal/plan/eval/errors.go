package eval

import (
	"encoding/binary"
	"go/ast"
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

func isError(v Value) bool { return v.kind() == reflect.Interface && !v.Type.EmptyInterface() }

// nillableError reports whether t is error, or an interface or a pointer that implements it.
func (c *Compiler) nillableError(t *gobin.Type) bool {
	errorType, err := c.Bin.LookupType("error")
	return t.Path == "error" || err == nil && errorType.Runtime != 0 && (t.Kind == reflect.Interface || t.Kind == reflect.Pointer) && c.Bin.MissingMethod(t, errorType) == ""
}

// The two methods of a known error that may return a field.
func storedText(e *goruntime.Error) string { return e.Stored }
func unwrapped(e *goruntime.Error) string  { return e.Unwrap }

// pick goes to found if err is a known error whose method returns a field, with
// that field's two words in first and second.
func (c *Compiler) pick(err Value, method func(*goruntime.Error) string, first, second vm.Reg, found vm.Label) {
	a := c.A
	defer a.Scope()()
	dynamic := c.dynamicType(err)
	returnsField := func(known *goruntime.Known) bool { return known.Error != nil && method(known.Error) != "" }
	for known, t := range c.Runtime.Known.Described(returnsField) {
		if t.Kind != reflect.Pointer {
			continue
		}
		at, field := goruntime.Member(t.Elem(), method(known.Error))
		if field == nil || field.Kind == reflect.Slice {
			continue
		}
		a.If(vm.OpEq, dynamic, vm.RegBias.Plus(int64(t.Runtime)), func() {
			v := At(field, a.New(c.word(err, 8, 8)), at)
			a.Set(first, c.word(v, 0, 8))
			a.Set(second, c.word(v, 8, 8))
			a.Jump(found)
		})
	}
}

// errorText writes err.Error().
func (c *Compiler) errorText(n ast.Expr, err Value) Value {
	a, name := c.A, c.expr.Text(n)
	at, length, found := a.Temp(), a.Temp(), a.Label()
	a.JumpIf(vm.OpEq, c.word(err, 0, 8), vm.RegZero, c.fail(probes.Unreadable, "%s is nil", name))
	c.pick(err, storedText, at, length, found)
	a.Jump(c.fail(probes.Unreadable, "only errors from errors.New and fmt.Errorf store their text, and %s is another; use errors.Is, or assert its type", name))
	a.Bind(found)
	return Value{Type: basics["string"], Pieces: Words(at, length)}
}

// errorIs writes errors.Is. It is undecided where the answer hangs on a method
// that the target would have to run.
func (c *Compiler) errorIs(n *ast.CallExpr, no vm.Label) {
	a, err, target := c.A, c.value(n.Args[0]), c.typed(n.Args[1], c.value(n.Args[1]))
	if !isError(err) {
		panic(c.mistake(n.Args[0], "%s is %s, not an error", c.expr.Text(n.Args[0]), err.typeName()))
	}
	if err.kept {
		panic(c.tooLate(n.Args[0]))
	}
	yes, table, data := a.Label(), a.New(c.word(err, 0, 8)), a.New(c.word(err, 8, 8))
	link := Value{Type: err.Type, Pieces: Words(table, data)}
	a.For(a.New(vm.RegZero), vm.Imm(goruntime.MaxChain), vm.Imm(1), func(vm.Label) {
		inner := a.Label()
		c.not(yes, func(other vm.Label) { c.equal(n, link, target, other) })
		a.JumpIf(vm.OpEq, table, vm.RegZero, no)
		c.pick(link, unwrapped, table, data, inner)
		c.numberIs(n, link, target, yes, no)
		c.ifDecidesIs(c.dynamicType(link), c.fail(probes.Unreadable, "the chain has an error with an Unwrap or Is method that a probe cannot call; assert its type"))
		a.Jump(no)
		a.Bind(inner)
		a.JumpIf(vm.OpEq, table, vm.RegZero, no)
	})
	a.Jump(c.fail(probes.SizeLimit, "the chain has more than %d errors", goruntime.MaxChain))
	a.Bind(yes)
}

// numberIs decides if err is a known integer with an Is method, as syscall.Errno is, and otherwise falls through.
func (c *Compiler) numberIs(n ast.Node, err, target Value, yes, no vm.Label) {
	if !c.Bin.HasDWARF() {
		return // the variables that it would be compared with cannot be found
	}
	a := c.A
	hasIs := func(known *goruntime.Known) bool { return known.Error != nil && known.Error.Is != nil }
	for known, t := range c.Runtime.Known.Described(hasIs) {
		a.If(vm.OpEq, c.dynamicType(err), vm.RegBias.Plus(int64(t.Runtime)), func() {
			number := c.number(At(t, c.word(err, 8, 8), 0))
			for _, meaning := range known.Error.Is {
				c.means(n, number, meaning, target, yes, no)
			}
			a.Jump(no)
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

// ifDecidesIs goes to a label if the type with a descriptor has a method Unwrap or Is.
func (c *Compiler) ifDecidesIs(descriptor vm.Reg, to vm.Label) {
	const methodCount, methodsAt, methodSize = 4, 8, 16 // in abi.UncommonType
	a, rt := c.A, c.Runtime
	defer a.Scope()()
	unreadable := c.fail(probes.Unreadable, "its memory could not be read")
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
		for _, name := range []string{"\x06Unwrap", "\x02Is"} {
			var want [8]byte
			copy(want[8-len(name):], name)
			a.JumpIf(vm.OpEq, a.Calc(vm.OpShl, start, vm.Imm(64-8*len(name))), vm.Imm(binary.LittleEndian.Uint64(want[:])), to)
		}
		a.Set(method, method.Plus(methodSize))
	})
}
