package plan

import (
	"fmt"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/errflow"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A module has thousands of origins, so a site only loads the error and its own number, and goes on to
// code that all share. The variables come from a dump, and cost nothing until an error is born.
//
// A statement such as `return fmt.Errorf(…)` has lost most of its variables by the time that
// it has an error. Such an origin has two sites, which pair as a call's entry and return do.

// birthWriter writes a probe on errors.
type birthWriter struct {
	*compiler
	err   eval.Variable // in regItab and regData
	scope eval.Scope

	// The shared code. A birth is whole at one site, or else opens at one and closes at another.
	whole, opens, closes vm.Label
	sightings
}

func (c *compiler) births(cat *catalog.Catalog, place *catalog.Resolved) error {
	scope, err := c.newErrorScope(cat, place)
	if err != nil {
		return err
	}
	found, all, err := scope.origins()
	if err != nil {
		return err
	}
	a := c.a
	w := &birthWriter{compiler: c, whole: a.Label(), opens: a.Label(), closes: a.Label(), sightings: newSightings(a)}
	w.err = eval.Variable{Name: "error", Type: scope.errorType, Pieces: eval.Words(regItab, regData)}
	w.scope = eval.Scope{Package: scope.pkg, Variables: []eval.Variable{w.err}, Kept: new(eval.Kept)}
	if err := w.writeShared(); err != nil {
		return err
	}
	for _, f := range found {
		first := len(c.Origins)
		for _, o := range f.Origins {
			c.Origins = append(c.Origins, o.Frames)
		}
		for i, o := range f.Origins {
			if !scope.wants(&o) {
				continue
			}
			if err := c.attempt(func() error { return w.writeOrigin(&f, &o, first, first+i) }); err != nil {
				if err := c.skip(gobin.BaseName(f.fn.Name), err); err != nil {
					return err
				}
			}
		}
	}
	if !all {
		reason := "the module is too large to check in time, so the list of skipped functions may be short; the agents still read all of it"
		c.Warnings = append(c.Warnings, probes.Note{Code: probes.Unchecked, Reason: reason})
	} else if len(c.Functions) == 0 {
		return refuse(probes.NotFound, "no error is born in %s: it makes none, and gets none from a library", scope.name)
	}
	return nil
}

// writeOrigin writes the sites of the origin with a number. Its function's are numbered from first.
func (w *birthWriter) writeOrigin(f *errorFlow, o *errflow.Origin, first, number int) error {
	group := Group{Name: fmt.Sprintf("%s at line %d", gobin.BaseName(o.Frames[0].Function), o.Frames[0].Line), Kind: Failing}
	if o.Speculative {
		group.Kind = Speculative
	}
	inTwo := o.Kind == errflow.Made && w.spec.Metric == nil && o.Ends[0].PC != o.Start
	return w.inGroup(group, func() error {
		a := w.a
		if inTwo {
			if err := w.startSite(f, o.Start, vm.Entry, number); err != nil {
				return err
			}
			w.countHit(point{})
			a.Jump(w.opens)
		}
		for _, end := range o.Ends {
			role := vm.Entry
			if inTwo {
				role = vm.Return
			}
			if err := w.startSite(f, end.PC, role, number); err != nil {
				return err
			}
			w.loadError(f.fn, end)
			switch {
			case inTwo:
				a.Jump(w.closes)
			case o.Kind == errflow.Wrapped:
				a.Jump(w.seenAlready)
			default:
				w.skipIfSeen(o, first)
				w.countHit(point{})
				a.Jump(w.whole)
			}
		}
		return nil
	})
}

func (w *birthWriter) startSite(f *errorFlow, pc uint64, role vm.Role, number int) error {
	fn := f.fn
	if err := w.trapAmong(f.Sites, fn, pc, role, false); err != nil {
		return err
	}
	w.a.Set(regOrigin, vm.Imm(number))
	w.a.Set(regCFA, w.arch.SP.Plus(w.cfa(fn, pc)))
	w.findCallers(fn, pc)
	return nil
}

// loadError sets regItab and regData, or ends the hit if there is no error.
func (w *birthWriter) loadError(fn *gobin.Func, end errflow.End) {
	a := w.a
	w.loadWord(regItab, fn, end.PC, end.Itab)
	a.JumpIf(vm.OpEq, regItab, vm.RegZero, w.exit.done)
	w.loadWord(regData, fn, end.PC, end.Data)
	if end.Expected.Kind != errflow.Lost {
		w.loadWord(regArgument, fn, end.PC, end.Expected)
		a.JumpIf(vm.OpNe, regData, regArgument, w.exit.done)
	}
	a.Call(regLink, w.admit)
}

func (w *birthWriter) loadWord(to vm.Reg, fn *gobin.Func, pc uint64, word errflow.Word) {
	a := w.a
	switch word.Kind {
	case errflow.InPlace, errflow.Field:
		if p := w.pieces(fn, pc, []gobin.Piece{word.Piece}, nil)[0]; p.Where == eval.InRegister {
			a.Set(to, p.Reg)
		} else {
			a.Peek(to, p.Reg.Plus(p.At), 8, w.exit.done)
		}
		if word.Kind == errflow.Field {
			a.Peek(to, to.Plus(int64(word.Value)), 8, w.exit.done)
		}
	case errflow.Address:
		a.Set(to, vm.RegBias.Plus(int64(word.Value)))
	case errflow.Global:
		a.Peek(to, vm.RegBias.Plus(int64(word.Value)), 8, w.exit.done)
	case errflow.Number:
		a.Set(to, vm.Imm(word.Value))
	default:
		a.Set(to, vm.Imm(capture.Lost))
	}
}

func (w *birthWriter) writeShared() error {
	a := w.a
	w.writeSightings()
	start := func(label vm.Label) {
		a.Registers(regTemps, walk.FirstRegister-1)
		a.Bind(label)
	}
	withError, without := w.errorView(), &view{watches: noWatches}

	start(w.whole)
	a.Call(regLink, w.remember)
	if err := w.decide(); err != nil || w.spec.Metric != nil {
		return err
	}
	if err := w.record(withError, true); err != nil {
		return err
	}
	a.Emit(vm.KindWhole)
	a.Exit()

	// Without a condition, the token can be taken before there is an error, and a hit that has none costs no dump.
	start(w.opens)
	conditional, mode := w.exprs.When != nil, vm.ModeHeld
	a.Set(regG, w.arch.G)
	a.Call(regLink, w.clearStale)
	if !conditional {
		mode = vm.ModeSent
		a.TokenFor(regOrigin, regRepeats, w.exit.done)
	}
	if err := w.record(without, !conditional); err != nil {
		return err
	}
	a.Set(vm.RegCallNote, regOrigin)
	a.Open(mode, regDepth, w.exit.done)
	a.Exit()

	start(w.closes)
	a.Call(regLink, w.remember)
	a.Idle(w.exit.done)
	a.Call(regLink, w.closeCall)
	a.If(vm.OpNe, vm.RegCallNote, regOrigin, func() {
		a.Abandon()
		a.Exit()
	})
	if conditional {
		if err := w.decide(); err != nil {
			return err
		}
		a.Release(w.exit.done)
	}
	a.Set(regLine, vm.RegZero)
	err := w.captureEnd(withError, conditional)
	a.Emit(vm.KindReturned)
	a.Exit()
	return err
}

func (w *birthWriter) errorView() *view {
	return &view{scope: w.scope, lists: map[capture.Group][]eval.Variable{capture.Error: {w.err}}, watches: allWatches}
}

// decide tests the condition, and then counts the error in a metric or takes a token for it.
func (w *birthWriter) decide() error {
	if err := w.condition(&w.scope, w.exit); err != nil {
		return err
	}
	if w.spec.Metric != nil {
		return w.observe(&w.scope, w.exit)
	}
	key := w.a.New(regOrigin)
	w.addKindOfError(key, regItab, regData)
	w.a.TokenFor(key, regRepeats, w.exit.done)
	return nil
}

// record writes the one that has the origin, the stack and the dump.
func (w *birthWriter) record(v *view, hasToken bool) error {
	r := &recordWriter{w.compiler, capture.Block{Frames: []gobin.Frame{{}}, Event: capture.Birth, Origin: new(int64(0)), Bytes: 8}}
	w.a.Store(vm.Imm(vm.BlockAt+*r.Origin), regOrigin)
	if hasToken {
		r.repeats()
	}
	return r.start(v, capture.OwnVariables)
}
