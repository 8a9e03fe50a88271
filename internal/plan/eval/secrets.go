package eval

import (
	"go/ast"
	"slices"

	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// What a snapshot would hide in a whole, an expression may not take as a part.
// A name or a type is known now, and the expression is refused. A label or a
// text is known only at a hit, so a guard makes the evaluation fail there.

// guarded reports whether the expression at hand gets guards. A condition does
// not: it shows no value, and it is the one expression that runs at every hit.
func (c *Compiler) guarded() bool { return c.Redact.On() && c.expr != c.When }

// Withheld says why no hit shows a variable of a scope, or returns nil.
func (c *Compiler) Withheld(s *Scope, v Variable) *probes.Note {
	if why := c.Redact.Named(v.Name, v.Type); why != nil {
		return why
	}
	if v.Fetched {
		return redact.ByOrigin
	}
	isArgument := slices.ContainsFunc(s.Variables[:s.Arguments], func(o Variable) bool { return o.Name == v.Name })
	if !isArgument && !v.Late {
		return nil
	}
	return c.Redact.OfFunction(s.Package, s.Function, v.Name, v.Type, v.Late)
}

// Labels returns the variables of a scope whose text may name v as a secret.
func (c *Compiler) Labels(s *Scope, v Variable) (labels []Variable) {
	for _, list := range [][]Variable{s.Variables, s.Results} {
		for _, other := range list {
			if c.Redact.Labels(other.described(), v.described()) && other.Name != v.Name {
				labels = append(labels, other)
			}
		}
	}
	return labels
}

func (v Variable) described() redact.Variable {
	return redact.Variable{Name: v.Name, Type: v.Type, Result: v.Late}
}

// refuseNamed refuses a variable or a field that is hidden. A pointer to a
// secret type may still be compared with nil.
func (c *Compiler) refuseNamed(n ast.Node, name string, t *gobin.Type) {
	if c.Redact.Named(name, t) == redact.ByName || c.Redact.Value(t) != nil {
		panic(c.redacted(n))
	}
}

// refuseSecret refuses a variable that is hidden, whatever else may be said of it.
func (c *Compiler) refuseSecret(n ast.Node, v Variable) {
	if c.refuseNamed(n, v.Name, v.Type); v.Fetched || c.Withheld(c.scope, v) == redact.ByFunction {
		panic(c.redacted(n))
	}
}

// variable writes a variable or a result that an expression names.
func (c *Compiler) variable(n ast.Node, v Variable) Value {
	c.refuseSecret(n, v)
	if c.refuseUnproven(n, &v); !c.guarded() {
		return c.locate(v)
	}
	for _, label := range c.Labels(c.scope, v) {
		free := c.A.Scope()
		if label.IsUnproven() && label.HasInitial() {
			label = *label.Initial
		}
		if label.Late == v.Late {
			c.guardPair(c.locate(label), redact.Vital(label.Name, v.Name), v.Type)
		} else if at, kept := c.scope.Kept.labels[label.Name]; kept {
			c.A.JumpIf(vm.OpNe, c.A.Loaded(vm.Imm(at), 8), vm.RegZero, c.labelled())
		}
		free()
	}
	return c.locate(v)
}

// keepLabels writes the code, at entry, that judges the arguments that label the results that e names.
func (c *Compiler) keepLabels(s *Scope, e *expr.Expr) error {
	if e == c.When {
		return nil
	}
	for _, result := range s.Results {
		for _, label := range c.Labels(s, result) {
			if _, kept := s.Kept.labels[label.Name]; kept || label.Late || !names(e.Root, result.Name) {
				continue
			}
			if err := c.keepLabel(s, e, label, result.Type); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Compiler) keepLabel(s *Scope, e *expr.Expr, label Variable, t *gobin.Type) error {
	a, at, done := c.A, vm.KeptAt+s.Kept.used, c.A.Label()
	defer a.Bind(done)
	if s.Kept.labels == nil {
		s.Kept.labels = map[string]int64{}
	}
	s.Kept.labels[label.Name] = at
	return c.run(s, e, done, func() {
		if s.Kept.used += 8; s.Kept.used > vm.KeptBytes {
			panic(vm.ErrRegisters)
		}
		a.Store(vm.Imm(at), a.New(vm.Imm(1))) // which stands if the guard fails
		c.guardPair(c.locate(label), true, t)
		a.Store(vm.Imm(at), vm.RegZero)
	})
}

// names reports whether an expression may read a result.
func names(n ast.Expr, result string) bool {
	for node := range ast.Preorder(n) {
		if id, ok := node.(*ast.Ident); ok && (id.Name == result || id.Name == "result") {
			return true
		}
	}
	return false
}
