package flow

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
)

// Debug info does not say which lines assign to a variable, but their code
// hints at it: a line that only computes must be an assignment, and one that
// does something else may just have needed the same result.

// A purpose is what the code of a line does, with the calls inlined in it.
type purpose struct {
	acts   bool // it calls, returns, branches or writes memory
	loads  bool
	checks bool // it can panic, as slicing can
	names  bool // it makes a value of some variable
}

type lineKey struct {
	function string
	line     int
}

// readLines finds each line's purpose, and the arithmetic whose result no variable claims.
func (f *Func) readLines() {
	g, n := f.graph, f.numbering
	f.purposes, f.unclaimed = map[lineKey]purpose{}, map[value][]int{}
	for b, block := range g.Blocks {
		if n.entering[b] == nil || f.panics(int32(b)) {
			continue
		}
		state := slices.Clone(n.entering[b])
		for i := block.Start; i < block.End; i++ {
			in, e := &f.insts[i], &f.effects[i]
			memory, claimed := e.dereferences && in.Slot.Access == code.NoAccess, false
			for place := range e.writes.all() {
				claimed = claimed || len(f.tellers[value{inst: int32(i), place: place}]) > 0
			}
			if f.computes(i) && !claimed {
				for place := range e.reads.all() {
					f.unclaimed[state[place].value] = append(f.unclaimed[state[place].value], i)
				}
			}
			checks := in.Flow == gobin.Branch && slices.ContainsFunc(block.Succs, f.panics)
			acts := in.Flow == gobin.Branch && !checks || in.Flow == gobin.Call || in.Flow == gobin.Return || memory && e.stores
			for _, frame := range f.framesAt(i) {
				key := lineKey{frame.Function, frame.Line}
				was := f.purposes[key]
				f.purposes[key] = purpose{was.acts || acts, was.loads || memory, was.checks || checks, was.names || claimed && !e.constant}
			}
			n.apply(state, i)
		}
	}
}

// computes reports whether an instruction is arithmetic on registers.
func (f *Func) computes(i int) bool {
	in, e := &f.insts[i], &f.effects[i]
	return in.Flow == gobin.Next && in.Class == code.Other && !e.dereferences && e.writes != 0
}

// panics reports whether a block goes straight to a call that does not return, as a failed bounds check does.
func (f *Func) panics(b int32) bool {
	block := &f.graph.Blocks[b]
	for hops := 0; hops < 2 && len(block.Succs) == 1; hops++ {
		block = &f.graph.Blocks[block.Succs[0]]
	}
	last := f.insts[block.End-1].Flow
	return len(block.Succs) == 0 && (last == gobin.Call || last == gobin.Trap)
}

// purposeOf is for a line of the site's function. To declare another variable is to act.
func (q *query) purposeOf(s *story, line int) purpose {
	p := q.purposes[lineKey{q.site.Function, line}]
	p.acts = p.acts || slices.ContainsFunc(q.vars, func(v gobin.Variable) bool { return v.DeclLine == line }) ||
		slices.ContainsFunc(q.histories, func(h gobin.History) bool { return h.DeclLine == line && h.Scope == s.Scope })
	return p
}

// borrowed reports whether v was made for a line that does something else, so
// that the assignment which shares it comes at some later line: i += 4 after b[i:i+4].
func (q *query) borrowed(s *story, v value) bool {
	if v.join || v.inst == atEntry || len(s.values) == 1 || q.insts[v.inst].Flow != gobin.Next || q.effects[v.inst].dereferences {
		return false
	}
	line := q.lineOf(int(v.inst))
	return line != s.DeclLine && q.purposeOf(s, line).acts
}

// lostAssignment reports whether an earlier line does nothing but compute from
// v what no variable claims. The compiler drops the name of the first i+1 when
// it folds i++ … i++ into i+2, and the list goes on naming the old value.
func (q *query) lostAssignment(s *story, v value) bool {
	return slices.ContainsFunc(q.unclaimed[v], func(i int) bool {
		line := q.lineOf(i)
		if line == 0 || line >= q.line {
			return false
		}
		p := q.purposeOf(s, line)
		// The line may instead declare a variable that debug info leaves out.
		likely := len(s.values) > 1 || !q.isLive(v) || p.checks && len(s.Leaves) > 1
		return !p.acts && !p.loads && !p.names && likely && (q.leads(i, q.at) || q.leads(q.at, i))
	})
}

// leads reports whether a path that goes round no loop passes one instruction's block, and then another's.
func (f *Func) leads(from, to int) bool {
	g := f.graph
	before, _ := g.Before(g.BlockOf[to], []int32{g.BlockOf[from]})
	return len(before) > 0 || g.BlockOf[from] == g.BlockOf[to]
}

// assignedHere reports whether the site's line may be the assignment of v,
// which has then been made already: of done = true only a jump is left.
func (q *query) assignedHere(v value, carried bool) bool {
	if v.join || v.inst == atEntry {
		return false
	}
	p := q.purposes[lineKey{q.site.Function, q.line}]
	return !p.acts && !p.loads && (carried || q.effects[v.inst].constant && q.graph.BlockOf[v.inst] == q.graph.BlockOf[q.at])
}
