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

// A scalar's type says how many of its register's bytes count, so results wrap
// as Go's do when they are next read.
var operations = map[token.Token]vm.Op{
	token.ADD: vm.OpAdd, token.SUB: vm.OpSub, token.MUL: vm.OpMul,
	token.AND: vm.OpAnd, token.OR: vm.OpOr, token.XOR: vm.OpXor,
}

// maxConstantBits keeps the folding of constants cheap.
const maxConstantBits = 512

func isNumber(k constant.Value) bool { return k.Kind() == constant.Int || k.Kind() == constant.Float }

// folded returns the result of an operation on constants, one of which had type like's.
func (c *Compiler) folded(n ast.Node, k constant.Value, like Value) Value {
	if k.Kind() == constant.Unknown || k.Kind() == constant.Int && constant.BitLen(k) > maxConstantBits {
		panic(c.mistake(n, "the constant is too large"))
	}
	if like.Type == nil {
		return Value{constant: k}
	}
	return c.convertConstant(n, Value{constant: k}, like.Type)
}

func (c *Compiler) unary(n *ast.UnaryExpr) Value {
	if n.Op == token.NOT {
		return c.truth(n)
	}
	v := c.value(n.X)
	switch {
	case n.Op != token.ADD && n.Op != token.SUB && n.Op != token.XOR:
	case v.constant != nil && (v.constant.Kind() == constant.Int || isNumber(v.constant) && n.Op != token.XOR):
		var bits uint
		if gobin.IsInteger(v.kind()) && !gobin.IsSigned(v.kind()) {
			bits = uint(8 * v.Type.Size)
		}
		return c.folded(n, constant.UnaryOp(n.Op, v.constant, bits), v)
	case n.Op == token.ADD && (gobin.IsInteger(v.kind()) || gobin.IsFloat(v.kind())):
		return v
	case n.Op == token.SUB && gobin.IsFloat(v.kind()):
		return scalar(v.Type, c.A.Calc(vm.OpXor, c.number(v), vm.Imm(1)<<(8*v.Type.Size-1)))
	case n.Op == token.SUB && gobin.IsInteger(v.kind()):
		return scalar(v.Type, c.A.Calc(vm.OpSub, vm.RegZero, c.number(v)))
	case gobin.IsInteger(v.kind()):
		return scalar(v.Type, c.A.Calc(vm.OpXor, c.number(v), vm.Imm(-1)))
	}
	panic(c.mistake(n, "a probe cannot apply %s to %s", n.Op, v.typeName()))
}

func (c *Compiler) binary(n *ast.BinaryExpr) Value {
	if n.Op.Precedence() <= token.EQL.Precedence() {
		return c.truth(n)
	}
	result := c.A.Temp()
	defer c.A.Scope()()
	x, y := c.value(n.X), c.value(n.Y)
	if n.Op == token.SHL || n.Op == token.SHR {
		return c.shift(n, result, x, y)
	}
	if x.Type != nil || y.Type != nil || x.isNil || y.isNil {
		x, y = c.match(n, x, y)
	}
	divides := n.Op == token.QUO || n.Op == token.REM
	if divides && y.constant != nil && isNumber(y.constant) && constant.Sign(y.constant) == 0 {
		panic(c.mistake(n.Y, "division by zero"))
	}
	if x.constant != nil && y.constant != nil {
		return c.fold(n, x, y)
	}
	switch {
	case gobin.IsFloat(x.kind()):
		panic(c.mistake(n, "floats can be compared, but a probe cannot compute with them"))
	case !gobin.IsInteger(x.kind()):
		panic(c.mistake(n, "a probe cannot apply %s to %s", n.Op, x.typeName()))
	case divides:
		c.divide(result, n.Op, x, y)
	case n.Op == token.AND_NOT:
		c.A.Do(vm.OpAnd, result, c.number(x), c.A.Calc(vm.OpXor, c.number(y), vm.Imm(-1)))
	default:
		c.A.Do(operations[n.Op], result, c.number(x), c.operand(y))
	}
	return scalar(x.Type, result)
}

func (c *Compiler) fold(n *ast.BinaryExpr, x, y Value) Value {
	op, integers := n.Op, x.constant.Kind() == constant.Int && y.constant.Kind() == constant.Int
	switch {
	case integers && op == token.QUO:
		op = token.QUO_ASSIGN // go/constant's name for truncating division
	case integers:
	case isNumber(x.constant) && isNumber(y.constant) && op >= token.ADD && op <= token.QUO:
	case x.constant.Kind() == constant.String && y.constant.Kind() == constant.String && op == token.ADD:
	default:
		panic(c.mistake(n, "%s is not defined on %s and %s", op, x.typeName(), y.typeName()))
	}
	return c.folded(n, constant.BinaryOp(x.constant, op, y.constant), x)
}

func (c *Compiler) divide(result vm.Reg, op token.Token, xv, yv Value) {
	a, x, y := c.A, c.number(xv), c.number(yv)
	a.JumpIf(vm.OpEq, y, vm.RegZero, c.fail(probes.Unreadable, "division by zero"))
	if gobin.IsSigned(xv.kind()) {
		a.Do(vm.OpDiv, result, c.absolute(x), c.absolute(y))
		a.If(vm.OpLess, a.Calc(vm.OpXor, x, y), vm.RegZero, func() { a.Do(vm.OpSub, result, vm.RegZero, result) })
	} else {
		a.Do(vm.OpDiv, result, x, y)
	}
	if op == token.REM {
		a.Do(vm.OpSub, result, x, a.Calc(vm.OpMul, result, y))
	}
}

func (c *Compiler) shift(n *ast.BinaryExpr, result vm.Reg, x, y Value) Value {
	a := c.A
	if y.constant != nil {
		y = c.convertConstant(n.Y, y, gobin.Predeclared("uint"))
	}
	if x.constant != nil && y.constant != nil && x.constant.Kind() == constant.Int {
		return c.folded(n, constant.Shift(x.constant, n.Op, uint(min(uint64(constantBits(y)), maxConstantBits+1))), x)
	}
	if x.Type == nil && !x.isNil {
		// In Go its type would come from what it is used with, and decide where it wraps.
		panic(c.mistake(n.X, "give the shifted constant a type, as in uint64(%s)", c.expr.Text(n.X)))
	}
	if !gobin.IsInteger(x.kind()) || !gobin.IsInteger(y.kind()) {
		panic(c.mistake(n, "%s is not defined on %s and %s", n.Op, x.typeName(), y.typeName()))
	}
	count := c.number(y)
	if gobin.IsSigned(y.kind()) {
		a.JumpIf(vm.OpLess, count, vm.RegZero, c.fail(probes.Unreadable, "the shift is negative"))
	}
	op := map[token.Token]vm.Op{token.SHL: vm.OpShl, token.SHR: vm.OpShr}[n.Op]
	if op == vm.OpShr && gobin.IsSigned(x.kind()) {
		op = vm.OpSar
	}
	a.Do(op, result, c.number(x), a.Calc(vm.OpMin, count, vm.Imm(63)))
	a.If(vm.OpNotBelow, count, vm.Imm(64), func() { a.Do(op, result, result, vm.Imm(1)) })
	return scalar(x.Type, result)
}

// truth returns a condition as a value.
func (c *Compiler) truth(n ast.Expr) Value {
	return c.truthOf(func(no vm.Label) { c.decide(n, no) })
}

func (c *Compiler) truthOf(test func(no vm.Label)) Value {
	result, done := c.A.New(vm.RegZero), c.A.Label()
	defer c.A.Scope()()
	test(done)
	c.A.Set(result, vm.Imm(1))
	c.A.Bind(done)
	return scalar(gobin.Predeclared(reflect.Bool.String()), result)
}
