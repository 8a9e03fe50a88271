package plan

import (
	"cmp"
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/errflow"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
)

// A panic has no path in the function that it ends. So for panicked() the late entry is in the
// runtime, just before the hooks of call_unwinding.go. It walks the frames that the panic is about to
// unwind, and opens each probed call that is not open. The hooks then close them as they do any other.

// An unseenPanic is the code that opens one function's call.
type unseenPanic struct {
	fn    *gobin.Func
	frame int64 // its size
	code  vm.Label
}

// unwinders are the calls by which the runtime goes on to end a panic, and what they need of its types.
type unwinders struct {
	recovers, fatal []directCall
	sp              int64 // in a _panic: of the frame that has recovered
	next            vm.Label
}

// findUnwinders returns nil before Go 1.22, where the hook is itself on the call of recovery.
func (c *compiler) findUnwinders() *unwinders {
	if c.unwinders != nil {
		return c.unwinders
	}
	p, _ := c.Binary.LookupType("runtime._panic") // nil with an error
	sp, _ := goruntime.Member(p, "sp")
	u := &unwinders{
		c.callsIn("runtime.(*_panic).nextDefer", "runtime.mcall"), c.callsIn("runtime.gopanic", "runtime.preprintpanics"), sp, c.a.Label(),
	}
	if _, modern := goruntime.Member(p, "startSP"); modern == nil || len(u.recovers) == 0 || len(u.fatal) == 0 {
		return nil
	}
	c.unwinders = u
	return u
}

// writeUnseenPanic writes the late entry of the function's calls that a panic ends, if the build allows.
// The code finds the machine's PC and SP as they are in that frame.
func (w *callWriter) writeUnseenPanic(unwound vm.Label) (written bool, err error) {
	u := w.findUnwinders()
	body, err := w.Binary.Body(w.Func)
	if u == nil || err != nil {
		return false, err
	}
	a, entry := w.a, unseenPanic{w.Func, int64(slices.Max(body.SP)), w.a.Here()}
	a.Registers(regTemps, walk.FirstRegister-1)
	a.Set(regCFA, w.arch.SP.Plus(entry.frame+w.Binary.CPU.Pushed))
	a.JumpIf(vm.OpBelow, regUnwoundTo, regCFA, w.exit.done)
	a.Do(vm.OpSub, regDepth, vm.RegStackTop, regCFA)
	w.skipIfOpen(u.next)
	if entry.frame == 0 { // it has faulted, and the chain of frame pointers has skipped its caller
		if w.arch.LR == vm.RegZero {
			a.Peek(regReturn, w.arch.SP, 8, u.next)
		} else {
			a.Peek(regReturn, w.arch.SP.Plus(-signalFrame), 8, u.next)
			a.Set(w.arch.LR, regReturn)
		}
	}
	if err := w.openLate(w.lateView(errflow.Start{}), capture.OwnArguments, unwound); err != nil {
		return false, err
	}
	a.Jump(u.next)
	w.unseenPanics = append(w.unseenPanics, entry)
	return true, nil
}

// signalFrame is what a signal's fake call pushes where there is a link register, which it saves there.
const signalFrame = 16

// finishUnseenPanics writes the walk.
func (c *compiler) finishUnseenPanics() error {
	u, a := c.unwinders, c.a
	if len(c.unseenPanics) == 0 {
		return nil
	}
	walkFrames := a.Label()
	err := c.inGroup(Group{Name: "the runtime's panics", Kind: Failing}, func() error {
		for i, call := range slices.Concat(u.recovers, u.fatal) {
			if err := c.trap(call.fn, call.in.PC, vm.Entry, true); err != nil {
				return err
			}
			c.call(c.identify, call.fn, call.in.PC)
			if a.Set(regUnwoundTo, vm.RegStackTop); i < len(u.recovers) {
				a.Peek(regUnwoundTo, a.Peeked(c.arch.G.Plus(c.Runtime.GPanic), 8, c.exit.done).Plus(u.sp), 8, c.exit.done)
			}
			c.findCallers(call.fn, call.in.PC)
			a.Jump(walkFrames)
		}
		return nil
	})
	a.Bind(walkFrames)
	c.walkUnwoundFrames(u.next)
	return err
}

// walkUnwoundFrames goes to the code of each probed function on the stack, which comes back to next.
// regCursor is the frame record that has the next return address.
func (c *compiler) walkUnwoundFrames(next vm.Label) {
	a, cpu, pushes := c.a, c.arch, c.arch.LR == vm.RegZero
	dispatch, step := a.Label(), a.Label()
	a.Set(regCursor, regFrame)
	a.Set(regInterrupted, vm.RegZero)
	a.Bind(step)
	a.Peek(regFrame, regCursor, 8, c.exit.done)
	a.JumpIf(vm.OpNotBelow, regCursor, regFrame, c.exit.done)
	a.JumpIf(vm.OpNotBelow, regFrame, vm.RegStackTop, c.exit.done)
	a.Peek(cpu.PC, regCursor.Plus(8), 8, c.exit.done)
	if pushes {
		a.Set(cpu.SP, regCursor.Plus(16))
	} else {
		a.Set(cpu.SP, regFrame.Plus(8))
	}
	a.Set(regCursor, regFrame)
	a.Set(cpu.Flags, regInterrupted) // tells the decoder that PC is no return address
	a.Set(regInterrupted, vm.RegZero)
	for _, sigpanic := range c.Binary.FuncsNamed("runtime.sigpanic") {
		into := a.Calc(vm.OpSub, cpu.PC, vm.RegBias.Plus(int64(sigpanic.Entry)))
		a.If(vm.OpBelow, into, vm.Imm(sigpanic.End-sigpanic.Entry), func() { a.Set(regInterrupted, vm.Imm(1)) })
	}
	a.Bind(dispatch)
	a.Set(regReturn, vm.RegZero)
	slices.SortFunc(c.unseenPanics, func(x, y unseenPanic) int { return cmp.Compare(x.fn.Entry, y.fn.Entry) })
	at := a.Calc(vm.OpSub, cpu.PC, vm.RegBias.Plus(1))
	a.Do(vm.OpAdd, at, at, cpu.Flags)
	c.dispatchUnseen(at, c.unseenPanics, next)

	// If the frame that faulted has no frame pointer of its own, its caller's return address is at the top of the stack.
	a.Bind(next)
	a.JumpIf(vm.OpEq, cpu.Flags, vm.RegZero, step)
	a.Set(cpu.Flags, vm.RegZero)
	if pushes {
		a.Peek(cpu.PC, cpu.SP, 8, step)
		a.Set(cpu.SP, cpu.SP.Plus(8))
	} else {
		// With a frame of its own, the link register leads back into it, or is the return address that the next step finds.
		a.Peek(cpu.PC, cpu.SP.Plus(-signalFrame), 8, step)
		a.JumpIf(vm.OpEq, cpu.PC, a.Peeked(regFrame.Plus(8), 8, step), step)
	}
	a.Jump(dispatch)
}

// dispatchUnseen writes a binary search for the function that has a link-time address.
func (c *compiler) dispatchUnseen(at vm.Reg, list []unseenPanic, none vm.Label) {
	a := c.a
	if half := len(list) / 2; half > 0 {
		a.If(vm.OpBelow, at, vm.Imm(list[half].fn.Entry), func() { c.dispatchUnseen(at, list[:half], none) })
		c.dispatchUnseen(at, list[half:], none)
		return
	}
	f := list[0]
	a.JumpIf(vm.OpBelow, at, vm.Imm(f.fn.Entry), none)
	a.JumpIf(vm.OpNotBelow, at, vm.Imm(f.fn.End), none)
	switch pushes := c.arch.LR == vm.RegZero; {
	case pushes && f.frame > 0: // a stale word that only looks like a return address fails this
		a.JumpIf(vm.OpNe, regFrame, c.arch.SP.Plus(f.frame-8), none)
	case f.frame == 0:
		a.JumpIf(vm.OpEq, c.arch.Flags, vm.RegZero, none)
	}
	a.Jump(f.code)
}
