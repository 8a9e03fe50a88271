package errflow

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// A trail follows a source's error forwards, on the assumption that it is not nil.
type trail struct {
	*finder
	source
	seen     map[int32]bool
	edges    []test // at which the code finds out
	untested bool   // on some path it never does
	handedOn bool   // on such a path, it returns the error
}

// follow goes on from the end of a block, where the error's itab has these names.
func (t *trail) follow(block int32, names []term.ID, known bool) {
	b := &t.Graph.Blocks[block]
	if t.Insts[b.End-1].Flow == arch.Return && !known {
		t.untested = true
		t.handedOn = t.handedOn || t.result != nil && slices.Contains(names, t.wordOf(t.Before(b.End-1), t.result, 0, 0))
	}
	for _, next := range b.Succs {
		i := slices.IndexFunc(t.tests, func(e test) bool { return e.from == block && e.to == next && slices.Contains(names, e.value) })
		if i >= 0 && t.tests[i].outcome == isNotNil && t.testsAgain(t.tests[i], names) {
			i = -1
		}
		if i >= 0 && t.tests[i].outcome != isNil {
			t.edges = append(t.edges, t.tests[i])
		}
		if i >= 0 && t.tests[i].outcome != matches || !t.Runs(next) || t.Graph.Blocks[next].Start == t.Tail {
			continue
		}
		there := t.namesAt(next, block, names)
		if len(there) == 0 || next == t.Graph.BlockOf[t.inst] {
			t.untested = t.untested || !known && i < 0
		} else if !t.seen[next] {
			t.seen[next] = true
			t.follow(next, there, known || i >= 0)
		}
	}
}

// testsAgain reports whether a failing edge only meets the others, to be told from them by a second test.
// So it is where a function is inlined.
func (t *trail) testsAgain(edge test, names []term.ID) bool {
	there := t.namesAt(edge.to, edge.from, names)
	testsThere := func(e test) bool { return e.from == edge.to && slices.Contains(there, e.value) }
	return !t.governs(edge, edge.to) && slices.ContainsFunc(t.tests, testsThere)
}

// namesAt returns the names that some place still has for the error when a block is entered from pred.
func (t *trail) namesAt(block, pred int32, names []term.ID) (there []term.ID) {
	for _, phi := range t.Phis(block) {
		if slices.Contains(names, t.Input(phi, block, pred)) {
			there = append(there, phi)
		}
	}
	for _, name := range names {
		if chosenAt, isPhi := t.phiBlock(name); (!isPhi || chosenAt != block) && slices.Contains(t.AtStart(block), name) {
			there = append(there, name)
		}
	}
	return there
}

// findReceived adds an origin where the code finds that a call has failed. Where
// it does not look, the origin is just after the call, and runs whatever the outcome.
func (f *finder) findReceived(sources []source) {
	byEdge := map[test]int{}
	slices.SortStableFunc(sources, func(a, b source) int {
		return f.Graph.Rank(f.Graph.BlockOf[a.inst]) - f.Graph.Rank(f.Graph.BlockOf[b.inst])
	})
	for _, s := range sources {
		t := &trail{finder: f, source: s, seen: map[int32]bool{}}
		t.follow(f.Graph.BlockOf[s.inst], []term.ID{s.itab}, false)
		var earlier []int
		for edge, i := range byEdge { // it may be asked for again, as by `if ctx.Err() != nil { return ctx.Err() }`
			if i >= 0 && f.governs(edge, f.Graph.BlockOf[s.inst]) {
				earlier = append(earlier, i)
			}
		}
		slices.Sort(earlier)
		switch {
		case t.handedOn && s.own:
			f.Forwards = append(f.Forwards, f.Callees[s.inst])
		case t.untested && !s.own && !s.doubtful && (t.handedOn || len(t.edges) > 0 || !seldomFails(f.Callees[s.inst])):
			f.Leaks = f.Leaks || t.handedOn
			if i := f.addUntested(s, earlier); i >= 0 {
				earlier = append(earlier, i)
			}
		}
		slices.SortFunc(t.edges, func(a, b test) int { return f.Graph.Rank(a.to) - f.Graph.Rank(b.to) })
		for _, edge := range t.edges {
			i, shared := byEdge[edge]
			if !shared {
				i = f.addEdge(edge, s)
				byEdge[edge] = i
			}
			if i >= 0 {
				f.Flow.Origins[i].join(s, f, earlier, shared)
				earlier = append(earlier, i)
			}
		}
	}
}

// addUntested adds the origin just after a source, which runs whatever the outcome.
func (f *finder) addUntested(s source, earlier []int) int {
	next := s.inst + 1
	itab, data := f.nameAfter(s.inst, s.itab), f.nameAfter(s.inst, s.data)
	end := f.end(next, itab, data, true)
	if s.getter { // just before the load, which may overwrite the pointer to the field
		end = f.withField(End{PC: f.Insts[s.inst].PC}, s)
	}
	if end.Itab.Kind == Lost {
		return -1
	}
	i, shared := f.untested[end]
	if !shared {
		o := Origin{Kind: s.kind(), Start: end.PC, Ends: []End{end}, Speculative: true}
		for _, leaf := range f.leaves(itab) {
			o.After = append(o.After, f.made[leaf]...)
		}
		i = f.add(o, s.inst)
		f.untested[end] = i
	}
	if i >= 0 {
		f.Flow.Origins[i].join(s, f, earlier, shared)
	}
	return i
}

// nameAfter returns what a call's result is at the next instruction: a Phi, if other paths meet it there.
func (f *function) nameAfter(call int, result term.ID) term.ID {
	from, to := f.Graph.BlockOf[call], f.Graph.BlockOf[call+1]
	if from == to {
		return result
	}
	for _, phi := range f.Phis(to) {
		if f.Input(phi, to, from) == result {
			return phi
		}
	}
	return result
}

func (s source) kind() Kind {
	if s.unwraps {
		return Wrapped
	}
	return Received
}

// withField has an end read from a getter's field the words that no register has.
func (f *finder) withField(end End, s source) End {
	if !s.getter {
		return end
	}
	inst, _ := arch.Search(f.Insts, end.PC)
	if end.Itab.Kind == Lost {
		end.Itab = f.field(inst, f.Pool.At(s.itab).Args[0])
	}
	if end.Data.Kind == Lost {
		end.Data = f.field(inst, f.dataAddress(s.itab))
	}
	return end
}

// addEdge adds the origin on an edge at which a source's error is known not to be nil.
func (f *finder) addEdge(edge test, s source) int {
	first := f.trappable(f.Graph.Blocks[edge.to].Start)
	end := f.withField(f.end(first, edge.value, f.dataAt(first, edge.value), false), s)
	o := Origin{Kind: s.kind(), Start: end.PC, Ends: []End{end}, Speculative: s.doubtful || !f.governs(edge, edge.to)}
	o.Speculative = o.Speculative || f.Insts[first].Refused
	if end.Itab.Kind == Lost || f.Insts[first].Refused { // other paths meet this one and have no such value, or it is only padding
		first = f.Graph.Blocks[edge.from].End - 1
		end = f.withField(f.end(first, edge.value, f.dataAt(first, edge.value), false), s)
		o.Start, o.Ends = end.PC, []End{end}
	}
	if end.Itab.Kind == Lost {
		return -1
	}
	for _, leaf := range f.leaves(edge.value) {
		o.After = append(o.After, f.made[leaf]...)
	}
	return f.add(o, f.handling(edge, s.inst))
}

// handling returns an instruction of the first statement that a failing edge leads to, or else the call that failed.
func (f *finder) handling(edge test, call int) int {
	b, tested := f.Graph.Blocks[edge.to], f.position(f.Graph.Blocks[edge.from].End-1)
	if !f.governs(edge, edge.to) || edge.outcome == matches || f.Node[f.position(call)] != f.Node[tested] {
		return call
	}
	for i := b.Start; i < b.End; i++ {
		if f.lineIn(i, f.Node[tested]) > f.Line[tested] {
			return f.frameOf(i, f.Node[tested])
		}
	}
	return tested
}

// join adds a source to those whose errors come to an origin.
func (o *Origin) join(s source, f *finder, earlier []int, shared bool) {
	o.Calls, o.After = append(o.Calls, f.calls(s)...), append(o.After, earlier...)
	o.Joins = o.Joins || f.joins(s)
	switch {
	case !s.own:
		o.Backs = nil
	case !shared || o.Backs != nil:
		o.Backs = append(o.Backs, f.Callees[s.inst])
	}
}

// findHandedOn adds an origin at each return of an error that was in memory, such as a field or a channel.
// The results of a function with defers are in memory too, but they came there by some other origin.
func (f *finder) findHandedOn() {
	for _, callee := range f.Callees {
		if callee.Name == "runtime.deferreturn" {
			return
		}
	}
	loaded := func(v term.ID) bool { return f.Pool.At(v).Op == term.Load && !f.isSentinel(v) }
	for _, s := range f.returnSinks() {
		verdict := f.judge(s.itab, f.Graph.BlockOf[s.inst], f.Graph.BlockOf[s.inst], map[term.ID]bool{})
		if verdict != succeeds && slices.ContainsFunc(f.leaves(s.itab), loaded) {
			end := f.end(s.inst, s.itab, s.data, false)
			f.add(Origin{Kind: Wrapped, Start: end.PC, Ends: []End{end}, Speculative: verdict == undecided}, s.inst)
		}
	}
}

// joins reports whether a call is like errgroup's Wait, or like a function that runs what it is given.
func (f *finder) joins(s source) bool {
	fn := f.Callees[s.inst]
	return fn != nil && !s.own && (f.callee(fn).takesFunc || strings.Contains(fn.Name, "Wait"))
}

// seldomFails reports whether a function's error is ignored by custom, as fmt.Println's is.
func seldomFails(fn *gobin.Func) bool {
	return fn != nil && slices.ContainsFunc([]string{"fmt.Print", "fmt.Fprint", "bytes.(*Buffer).Write", "strings.(*Builder).Write"},
		func(prefix string) bool { return strings.HasPrefix(fn.Name, prefix) })
}
