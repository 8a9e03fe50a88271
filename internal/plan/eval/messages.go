package eval

import (
	"go/ast"
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// messageGetter writes the Get or the Has of a field of a protobuf message.
func (c *Compiler) messageGetter(n, x ast.Expr, v Value, g goruntime.MessageGetter) Value {
	a := c.A
	if g.Tests {
		return c.truthOf(func(no vm.Label) { c.messageHas(n, v, g, no) })
	}
	return c.merged(g.Result, func(set func(Value), _ vm.Label) {
		unset := a.Label()
		message := c.unlessNil(v, unset)
		field := c.selectPath(n, x, message, []gobin.Field{g.Field})
		if g.Presence.Lazy {
			a.If(vm.OpEq, c.word(field, 0, goruntime.WordBytes), vm.RegZero, func() {
				c.jumpIfAbsent(message, g.Presence, unset)
				a.Jump(c.fail(probes.Unreadable, goruntime.LazyReason))
			})
		} else if g.Presence.Mask != 0 {
			c.jumpIfAbsent(message, g.Presence, unset)
		}
		if g.Optional {
			field = c.unlessNil(field, unset)
		} else if g.Choice != nil {
			field = c.selectPath(n, x, c.held(n, field, g.Choice, unset), g.Choice.Elem().Fields())
		}
		set(field)

		a.Bind(unset)
		if !g.KnowsDefault {
			a.Jump(c.fail(probes.Unreadable, "it is not set, and its default is not known; test first whether it is set"))
		} else if g.Default != 0 {
			set(scalar(g.Result, a.New(vm.Imm(g.Default))))
		}
	})
}

// messageHas goes to no unless a field is set. That gives away no secret.
func (c *Compiler) messageHas(n ast.Expr, v Value, g goruntime.MessageGetter, no vm.Label) {
	message, yes := c.unlessNil(v, no), c.A.Label()
	field := message.part(g.Field.Type, g.Field.Offset)
	switch {
	case g.Choice != nil:
		c.held(n, field, g.Choice, no)
	case g.Presence.Lazy:
		c.A.JumpIf(vm.OpNe, c.word(field, 0, goruntime.WordBytes), vm.RegZero, yes)
		fallthrough
	case g.Presence.Mask != 0:
		c.jumpIfAbsent(message, g.Presence, no)
	default: // a pointer, bytes or a oneof
		c.A.JumpIf(vm.OpEq, c.word(field, 0, goruntime.WordBytes), vm.RegZero, no)
	}
	c.A.Bind(yes)
}

func (c *Compiler) jumpIfAbsent(message Value, p goruntime.Presence, absent vm.Label) {
	const uint32Bytes = 4
	defer c.A.Scope()()
	c.A.JumpIf(vm.OpEq, c.A.Calc(vm.OpAnd, c.word(message, p.Offset, uint32Bytes), vm.Imm(p.Mask)), vm.RegZero, absent)
}

// unlessNil returns what a pointer points to, or any other value as it is.
func (c *Compiler) unlessNil(v Value, isNil vm.Label) Value {
	if v.kind() != reflect.Pointer {
		return v
	}
	addr := c.word(v, 0, goruntime.WordBytes)
	c.A.JumpIf(vm.OpEq, addr, vm.RegZero, isNil)
	return At(v.Type.Elem(), addr, 0)
}
