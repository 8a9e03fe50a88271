package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// This file writes the entries and the returns of a recording's followed functions.

// admit ends a hit of the recorded function inside a recording of it, which has that call as a step.
func (r *recorder) admit(p point) {
	a, free := r.a, r.a.Label()
	a.FindMark(r.arch.G, vm.Imm(markAt), free)
	if v, err := r.view(p); err == nil && r.exprs.When != nil && v.scope.Late(r.exprs.When) {
		nested := probes.Note{Code: probes.Unreadable, Reason: "the call was inside another that was being recorded"}
		a.Set(eval.RegReason, vm.Imm(r.Reasons.Add(nested)))
		a.Jump(r.exit.unevaluated)
	} else {
		a.Jump(r.exit.filtered)
	}
	a.Bind(free)
}

// beginRoot writes the site that chooses a call, and goes on to what else happens at its instruction.
func (f *followed) beginRoot(entered vm.Label) error {
	a, w := f.a, f.call
	unwound, overdue := a.Label(), a.Label()
	if err := w.writeEntry(unwound); err != nil {
		return err
	}
	a.Clock(regArrived)
	a.Store(vm.Imm(recordingAt), a.Loaded(vm.Imm(headerCallAt), 8))
	for _, at := range []vm.Imm{stepNumberAt, delayAt, stoppedAt, framesAt} {
		a.Store(at, vm.RegZero)
	}
	a.Store(vm.Imm(beganAt), regArrived)
	a.Store(vm.Imm(clockAt), regArrived)
	a.Store(vm.Imm(rootDepthAt), regDepth)
	a.Set(regMarked, vm.Imm(framesAt))
	a.Set(regLevel, vm.RegZero)
	f.push(f.Number)
	a.Store(regMarked.Plus(frameNote), vm.RegCallNote)
	f.setWord(capture.StepWordAt, vm.RegZero)
	f.setWord(capture.StepFromAt, vm.RegZero)
	f.send(&capture.Step{Kind: capture.StepBegin, Function: f.describeCode(f.Func)}, nil)
	a.Jump(entered)

	a.Bind(unwound)
	a.Registers(regTemps, walk.FirstRegister-1)
	f.calls = true
	if w.timed() {
		a.JumpIf(vm.OpEq, vm.RegCallDepth, vm.RegZero, overdue)
	}
	judged := f.judging(f.unwind.done)
	f.useOwnClock()
	if err := w.writeEnd(w.panicView(), vm.KindPanicked, judged); err != nil || !w.timed() {
		return err
	}
	a.Bind(overdue)
	return w.writeOverdue()
}

// endRoot writes what follows a RET of the recorded function, which may be that of a call inside the recorded one.
func (f *followed) endRoot(e exit, unmarked vm.Label) error {
	a, w := f.a, f.call
	a.If(vm.OpNe, a.Loaded(vm.Imm(rootDepthAt), 8), regDepth, func() {
		a.Call(regLink, f.suspend)
		a.Exit()
	})
	f.finish()
	pop := a.Label()
	a.Jump(pop)
	a.Bind(unmarked)
	a.Idle(f.exit.done)
	a.Set(regRecording, vm.RegZero)
	f.goroutine(f.exit.done)

	judged := f.judging(f.exit.done)
	a.Bind(pop)
	a.Pop(regDepth, judged.done)
	a.If(vm.OpNe, vm.RegCallDepth, regDepth, func() {
		a.Abandon()
		a.Jump(pop)
	})
	f.useOwnClock()
	ret, _ := f.instAt(e.pc)
	a.Set(regLine, vm.Imm(f.locator.ReturnLine(f.Body, ret)))
	return w.writeEnd(w.returnView(e, 0), vm.KindReturned, judged)
}

// useOwnClock takes the recording's traps out of the duration of the call that was just popped, before a condition reads it.
func (r *recorder) useOwnClock() {
	r.a.If(vm.OpNe, regRecording, vm.RegZero, func() { r.a.Set(vm.RegCallDuration, regElapsed.Plus(1)) })
}

// judging returns the outcomes of a recorded call's end. Each tells the agent that it need not wait for more.
func (r *recorder) judging(then vm.Label) outcomes {
	a, after := r.a, r.a.Label()
	o := outcomes{a.Label(), a.Label(), a.Label()}
	a.Jump(after)
	a.Bind(o.filtered)
	a.Count(vm.CountFiltered, vm.RegZero)
	a.Jump(o.done)
	a.Bind(o.unevaluated)
	a.Count(vm.CountUnevaluated, eval.RegReason)
	a.Bind(o.done)
	a.JumpIf(vm.OpEq, regRecording, vm.RegZero, then)
	a.Store(vm.Imm(recordingAt), regRecording)
	r.send(&capture.Step{Kind: capture.StepJudged}, nil)
	a.Jump(then)
	a.Bind(after)
	return o
}

// enter writes the step of a call of the function, if that is not too deep.
func (f *followed) enter() {
	a, v, skip := f.a, f.call.entry, f.a.Label()
	defer a.Bind(skip)
	defer a.Scope()()
	// The site that chose this very call has done all that there is to do here.
	a.JumpIf(vm.OpEq, a.Loaded(vm.Imm(rootDepthAt), 8), regDepth, f.exit.done)
	f.popWhile(vm.OpNotBelow, regDepth)
	a.Set(regLevel, vm.Imm(unfollowed))
	a.JumpIf(vm.OpNe, a.Loaded(vm.Imm(stoppedAt), 8), vm.RegZero, skip)

	from := a.New(f.arch.LR)
	if f.arch.LR == vm.RegZero {
		unread := a.Label()
		a.Peek(from, regCFA.Plus(-8), 8, unread)
		a.Bind(unread)
	}
	a.Do(vm.OpSub, from, from, vm.RegBias)
	f.setWord(capture.StepWordAt, from)
	f.findDeferrer(from)

	level := a.New(vm.RegZero)
	if !f.LoopBody {
		a.Load(level, regMarked.Plus(frameLevel), 1)
		a.JumpIf(vm.OpNotBelow, level, vm.Imm(f.Record.Calls), skip)
		if !f.Func.Wrapper {
			a.Set(level, level.Plus(1))
		}
	}
	a.If(vm.OpEq, regMarked, vm.Imm(lastFrameAt), func() {
		f.cut(capture.CutByHeight)
		a.Jump(skip)
	})
	a.Set(regLevel, level)
	f.push(f.Number)
	if v.dict != nil {
		noted := a.Label()
		a.Store(regMarked.Plus(frameNote), vm.RegZero)
		f.eval.Locate(*v.dict, noted, func(dict eval.Value) { a.Store(regMarked.Plus(frameNote), f.eval.Word(dict)) })
		a.Bind(noted)
	}
	f.send(&capture.Step{Kind: capture.StepEnter, Function: f.describeEntered()}, func(w *recordWriter) { w.list(v, capture.Args) })
}

// describeEntered gives a wrapper the name of the function that is inlined in it, if one is.
func (f *followed) describeEntered() *capture.Function {
	described := f.describeCode(f.Func)
	for _, node := range f.Node {
		if call := f.FunctionOf(node); f.Func.Wrapper && node >= 0 && !call.Wrapper && f.Node[call.At] < 0 {
			described.Wraps = f.describe(call, nil)
			break
		}
	}
	return described
}

// findDeferrer is for a function that a panic runs. The stack still has the frames that the
// panic has passed, so those are dropped, down to the one that can have deferred the function.
func (f *followed) findDeferrer(returnAddress vm.Reg) {
	a, panicking, done := f.a, f.a.Label(), f.a.Label()
	defer a.Bind(done)
	defer a.Scope()()
	f.setWord(capture.StepFromAt, vm.RegZero)
	if f.Owners == 0 {
		return
	}
	for _, name := range []string{"runtime.gopanic", "runtime.Goexit", "runtime.deferCallSave"} {
		for _, fn := range f.Binary.FuncsNamed(name) {
			a.JumpIf(vm.OpBelow, a.New(returnAddress.Plus(-int64(fn.Entry))), vm.Imm(fn.End-fn.Entry), panicking)
		}
	}
	a.Jump(done)

	a.Bind(panicking)
	frame, owners := a.New(regMarked.Plus(frameBytes)), a.New(vm.Imm(f.Owners))
	next := a.Here()
	a.Set(frame, frame.Plus(-frameBytes))
	a.JumpIf(vm.OpEq, frame, vm.Imm(framesAt), done)
	isOwner := a.Calc(vm.OpShr, owners, a.Loaded(frame.Plus(frameFunction), 1))
	a.JumpIf(vm.OpEq, a.Calc(vm.OpAnd, isOwner, vm.Imm(1)), vm.RegZero, next)
	a.Set(regMarked, frame)
	f.setCall(0)
	f.setWord(capture.StepFromAt, vm.Imm(1))
}

// addReturns adds the step of each RET.
func (f *followed) addReturns() {
	var exits []exit
	for i, in := range f.Insts {
		if in.Flow == arch.Return {
			exits = append(exits, exit{f.Func, in.PC})
			f.events[i] = append(f.events[i], func() error { return f.leave(i) })
		}
	}
	f.call.lateFloats(slices.Clip(exits))
}

func (f *followed) leave(i int) error {
	a := f.a
	a.If(vm.OpNe, regLevel, vm.Imm(unfollowed), func() {
		a.Load(vm.RegCallNote, regMarked.Plus(frameNote), 8)
		f.setWord(capture.StepWordAt, a.Loaded(vm.Imm(delayAt), 8))
		v, step := f.call.returnView(exit{f.Func, f.Insts[i].PC}, 0), &capture.Step{Kind: capture.StepLeave}
		f.send(step, func(w *recordWriter) {
			w.patch(v.patches)
			w.list(v, capture.Results)
			f.showAtReturn(w, step, i)
		})
		a.Set(regMarked, regMarked.Plus(-frameBytes))
	})
	return nil
}
