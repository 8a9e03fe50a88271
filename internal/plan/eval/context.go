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
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

func (c *Compiler) isContext(v Value) bool {
	if v.kind() != reflect.Interface {
		return false
	}
	context := c.Runtime.Known.Named("context.Context")
	return v.Type.Path == "context.Context" ||
		context != nil && context.Runtime != 0 && v.Type.Runtime != 0 && c.Bin.MissingMethod(v.Type, context) == ""
}

func (c *Compiler) contextArgument(n ast.Expr) Value {
	ctx := c.value(n)
	if !c.isContext(ctx) {
		panic(c.mistake(n, "%s is %s, not a context.Context", c.expr.Text(n), ctx.typeName()))
	}
	if ctx.kept {
		panic(c.tooLate(n))
	}
	return ctx
}

// libraryType returns a type that a function of a library needs, or refuses the call.
func (c *Compiler) libraryType(n ast.Node, name string) *gobin.Type {
	t := c.Runtime.Known.Named(name)
	if t == nil {
		panic(c.mistake(n, "the build has no type %s, so it has no such value", name))
	}
	return t
}

// findValue does what a context's Value does. It goes from each to its parent,
// until matches falls through for a key. The result is an empty interface.
func (c *Compiler) findValue(x ast.Expr, ctx Value, matches func(key Value, other vm.Label)) Value {
	a, known, name := c.A, c.Runtime.Known, c.expr.Text(x)
	return c.merged(c.libraryType(x, "interface {}"), func(set func(Value), none vm.Label) {
		table, data := a.New(c.word(ctx, 0, 8)), a.New(c.word(ctx, 8, 8))
		node := Value{Type: ctx.Type, Pieces: Words(table, data)}
		a.For(a.New(vm.RegZero), vm.Imm(goruntime.MaxContexts), vm.Imm(1), func(next vm.Label) {
			descriptor := c.dynamicType(node)
			onHeld(c, node, descriptor, known.Contexts(), func(fields *goruntime.Context, v Value) {
				if key, value := member(v, fields.Key), member(v, fields.Value); key.Type != nil && value.Type != nil {
					other := a.Label()
					matches(key, other)
					set(value)
					a.Bind(other)
				}
				if parent := member(v, fields.Parent...); parent.Type != nil {
					first, second := c.word(parent, 0, 8), c.word(parent, 8, 8)
					a.Set(table, first)
					a.Set(data, second)
					a.Jump(next)
				}
			})
			walk.SwitchOnDescriptor(a, descriptor, known.RootContexts(), func(*gobin.Type) { a.Jump(none) })
			a.JumpIf(vm.OpEq, descriptor, vm.RegZero, c.fail(probes.Unreadable, "%s is nil", name))
			a.Jump(c.fail(probes.Unreadable,
				"%s is or comes from a context with its own Value method, which a probe cannot call", name))
		})
		a.Jump(c.fail(probes.SizeLimit, "%s has more than %d parents", name, goruntime.MaxContexts))
	})
}

// member returns the field at a path through nested structs, or a value with no type.
func member(v Value, path ...string) Value {
	if offset, t := goruntime.Member(v.Type, path...); t != nil {
		return v.part(t, offset)
	}
	return Value{}
}

// findByType is findValue for a library's key, which is the only one of its type.
func (c *Compiler) findByType(n ast.Expr, keyType string) Value {
	t := c.libraryType(n, keyType)
	return c.findValue(n, c.contextArgument(n), func(key Value, other vm.Label) {
		c.A.JumpIf(vm.OpNe, c.dynamicType(key), vm.RegBias.Plus(int64(t.Runtime)), other)
	})
}

// contextValue writes ctx.Value(key).
func (c *Compiler) contextValue(n *ast.CallExpr, x ast.Expr, ctx Value) Value {
	wanted := c.contextKey(n.Args[0])
	if c.namesSecret(wanted) {
		panic(c.redacted(n))
	}
	return c.findValue(x, ctx, func(key Value, other vm.Label) {
		c.equal(n.Args[0], key, wanted, other)
		if c.guarded() && wanted.constant == nil && wanted.Type.Size > 0 {
			c.guardPair(key, true, key.Type)
		}
	})
}

// contextKey returns the argument of Value. A name such as regionKey would mark a text as
// secret anywhere else. Here it is only compared with other keys, and is not shown.
func (c *Compiler) contextKey(n ast.Expr) Value {
	address, isAddress := ast.Unparen(n).(*ast.UnaryExpr)
	if isAddress = isAddress && address.Op == token.AND; isAddress {
		n = address.X
	}
	switch ast.Unparen(n).(type) {
	case *ast.Ident, *ast.SelectorExpr:
		c.keyName = ast.Unparen(n)
	}
	key, kept := c.restore(n)
	if !kept {
		key = c.typed(n, c.compute(ast.Unparen(n)))
	}
	if !isAddress {
		return key
	}
	if len(key.Pieces) != 1 || key.Pieces[0].Where != InTarget {
		panic(c.mistake(n, "a probe cannot take the address of %s", c.expr.Text(n)))
	}
	return scalar(c.libraryType(n, "*"+key.Type.Path), c.A.New(key.Pieces[0].Reg.Plus(key.Pieces[0].At)))
}

// namesSecret judges a context's key as the decoder would, as far as it is known now.
func (c *Compiler) namesSecret(key Value) bool {
	switch {
	case c.Redact.Type(key.Type.Path), c.Redact.TypeLabel(key.Type.Name) > redact.None:
		return true
	case key.constant == nil:
		return false
	case key.kind() == reflect.String:
		text := constant.StringVal(key.constant)
		return c.Redact.MapKey(key.Type, text) > redact.None
	}
	return gobin.IsInteger(key.kind()) && slices.ContainsFunc(c.Bin.Constants(key.Type), func(k gobin.Const) bool {
		return k.Value == constantBits(key) && c.Redact.TypeLabel(k.Name) > redact.None
	})
}

// spanContextFrom writes trace.SpanContextFromContext(ctx).
func (c *Compiler) spanContextFrom(n *ast.CallExpr) Value {
	return c.spanContext(n, func(none vm.Label) Value {
		span := c.findByType(n.Args[0], goruntime.SpanKey)
		c.A.JumpIf(vm.OpEq, c.word(span, 0, 8), vm.RegZero, none)
		return span
	})
}

// spanContext returns the SpanContext of the span in the interface that find writes the code for.
func (c *Compiler) spanContext(n ast.Node, find func(none vm.Label) Value) Value {
	t := c.libraryType(n, goruntime.SpanContext)
	fields := map[*gobin.Type]string{}
	for known, span := range c.Runtime.Known.Described(func(k *goruntime.Known) bool { return k.SpanField != "" }) {
		fields[span] = known.SpanField
	}
	return c.merged(t, func(set func(Value), none vm.Label) {
		span := find(none)
		descriptor := c.dynamicType(span)
		onHeld(c, span, descriptor, fields, func(field string, v Value) {
			if context := member(v, field); context.Type == t {
				set(context)
			}
		})
		if noop := c.Runtime.Known.Named(goruntime.NoopSpan); noop != nil {
			c.A.JumpIf(vm.OpEq, descriptor, vm.RegBias.Plus(int64(noop.Runtime)), none)
		}
		c.A.Jump(c.fail(probes.Unreadable, "the span is not of a type from OpenTelemetry's own modules"))
	})
}
