package plan

import (
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
)

// The registers of a site's code.
const (
	regLink   = eval.RegReason + 1 + iota // the way back from a shared routine
	regG                                  // the goroutine to identify
	regCFA                                // of the call in question
	regDepth                              // of that call, from the top of the stack
	regLine                               // of a return
	regPanic                              // the address of a panic's value, or 0
	regReturn                             // with regFrame, where a stack starts: see findCallers
	regFrame
	regRepeats  // hits that found no token, before this one's
	regArgument // of a shared routine

	// Of a probe on errors.
	regOrigin
	regItab
	regData

	// Of a walk over the frames that a panic unwinds.
	regCursor
	regUnwoundTo
	regInterrupted

	// Those of a recording's site.
	regArrived   // the time at which the hit began
	regMarked    // the address of the innermost frame in the mark
	regLevel     // of the site's own frame, or unfollowed
	regRecording // the number of a recorded call that has just ended, or 0
	regElapsed   // and how long it took
	regInnerLink // the way back from a routine that another may call

	regTemps
)

// outcomes are the ends of a hit, or of one call's part in an unwinding.
type outcomes struct{ done, filtered, unevaluated vm.Label }

// shared is the code that every site of a program may go to.
type shared struct {
	exit, unwind outcomes

	identify   vm.Label // sets RegGoroutine, RegStackTop and regDepth, for an entry
	clearStale vm.Label // that, and abandons calls at regDepth or deeper
	closeCall  vm.Label // that, and pops the call at regDepth or ends the hit
}

func newShared(a *vm.Asm) shared {
	return shared{
		exit:     outcomes{a.Label(), a.Label(), a.Label()},
		unwind:   outcomes{a.Label(), a.Label(), a.Label()},
		identify: a.Label(), clearStale: a.Label(), closeCall: a.Label(),
	}
}

// goroutine reads the goroutine in regG, and works out the depth of regCFA.
func (c *compiler) goroutine(fail vm.Label) {
	a, rt := c.a, c.Runtime
	a.Read(vm.RegZero, regG, vm.Imm(max(rt.GStackHi, rt.GoID)+8), fail)
	a.Load(vm.RegStackTop, vm.Imm(vm.TempAt+rt.GStackHi), 8)
	if rt.GoID != 0 {
		a.Load(vm.RegGoroutine, vm.Imm(vm.TempAt+rt.GoID), 8)
		// Every thread's system stack has the ID 0, and timers call time.sendTime there.
		a.If(vm.OpEq, vm.RegGoroutine, vm.RegZero, func() { a.Do(vm.OpSub, vm.RegGoroutine, vm.RegZero, regG) })
	} else {
		a.Set(vm.RegGoroutine, regG) // as good for pairing, and the decoder leaves it out
	}
	a.Do(vm.OpSub, regDepth, vm.RegStackTop, regCFA)
}

func (c *compiler) finishShared() {
	a := c.a
	a.Registers(regTemps, walk.FirstRegister-1)
	for _, o := range []outcomes{c.exit, c.unwind} {
		a.Bind(o.filtered)
		a.Count(vm.CountFiltered, vm.RegZero)
		a.Jump(o.done)
		a.Bind(o.unevaluated)
		a.Count(vm.CountUnevaluated, eval.RegReason)
		a.Jump(o.done)
	}

	dropped := a.Label()
	a.Bind(c.identify)
	c.goroutine(dropped)
	back := a.Here()
	a.Goto(regLink)

	// A call is stale if it ended unseen. It must never pair with a later return.
	a.Bind(c.clearStale)
	c.goroutine(dropped)
	again := a.Here()
	a.Pop(regDepth, back)
	a.Abandon()
	a.Jump(again)

	a.Bind(c.closeCall)
	c.goroutine(c.exit.done)
	again = a.Here()
	a.Pop(regDepth, c.exit.done)
	a.JumpIf(vm.OpEq, vm.RegCallDepth, regDepth, back)
	a.Abandon()
	a.Jump(again)

	// Each call that a panic unwinds has code of its own, which comes back here.
	a.Bind(c.unwind.done)
	a.Pop(regDepth, c.exit.done)
	a.Goto(vm.RegCallUnwound)

	a.Bind(dropped)
	a.Count(vm.CountDropped, vm.RegZero)
	a.Bind(c.exit.done)
	a.Exit()
}
