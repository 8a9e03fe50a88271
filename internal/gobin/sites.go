package gobin

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/borescope/borescope/internal/gobin/code"
	"github.com/borescope/borescope/internal/gobin/image"
	"github.com/borescope/borescope/internal/gobin/pcln"
)

// site is an instruction at which a line starts, in the function itself (node -1) or in an inlined call.
type site struct {
	inst  int
	node  int32
	claim claim
}

// claim ranks the functions that have code on one line. The strongest get it.
type claim uint8

const (
	opensClosure claim = iota
	opensFunction
	holdsStatement
)

// frames yields an instruction, and then one at each call site through which it was inlined.
func (y *body) frames(i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for depth := 0; yield(i) && y.node[i] >= 0; depth++ {
			if depth == maxInlineDepth {
				image.Failf("the inline tree of %s has a cycle", y.f.Name)
			}
			i = y.at(y.p.Call(y.node[i]).ParentPC)
		}
	}
}

// inlinedCalls returns the instructions of each inlined call, with those of the calls within it.
func (y *body) inlinedCalls() map[int32][]int {
	members := map[int32][]int{}
	var size budget
	for i := y.checked; i < y.tail; i++ {
		for j := range y.frames(i) {
			y.f.b.charge(&size, 8, "inline trees")
			if node := y.node[j]; node >= 0 {
				members[node] = append(members[node], i)
			}
		}
	}
	return members
}

// sitesIn returns a function's sites for every line of one file.
func (b *Binary) sitesIn(y *body, file []pcln.FileID) map[int][]site {
	calls := y.inlinedCalls()
	type copyOf struct{ node, line int32 }
	members := map[copyOf][]int{}
	for i := y.checked; i < y.tail; i++ {
		for j := range y.frames(i) {
			if slices.Contains(file, y.file[j]) {
				members[copyOf{y.node[j], y.line[j]}] = append(members[copyOf{y.node[j], y.line[j]}], i)
			}
		}
	}
	sites := map[int][]site{}
	add := func(line int, node int32, c claim, insts ...int) {
		for _, i := range insts {
			sites[line] = append(sites[line], site{i, node, c})
		}
	}
	opens := func(node int32) claim {
		if isClosure(b.nodeName(y, node)) {
			return opensClosure
		}
		return opensFunction
	}
	if i, whyNot := y.entrySite(); whyNot == "" && !y.f.Wrapper && slices.Contains(file, fileOf(y.p)) {
		add(y.f.Line, -1, opens(-1), i)
	}
	for c, insts := range members {
		start, wrapper := y.f.Line, y.f.Wrapper
		if c.node >= 0 {
			call := y.p.Call(c.node)
			start, wrapper = call.StartLine, call.ID == b.wrapperID
		}
		if wrapper { // it has the line of what it leads to
			continue
		}
		if int(c.line) != start {
			add(int(c.line), c.node, holdsStatement, b.starts(y, insts, false)...)
		}
		if whole := calls[c.node]; whole != nil {
			add(start, c.node, opens(c.node), b.starts(y, whole, true)...)
			delete(calls, c.node)
		}
	}
	for _, list := range sites {
		slices.SortFunc(list, func(a, b site) int { return cmp.Compare(a.inst, b.inst) })
	}
	return sites
}

// statements marks the instructions at which DWARF says that a statement begins. It is nil without DWARF.
func (b *Binary) statements(y *body) []bool {
	if y.statement != nil || b.debugImage == nil {
		return y.statement
	}
	if e := b.dwarf().Func(y.f.Entry); e != nil {
		marks := make([]bool, len(y.insts))
		for _, pc := range b.dwarf().Statements(e) {
			if i, ok := code.Search(y.insts, pc); ok {
				marks[i] = true
			}
		}
		y.statement = marks
	}
	return y.statement
}

// starts chooses sites among members, the sorted instructions of one copy of a
// line or a call, so that each run passes one. With force, any instruction is
// better than none.
func (b *Binary) starts(y *body, members []int, force bool) (sites []int) {
	member := func(i int) bool { _, ok := slices.BinarySearch(members, i); return ok }
	for _, first := range y.firsts(y.anchors(members, b.statements(y), force)) {
		for _, i := range y.loopStarts(first, member) {
			for start := y.graph.Blocks[y.graph.BlockOf[i]].Start; i > start && member(i-1); {
				i--
			}
			if i = y.cheaper(i, member); !y.insts[i].Refused {
				sites = append(sites, i)
			}
		}
	}
	return sites
}

// anchors returns the members that run when their line does. The optimiser
// puts computations where they are used, and gives the register allocator's
// moves the line of any value that they touch, statement mark and all. It
// leaves branches and calls where they belong.
func (y *body) anchors(members []int, marks []bool, force bool) []int {
	var control, markedWork, markedMoves, work, moves []int
	for _, i := range members {
		in := &y.insts[i]
		marked := marks != nil && marks[i]
		switch moved := in.Class == code.Move || in.Class == code.Nop || in.Flow == Jump; {
		case y.barriers[y.graph.BlockOf[i]], in.Flow == Trap:
		case in.Flow != Next && in.Flow != Jump && !y.panics(y.graph.BlockOf[i]):
			control = append(control, i)
		case marked && !moved:
			markedWork = append(markedWork, i)
		case !moved:
			work = append(work, i)
		case marked:
			markedMoves = append(markedMoves, i)
		case marks == nil || force:
			moves = append(moves, i)
		}
	}
	if marks == nil {
		markedWork, work = work, nil
	}
	for _, list := range [][]int{append(control, markedWork...), markedMoves, work, moves} {
		if len(list) > 0 {
			return slices.Sorted(slices.Values(list))
		}
	}
	return nil
}

func (y *body) panics(block int32) bool {
	b := &y.graph.Blocks[block]
	flow := y.insts[b.End-1].Flow
	return len(b.Succs) == 0 && (flow == Call || flow == Trap)
}

// loopStarts moves a site from a loop's test to where its header enters the loop, if that has code.
func (y *body) loopStarts(site int, member func(int) bool) (starts []int) {
	g := y.graph
	head := g.BlockOf[site]
	if test := g.Blocks[head].End - 1; y.insts[test].Flow != Branch || !member(test) ||
		!slices.ContainsFunc(g.Blocks[head].Preds, func(p int32) bool { return !g.Forward(p, head) }) {
		return []int{site}
	}
	for _, pred := range g.Blocks[head].Preds {
		if !g.Forward(pred, head) {
			continue
		}
		i := g.Blocks[pred].End - 1
		for i > g.Blocks[pred].Start && !member(i) && y.insts[i].Flow != Call {
			i--
		}
		if !member(i) || len(g.Blocks[pred].Succs) != 1 {
			return []int{site}
		}
		starts = append(starts, i)
	}
	return starts
}

// maxStarts bounds the search among the blocks of one copy of a line, whose later ones follow the earlier.
const maxStarts = 256

// firsts returns the candidates that come first on some path. A path ends
// where it would go round a loop, since a line can only run again that way.
func (y *body) firsts(candidates []int) []int {
	g := y.graph
	in := map[int32]int{} // the first candidate of each block
	for _, i := range slices.Backward(candidates) {
		in[g.BlockOf[i]] = i
	}
	if len(in) <= 1 {
		return slices.Collect(maps.Values(in))
	}
	blocks := slices.SortedFunc(maps.Keys(in), func(a, b int32) int { return g.Rank(a) - g.Rank(b) })
	var chosen []int32
	for _, block := range blocks[:min(len(blocks), maxStarts)] {
		before, bypassed := g.Before(block, chosen)
		switch {
		case len(before) == 0:
			chosen = append(chosen, block)
		case bypassed && !slices.ContainsFunc(before, func(c int32) bool { return !y.leadsTo(c, block) }):
			// Some runs start here, and all the others come here.
			chosen = append(slices.DeleteFunc(chosen, func(c int32) bool { return slices.Contains(before, c) }), block)
		}
	}
	firsts := make([]int, len(chosen))
	for i, block := range chosen {
		firsts[i] = in[block]
	}
	return firsts
}

// leadsTo reports whether every path from one block that does not panic comes to another.
func (y *body) leadsTo(from, to int32) bool {
	g := y.graph
	for block, reached := range g.Reach([]int32{from}, func(b int32) bool { return g.Rank(b) >= g.Rank(to) }) {
		if !reached || int32(block) == to {
			continue
		}
		flow := y.insts[g.Blocks[block].End-1].Flow
		if !y.panics(int32(block)) && (flow == Return || g.Rank(int32(block)) > g.Rank(to) || g.Rank(int32(block)) < g.Rank(from)) {
			return false
		}
	}
	return true
}
