package plan

import (
	"math"
	"slices"

	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// timed reports whether a call is held until its duration decides something.
func (w *callWriter) timed() bool {
	return slices.ContainsFunc(append(w.metricExpressions(), w.exprs.When), func(e *expr.Expr) bool {
		return e != nil && eval.Calls(e, "duration")
	})
}

// writeOverdue writes the end of a held call that outlasted the probe's return
// sites. The agent runs it, so nothing of the target can be read: there is only
// what was kept at entry, and a duration that the call took at least. Without
// it a sampled probe would lose just the calls that are slow.
func (w *callWriter) writeOverdue() error {
	a := w.a
	w.Timed = true
	a.Registers(regTemps, walk.FirstRegister-1)
	v := w.endView(eval.Overdue)
	unseen := probes.Note{Code: probes.Unreadable, Reason: eval.EndUnseen}
	v.scope.Results = w.results(w.entry, func(r gobin.Param) []eval.Piece { return eval.Absent(r.Type.Size, unseen) })

	// The condition must hold whether the call ends now or never.
	undecided := a.Label()
	if w.late {
		atLeast := a.New(vm.RegCallDuration)
		for _, duration := range []vm.Operand{vm.Imm(math.MaxInt64 >> 8), atLeast} {
			a.Set(vm.RegCallDuration, duration)
			if err := w.condition(&v.scope, outcomes{w.exit.done, undecided, undecided}); err != nil {
				return err
			}
		}
	}
	if w.spec.Metric == nil {
		if w.late {
			a.Token(w.exit.done)
		}
		a.Release(w.exit.done)
		a.Begin(0, 0)
		a.Emit(vm.KindUnfinished)
		a.Exit()
	} else if err := w.observe(&v.scope, w.exit); err != nil {
		return err
	}
	a.Bind(undecided)
	a.Count(vm.CountUnevaluated, vm.Imm(vm.ReasonUnfinished))
	a.Exit()
	return nil
}
