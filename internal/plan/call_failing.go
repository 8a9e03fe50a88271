package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/errflow"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A probe on failed() pays at every call, so on a hot function it is mostly disarmed. But
// each path by which the function fails has sites of its own, which stay armed:
//
//	func (s *Store) Put(key string) error {   entry            the function's group
//		if key == "" {
//			s.refused++                       a late entry     this path's group
//			return errEmpty                   return, in both
//		}
//		return nil                            return           the function's group
//	}
//
// A late entry opens the call, with what is left of its arguments, unless the real entry has.
// From there on the two are alike. A panic's late entry is in the runtime: see call_unseen_panics.go.

var entryUnseen = probes.Note{
	Code: probes.OptimizedOut,
	Reason: "the call was first seen as it failed, and by then the function no longer had " +
		"the value that it was passed; with a higher limits.cpu_budget more calls are seen from their entry",
}

// mix spreads the bits of a word that is part of a key.
const mix = vm.Imm(-0x61c8864680b583eb)

// findFailures decides whether the function's failures get sites of their own.
func (w *callWriter) findFailures(exits []exit) {
	leaves := slices.ContainsFunc(exits, func(e exit) bool { return e.fn != w.Func })
	// A metric would mix calls that are sampled with calls that are not, and the others follow a call from its entry.
	if leaves || w.spec.Metric != nil || w.spec.Within != nil || w.spec.Record != nil {
		return
	}
	if w.failures = w.eval.Implies(&w.entry.scope, w.exprs.When); w.failures != 0 {
		w.entry.scope.Kept = eval.NewKeptWithStarted()
	}
}

// noteStart writes what lets a late entry know that this call is open, and its end how it began. A record has been begun.
func (w *callWriter) noteStart(how eval.Started) {
	if w.failures == 0 {
		return
	}
	defer w.a.Scope()()
	w.a.Store(vm.Imm(eval.StartedAt), w.a.New(how))
	w.a.Hint(vm.RegGoroutine, regDepth, vm.Imm(vm.RecordAt)) // whose first field is this instance
}

// filterEarly rejects a call that what was kept of its arguments already rules out.
func (w *callWriter) filterEarly(unwound vm.Label) {
	a := w.a
	if w.failures == 0 {
		w.eval.FilterEarly(&w.entry.scope, w.exprs.When, w.exit.filtered)
		return
	}
	rejected, wanted := a.Label(), a.Label()
	w.eval.FilterEarly(&w.entry.scope, w.exprs.When, rejected)
	a.Jump(wanted)
	a.Bind(rejected)
	w.call(w.identify, w.Func, w.PC)
	a.Begin(0, 0)
	w.noteStart(eval.Rejected)
	a.Open(vm.ModeHeld, regDepth, unwound)
	a.Exit()
	a.Bind(wanted)
}

// skipIfOpen goes to a label if the call at regDepth is open, in this instance or in its kin.
func (c *compiler) skipIfOpen(open vm.Label) {
	a, unknown := c.a, c.a.Label()
	defer a.Scope()()
	a.FindHint(vm.RegGoroutine, regDepth, vm.Imm(vm.TempAt), unknown)
	a.JumpIfOpen(a.Loaded(vm.Imm(vm.TempAt), 4), regDepth, open)
	a.Bind(unknown)
}

// writeFailures writes the groups of the function's failing paths. endings is as for writeReturn.
func (w *callWriter) writeFailures(unwound vm.Label, endings map[string]vm.Label) error {
	if w.failures == 0 {
		return nil
	}
	own, covered := w.Functions[w.functions[w.Func]].Group, true
	if w.failures&eval.ByPanic != 0 {
		var err error
		if covered, err = w.writeUnseenPanic(unwound); err != nil {
			return err
		}
	}
	if w.failures&eval.ByError != 0 {
		exits, complete, err := errflow.Exits(w.Binary, w.Func, w.entry.signature)
		for _, e := range exits {
			err := w.attempt(func() error { return w.writeExit(e, unwound, endings) })
			if r, refused := errors.AsType[*probes.Refusal](err); err != nil && (!refused || r.Code != probes.UnsafeABI) {
				return err
			}
			complete = complete && err == nil
		}
		covered = covered && complete && err == nil
		if !complete || slices.ContainsFunc(exits, func(e errflow.Exit) bool { return e.Undecided }) {
			w.undecided = append(w.undecided, gobin.BaseName(w.Func.Name))
		}
	}
	if covered {
		w.Groups[own].Kind = Context
	}
	return nil
}

func (w *callWriter) writeExit(e errflow.Exit, unwound vm.Label, endings map[string]vm.Label) error {
	frames := w.Binary.Frames(e.End)
	group := Group{Name: fmt.Sprintf("%s at line %d", gobin.BaseName(w.Func.Name), frames[len(frames)-1].Line), Kind: Failing}
	if e.Undecided {
		group.Kind = MayFail
	}
	return w.inGroup(group, func() error {
		a, end, ownSite := w.a, w.a.Label(), true
		for _, start := range e.Starts {
			after := w.exit.done
			if start.PC == e.End { // sites on one instruction run in no fixed order, so this is one site
				after, ownSite = end, false
			}
			if err := w.writeLateEntry(start, unwound, after); err != nil {
				return err
			}
		}
		if ownSite {
			if err := w.trap(w.Func, e.End, vm.Return, false); err != nil {
				return err
			}
		}
		a.Bind(end)
		a.Idle(w.exit.done)
		if e.End != e.Return {
			w.Binary.CPU.Replayer.Replay(a, &arch.Inst{Flow: arch.Jump}, true, e.Between, w.exit.done)
		}
		return w.writeReturned(exit{w.Func, e.Return}, 0, endings)
	})
}

// writeLateEntry writes the site that opens a call on a failing path, and then goes to after.
func (w *callWriter) writeLateEntry(start errflow.Start, unwound, after vm.Label) error {
	if err := w.trap(w.Func, start.PC, vm.Entry, false); err != nil {
		return err
	}
	w.call(w.identify, w.Func, start.PC)
	w.skipIfOpen(after)
	w.findCallers(w.Func, start.PC)
	if err := w.openLate(w.lateView(start), capture.OwnNothing, unwound); err != nil {
		return err
	}
	w.a.Jump(after)
	return nil
}

// openLate counts a call that was first seen as it failed, and opens it.
func (w *callWriter) openLate(v *view, own capture.Own, unwound vm.Label) error {
	w.a.Count(vm.CountHits, vm.RegZero)
	if err := w.eval.Keep(&v.scope, w.exprs.When); err != nil {
		return err
	}
	if err := w.keepForEnd(&v.scope); err != nil {
		return err
	}
	r := &recordWriter{w.compiler, capture.Block{Frames: w.Frames, Event: capture.UnseenEntry}}
	if err := r.start(v, own); err != nil {
		return err
	}
	w.noteDict(v.dict)
	w.noteStart(eval.AtFailure)
	w.a.Open(vm.ModeHeld, regDepth, unwound)
	return nil
}

// lateView is the view at the entry, with each argument where it is at a later instruction, if it is anywhere.
func (w *callWriter) lateView(start errflow.Start) *view {
	v := newView(w.point)
	v.scope, v.signature, v.unknown = w.entry.scope, w.entry.signature, w.entry.unknown
	v.scope.Kept, v.scope.Variables = eval.NewKeptWithStarted(), slices.Clone(v.scope.Variables)
	w.placeArguments(v, w.Func, start)
	for group, list := range w.entry.lists {
		v.lists[group] = list[:0:0]
	}
	for i, variable := range v.scope.Variables {
		group := capture.Args
		if i >= v.scope.Arguments {
			group = capture.Locals
		}
		variable.Late = false
		v.lists[group] = append(v.lists[group], variable)
	}
	return v
}

// placeArguments says where a view's variables are at a start. Any but the arguments are nowhere.
func (c *compiler) placeArguments(v *view, fn *gobin.Func, start errflow.Start) {
	if c.body(fn).ResumesWithoutArguments() != 0 {
		start.Arguments, start.Dict = nil, nil
	}
	if v.dict = nil; start.Dict != nil {
		v.dict = &eval.Variable{Type: eval.Uintptr, Pieces: c.pieces(fn, start.PC, start.Dict, &entryUnseen)}
	}
	for i := range v.scope.Variables {
		variable := &v.scope.Variables[i]
		variable.Pieces, variable.Hops, variable.RealType, variable.Unless = eval.Absent(variable.Type.Size, entryUnseen), nil, nil, nil
		if i >= len(start.Arguments) {
			continue
		}
		pieces := start.Arguments[i]
		isThere := func(p gobin.Piece) bool { return p.Kind != gobin.Missing }
		if variable.Type.Size == 0 || slices.ContainsFunc(pieces, isThere) {
			variable.Pieces = c.pieces(fn, start.PC, pieces, &entryUnseen)
			variable.RealType = realType(v.dict, v.signature.Params[i].DictIndex)
		}
	}
}

// failureToken takes a token for a failure: from the bucket of its return and its kind of error, so that a flood hides no other.
func (w *callWriter) failureToken(v *view, limited vm.Label) {
	a := w.a
	defer a.Scope()()
	key, keyed := a.New(vm.Imm(w.Func.Entry<<20)), a.Label()
	if v.scope.Ending == eval.Panicked {
		a.Do(vm.OpAdd, key, key, a.Peeked(regPanic, 8, keyed))
	} else if a.Do(vm.OpAdd, key, key, regLine); w.eval.CanFail(&v.scope) {
		w.eval.Locate(v.scope.Results[len(v.scope.Results)-1], keyed, func(err eval.Value) {
			if err.Type.Size == 16 {
				w.eval.Store(err, vm.TempAt)
				w.addKindOfError(key, a.Loaded(vm.Imm(vm.TempAt), 8), a.Loaded(vm.Imm(vm.TempAt+8), 8))
			}
		})
	}
	a.Bind(keyed)
	a.TokenFor(key, regRepeats, limited)
}

// addKindOfError adds an error's type to a key, and its identity if it is one of the executable's sentinels.
func (c *compiler) addKindOfError(key, itab, data vm.Reg) {
	a := c.a
	defer a.Scope()()
	a.Do(vm.OpMul, key, key, mix)
	a.Do(vm.OpAdd, key, key, itab)
	start, end := c.Binary.Extent()
	a.If(vm.OpBelow, a.Calc(vm.OpSub, data, vm.RegBias.Plus(int64(start))), vm.Imm(end-start), func() {
		a.Do(vm.OpMul, key, key, mix)
		a.Do(vm.OpAdd, key, key, data)
	})
}

// repeats puts in the block how many hits the rate has left out since the last token.
func (r *recordWriter) repeats() {
	r.Repeats = new(r.Bytes)
	r.a.Store(vm.Imm(vm.BlockAt+r.Bytes), regRepeats)
	r.Bytes += 8
}

// finishFailures writes what the functions of a probe on failures have in common.
func (c *compiler) finishFailures() error {
	c.warnUndecided()
	return c.finishUnseenPanics()
}

// warnUndecided says which functions are sampled when they are hot.
func (c *compiler) warnUndecided() {
	const consequence = "a return that cannot be told to fail before it does, as when it passes on a call's result untested. " +
		"If that return is hot it is sampled, and its failures can be missed"
	switch names := slices.Compact(c.undecided); len(names) {
	case 0:
	case 1:
		c.warn(probes.Undecided, "%s has %s", names[0], consequence)
	default:
		c.warn(probes.Undecided, "%d functions, such as %s, have %s", len(names), names[0], consequence)
	}
}
