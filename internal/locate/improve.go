package locate

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
)

// improve moves a site from an emulated instruction to a stepped one of its
// window, if a value that the line has is gone by the first, or not yet made.
func (f *function) improve(s *Site) {
	v := f.matched.Visits[f.program.Steps[s.step].Mark][s.visit]
	if s.onBranch {
		return
	}
	best := f.unread(s)
	if best == 0 {
		return
	}
	window := f.windowOf(v)
	slices.SortFunc(window, func(a, b int) int { return slices.Index(v.Stretch.Insts, a) - slices.Index(v.Stretch.Insts, b) })
	for _, inst := range []int{window[len(window)-1], window[0]} {
		other := *s
		other.inst, other.PC = inst, f.Insts[inst].PC
		if inst == s.inst || !f.canTest(v.Guard, inst) {
			continue
		}
		if n := f.unread(&other); n < best {
			*s, best = other, n
		}
	}
}

// unread counts the variables of a site that are proven, and that no place has.
func (f *function) unread(s *Site) (n int) {
	for _, v := range f.read(s, func(string, *gobin.Type) Want { return Want{Now: true} }).Variables {
		if v.Type != nil && !v.Now.Whole() && v.Now.Missing != unproven && v.Now.Missing != uncaptured {
			n++
		}
	}
	return n
}
