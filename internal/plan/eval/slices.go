package eval

import (
	"go/ast"
	"reflect"

	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A binding is the parameter of a function literal whose body is being compiled.
type binding struct {
	name  string
	value Value
}

// bound returns the innermost parameter with a name.
func (c *Compiler) bound(name string) (Value, bool) {
	for i := len(c.bindings) - 1; i >= 0; i-- {
		if c.bindings[i].name == name {
			return c.bindings[i].value, true
		}
	}
	return Value{}, false
}

// predicate takes func(x T) bool { return body } apart. body is nil for anything else.
func predicate(n ast.Expr) (parameter *ast.Field, body ast.Expr) {
	literal, ok := ast.Unparen(n).(*ast.FuncLit)
	if !ok || literal.Type.Params.NumFields() != 1 || len(literal.Type.Params.List[0].Names) != 1 {
		return nil, nil
	}
	return literal.Type.Params.List[0], onlyReturn(literal.Body.List)
}

func (c *Compiler) sliceArgument(n ast.Expr) Value {
	v := c.typed(n, c.value(n))
	switch {
	case v.kind() != reflect.Slice:
		panic(c.mistake(n, "%s is %s, not a slice", c.expr.Text(n), v.typeName()))
	case c.Redact.Value(v.Type.Elem()) != nil:
		panic(c.redacted(n))
	}
	return v
}

// anyElement goes to no unless test falls through for an element of a slice.
func (c *Compiler) anyElement(n ast.Expr, slice Value, no vm.Label, test func(element Value, other vm.Label)) {
	a, yes := c.A, c.A.Label()
	first, length := c.sequence(n, slice)
	i := a.New(vm.RegZero)
	a.For(i, length, vm.Imm(1), func(next vm.Label) {
		tooLong := c.fail(probes.SizeLimit, "it is not among the first %d elements, and the search ends there", MaxSearch)
		a.JumpIf(vm.OpNotBelow, i, vm.Imm(MaxSearch), tooLong)
		c.guardByte(slice, i)
		c.guardElement(first, i)
		test(c.advance(first, i), next)
		a.Jump(yes)
	})
	a.Jump(no)
	a.Bind(yes)
}

func (c *Compiler) sliceContains(n *ast.CallExpr, no vm.Label) {
	slice := c.sliceArgument(n.Args[0])
	wanted := c.comparand(n.Args[1], c.value(n.Args[1]), slice.Type.Elem(), "the slice's elements")
	c.anyElement(n.Args[0], slice, no, func(element Value, other vm.Label) { c.equal(n, element, wanted, other) })
}

func (c *Compiler) sliceContainsFunc(n *ast.CallExpr, no vm.Label) {
	slice := c.sliceArgument(n.Args[0])
	elem := slice.Type.Elem()
	parameter, body := predicate(n.Args[1])
	if body == nil {
		panic(c.mistake(n.Args[1],
			"this must be a literal with one statement, as in func(x %s) bool { return … }", c.spell(elem)))
	}
	if c.expr.Text(parameter.Type) != elem.Name { // which needs no path here, even if two packages have it
		// An alias has no name in a binary, so a type that is not found is let pass.
		if t := c.typeOf(parameter.Type); t != nil && !identical(t, elem) {
			panic(c.mistake(parameter.Type, "the slice's elements are of another type; write %s", c.spell(elem)))
		}
	}
	c.anyElement(n.Args[0], slice, no, func(element Value, other vm.Label) {
		c.bindings = append(c.bindings, binding{parameter.Names[0].Name, element})
		c.branch(body, other)
		c.bindings = c.bindings[:len(c.bindings)-1]
	})
}
