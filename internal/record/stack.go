package record

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// A physical frame is one call that has a frame on the stack, with those that are inlined in it.
type physical struct {
	at     capture.FrameAt
	sp     uint64        // 0 if it is not known
	frames []gobin.Frame // innermost first; none outside the executable's Go code
}

// shown is a frame of a snapshot's stack.
type shown struct {
	probes.Frame
	in    *physical // nil for code that is not Go's
	depth int       // how many of the physical frame's calls are open there, itself included
}

func (p *physical) function() string {
	if len(p.frames) == 0 {
		return ""
	}
	return p.frames[len(p.frames)-1].Function
}

// interrupts reports whether a signal faked the call of a frame, so that its return address is not after a call.
func (p *physical) interrupts() bool {
	return p.function() == "runtime.sigpanic" || p.function() == "runtime.asyncPreempt"
}

// caller returns the frame to which one returns, at a run-time address.
func (r *record) caller(of *physical, returnAddress uint64) physical {
	p := physical{at: capture.FrameAt{PC: returnAddress - r.Bias, AtCall: !of.interrupts()}}
	p.frames = r.schema.Binary.Frames(p.instruction())
	return p
}

// instruction returns an address within the one at which the frame stands.
func (p *physical) instruction() uint64 {
	if p.at.AtCall {
		return p.at.PC - 1
	}
	return p.at.PC
}

// physicalFrames lists the record's frames, innermost first.
func (r *record) physicalFrames() []physical {
	list := append(make([]physical, 0, 2+len(r.callers)/8), r.firstFrame())
	for callers := r.callers; len(callers) >= 8; callers = callers[8:] {
		last, chained := &list[len(list)-1], le.Uint64(callers)
		returnAddress, sp, frameless := r.unwind(list)
		// The chain of frame pointers skips the caller of a function that was interrupted without a frame.
		if returnAddress != chained && sp != 0 && frameless && !last.at.AtCall {
			skipped := r.caller(last, returnAddress)
			skipped.sp = sp
			list = append(list, skipped)
			last = &list[len(list)-1]
			returnAddress, sp, _ = r.unwind(list)
		}
		next := r.caller(last, chained)
		if returnAddress == chained {
			next.sp = sp
		}
		list = append(list, next)
	}
	return list
}

// stack returns the frames to show. It leaves out the compiler's wrappers, as Go's
// tracebacks do, unless the probe is on one.
func (r *record) stack() []shown {
	list := r.physicalFrames()
	stack := make([]shown, 0, len(list)+2)
	for i := range list {
		p := &list[i]
		if len(p.frames) == 0 {
			stack = append(stack, unnamed("(code outside the executable, such as a plugin's)", hex(p.at.PC+r.Bias)))
		}
		for j, f := range p.frames {
			if !f.Wrapper || i+j == 0 {
				frame := probes.Frame{Function: gobin.BaseName(f.Function), File: f.File, Line: f.Line, Inlined: f.Inlined}
				stack = append(stack, shown{frame, p, len(p.frames) - j})
			}
		}
		if p.function() == "runtime.cgocallback" {
			stack = append(stack, unnamed("(C code)", ""))
		}
	}
	if r.layout.Event == capture.Panicking {
		if i := slices.IndexFunc(stack, func(s shown) bool { return !r.inRuntime(s) }); i > 0 {
			stack = stack[i:]
		}
	}
	return stack
}

func unnamed(description, address string) shown {
	return shown{Frame: probes.Frame{Function: description, Unnamed: true, Address: address}}
}

// inRuntime also knows the functions that the runtime defines under other packages' names.
func (r *record) inRuntime(s shown) bool {
	if s.in == nil {
		return false
	}
	fn := r.schema.Binary.FuncAt(s.in.instruction())
	return strings.HasPrefix(s.Function, "runtime.") || strings.HasPrefix(s.Function, "internal/runtime/") || fn != nil && fn.Unsafe() != ""
}
