package locate

import (
	"errors"
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/term"
)

// Without source, a line is known only by the instructions that carry its
// number. Those that merely compute are moved to other lines, branches and even
// loops. So a line is anchored at its first node of the outline, and refused if it has none.

// claim ranks the functions that have code on one line. The strongest get it.
type claim uint8

const (
	noClaim claim = iota
	opensClosure
	opensFunction
	holdsStatement
)

func claimOn(y *gobin.Body, node int32, file string, line int) claim {
	switch own := y.FunctionOf(node); {
	case own.File != file:
	case own.Line == line && gobin.IsClosure(own.Name):
		return opensClosure
	case own.Line == line:
		return opensFunction
	case hasLine(y, node, line):
		return holdsStatement
	}
	return noClaim
}

// claimants returns the functions with the strongest claim on a line, by name, and all that have copies of them.
func (l *Locator) claimants(file string, line int) (best claim, names map[string]bool, funcs []*gobin.Func, err error) {
	if funcs, err = l.bin.FuncsOnLines(file, line, line); err != nil {
		return 0, nil, nil, err
	}
	names = map[string]bool{}
	var claimant gobin.InlinedCall
	for _, fn := range funcs {
		y, err := l.bin.Body(fn)
		if err != nil {
			continue // it is reported when its sites are collected
		}
		for _, node := range copiesIn(y) {
			if c := claimOn(y, node, file, line); c > best {
				claimant = y.FunctionOf(node)
				best, names = c, map[string]bool{claimant.Name: true}
			} else if c == best && c != noClaim {
				names[y.FunctionOf(node).Name] = true
			}
		}
	}
	if gobin.IsClosure(gobin.BaseName(claimant.Name)) && claimant.Line > 0 {
		if funcs, err = l.addAliases(claimant, line, names); err != nil {
			return 0, nil, nil, err
		}
	}
	for name := range names {
		more, err := l.bin.FuncsInlining(name)
		if err != nil {
			return 0, nil, nil, err
		}
		funcs = append(funcs, more...)
	}
	slices.SortFunc(funcs, func(a, b *gobin.Func) int { return int(a.Entry) - int(b.Entry) })
	return best, names, slices.CompactFunc(funcs, func(a, b *gobin.Func) bool { return a.Entry == b.Entry }), nil
}

// addAliases adds the other names of a closure, which gets one from each function that its maker is inlined in.
// It returns the functions that have code from the closure's start to a line.
func (l *Locator) addAliases(closure gobin.InlinedCall, line int, names map[string]bool) ([]*gobin.Func, error) {
	funcs, err := l.bin.FuncsOnLines(closure.File, min(closure.Line, line), line)
	for _, fn := range funcs {
		y, err := l.bin.Body(fn)
		if err != nil {
			continue // it is reported when its sites are collected
		}
		for _, node := range copiesIn(y) {
			own := y.FunctionOf(node)
			if own.File == closure.File && own.Line == closure.Line && gobin.IsClosure(gobin.BaseName(own.Name)) {
				names[own.Name] = true
			}
		}
	}
	return funcs, err
}

func (l *Locator) lineWithoutSource(file string, line, limit int, why error) ([]*Site, error) {
	best, names, funcs, err := l.claimants(file, line)
	if err != nil {
		return nil, err
	}
	if best == opensClosure { // the statement that makes the closure has no code
		return nil, unsure(why)
	}
	sites, err := l.collect(funcs, limit, func(y *gobin.Body) (sites []*Site, err error) {
		for _, node := range copiesIn(y) {
			if own := y.FunctionOf(node); own.File != file || !names[own.Name] {
				continue
			}
			more, err := l.copyWithoutSource(y, node, line, best)
			if err != nil {
				return nil, err
			}
			sites = append(sites, more...)
		}
		return sites, nil
	})
	if errors.Is(err, errMerged) || l.mayMissRuns(sites, nil, nil) {
		return nil, unsure(why)
	}
	return sites, err
}

func unsure(noSource error) error {
	return &NoSiteError{
		"has no instruction that is sure to run exactly when it does, as far as the binary alone tells: " + noSource.Error(),
	}
}

func (l *Locator) copyWithoutSource(y *gobin.Body, node int32, line int, c claim) ([]*Site, error) {
	if c != holdsStatement && node < 0 {
		s, err := l.Entry(y.Func)
		return []*Site{s}, err
	}
	f, err := l.function(y.Func)
	switch {
	case err != nil:
		return nil, err
	case c != holdsStatement:
		return l.inlinedWithoutSource(f, node)
	}
	return l.anchored(f, node, line)
}

// anchored returns the sites of a line in a copy whose source is not followed.
func (l *Locator) anchored(f *function, node int32, line int) (sites []*Site, err error) {
	member := func(inst int) bool { return lineIn(f.Body, node, inst) == line }
	firsts := f.firsts(member)
	for _, n := range firsts {
		inst, ok := f.beforeNode(n, member)
		if !ok || !f.standsForLine(n, node, member) {
			return nil, errMerged
		}
		sites = append(sites, l.newSite(f.Body, node, line, inst))
	}
	if sites == nil {
		return nil, errMerged
	}
	return sites, nil
}

// inlinedWithoutSource returns the site at which an inlined call starts: its
// first node, or the NOP that the compiler leaves to mark it.
func (l *Locator) inlinedWithoutSource(f *function, node int32) ([]*Site, error) {
	call := f.Inlined[node]
	member := func(inst int) bool { return lineIn(f.Body, node, inst) != 0 }
	inst, ok := call.At, f.Insts[call.At].Class == arch.Nop && f.StretchOf(call.At) != nil && f.canTrap(call.At)
	if firsts := f.firsts(member); !ok && len(firsts) == 1 && !f.startsRound(firsts[0]) {
		inst, ok = f.beforeNode(firsts[0], member)
	}
	if !ok {
		return nil, errMerged
	}
	s := l.newSite(f.Body, node, call.Line, inst)
	s.Entry = true
	return []*Site{s}, nil
}

func (f *function) beforeNode(n *outline.Node, member func(int) bool) (inst int, ok bool) {
	window := f.window(n.In[0], func(fault int) side {
		if member(fault) {
			return later
		}
		return earlier
	})
	if len(window) == 0 {
		return 0, false
	}
	return window[0], true
}

// firsts returns the member nodes that come first on some path, or nil if one of those also comes later on another.
func (f *function) firsts(member func(int) bool) (firsts []*outline.Node) {
	const fresh, passed = 1, 2 // how paths have come to a node
	ways := make([]int, len(f.Nodes))
	ways[0] = fresh
	for _, n := range f.Nodes {
		for _, s := range n.Forward() {
			ways[n.Index] |= ways[s.From.Index]
		}
		if !n.TakesInst() {
			continue
		}
		if member(f.telling(n)) != member(n.Inst) && ways[n.Index]&fresh != 0 {
			return nil // a branch and its comparison disagree about whose test it is
		} else if !member(f.telling(n)) {
			continue
		}
		switch ways[n.Index] {
		case fresh:
			firsts = append(firsts, n)
		case fresh | passed:
			return nil
		}
		ways[n.Index] = passed
	}
	return firsts
}

// telling returns the instruction that has a node's line.
func (f *function) telling(n *outline.Node) int {
	if from := f.Effects[n.Inst].FlagsFrom; n.Kind == outline.Branches && from >= 0 && f.HasSelects(n) {
		return from
	}
	return n.Inst
}

// startsRound reports whether a node is the first in a loop.
func (f *function) startsRound(n *outline.Node) bool { return n.In[0].From.Kind == outline.Loops }

// standsForLine reports whether a line's first node runs once in each run of the line.
func (f *function) standsForLine(first *outline.Node, node int32, member func(int) bool) bool {
	line, previous := lineIn(f.Body, node, first.Inst), first.In[0].From
	switch {
	case f.isLoopHeader(first, member):
		return false
	case previous.Kind == outline.Branches && f.Effects[previous.Inst].FlagsFrom >= 0 && member(f.Effects[previous.Inst].FlagsFrom):
		return false // the line's own test has been given another line
	case previous.Kind == outline.Branches && f.Callees[first.Inst] != nil && hasIntrinsics(f.Callees[first.Inst].Package()):
		return false // it is called only on a CPU that lacks the instruction
	case first.Kind == outline.Stores && f.maySpill(first.Inst):
		return false
	case first.Kind == outline.Stores && f.opensClosure(node, line):
		return false // the statement that starts on the line may be the closure's
	case first.Kind == outline.Returns:
		return ReturnLine(f.Binary, f.Body, first.Inst) == line
	case first.Kind != outline.Branches:
		return true
	case f.Effects[first.Inst].FlagsFrom >= 0 && lineIn(f.Body, node, f.Effects[first.Inst].FlagsFrom) > line:
		return false // the branch has kept the line of a test that is gone
	case previous.TakesInst() && lineIn(f.Body, node, previous.Inst) > line:
		return false // the cases of a switch are searched in an order of their own, and a division's test for -1 moves with it
	}
	// Where the compiler knew a test's outcome on some path, that path jumps past the test.
	block := f.Block(first)
	for _, s := range first.Out {
		if join := s.To; !join.TakesInst() && !s.Back && !f.Graph.Dominates(block, f.Block(join)) && f.mayBeThreaded(first) {
			return false
		}
	}
	return true
}

func hasIntrinsics(pkg string) bool { return pkg == "math" || pkg == "math/bits" }

// maySpill reports whether a store may only save a register, which takes the line of any use of its value.
func (f *function) maySpill(inst int) bool {
	return f.Effects[inst].Stray || slices.ContainsFunc(f.Effects[inst].Writes, func(w machine.Access) bool {
		offset, inFrame := f.Pool.Relative(w.Address, term.CFA)
		return inFrame && offset >= 0 // where the arguments are
	})
}

func (f *function) opensClosure(node int32, line int) bool {
	funcs, _ := f.Binary.FuncsOnLines(f.FunctionOf(node).File, line, line) // none with an error
	return slices.ContainsFunc(funcs, func(fn *gobin.Func) bool { return fn.Line == line && gobin.IsClosure(gobin.BaseName(fn.Name)) })
}

// mayBeThreaded reports whether a branch may test a value that was a constant on
// paths that now pass it by. It cannot if it loads what it tests.
func (f *function) mayBeThreaded(branch *outline.Node) bool {
	return !slices.ContainsFunc(branch.In[0].Insts, func(inst int) bool {
		return f.Effects[inst].Through != 0 && f.Line[inst] == f.Line[branch.Inst] && f.Node[inst] == f.Node[branch.Inst]
	})
}

// isLoopHeader reports whether a line may be a for statement, whose code runs in each round:
// it starts the rounds with a test, or ends them after later lines.
func (f *function) isLoopHeader(first *outline.Node, member func(int) bool) bool {
	for header, blocks := range f.allLoops() {
		if !blocks[f.Block(first)] {
			continue
		}
		for _, n := range f.Nodes {
			if !n.TakesInst() || !member(n.Inst) || !blocks[f.Block(n)] {
				continue
			}
			leaves := slices.ContainsFunc(f.Graph.Blocks[f.Block(n)].Succs, func(b int32) bool { return !blocks[b] })
			if n.Kind == outline.Branches && (leaves || n == first) && first.In[0].From == header {
				return true
			}
			closes := slices.ContainsFunc(n.Out, func(s *outline.Stretch) bool { return s.Back && s.To == header })
			if closes && first.In[0].From != header && f.Line[n.Inst] <= f.Line[header.Out[0].To.Inst] {
				return true
			}
		}
	}
	return false
}
