package eval

import (
	"go/ast"
	"go/constant"
	"go/token"
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// branch writes code that goes to no if n is false, and otherwise falls through.
func (c *Compiler) branch(n ast.Expr, no vm.Label) {
	outer := c.node
	c.node = n
	defer c.A.Scope()()
	if c.isKept(n) || !c.decide(n, no) {
		v := c.typed(n, c.value(n))
		if v.kind() != reflect.Bool {
			panic(c.mistake(n, "%s is %s, not true or false", c.expr.Text(n), v.typeName()))
		}
		c.A.JumpIf(vm.OpEq, c.number(v), vm.RegZero, no)
	}
	c.node = outer
}

// decide is branch for the logical and the comparison operators, and reports
// whether n is one.
func (c *Compiler) decide(n ast.Expr, no vm.Label) bool {
	switch n := n.(type) {
	case *ast.ParenExpr:
		c.branch(n.X, no)
		return true
	case *ast.UnaryExpr:
		if n.Op == token.NOT {
			c.not(no, func(no vm.Label) { c.branch(n.X, no) })
			return true
		}
	case *ast.BinaryExpr:
		switch {
		case n.Op == token.LAND:
			c.branch(n.X, no)
			c.branch(n.Y, no)
		case n.Op == token.LOR:
			yes := c.A.Label()
			c.not(yes, func(no vm.Label) { c.branch(n.X, no) })
			c.branch(n.Y, no)
			c.A.Bind(yes)
		case n.Op.Precedence() == token.EQL.Precedence():
			c.compare(n, c.value(n.X), c.value(n.Y), no)
		default:
			return false
		}
		return true
	}
	return false
}

// not goes to no if test falls through.
func (c *Compiler) not(no vm.Label, test func(no vm.Label)) {
	yes := c.A.Label()
	test(yes)
	c.A.Jump(no)
	c.A.Bind(yes)
}

func (c *Compiler) compare(n *ast.BinaryExpr, x, y Value, no vm.Label) {
	equality := n.Op == token.EQL || n.Op == token.NEQ
	switch {
	case x.Type == nil && y.Type == nil && !x.isNil && !y.isNil:
		numbers := isNumber(x.constant) && isNumber(y.constant)
		if !numbers && (x.constant.Kind() != y.constant.Kind() || x.constant.Kind() == constant.Bool && !equality) {
			panic(c.mistake(n, "%s is not defined on %s and %s", n.Op, x.typeName(), y.typeName()))
		}
		if !constant.Compare(x.constant, n.Op, y.constant) {
			c.A.Jump(no)
		}
		return
	case equality && (x.isNil || y.isNil || x.kind() == reflect.Interface || y.kind() == reflect.Interface):
	default:
		x, y = c.match(n, x, y)
	}
	if equality {
		c.refuseMisspelt(n.Y, x, y)
		c.refuseMisspelt(n.X, y, x)
	}
	switch n.Op {
	case token.EQL:
		c.equal(n, x, y, no)
	case token.NEQ:
		c.not(no, func(no vm.Label) { c.equal(n, x, y, no) })
	default:
		c.order(n, x, y, no)
	}
}

// maxCompared bounds the size of structs and arrays that are compared.
const maxCompared = 256

// equal goes to no unless x == y. They have one type, or one is nil or an interface.
func (c *Compiler) equal(n ast.Node, x, y Value, no vm.Label) {
	a := c.A
	defer a.Scope()()
	if x.isNil || y.kind() == reflect.Interface && x.kind() != reflect.Interface {
		x, y = y, x
	}
	switch k := x.kind(); {
	case y.isNil:
		if !isAddress(k) && k != reflect.Slice && k != reflect.Map && k != reflect.Func && k != reflect.Interface {
			panic(c.mistake(n, "%s is never nil", x.typeName()))
		}
		a.JumpIf(vm.OpNe, c.word(x, 0, 8), vm.RegZero, no)
	case k == reflect.Interface && y.kind() == k:
		c.equalInterfaces(x, y, no)
	case k == reflect.Interface:
		y = c.typed(n, y)
		c.equal(n, c.held(n, x, y.Type, no), y, no)
	case k == reflect.Bool || gobin.IsInteger(k) || isAddress(k):
		a.JumpIf(vm.OpNe, c.number(x), c.operand(y), no)
	case gobin.IsFloat(k):
		a.JumpIf(vm.OpNe, c.floatKey(x, no), c.floatKey(y, no), no)
	case k == reflect.String:
		c.equalText(c.text(x), c.text(y), no)
	case k == reflect.Struct && x.Type.Size <= maxCompared:
		for _, f := range x.Type.Fields() {
			c.refuseNamed(n, f.Name, f.Type)
			if f.Name != "_" && f.Type.Size > 0 && f.Type != x.Type {
				c.equal(n, x.part(f.Type, f.Offset), y.part(f.Type, f.Offset), no)
			}
		}
	case k == reflect.Array && x.Type.Size <= maxCompared:
		for elem, at := x.Type.Elem(), int64(0); at < x.Type.Size && elem.Size > 0; at += elem.Size {
			c.equal(n, x.part(elem, at), y.part(elem, at), no)
		}
	default:
		panic(c.mistake(n, "a probe cannot compare two values of type %s", x.typeName()))
	}
}

// equalInterfaces decides when the types differ, when the values are pointers
// or strings, and when they are small and equal exactly if their bytes are.
func (c *Compiler) equalInterfaces(x, y Value, no vm.Label) {
	const regularMemory = 1 << 3 // in a descriptor's TFlag
	a, rt, yes := c.A, c.Runtime, c.A.Label()
	unreadable := c.fail(probes.Unreadable, "its memory could not be read")
	undecided := c.fail(probes.Unreadable, "a probe cannot compare what these interfaces hold; assert the type")
	t := c.dynamicType(x)
	a.JumpIf(vm.OpNe, t, c.dynamicType(y), no)
	a.JumpIf(vm.OpEq, t, vm.RegZero, yes)
	p, q := c.word(x, 8, 8), c.word(y, 8, 8)
	a.If(vm.OpNe, a.Calc(vm.OpAnd, a.Peeked(t.Plus(rt.DirectByte), 1, unreadable), vm.Imm(rt.DirectMask)), vm.RegZero, func() {
		a.JumpIf(vm.OpEq, p, q, yes)
		a.Jump(no)
	})
	a.If(vm.OpEq, c.kindOf(t), vm.Imm(reflect.String), func() {
		if x.kept || y.kept {
			a.Jump(undecided)
		}
		c.equalText(c.text(At(gobin.Predeclared("string"), p, 0)), c.text(At(gobin.Predeclared("string"), q, 0)), no)
		a.Jump(yes)
	})
	a.JumpIf(vm.OpEq, a.Calc(vm.OpAnd, a.Peeked(t.Plus(rt.TFlag), 1, unreadable), vm.Imm(regularMemory)), vm.RegZero, undecided)
	a.JumpIf(vm.OpEq, p, q, yes)
	if x.kept || y.kept {
		a.Jump(undecided)
	}
	size := a.Peeked(t.Plus(rt.Size), 8, unreadable)
	c.equalText(text{where: InTarget, at: p, length: size}, text{where: InTarget, at: q, length: size}, no)
	a.Bind(yes)
}

func (c *Compiler) kindOf(descriptor vm.Reg) vm.Reg {
	kind := c.A.Peeked(descriptor.Plus(c.Runtime.Kind), 1, c.fail(probes.Unreadable, "its memory could not be read"))
	c.A.Do(vm.OpAnd, kind, kind, vm.Imm(c.Runtime.KindMask))
	return kind
}

// floatKey returns an integer that orders as the float does, with both zeros
// equal. It goes to unordered for NaN.
func (c *Compiler) floatKey(v Value, unordered vm.Label) vm.Reg {
	a, bits := c.A, c.number(v)
	sign, infinity := int64(63), int64(0x7ff)<<52
	if v.kind() == reflect.Float32 {
		sign, infinity = 31, 0xff<<23
	}
	key := a.Calc(vm.OpAnd, bits, vm.Imm(uint64(1)<<sign-1))
	a.JumpIf(vm.OpNotBelow, key, vm.Imm(infinity+1), unordered)
	a.If(vm.OpNe, key, bits, func() { a.Do(vm.OpSub, key, vm.RegZero, key) })
	return key
}

func (c *Compiler) order(n *ast.BinaryExpr, x, y Value, no vm.Label) {
	var p, q vm.Reg
	less := vm.OpLess
	switch k := x.kind(); {
	case gobin.IsInteger(k):
		if p, q = c.number(x), c.number(y); !gobin.IsSigned(k) {
			less = vm.OpBelow
		}
	case gobin.IsFloat(k):
		p, q = c.floatKey(x, no), c.floatKey(y, no)
	case k == reflect.String:
		p, q = c.firstDifference(c.text(x), c.text(y))
	default:
		panic(c.mistake(n, "%s is not defined on %s", n.Op, x.typeName()))
	}
	if n.Op == token.GTR || n.Op == token.LEQ {
		p, q = q, p
	}
	if n.Op == token.LSS || n.Op == token.GTR {
		less = less.Not()
	}
	c.A.JumpIf(less, p, q, no)
}
