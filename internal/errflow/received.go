package errflow

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/term"
)

// A source is a call that returns an error.
type source struct {
	inst       int
	itab, data term.ID
	own        bool // the callee is the user's
	doubtful   bool // the callee is not known, and this result may be no error
}

// sources finds the calls that may fail, and apart from them those that make an error.
func (f *finder) sources() (sources, constructors []source) {
	for i := range f.Insts {
		if !f.isCall(i) {
			continue
		}
		fn := f.Callees[i]
		if fn == nil {
			sources = append(sources, f.indirectSources(i)...)
			continue
		}
		c := f.callee(fn)
		if c.result == nil {
			continue
		}
		after := f.After(i)
		s := source{
			inst: i, itab: f.wordOf(after, c.result, 0, f.calleeCFA(i)), data: f.wordOf(after, c.result, 1, f.calleeCFA(i)), own: c.own,
		}
		switch {
		case s.itab == term.Unknown: // on the stack, and never read
		case !c.own && (isConstructor(fn.Name) || len(c.params) > 0):
			constructors = append(constructors, s)
		default:
			sources = append(sources, s)
		}
	}
	for _, s := range slices.Concat(sources, constructors) {
		f.data[s.itab] = s.data
	}
	return sources, constructors
}

// indirectSources finds the error among the results of a call through a pointer, by how it is used.
func (f *finder) indirectSources(inst int) (found []source) {
	regs := f.Binary.CPU.IntArgs
	result := func(i int) term.ID { return f.Pool.Raw(term.Made, term.Pair(inst, regs[i])) }
	for i := len(regs) - 2; i >= 0; i-- {
		s := source{inst: inst, itab: result(i), data: result(i + 1)}
		if f.returned[s.itab] || f.passed[s.itab] || f.isKeptAsError(s) {
			return []source{s}
		}
		for _, t := range f.tests {
			if t.outcome != isNotNil || !slices.Contains(f.leaves(t.value), s.itab) {
				continue
			}
			declared, named := f.declaredAt(f.Graph.Blocks[t.from].End-1, t.value)
			if named {
				return []source{s}
			}
			if s.doubtful = true; declared && found == nil {
				found = []source{s}
			}
			s.doubtful = false
		}
		if found == nil && (f.isSent(s) || f.isKeptInField(s)) {
			found = []source{s}
		}
	}
	return found
}

// isKeptAsError reports whether the two words after a call are stored where errors are: in a result
// that a defer keeps in memory, or side by side in the frame of a function that joins some.
func (f *finder) isKeptAsError(s source) bool {
	storedAt := f.storedAt(s)
	return slices.ContainsFunc(storedAt[s.itab], func(addr term.ID) bool {
		_, inFrame := f.Pool.Relative(addr, term.CFA)
		return f.resultAddresses()[addr] || inFrame && slices.Contains(storedAt[s.data], f.Pool.Offset(addr, wordBytes)) && f.hasJoin()
	})
}

// storedAt returns the addresses at which each of a source's two words is stored.
func (f *finder) storedAt(s source) map[term.ID][]term.ID {
	storedAt := map[term.ID][]term.ID{}
	for id := range term.ID(f.Pool.Len()) {
		if t := f.Pool.At(id); t.Op == term.Store && (t.Args[2] == s.itab || t.Args[2] == s.data) {
			storedAt[t.Args[2]] = append(storedAt[t.Args[2]], t.Args[1])
		}
	}
	return storedAt
}

func (f *function) hasJoin() bool {
	for i := range f.Insts {
		if f.inJoin(i) || f.Callees[i] != nil && f.Callees[i].Name == "errors.Join" {
			return true
		}
	}
	return false
}

// isSent reports whether the two words after a call are at once sent on a channel. They may be a string, which the site finds out.
func (f *finder) isSent(s source) bool {
	if !f.sends(s.inst + 1) {
		return false
	}
	for i := s.inst + 1; i < len(f.Insts) && f.Insts[i].Flow == arch.Next; i++ {
		for addr, value := range f.stores(i) {
			if value == s.itab && f.storedNear(i, f.Pool.Offset(addr, wordBytes)) == s.data {
				return true
			}
		}
	}
	return false
}

// isKeptInField reports whether the two words after a call are stored in the heap as an
// interface is: side by side, and only the second through a write barrier. The site finds out which interface.
func (f *finder) isKeptInField(s source) bool {
	shaded := func(word term.ID) bool {
		return slices.ContainsFunc(f.Effects, func(e machine.Effect) bool { return e.Shaded == word })
	}
	if !shaded(s.data) || shaded(s.itab) {
		return false
	}
	storedAt := f.storedAt(s)
	return slices.ContainsFunc(storedAt[s.itab], func(addr term.ID) bool {
		return slices.Contains(storedAt[s.data], f.Pool.Offset(addr, wordBytes))
	})
}

// declaredAt reports whether the function has any variable that is an error, and
// whether debug info says that one has a value before an instruction.
func (f *finder) declaredAt(inst int, value term.ID) (declared, named bool) {
	if f.declarations == nil {
		all, _ := f.Binary.Declarations(f.Func) // none with an error
		f.declarations = slices.DeleteFunc(append([]gobin.Declaration{}, all...), func(d gobin.Declaration) bool {
			return d.Type == nil || d.Type.Path != f.errorType.Path
		})
	}
	pc := f.Insts[inst].PC
	for _, d := range f.declarations {
		for _, span := range d.Spans {
			named = named || span.Start <= pc && pc < span.End && len(span.Pieces) > 0 && f.Read(f.Before(inst), span.Pieces[0]) == value
		}
	}
	return len(f.declarations) > 0, named
}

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
	for _, s := range sources {
		t := &trail{finder: f, source: s, seen: map[int32]bool{}}
		t.follow(f.Graph.BlockOf[s.inst], []term.ID{s.itab}, false)
		var earlier []int
		switch {
		case t.handedOn && s.own:
			f.Forwards = append(f.Forwards, f.Callees[s.inst])
		case t.untested && !s.own && !s.doubtful && (t.handedOn || len(t.edges) > 0 || !seldomFails(f.Callees[s.inst])):
			f.Leaks = f.Leaks || t.handedOn
			end := f.end(s.inst+1, s.itab, s.data, true)
			o := Origin{
				Kind: Received, Start: end.PC, Ends: []End{end}, Speculative: true,
				Calls: []uint64{f.Insts[s.inst+1].PC}, Joins: f.joins(s),
			}
			if i := f.add(o, s.inst); i >= 0 {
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

// addEdge adds the origin on an edge at which a source's error is known not to be nil.
func (f *finder) addEdge(edge test, s source) int {
	first := f.trappable(f.Graph.Blocks[edge.to].Start)
	end := f.end(first, edge.value, f.dataAt(first, edge.value), false)
	o := Origin{Kind: Received, Start: end.PC, Ends: []End{end}, Speculative: s.doubtful || !f.governs(edge, edge.to)}
	o.Speculative = o.Speculative || f.Insts[first].Refused
	if end.Itab.Kind == Lost || f.Insts[first].Refused { // other paths meet this one and have no such value, or it is only padding
		first = f.Graph.Blocks[edge.from].End - 1
		end = f.end(first, edge.value, f.dataAt(first, edge.value), false)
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
	o.Calls, o.After = append(o.Calls, f.Insts[s.inst+1].PC), append(o.After, earlier...)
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
