package flow

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
)

// Go's compiler names values, not assignments. A variable's location list says
// "some value that this variable has at some time is here": after x = x + 1 it
// goes on naming the old x for as long as that survives, and after max = y it
// has named y's value since y was computed. So a list is used only as evidence
// of which values a variable takes, and which it has at a line is worked out
// from where those are made.

// A story is the values that one leaf of a variable takes.
type story struct {
	*gobin.History
	values []value
	// copies are the values that it may take some time after they are made,
	// since an assignment from another variable leaves no instruction.
	copies []value
	blocks []int32 // in which any is made
}

type storyKey struct {
	id   uint64
	leaf int
}

func (f *Func) tellStories() {
	n, g := f.numbering, f.graph
	f.stories, f.tellers = map[storyKey]*story{}, map[value][]*story{}
	type claim struct {
		*story
		place      int32
		start, end int
	}
	claims := make([][]claim, len(g.Blocks))
	var all []*story
	for h := range f.histories {
		history := &f.histories[h]
		for leaf := range history.Leaves {
			s := &story{History: history}
			f.stories[storyKey{history.ID, leaf}], all = s, append(all, s)
			for _, span := range history.Spans {
				place, tracked := n.placeOf(span.Pieces[leaf])
				start, _ := f.index(span.Start)
				end, _ := f.index(span.End)
				for i := start; tracked && i < end; i = g.Blocks[g.BlockOf[i]].End {
					claims[g.BlockOf[i]] = append(claims[g.BlockOf[i]], claim{s, place, start, end})
				}
			}
		}
	}
	for b, block := range g.Blocks {
		if n.entering[b] == nil || f.growsStack(block.Start, block.End) {
			continue
		}
		state := slices.Clone(n.entering[b])
		for i := block.Start; i < block.End; i++ {
			for _, c := range claims[b] {
				// A span ends after the padding that follows the instruction which ends it.
				if c.start <= i && i < c.end && f.insts[i].Class != code.Nop {
					f.tell(c.story, state[c.place].value)
				}
			}
			n.apply(state, i)
		}
	}
	for _, s := range all {
		s.copies = slices.DeleteFunc(slices.Clone(s.values), func(v value) bool { return f.owns(s, v) })
	}
	// What flows into a join of the variable's own is its value too.
	for _, s := range all {
		for k := 0; k < len(s.values); k++ {
			if v := s.values[k]; v.join && !slices.Contains(s.copies, v) {
				for _, operand := range f.operands(v) {
					if f.tell(s, operand) && !f.owns(s, operand) {
						s.copies = append(s.copies, operand)
					}
				}
			}
		}
	}
}

func (f *Func) growsStack(start, end int) bool {
	last := f.insts[end-1]
	return start > 0 && last.Flow == gobin.Jump && last.Target == f.fn.Entry
}

// tell adds a value to a story, and reports whether it is new there. A join in
// a place that is never read again is an accident, not a value of the program.
func (f *Func) tell(s *story, v value) bool {
	if slices.Contains(s.values, v) || v.join && !f.numbering.live[f.graph.BlockOf[v.inst]].has(v.place) {
		return false
	}
	if v.inst == atEntry && v.place >= registers && !f.arrivesIn(v.place) {
		return false
	}
	s.values, f.tellers[v] = append(s.values, v), append(f.tellers[v], s)
	if v.inst != atEntry {
		s.blocks = append(s.blocks, f.graph.BlockOf[v.inst])
	}
	return true
}

// arrivesIn reports whether the caller put an argument in a slot.
func (f *Func) arrivesIn(place int32) bool {
	sig, err := f.bin.Signature(f.fn)
	offset := f.numbering.slots[place-registers].offset
	return err == nil && slices.ContainsFunc(sig.Params, func(p gobin.Param) bool {
		return len(p.Pieces) == 1 && p.Pieces[0].Kind == gobin.InFrame && p.Pieces[0].Offset <= offset && offset < p.Pieces[0].Offset+p.Pieces[0].Size
	})
}

// operands returns what a join's place holds on each path into it.
func (f *Func) operands(v value) (operands []value) {
	for _, p := range f.graph.Blocks[f.graph.BlockOf[v.inst]].Preds {
		if s := f.numbering.leaving[p]; s != nil {
			operands = append(operands, s[v.place].value)
		}
	}
	return operands
}

// owns reports whether a value is made for this variable, and so is its value
// from that moment, rather than for another one that it is later copied from.
func (f *Func) owns(s *story, v value) bool {
	if v.inst == atEntry {
		return s.Param && s.Scope == 0 && s.values[0] == v
	}
	line := f.outerLine(int(v.inst))
	return !slices.ContainsFunc(f.tellers[v], func(other *story) bool {
		switch {
		case other.History == s.History || other.Scope != s.Scope:
			return false
		case v.join: // a variable has one join of its own in a block
			rival := func(s *story) bool {
				return slices.ContainsFunc(s.values, func(w value) bool { return w.join && w.inst == v.inst && w != v })
			}
			if rival(s) != rival(other) {
				return rival(s)
			}
			return !f.declaredFrom(other, v)
		case s.Scope == 0 && (line == s.DeclLine) != (line == other.DeclLine):
			return line == other.DeclLine
		}
		return !f.declaredFrom(other, v)
	})
}

// declaredFrom reports whether a variable is declared after a value is made,
// so that the value cannot have been made for it.
func (f *Func) declaredFrom(s *story, v value) bool {
	return s.Scope == 0 && !s.Param && s.DeclLine > f.outerLine(int(v.inst))
}

// outerLine returns an instruction's line in the function itself, outside any inlined call.
func (f *Func) outerLine(i int) int {
	if frames := f.framesAt(i); len(frames) > 0 {
		return frames[len(frames)-1].Line
	}
	return 0
}
