package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/vm"
)

// A metric probe makes no record, so its label is put together where one would be.
const labelAt = vm.BlockAt

// metricExpressions returns those that the probe's metric has.
func (c *compiler) metricExpressions() (list []*expr.Expr) {
	for _, e := range []*expr.Expr{c.exprs.By, c.exprs.Value} {
		if e != nil {
			list = append(list, e)
		}
	}
	return list
}

// needsEnd reports whether a call probe has to see its returns. A metric of
// the arguments alone does not, and saves their cost.
func (c *compiler) needsEnd(p point) bool {
	if c.spec.Metric == nil {
		return true
	}
	v, err := c.view(p)
	isLate := func(e *expr.Expr) bool { return e != nil && v.scope.Late(e) }
	return err != nil || slices.ContainsFunc(append(c.metricExpressions(), c.exprs.When), isLate)
}

// observe writes the code that counts a hit in its series.
func (c *compiler) observe(s *eval.Scope, o outcomes) error {
	a := c.a
	defer a.Scope()()
	label := capture.Root{Group: capture.Message}
	for at := int64(8); at < 16+vm.LabelTextBytes; at += 8 {
		a.Store(vm.Imm(labelAt+at), vm.RegZero)
	}
	c.eval.Blind = nil
	// A call that is overdue may have no label yet. It is still counted, among the others.
	unlabelled, labelled := o.unevaluated, a.Label()
	if s.Ending == eval.Overdue {
		unlabelled = a.Label()
	}
	if c.exprs.By != nil {
		err := c.eval.Evaluate(s, c.exprs.By, unlabelled, func(v eval.Value) {
			label.Type = v.Type
			label.Clipped = c.eval.Label(v, labelAt+8, vm.LabelTextBytes)
		})
		if err != nil {
			return err
		}
	}
	// Equal labels from different sites must be one series.
	number, known := c.labels[label.Type]
	if !known {
		c.Captures = append(c.Captures, capture.Block{Roots: []capture.Root{label}})
		number = len(c.Captures)
		c.labels[label.Type] = number
	}
	a.Store(vm.Imm(labelAt), a.New(vm.Imm(number)))
	if unlabelled != o.unevaluated {
		a.Jump(labelled)
		a.Bind(unlabelled)
		a.Store(vm.Imm(labelAt), vm.RegZero)
	}
	a.Bind(labelled)
	at := a.New(vm.Imm(labelAt))
	if c.exprs.Value == nil {
		a.Observe(at, nil)
	} else if err := c.eval.Evaluate(s, c.exprs.Value, o.unevaluated, func(v eval.Value) {
		c.Duration = v.Type.Path == "time.Duration"
		a.Observe(at, c.eval.Amount(v))
	}); err != nil {
		return err
	}
	if c.eval.Blind != nil && s.Ending < eval.Panicked {
		return c.eval.Blind
	}
	a.Jump(o.done)
	return nil
}
