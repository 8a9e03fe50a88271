package match

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// These ask of a ledger whether memory, within a stretch, is as the source has it.

// behind reports whether some debt that a pointer may lead to is for a store that one yet to come makes up for, or memory is ahead.
func (w *walker) behind(t *thread, s *outline.Stretch) bool {
	if t.ahead > 0 || w.overwritesDoubt(t, s) || w.straysAhead(s) {
		return true
	}
	for _, d := range t.debts {
		_, offset := w.Pool.Split(d.address)
		owed := gobin.Extent{Offset: offset, Size: d.size}
		for n := s.To; n.Kind == outline.Stores && (d.home == nil || d.home.Aliased); n = n.Out[0].To {
			for _, access := range w.Effects[n.Inst].Writes {
				_, at := w.Pool.Split(access.Address)
				vague := d.address == term.Unknown || access.Address == term.Unknown || d.size == 0 || access.Size == 0
				if vague || owed.Overlaps(gobin.Extent{Offset: at, Size: access.Size}) {
					return true
				}
			}
		}
	}
	return false
}

// overwritesDoubt reports whether a store that is yet to come is for bytes that are in doubt, and so may have made theirs dead.
func (w *walker) overwritesDoubt(t *thread, s *outline.Stretch) bool {
	for n := s.To; n.Kind == outline.Stores && len(t.doubts) > 0; n = n.Out[0].To {
		at := w.places[n.Index]
		assigns := at.isKnown() && slices.ContainsFunc(w.Steps[at.step()].Writes, func(write steps.Write) bool {
			return !write.Fresh && write.Home == nil
		})
		for _, access := range w.Effects[n.Inst].Writes {
			if slices.ContainsFunc(t.doubts, func(d debt) bool {
				return d.overlaps(w.Pool, access.Address, access.Size) || d.address == term.Unknown && assigns && w.isOwn(access.Address)
			}) {
				return true
			}
		}
	}
	return false
}

// straysAhead reports whether a stretch, or one that follows it past only stores, may write to an object in the
// frame whose bounds are not known. Such a store looks like a spill, so it is no node, and a site may be on either side of it.
func (w *walker) straysAhead(s *outline.Stretch) bool {
	throughPointer := func(step *steps.Step) bool {
		return len(step.Elements) > 0 || slices.ContainsFunc(step.Writes, func(write steps.Write) bool { return write.Home == nil })
	}
	mayWrite := func(inst int) bool {
		if !w.Effects[inst].Stray {
			return false
		}
		// The collector knows the bounds of every object that has pointers, and those lie together.
		offset, _ := w.Pool.Relative(w.Effects[inst].Writes[0].Address, term.CFA)
		return offset < w.Maps.Locals.Offset && w.stepsAt(inst, throughPointer) != nil
	}
	found, known := w.strays[s]
	if !known {
		found = slices.ContainsFunc(s.Insts, mayWrite) || s.To.Kind == outline.Stores && w.straysAhead(s.To.Out[0])
		w.strays[s] = found
	}
	return found
}

// isOwn reports whether an address is in the frame, or in an object that the runtime has made for this call.
func (w *walker) isOwn(address term.ID) bool {
	base, _ := w.Pool.Split(address)
	t := w.Pool.At(base)
	inst, _ := term.Unpair(t.K)
	return t.Op == term.CFA || t.Op == term.Made && w.Helper(inst) != ""
}

// owesAt reports whether memory may lack a store at an address.
func (l *ledger) owesAt(p *term.Pool, address term.ID, size int64) bool {
	framed := false
	p.Visit(address, func(part term.ID) bool {
		framed = framed || p.At(part).Op == term.CFA
		return p.At(part).Op == term.Sum
	})
	return slices.ContainsFunc(l.debts, func(d debt) bool { return framed && d.home != nil || d.overlaps(p, address, size) })
}
