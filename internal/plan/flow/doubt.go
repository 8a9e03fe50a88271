package flow

import (
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
)

// The last value made for a variable need not be its present one, since the
// compiler moves computations away from their assignments. These are the signs.

// rivalLives reports whether another value that was made for the variable is
// still needed, and by no other variable. Then v may have been made early, for
// an expression that the assignment repeats.
func (q *query) rivalLives(s *story, v value) bool {
	return slices.ContainsFunc(s.values, func(other value) bool {
		return other != v && !slices.Contains(s.copies, other) && q.isLive(other)
	})
}

// misnamed reports whether a pointer's list names what is another variable's
// integer, as it may when the pointer was folded into the addresses that use it.
func (q *query) misnamed(s *story, v value) bool {
	return s.Kind == reflect.Pointer && slices.ContainsFunc(q.tellers[v], func(other *story) bool {
		return other.Kind >= reflect.Bool && other.Kind < reflect.Uintptr
	})
}

// succeeded reports whether v is needed no more, while something that was
// computed from it, and that no variable claims, still is. The compiler loses a
// value's name when it rewrites it, so that may be the variable's new value.
func (q *query) succeeded(v value) bool {
	if q.isLive(v) {
		return false
	}
	for place, c := range q.now {
		if q.live.has(int32(place)) && q.derives(c.value, v, 3) {
			return true
		}
	}
	return false
}

// merges reports whether v is one side of a choice that has no name. That may
// be the variable, as after if ok { kept = v }, or in for i := v; …; i++.
func (f *Func) merges(v value) bool {
	if f.merged == nil {
		f.merged = map[value]bool{}
		for b, entering := range f.numbering.entering {
			for place, c := range entering {
				if c.value == (value{int32(f.graph.Blocks[b].Start), int32(place), true}) && f.numbering.live[b].has(c.place) && len(f.tellers[c.value]) == 0 {
					for _, operand := range f.operands(c.value) {
						f.merged[operand] = true
					}
				}
			}
		}
	}
	return f.merged[v] || slices.ContainsFunc(f.unclaimed[v], func(i int) bool { return f.effects[i].selects })
}

// derives reports whether w is an unclaimed value that comes from v by at most n operations.
func (q *query) derives(w, v value, n int) bool {
	if n == 0 || w.inst == atEntry || len(q.tellers[w]) > 0 {
		return false
	}
	return slices.ContainsFunc(q.inputs(w), func(from value) bool { return from == v || q.derives(from, v, n-1) })
}

// inputs returns what a join or an arithmetic instruction makes a value from.
func (f *Func) inputs(w value) (from []value) {
	if w.join {
		return f.operands(w)
	}
	if known, ok := f.madeFrom[w.inst]; ok {
		return known
	}
	if in := f.insts[w.inst]; in.Flow == gobin.Next && !f.effects[w.inst].dereferences {
		before := f.stateAt(in.PC)
		for place := range registers {
			if before != nil && f.effects[w.inst].reads&setOf(place) != 0 {
				from = append(from, before[place].value)
			}
		}
	}
	f.madeFrom[w.inst] = from
	return from
}

func (q *query) isLive(v value) bool {
	for place, c := range q.now {
		if c.value == v && q.live.has(int32(place)) {
			return true
		}
	}
	return false
}

// future walks on from the site to the variable's next values. carried says
// that on some path v goes into its join unchanged, so it is still the value.
// overtaken says that the next may have been assigned already and only be
// computed late: it is of an earlier line, or a constant, which has none, or a
// conditional move, which has the line after its if.
func (q *query) future(s *story, v value) (carried, overtaken bool) {
	g := q.graph
	seen := q.unseen()
walk:
	for work := []int{q.at}; len(work) > 0; {
		start := work[0]
		work = work[1:]
		b := g.BlockOf[start]
		for i := start; i < g.Blocks[b].End && slices.Contains(s.blocks, b); i++ {
			own, copies := s.madeAt(i, false)
			if len(own)+len(copies) == 0 {
				continue
			}
			if line := q.lineOf(i); !slices.Contains(own, v) && !slices.Contains(copies, v) {
				late := line < q.line && line > 0 && !q.steps[int32(i)] || line == q.line && q.effects[i].selects
				constant := q.effects[i].constant || q.insts[i].Slot.Access == code.Stores
				overtaken = overtaken || late || constant && !q.isLive(v)
			}
			if len(own) > 0 {
				continue walk
			}
		}
		for _, next := range g.Blocks[b].Succs {
			joins, _ := s.madeAt(g.Blocks[next].Start, true)
			for _, join := range joins {
				carried = carried || q.numbering.leaving[b][join.place].value == v
			}
			if len(joins) == 0 && !seen[next] && next != 0 {
				seen[next], work = true, append(work, g.Blocks[next].Start)
			}
		}
	}
	return carried, overtaken
}

// steppedEarly reports whether v is a loop's i++, made while its body still runs.
func (q *query) steppedEarly(s *story, v value) bool {
	return !v.join && q.steps[v.inst] && slices.ContainsFunc(q.inputs(v), func(from value) bool { return from.join && slices.Contains(s.values, from) })
}

// findSteps marks the instructions of loop headers' lines. A loop's i++ runs
// after its body, though its line comes first.
func (f *Func) findSteps() {
	g, lines := f.graph, map[gobin.Frame]bool{}
	innermost := func(i int) (frame gobin.Frame) {
		if frames := f.framesAt(i); len(frames) > 0 {
			frame = frames[0]
		}
		return frame
	}
	for b, block := range g.Blocks {
		for _, p := range block.Preds {
			if b != 0 && !g.Forward(p, int32(b)) {
				lines[innermost(block.End-1)] = true
			}
		}
	}
	f.steps = map[int32]bool{}
	for v := range f.tellers {
		if v.inst != atEntry && !v.join && lines[innermost(int(v.inst))] {
			f.steps[v.inst] = true
		}
	}
}
