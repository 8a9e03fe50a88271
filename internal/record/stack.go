package record

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// maxCachedFrames bounds the return addresses that a decoder remembers.
const maxCachedFrames = 1024

func (d *Decoder) stack(r *record) []probes.Frame {
	stack := shown(r.layout.Frames, true)
	for callers := r.callers; len(callers) >= 8; callers = callers[8:] {
		// A return address is just past its call, except where a signal faked the call.
		pc := le.Uint64(callers) - r.Bias
		if last := stack[len(stack)-1].Function; last != "runtime.sigpanic" && last != "runtime.asyncPreempt" {
			pc--
		}
		frames, known := d.frames[pc]
		if !known {
			if len(d.frames) >= maxCachedFrames {
				clear(d.frames)
			}
			frames = shown(d.schema.Binary.Frames(pc), false)
			d.frames[pc] = frames
		}
		stack = append(stack, frames...)
	}
	return slices.Clip(stack)
}

// shown leaves out the compiler's wrappers, as Go's tracebacks do, unless the
// probe is on one.
func shown(frames []gobin.Frame, probed bool) []probes.Frame {
	var out []probes.Frame
	for i, f := range frames {
		if !f.Wrapper || probed && i == 0 {
			out = append(out, probes.Frame{Function: gobin.BaseName(f.Function), File: f.File, Line: f.Line, Inlined: f.Inlined})
		}
	}
	return out
}
