package look

import (
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// A site is an instruction at which goroutines stand. Stacks are unwound as the
// runtime does it, by the table of how far each instruction's stack pointer is
// from its function's entry.
type site struct {
	pc        uint64 // at link time
	fn        *gobin.Func
	frameSize uint64 // from the stack pointer to the caller's

	outermost, switches, injected bool
	plumbing                      bool // see goruntime.Plumbing

	// These are worked out when they are first needed.
	argument *savedArgument
	searched bool
	takings  []*taking // once searched; see takenAt
}

// A frame is a function's own, which inlined calls share.
type frame struct {
	*site
	sp uint64
	// atCall means that pc is a return address. Otherwise the goroutine has yet to start, or a signal stopped it.
	atCall bool
}

// cfa returns the stack pointer before the call of the function.
func (f frame) cfa() uint64 { return f.sp + f.frameSize }

// calls returns those that are open in the frame, innermost first.
func (f frame) calls(bin *gobin.Binary) []gobin.Frame {
	if f.atCall {
		return bin.Frames(f.pc - 1)
	}
	return bin.Frames(f.pc)
}

// An ending is why unwinding stopped.
type ending uint8

const (
	whole        ending = iota
	cutShort            // the stack is too deep, or goes on in code that is not the executable's Go
	windowNarrow        // more of the stack must be read
)

// maxFrames leaves room for the runtime's frames and for wrappers, which are not shown.
const maxFrames = 2 * probes.MaxStackFrames

type unwinder struct {
	bin  *gobin.Binary
	bias uint64
	// link says that a call leaves the return address in a register, which the
	// callee saves at the bottom of its frame. Otherwise the call pushes it.
	link   bool
	sites  map[uint64]*site // by run-time address; nil outside Go code
	frames []frame
}

func newUnwinder(p *Process) *unwinder {
	return &unwinder{bin: p.bin, bias: p.bias, link: p.bin.CPU.Pushed == 0, sites: map[uint64]*site{}}
}

func (u *unwinder) site(addr uint64) *site {
	s, known := u.sites[addr]
	if known {
		return s
	}
	pc := addr - u.bias
	if fn := u.bin.FuncAt(pc); fn != nil && fn.SPDelta(pc) >= 0 {
		s = &site{
			pc: pc, fn: fn, frameSize: uint64(int64(fn.SPDelta(pc)) + u.bin.CPU.Pushed),
			outermost: fn.Outermost(), injected: goruntime.Injected(fn.Name),
			plumbing: goruntime.Plumbing(fn.Package()),
			// cgocallback leaves a frame on the goroutine's stack that can be unwound.
			switches: fn.SwitchesStacks() && fn.Name != "runtime.cgocallback",
		}
	}
	u.sites[addr] = s
	return s
}

// word reads a sighting's stack.
func (s *sighting) word(addr uint64) (uint64, bool) {
	at := addr - s.g.SP
	if at >= uint64(len(s.stack)) || at+wordBytes > uint64(len(s.stack)) {
		return 0, false
	}
	return le.Uint64(s.stack[at:]), true
}

// injectedBytes is what a signal's handler pushes to save the link register.
const injectedBytes = 16

// unwind returns a goroutine's frames, innermost first. They are valid until the next call.
func (u *unwinder) unwind(s *sighting) ([]frame, ending) {
	u.frames = u.frames[:0]
	if s.g.Running() {
		return nil, whole
	}
	unread := cutShort
	if uint64(len(s.stack)) < s.g.StackHi-s.g.SP && s.window < lastWindow {
		unread = windowNarrow
	}
	pc, sp, lr, signalled := s.g.PC, s.g.SP, s.g.LR, false
	for len(u.frames) < maxFrames {
		at := u.site(pc)
		if at == nil {
			break
		}
		u.frames = append(u.frames, frame{at, sp, !signalled && at.pc != at.fn.Entry})
		if at.outermost {
			return u.frames, whole
		}
		if enteredSyscall := len(u.frames) == 1 && s.g.InSyscall; at.switches && !enteredSyscall {
			break
		}
		ok := true
		switch {
		case !u.link:
			pc, ok = s.word(sp + at.frameSize - wordBytes)
		case at.frameSize > 0 || lr == 0:
			pc, ok = s.word(sp)
		default:
			pc = lr
		}
		sp, lr, signalled = sp+at.frameSize, 0, at.injected
		if ok && u.link && signalled {
			lr, ok = s.word(sp)
			sp += injectedBytes
		}
		if !ok {
			return u.frames, unread
		}
	}
	return u.frames, cutShort
}

// A call is one line of a stack as it is shown.
type call struct {
	gobin.Frame
	frame, index int // which frame it is in, and which of that frame's calls it is
}

// shown returns the calls that runtime.Stack would print. As there, it is all of them if that would be none.
func (u *unwinder) shown(frames []frame) (shown, all []call) {
	callee := ""
	for i, f := range frames {
		for j, c := range f.calls(u.bin) {
			if all = append(all, call{c, i, j}); goruntime.Shown(c, callee) {
				shown = append(shown, call{c, i, j})
			}
			callee = c.Function
		}
	}
	if len(shown) == 0 {
		return all, all
	}
	return shown, all
}

func describe(f gobin.Frame) probes.Frame {
	return probes.Frame{Function: gobin.BaseName(f.Function), File: f.File, Line: f.Line, Inlined: f.Inlined}
}
