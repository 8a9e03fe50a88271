package eval

import (
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Label stores what a metric is split by, into memory that is zero: a number,
// or a string's length and then up to limit of its bytes. It reports whether
// the string is clipped, and is for use within Evaluate.
func (c *Compiler) Label(v Value, at, limit int64) (clipped bool) {
	a := c.A
	v = c.detach(v)
	switch k := v.kind(); {
	case k == reflect.Bool || gobin.IsInteger(k):
		a.Store(vm.Imm(at), c.number(v))
	case k == reflect.String:
		t := c.text(v)
		n, i := a.Calc(vm.OpMin, t.length, vm.Imm(limit)), a.New(vm.RegZero)
		a.Store(vm.Imm(at), a.Calc(vm.OpMin, t.length, vm.Imm(limit+1)))
		from := c.fetch(t, vm.RegZero, n, leftAt)
		a.For(i, n, vm.Imm(1), func(vm.Label) { a.Store(i.Plus(at+8), a.Loaded(a.Calc(vm.OpAdd, from, i), 1)) })
	default:
		panic(c.mistake(c.node, "%s is %s, and a metric can be split by a string, an integer or a bool", c.expr.Text(c.node), v.typeName()))
	}
	return v.Clipped
}

// Amount returns an integer as an int64. It is for use within Evaluate.
func (c *Compiler) Amount(v Value) vm.Reg {
	if !gobin.IsInteger(v.kind()) {
		panic(c.mistake(c.node, "%s is %s, and a histogram is of an integer or a duration", c.expr.Text(c.node), v.typeName()))
	}
	n := c.number(v)
	if !gobin.IsSigned(v.kind()) {
		c.A.JumpIf(vm.OpLess, n, vm.RegZero, c.fail(probes.SizeLimit, "it is too large for a histogram"))
	}
	return n
}
