package eval

import (
	"go/ast"
	"go/constant"
	"go/token"
	"math"
	"reflect"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
)

var durationType = &gobin.Type{Name: "time.Duration", Path: "time.Duration", Kind: reflect.Int64, Size: 8}

// Uintptr is the type of an address.
var Uintptr = gobin.Predeclared("uintptr")

// isAddress reports whether a value of the kind is one word that is compared as such.
func isAddress(k reflect.Kind) bool {
	return k == reflect.Pointer || k == reflect.Chan || k == reflect.UnsafePointer
}

// identical takes a generic shape for any type of its kind.
func identical(x, y *gobin.Type) bool {
	return x.Path == y.Path || x.Kind == y.Kind && x.Size == y.Size && (hasShape(x) || hasShape(y))
}

func (v Value) typeName() string {
	switch {
	case v.isNil:
		return "nil"
	case v.Type == nil:
		return "an untyped " + strings.ToLower(v.constant.Kind().String()) + " constant"
	}
	return v.Type.Name
}

// convertConstant gives a constant a type that can represent it.
func (c *Compiler) convertConstant(n ast.Node, v Value, t *gobin.Type) Value {
	k, fits := v.constant, false
	switch {
	case gobin.IsInteger(t.Kind):
		if k = constant.ToInt(k); k.Kind() == constant.Int {
			one, bits := constant.MakeInt64(1), uint(8*t.Size)
			least, past := constant.MakeInt64(0), constant.Shift(one, token.SHL, bits)
			if gobin.IsSigned(t.Kind) {
				past = constant.Shift(one, token.SHL, bits-1)
				least = constant.UnaryOp(token.SUB, past, 0)
			}
			if fits = constant.Compare(k, token.GEQ, least) && constant.Compare(k, token.LSS, past); !fits {
				panic(c.mistake(n, "%s overflows %s", k, t.Name))
			}
		}
	case gobin.IsFloat(t.Kind):
		if k = constant.ToFloat(k); k.Kind() == constant.Float { // a typed constant is rounded
			f, _ := constant.Float64Val(k)
			if t.Kind == reflect.Float32 {
				narrow, _ := constant.Float32Val(k)
				f = float64(narrow)
			}
			k = constant.MakeFloat64(f) // unknown if it overflows
		}
		fits = k.Kind() == constant.Float
	case t.Kind == reflect.String:
		fits = k.Kind() == constant.String
	case t.Kind == reflect.Bool:
		fits = k.Kind() == constant.Bool
	}
	if !fits {
		panic(c.mistake(n, "%s is %s, and cannot be used as %s", c.expr.Text(n), v.typeName(), t.Name))
	}
	return Value{Type: t, constant: k}
}

// typed gives an untyped constant its default type.
func (c *Compiler) typed(n ast.Node, v Value) Value {
	if v.isNil {
		panic(c.mistake(n, "nil can only be compared with something"))
	}
	if v.Type != nil {
		return v
	}
	name := map[constant.Kind]string{constant.Bool: "bool", constant.String: "string", constant.Float: "float64"}[v.constant.Kind()]
	if name == "" {
		name = "int"
	}
	return c.convertConstant(n, v, gobin.Predeclared(name))
}

// concrete returns a value that has pieces.
func (c *Compiler) concrete(n ast.Node, v Value) Value {
	if v = c.typed(n, v); v.constant == nil {
		return v
	}
	if v.kind() == reflect.String {
		panic(c.mistake(n, "%s is a constant, so there is nothing to read", c.expr.Text(n)))
	}
	return scalar(v.Type, c.number(v))
}

// constantBits returns a typed constant as a register would hold it.
func constantBits(v Value) int64 {
	switch k := v.kind(); {
	case k == reflect.Bool:
		if constant.BoolVal(v.constant) {
			return 1
		}
		return 0
	case k == reflect.Float32:
		f, _ := constant.Float32Val(v.constant)
		return int64(math.Float32bits(f))
	case k == reflect.Float64:
		f, _ := constant.Float64Val(v.constant)
		return int64(math.Float64bits(f))
	case gobin.IsSigned(k):
		n, _ := constant.Int64Val(v.constant)
		return n
	}
	n, _ := constant.Uint64Val(v.constant)
	return int64(n)
}

// match gives the operands of a binary operator one type.
func (c *Compiler) match(n *ast.BinaryExpr, x, y Value) (Value, Value) {
	switch {
	case x.isNil || y.isNil:
		panic(c.mistake(n, "%s is not defined on nil", n.Op))
	case x.kind() != y.kind() && c.advice(n.X, x) != "":
		panic(c.mistake(n.X, "%s is %s%s", c.expr.Text(n.X), x.typeName(), c.advice(n.X, x)))
	case x.Type == nil:
		x = c.convertConstant(n.X, x, y.Type)
	case y.Type == nil:
		y = c.convertConstant(n.Y, y, x.Type)
	case identical(x.Type, y.Type), x.kind() == reflect.Bool && y.kind() == reflect.Bool:
	case gobin.IsInteger(x.kind()) && gobin.IsInteger(y.kind()):
		panic(c.mistake(n, "mismatched types %s and %s; convert one, as in %s(%s)",
			x.Type.Name, y.Type.Name, c.spell(x.Type), c.expr.Text(n.Y)))
	default:
		panic(c.mistake(n, "mismatched types %s and %s", x.Type.Name, y.Type.Name))
	}
	return x, y
}

// convert writes T(v).
func (c *Compiler) convert(n ast.Node, v Value, t *gobin.Type) Value {
	isText := func(t *gobin.Type) bool {
		return t.Kind == reflect.String || t.Kind == reflect.Slice && t.Elem().Kind == reflect.Uint8
	}
	switch {
	case v.constant != nil:
		return c.convertConstant(n, v, t)
	case v.isNil && t.Kind == reflect.Pointer:
		return scalar(t, vm.RegZero)
	case v.isNil:
	case t.Path == "interface {}" && hasShape(v.Type): // as in any(v).(T)
		return v
	case gobin.IsInteger(v.kind()) && gobin.IsInteger(t.Kind):
		return scalar(t, c.number(v))
	case t.Kind == reflect.String && isText(v.Type), t.Kind == v.kind() && (gobin.IsFloat(t.Kind) || t.Kind == reflect.Bool):
		converted := v.part(t, 0)
		converted.kept, converted.whole, converted.Clipped = v.kept, v.whole, v.Clipped
		converted.hexGroups = v.hexGroups
		return converted
	}
	panic(c.mistake(n, "a probe cannot convert %s to %s", v.typeName(), t.Name))
}

// index returns an integer operand as an int. A huge unsigned one comes out
// negative, and so fails an unsigned test of bounds just the same.
func (c *Compiler) index(n ast.Expr) Value {
	v := c.value(n)
	if v.constant != nil {
		v = c.convertConstant(n, v, gobin.Predeclared("int"))
	}
	if !gobin.IsInteger(v.kind()) {
		panic(c.mistake(n, "%s is %s, not an integer", c.expr.Text(n), v.typeName()))
	}
	return v
}

// absolute negates r if it is negative, into a new register.
func (c *Compiler) absolute(r vm.Reg) vm.Reg {
	abs := c.A.New(r)
	c.A.If(vm.OpLess, r, vm.RegZero, func() { c.A.Do(vm.OpSub, abs, vm.RegZero, r) })
	return abs
}
