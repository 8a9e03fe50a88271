package locate

import (
	"cmp"
	"slices"

	"github.com/borescope/borescope/internal/locate/match"
	"github.com/borescope/borescope/internal/locate/outline"
)

// A position is an index in a stretch's instructions, or onItsBranch.
const onItsBranch = -1

// keepInOrder moves sites so that they are hit in the order of their lines, which each one's own choice does
// not promise where a guard can be tested only early or only late. It returns the steps for which it cannot.
func (f *function) keepInOrder(sites []*Site) (lost map[int]bool) {
	lost = map[int]bool{}
	inStretch := map[*outline.Stretch][]*Site{}
	for _, s := range sites {
		stretch := f.visitAt(s).Stretch
		inStretch[stretch] = append(inStretch[stretch], s)
	}
	for stretch, list := range inStretch {
		visits := f.matched.InStretch[stretch]
		slices.SortFunc(list, func(a, b *Site) int {
			return cmp.Compare(slices.Index(visits, f.visitAt(a)), slices.Index(visits, f.visitAt(b)))
		})
		var kept []*Site
		for _, s := range list {
			if len(kept) == 0 || f.moveAfter(s, kept[len(kept)-1]) || f.moveBefore(kept, f.position(s)) {
				kept = append(kept, s)
			} else {
				lost[s.step] = true
			}
		}
	}
	return lost
}

// moveAfter makes a site no earlier than another, if it can.
func (f *function) moveAfter(s, other *Site) bool {
	floor := f.position(other)
	if f.position(s) >= floor {
		return true
	}
	choices := f.positionsFor(f.visitAt(s))
	i, _ := slices.BinarySearch(choices, floor)
	if i < len(choices) {
		f.moveTo(s, choices[i])
	}
	return i < len(choices)
}

// moveBefore makes all of some sites no later than a position, in their order, or else moves none.
func (f *function) moveBefore(sites []*Site, ceiling int) bool {
	if len(sites) == 0 || f.position(sites[len(sites)-1]) <= ceiling {
		return true
	}
	last := sites[len(sites)-1]
	choices := f.positionsFor(f.visitAt(last))
	i, _ := slices.BinarySearch(choices, ceiling+1)
	if i == 0 || !f.moveBefore(sites[:len(sites)-1], choices[i-1]) {
		return false
	}
	f.moveTo(last, choices[i-1])
	return true
}

// positionsFor returns all that can stand for a visit, in order.
func (f *function) positionsFor(v *match.Visit) (list []int) {
	if f.canUseBranch(v) {
		list = append(list, onItsBranch)
	}
	for _, inst := range f.windowOf(v) {
		if f.canTest(v.Guard, inst) {
			list = append(list, slices.Index(v.Stretch.Insts, inst))
		}
	}
	slices.Sort(list)
	return list
}

func (f *function) visitAt(s *Site) *match.Visit {
	return f.matched.Visits[f.program.Steps[s.step].Mark][s.visit]
}

func (f *function) position(s *Site) int {
	if s.onBranch {
		return onItsBranch
	}
	return slices.Index(f.visitAt(s).Stretch.Insts, s.inst)
}

func (f *function) moveTo(s *Site, position int) {
	stretch := f.visitAt(s).Stretch
	if s.onBranch, s.inst = position == onItsBranch, stretch.From.Inst; !s.onBranch {
		s.inst = stretch.Insts[position]
	}
	s.PC = f.Insts[s.inst].PC
}
