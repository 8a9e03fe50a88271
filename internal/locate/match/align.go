package match

import (
	"slices"

	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
)

// An alignment gives each node of the outline its place in the source.
//
// A node's line leaves it a few candidates. Two nodes that follow each other
// must be at places between which the source has nothing that is sure to make
// code, and candidates that no neighbour supports are struck out until none is
// left to strike: arc consistency. Explanations that skip no test come first.
type alignment struct {
	*outline.Outline
	*steps.Program
	places []place // by node
	// owners are the steps that have a node.
	owners map[int]bool
	// unsure are the nodes that could as well be at a later place.
	unsure map[*outline.Node]bool
	// blurred are the steps on either side of which some node may be.
	blurred map[int]blur

	domains    [][]place
	links      [][]*link // by the node at either end
	byPosition map[steps.Position][]int
	wide       []int
	reached    map[place]map[int]distance
	work       budget
}

// blur is what is in doubt at a step.
type blur uint8

const (
	readsBlurred blur = 1 + iota // the version of memory that it reads
	allBlurred                   // whether it has run
)

// A link joins two nodes between which there are only joins and silent nodes.
type link struct {
	from, to *outline.Node
	back     bool
	// least is the leeway that it has in any case: a conditional move stands for a test.
	least leeway
}

// align takes the places of the pinned nodes as given.
func align(o *outline.Outline, p *steps.Program, pinned map[*outline.Node]place) *alignment {
	a := &alignment{Outline: o, Program: p, places: make([]place, len(o.Nodes)), reached: map[place]map[int]distance{}}
	a.index()
	candidates := make([][]place, len(o.Nodes))
	for i, n := range o.Nodes {
		if at, ok := pinned[n]; ok && at == silent {
			a.giveUp(n)
		} else if ok {
			candidates[i] = []place{at}
		} else if candidates[i] = a.candidates(n); len(candidates[i]) == 0 {
			a.giveUp(n)
		}
	}
	lax := make([]bool, len(o.Nodes))
	for {
		a.link()
		a.domains = slices.Clone(candidates)
		failed := a.solve(lax)
		if failed == nil {
			return a
		}
		a.relax(failed, lax)
	}
}

// giveUp leaves a node out of the alignment.
func (a *alignment) giveUp(n *outline.Node) {
	switch callee := a.Callees[n.Inst]; {
	case n.Kind == outline.Joins, n.Kind == outline.Stores, n.Kind == outline.Branches:
		a.places[n.Index] = silent
	case n.Kind == outline.Calls && callee != nil && isHelper(callee.Name) && len(n.Out) > 0:
		a.places[n.Index] = silent
	default:
		a.places[n.Index] = lost
	}
}

// relax answers a link that nothing explains. It first allows any explanation
// around it, and then gives up the end whose position is the less reliable.
func (a *alignment) relax(l *link, lax []bool) {
	changed := false
	for _, end := range []*outline.Node{l.from, l.to} {
		for _, near := range a.links[end.Index] {
			changed = changed || !lax[near.from.Index] || !lax[near.to.Index]
			lax[near.from.Index], lax[near.to.Index] = true, true
		}
	}
	if changed {
		return
	}
	doubt := func(n *outline.Node) int {
		if a.inFrame(n) {
			return 5
		}
		return map[outline.Kind]int{outline.Branches: 4, outline.Stores: 3, outline.Loops: 2, outline.Calls: 1, outline.Returns: 1}[n.Kind]
	}
	if doubt(l.from) > doubt(l.to) {
		a.giveUp(l.from)
	} else {
		a.giveUp(l.to)
	}
}

func (a *alignment) link() {
	a.links = make([][]*link, len(a.Nodes))
	for _, from := range a.Nodes {
		if !a.places[from.Index].isKnown() {
			continue
		}
		seen, least := map[*outline.Stretch]bool{}, exact
		for work := slices.Clone(from.Out); len(work) > 0; work = work[1:] {
			a.work.spend(1)
			if slices.ContainsFunc(work[0].Insts, func(inst int) bool { return a.Insts[inst].Selects }) || a.endsMergedTest(work[0].To) {
				least = skipsTests
			}
			switch s := work[0]; {
			case seen[s], a.places[s.To.Index] == lost:
			case a.places[s.To.Index] == silent:
				work = append(work, s.To.Out...)
			default:
				l := &link{from, s.To, s.Back, least}
				a.links[from.Index], a.links[s.To.Index] = append(a.links[from.Index], l), append(a.links[s.To.Index], l)
			}
			seen[work[0]] = true
		}
	}
}

// endsMergedTest reports whether a node is a return with the line of a test, which has then
// left no branch. It may have left no conditional move either: "if c { n++ }" can become an addition.
func (a *alignment) endsMergedTest(n *outline.Node) bool {
	isExit := func(s *steps.Step) bool { return s.Exit }
	return n.Kind == outline.Returns && a.stepsAt(n.Inst, (*steps.Step).IsTest) != nil && a.stepsAt(n.Inst, isExit) == nil
}

// solve gives every node one place, or returns a link that nothing explains.
func (a *alignment) solve(lax []bool) *link {
	a.owners, a.blurred, a.unsure = map[int]bool{}, map[int]blur{}, map[*outline.Node]bool{}
	// What is impossible goes first, so that it cannot pass for the best explanation.
	if failed := a.propagate(a.Nodes, nil); failed != nil {
		return failed
	}
	for _, kind := range []outline.Kind{outline.Calls, outline.Loops, outline.Returns} {
		a.preferLikely(kind, nil)
	}
	if failed := a.propagate(a.Nodes, lax); failed != nil {
		return failed
	}
	a.preferLikely(outline.Stores, lax)
	for _, n := range a.Nodes {
		a.unsure[n] = len(a.domains[n.Index]) > 1
	}
	for _, n := range a.Nodes {
		if !a.places[n.Index].isKnown() {
			continue
		}
		if domain := a.domains[n.Index]; len(domain) > 1 {
			a.domains[n.Index] = a.choose(n, domain)
			if failed := a.propagate([]*outline.Node{n}, lax); failed != nil {
				return failed
			}
		}
		a.places[n.Index] = a.domains[n.Index][0]
		// A path that passes a test without its branch is suspect only if the branch is surely that test's.
		if step := a.places[n.Index].step(); !a.unsure[n] || !a.Steps[step].IsPlainTest() {
			a.owners[step] = true
		}
	}
	return nil
}

// preferLikely narrows nodes to the places that expect them, where all else can still be explained.
func (a *alignment) preferLikely(kind outline.Kind, lax []bool) {
	for _, n := range a.Nodes {
		domain := a.domains[n.Index]
		if n.Kind != kind || len(domain) < 2 || !a.places[n.Index].isKnown() {
			continue
		}
		likely := slices.DeleteFunc(slices.Clone(domain), func(p place) bool { return !a.expects(n, p) })
		if kind == outline.Loops {
			likely = a.innermost(n, likely)
		}
		if len(likely) == 0 || len(likely) == len(domain) {
			continue
		}
		saved := slices.Clone(a.domains)
		a.work.spend(len(saved) / 16)
		if a.domains[n.Index] = likely; a.propagate([]*outline.Node{n}, lax) != nil {
			a.domains = saved
		}
	}
}

// choose takes one of several places, and notes what that leaves in doubt. A
// branch that is placed too early does no harm, since each way on from it is
// matched by itself. Nor does a store to a temporary.
func (a *alignment) choose(n *outline.Node, domain []place) []place {
	first, last := domain[0].step(), domain[len(domain)-1].step()
	if n.Kind == outline.Branches || a.inFrame(n) {
		return domain[:1]
	}
	doubt := readsBlurred
	for step := first; step <= last; step++ {
		s := &a.Steps[step]
		if s.Mark != nil || isLoud(s) && n.Kind == outline.Calls || n.Kind > outline.Branches && s.Unit != a.Steps[first].Unit {
			doubt = allBlurred
		}
	}
	if doubt == readsBlurred {
		first++ // it has read before the node, wherever that is
	}
	for step := first; step <= last; step++ {
		a.blurred[step] = max(a.blurred[step], doubt)
	}
	a.blurWaysTo(n, domain)
	return domain[:1]
}

// blurWaysTo doubts the statements on the way to a node that lead to only some of its places,
// as the arms of an if do when a RET could be the return of either.
func (a *alignment) blurWaysTo(n *outline.Node, domain []place) {
	for _, l := range a.links[n.Index] {
		if l.to != n {
			continue
		}
		for _, from := range a.domains[l.from.Index] {
			for step := range a.reach(from) {
				if a.Steps[step].Mark == nil {
					continue
				}
				ahead := a.reach(before(step))
				isAhead := func(p place) bool { _, ok := ahead[p.step()]; return ok }
				if slices.ContainsFunc(domain, isAhead) && slices.ContainsFunc(domain, func(p place) bool { return !isAhead(p) }) {
					a.blurred[step] = allBlurred
				}
			}
		}
	}
}

// propagate strikes out the places that no neighbour supports. With lax, which
// marks the nodes that are exempt, each link also allows only the least leeway that it needs.
func (a *alignment) propagate(changed []*outline.Node, lax []bool) *link {
	for work := slices.Clone(changed); len(work) > 0; work = work[1:] {
		for _, l := range a.links[work[0].Index] {
			strict := lax != nil && !lax[l.from.Index] && !lax[l.to.Index]
			from, to := a.supported(l, strict)
			if len(from) == 0 {
				return l
			}
			if len(from) < len(a.domains[l.from.Index]) {
				a.domains[l.from.Index], work = from, append(work, l.from)
			}
			if len(to) < len(a.domains[l.to.Index]) {
				a.domains[l.to.Index], work = to, append(work, l.to)
			}
		}
	}
	return nil
}

// supported returns the places at either end of a link that have a partner at the other.
func (a *alignment) supported(l *link, strict bool) (from, to []place) {
	allowed := skipsLoopTest
	for _, p := range a.domains[l.from.Index] {
		for _, q := range a.domains[l.to.Index] {
			a.work.spend(1)
			need := a.needs(l, p, q)
			if need > allowed || l.from == l.to && p != q {
				continue
			}
			if strict && need < allowed {
				allowed, from, to = need, nil, nil
			}
			from, to = append(from, p), append(to, q)
		}
	}
	slices.Sort(to)
	return slices.Compact(from), slices.Compact(to)
}
