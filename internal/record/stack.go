package record

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

func (d *Decoder) stack(r *record) []probes.Frame {
	stack := appendShown(make([]probes.Frame, 0, len(r.layout.Frames)+len(r.callers)/8), r.layout.Frames, true)
	for callers := r.callers; len(callers) >= 8; callers = callers[8:] {
		// A return address is just past its call, except where a signal faked the call.
		pc := le.Uint64(callers) - r.Bias
		if last := stack[len(stack)-1].Function; last != "runtime.sigpanic" && last != "runtime.asyncPreempt" {
			pc--
		}
		stack = appendShown(stack, d.schema.Binary.Frames(pc), false)
	}
	return slices.Clip(stack)
}

// appendShown leaves out the compiler's wrappers, as Go's tracebacks do, unless the
// probe is on one.
func appendShown(out []probes.Frame, frames []gobin.Frame, probed bool) []probes.Frame {
	for i, f := range frames {
		if !f.Wrapper || probed && i == 0 {
			out = append(out, probes.Frame{Function: gobin.BaseName(f.Function), File: f.File, Line: f.Line, Inlined: f.Inlined})
		}
	}
	return out
}
