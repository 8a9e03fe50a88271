package eval

import (
	"go/ast"
	"slices"

	"github.com/borescope/borescope/probes"
)

// IsInitial reports whether a node is a use of initial.
func IsInitial(n ast.Node) bool {
	call, ok := n.(*ast.CallExpr)
	return ok && calleeName(call) == "initial"
}

// Missing says why nothing of a variable can be read, or returns nil.
func (v *Variable) Missing() *probes.Note {
	if len(v.Pieces) == 1 && v.Pieces[0].Where == Nowhere {
		return v.Pieces[0].Missing
	}
	return nil
}

// IsUnproven reports whether nothing shows what a variable's present value is.
func (v *Variable) IsUnproven() bool {
	return v.Missing() != nil && v.Missing().Code == probes.Unproven
}

// HasInitial reports whether the value with which a variable was passed or declared can be read.
func (v *Variable) HasInitial() bool { return v.Initial != nil && v.Initial.Missing() == nil }

// initial writes initial(x).
func (c *Compiler) initial(n *ast.CallExpr) Value {
	id, _ := n.Args[0].(*ast.Ident)
	if id == nil || c.scope.lookup(id.Name) == nil {
		panic(c.mistake(n.Args[0], "initial takes the name of an argument or a local variable, as in initial(req).ID"))
	}
	v := c.scope.lookup(id.Name)
	c.refuseSecret(n, *v)
	isArgument := slices.ContainsFunc(c.scope.Variables[:c.scope.Arguments], func(arg Variable) bool { return arg.Name == v.Name })
	switch {
	case v.Initial == nil && isArgument: // at the entry
		return c.variable(n, *v)
	case v.Initial == nil || v.Initial.IsUnproven():
		panic(c.mistake(n, "the value with which %s was declared is not known here", id.Name))
	}
	return c.variable(n, *v.Initial)
}

// refuseUnproven refuses a variable whose value would be a guess, and says what would work.
func (c *Compiler) refuseUnproven(n ast.Node, v *Variable) {
	if v.Type.Name == "" && v.Missing() != nil {
		panic(c.mistake(n, "%s cannot be read here: %s", v.Name, v.Missing().Reason))
	}
	if !v.IsUnproven() {
		return
	}
	r := c.mistake(n, "%s is unproven here: %s", v.Name, v.Missing().Reason)
	if v.HasInitial() {
		r.Suggestions = []string{"initial(" + v.Name + ")"}
		r.Detail += "; " + r.Suggestions[0] + " is the value with which it was passed or declared"
	}
	panic(r)
}
