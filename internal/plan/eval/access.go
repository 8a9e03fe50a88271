package eval

import (
	"go/ast"
	"go/constant"
	"go/token"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// value writes code for any expression.
func (c *Compiler) value(n ast.Expr) Value {
	outer := c.node
	c.node = n
	v, ok := c.restore(n)
	if !ok {
		v = c.compute(n)
	}
	if v.Type != nil && c.Redact.Value(v.Type) != nil {
		panic(c.redacted(n))
	}
	c.node = outer
	return v
}

func (c *Compiler) compute(n ast.Expr) Value {
	switch n := n.(type) {
	case *ast.ParenExpr:
		return c.value(n.X)
	case *ast.BasicLit:
		if k := constant.MakeFromLiteral(n.Value, n.Kind, 0); n.Kind != token.IMAG && k.Kind() != constant.Unknown {
			return Value{constant: k}
		}
	case *ast.Ident:
		return c.ident(n)
	case *ast.SelectorExpr:
		if paths := c.packages(n.X); len(paths) > 0 {
			return c.packageMember(n, paths)
		}
		return c.field(n, c.value(n.X))
	case *ast.StarExpr:
		return c.deref(n.X, c.expr.Text(n.X), c.value(n.X))
	case *ast.IndexExpr:
		return c.element(n)
	case *ast.SliceExpr:
		return c.slice(n)
	case *ast.TypeAssertExpr:
		return c.assert(n)
	case *ast.CompositeLit:
		t := c.concreteType(n.Type)
		if len(n.Elts) == 0 && t.Size <= maxMerged && (t.Kind == reflect.Struct || t.Kind == reflect.Array) {
			return c.merged(t, func(func(Value), vm.Label) {}) // the zero value
		}
	case *ast.CallExpr:
		return c.call(n)
	case *ast.UnaryExpr:
		return c.unary(n)
	case *ast.BinaryExpr:
		return c.binary(n)
	}
	panic(c.mistake(n, "a probe cannot evaluate %s", c.expr.Text(n)))
}

func (c *Compiler) deref(n ast.Node, name string, v Value) Value {
	switch {
	case v.kind() != reflect.Pointer:
		panic(c.mistake(n, "%s is %s, not a pointer", name, v.typeName()))
	case goruntime.Opaque(v.Type):
		panic(c.mistake(n, "%s has a type parameter's type, and this code serves every pointer type; say which, as in %[1]s.(*T)", name))
	case v.kept:
		panic(c.tooLate(n))
	case c.Redact.Value(v.Type.Elem()) != nil:
		panic(c.redacted(n))
	}
	addr := c.word(v, 0, 8)
	c.A.JumpIf(vm.OpEq, addr, vm.RegZero, c.fail(probes.Unreadable, "%s is nil", name))
	return At(v.Type.Elem(), addr, 0).within(v, c.Runtime.PtrElem)
}

func (c *Compiler) field(n *ast.SelectorExpr, v Value) Value {
	name := c.expr.Text(n.X)
	if v.kind() == reflect.Interface {
		panic(c.mistake(n.Sel, "%s is an interface; say what it holds, as in %[1]s.(*T).%[2]s", name, n.Sel.Name))
	}
	if v.kind() == reflect.Pointer {
		v = c.deref(n.X, name, v)
	}
	if v.kind() != reflect.Struct {
		panic(c.mistake(n.Sel, "%s is %s, which has no fields", name, v.typeName()))
	}
	names := goruntime.HiddenFields(v.Type)
	if getter, ok := c.Runtime.Known.MessageGetter(v.Type, "Get"+n.Sel.Name); ok && slices.Contains(names, n.Sel.Name) {
		return c.messageGetter(n, n.X, v, getter)
	}
	for _, path := range goruntime.Selectable(v.Type) {
		if names = append(names, path[len(path)-1].Name); names[len(names)-1] != n.Sel.Name {
			continue
		}
		return c.selectPath(n, n.X, v, path)
	}
	panic(c.unknown(n.Sel, v.Type.Name+" has no field "+n.Sel.Name, names))
}

// selectPath writes n, which takes a path of fields from v, the value of x.
func (c *Compiler) selectPath(n, x ast.Expr, v Value, path []gobin.Field) Value {
	name := c.expr.Text(x)
	for _, f := range path {
		if v.kind() == reflect.Pointer {
			v = c.deref(x, name, v)
		}
		c.refuseNamed(n, f.Name, f.Type)
		c.guardField(v, f)
		buffer := c.buffer(v, f)
		v, name = c.fieldOf(v, f), name+"."+f.Name
		v.whole = buffer
	}
	return v
}

// sequence returns the first element of a string, a slice or an array that is
// in memory, and its length.
func (c *Compiler) sequence(n ast.Expr, v Value) (first Value, length vm.Operand) {
	if v.kind() == reflect.Pointer && v.Type.Elem().Kind == reflect.Array {
		v = c.deref(n, c.expr.Text(n), v)
	}
	switch v.kind() {
	case reflect.String:
		t := c.text(v)
		return Value{Type: gobin.Predeclared("uint8"), Pieces: []Piece{{Size: 1, Where: t.where, Reg: t.at}}, kept: v.kept}, t.length
	case reflect.Slice:
		start, count := c.word(v, 0, 8), c.word(v, 8, 8)
		c.guardHeader(v, start, count, v.Type.Elem().Size)
		return At(v.Type.Elem(), start, 0).within(v, c.Runtime.SliceElem), count
	case reflect.Array:
		first = v.part(v.Type.Elem(), 0).within(v, c.Runtime.ArrayElem)
		if len(v.Pieces) != 1 || v.Pieces[0].Where == InRegister {
			return first, vm.Imm(min(v.Type.Len(), 1)) // a longer array is never in registers
		}
		return first, vm.Imm(v.Type.Len())
	}
	panic(c.mistake(n, "%s is %s, which has no elements%s", c.expr.Text(n), v.typeName(), c.advice(n, v)))
}

// guardHeader fails if the words that were read of a string or a slice in memory lead past the end of an
// allocation. A condition shows nothing and runs on every hit, so it is spared.
func (c *Compiler) guardHeader(v Value, pointer, length vm.Reg, elementBytes int64) {
	if c.expr != c.When && len(v.Pieces) == 1 && v.Pieces[0].Where == InTarget {
		torn := c.fail(probes.Unreadable, "it was changing while it was read")
		walk.JumpIfOverrun(c.A, c.Bin, c.Runtime.Heap, pointer, length, elementBytes, torn)
	}
}

// advance returns the element that is i after first.
func (c *Compiler) advance(first Value, i vm.Reg) Value {
	if len(first.Pieces) == 1 && first.Pieces[0].Where >= InTarget {
		p := first.Pieces[0]
		at := c.A.Calc(vm.OpMul, i, vm.Imm(first.Type.Size))
		c.A.Do(vm.OpAdd, at, at, p.Reg)
		p.Reg = at
		return Value{Type: first.Type, Pieces: []Piece{p}, RealType: first.RealType}
	}
	return first
}

func (c *Compiler) element(n *ast.IndexExpr) Value {
	v := c.typed(n.X, c.value(n.X))
	if v.kind() == reflect.Map {
		return c.lookupKey(n, v).within(v, c.Runtime.MapElem)
	}
	if words := v.Type.Fields(); v.Type.Untyped && len(words) > 0 {
		i := c.index(n.Index)
		if i.constant == nil || uint64(constantBits(i)) >= uint64(len(words)) {
			panic(c.mistake(n.Index, "untyped words take a constant index below %d", len(words)))
		}
		return c.fieldOf(v, words[constantBits(i)])
	}
	first, length := c.sequence(n.X, v)
	i := c.number(c.index(n.Index))
	c.A.JumpIf(vm.OpNotBelow, i, length, c.fail(probes.Unreadable, "the index is out of range"))
	if first.kept {
		c.A.JumpIf(vm.OpNotBelow, i, vm.Imm(keptTextBytes), c.notKept())
	}
	c.guardByte(v, i)
	c.guardElement(first, i)
	return c.advance(first, i)
}

func (c *Compiler) slice(n *ast.SliceExpr) Value {
	a, v := c.A, c.value(n.X)
	if n.Slice3 || v.constant != nil || v.kind() != reflect.String && v.kind() != reflect.Slice {
		panic(c.mistake(n, "a probe can slice only a string or a slice, with two bounds"))
	}
	if v.kept {
		panic(c.tooLate(n.X))
	}
	if v.hexGroups != nil {
		panic(c.mistake(n, "a probe cannot slice the text of an ID; use strings.HasPrefix or strings.HasSuffix"))
	}
	first, length := c.sequence(n.X, v)
	low, high := vm.RegZero, a.New(length)
	room := high
	if v.kind() == reflect.Slice && n.High != nil {
		room = c.word(v, 16, 8)
	}
	if n.Low != nil {
		low = c.number(c.index(n.Low))
	}
	if n.High != nil {
		high = c.number(c.index(n.High))
	}
	outside := c.fail(probes.Unreadable, "the bounds are out of range")
	a.JumpIf(vm.OpBelow, room, high, outside)
	a.JumpIf(vm.OpBelow, high, low, outside)
	a.If(vm.OpBelow, low, high, func() { c.guardElement(first, low) })
	start := a.Calc(vm.OpMul, low, vm.Imm(first.Type.Size))
	a.Do(vm.OpAdd, start, start, first.Pieces[0].Reg)
	words := Words(start, a.Calc(vm.OpSub, high, low))
	if v.kind() == reflect.Slice {
		words = Words(start, words[1].Reg, a.Calc(vm.OpSub, c.word(v, 16, 8), low))
	}
	return Value{Type: v.Type, Pieces: words, whole: c.wholeOf(v)}.within(v)
}

// dynamicType returns the descriptor of what an interface holds, or 0.
func (c *Compiler) dynamicType(v Value) vm.Reg {
	t := c.word(v, 0, 8)
	if v.Type.EmptyInterface() {
		return t
	}
	t = c.A.New(t)
	c.A.If(vm.OpNe, t, vm.RegZero, func() {
		c.A.Peek(t, t.Plus(c.Runtime.ItabType), 8, c.fail(probes.Unreadable, "its memory could not be read"))
	})
	return t
}

// held returns what an interface holds, and goes to other unless that is a t.
func (c *Compiler) held(n ast.Node, v Value, t *gobin.Type, other vm.Label) Value {
	if known, err := c.Bin.LookupType(t.Path); err == nil {
		t = known
	}
	flags, err := c.Bin.Read(t.Runtime+uint64(c.Runtime.DirectByte), 1)
	if t.Runtime == 0 || err != nil {
		panic(c.mistake(n, "no interface in this build can hold a %s", t.Name))
	}
	if method := c.Bin.MissingMethod(t, v.Type); method != "" {
		advice := ""
		if pointer, err := c.Bin.LookupType("*" + t.Path); err == nil && c.Bin.MissingMethod(pointer, v.Type) == "" {
			advice = "; did you mean " + c.spell(pointer) + "?"
		}
		panic(c.mistake(n, "%s has no method %s, so no %s holds one%s", t.Name, method, v.Type.Name, advice))
	}
	c.A.JumpIf(vm.OpNe, c.dynamicType(v), vm.RegBias.Plus(int64(t.Runtime)), other)
	if flags[0]&c.Runtime.DirectMask != 0 {
		return v.part(t, 8)
	}
	if v.kept {
		panic(c.tooLate(n))
	}
	return At(t, c.word(v, 8, 8), 0)
}

func (c *Compiler) assert(n *ast.TypeAssertExpr) Value {
	v := c.value(n.X)
	if v.kind() != reflect.Interface && !hasShape(v.Type) || n.Type == nil {
		panic(c.mistake(n.X, "%s is %s, not an interface", c.expr.Text(n.X), v.typeName()))
	}
	t := c.concreteType(n.Type)
	if v.kind() != reflect.Interface {
		return c.assertShape(n, v, t)
	}
	return c.held(n.Type, v, t, c.fail(probes.Unreadable, "%s does not hold a %s", c.expr.Text(n.X), t.Name))
}
