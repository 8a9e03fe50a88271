package match

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// index lists the steps that can have code, by position.
func (a *alignment) index() {
	const maxLines = 4000 // a wrapper's steps span every line
	a.byPosition = map[steps.Position][]int{}
	for n := range a.Steps {
		s := &a.Steps[n]
		if s.Can == 0 && s.Callee == "" {
			continue
		}
		if s.Last-s.First > maxLines {
			a.wide = append(a.wide, n)
			continue
		}
		lines := slices.Clone(s.Also)
		for line := s.First; line <= s.Last; line++ {
			lines = append(lines, line)
		}
		for _, line := range lines {
			at := steps.Position{Copy: s.Copy, Line: line}
			a.byPosition[at] = append(a.byPosition[at], n)
		}
	}
}

// stepsAt returns the steps that are able to have made an instruction. One from
// an inlined call may also belong to a step that stands for that whole call.
func (a *alignment) stepsAt(inst int, able func(*steps.Step) bool) (found []int) {
	for i := range a.Frames(inst) {
		at := a.PositionOf(a.Body, i)
		for _, n := range slices.Concat(a.byPosition[at], a.wide) {
			if s := &a.Steps[n]; s.Covers(at) && (i == inst && able(s) || i != inst && s.Can&steps.Encloses != 0) {
				found = append(found, n)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func can(ability steps.Ability) func(*steps.Step) bool {
	return func(s *steps.Step) bool { return s.Can&ability != 0 }
}

// candidates returns the places in the source at which a node may be.
func (a *alignment) candidates(n *outline.Node) (list []place) {
	var found []int
	switch n.Kind {
	case outline.Enters:
		found = []int{0}
	case outline.Calls:
		found = a.stepsAt(n.Inst, func(s *steps.Step) bool { return a.mayCall(s, n.Inst) })
	case outline.Stores:
		found = a.stepsAt(n.Inst, can(steps.Stores))
	case outline.Branches:
		able := func(s *steps.Step) bool { return s.Can&steps.Branches != 0 && (!s.Retest || a.testsPhi(n)) }
		found = a.stepsAt(n.Inst, able)
		if from := a.Effects[n.Inst].FlagsFrom; from >= 0 && (found == nil || a.HasSelects(n)) {
			found = slices.Compact(slices.Sorted(slices.Values(append(found, a.stepsAt(from, able)...))))
		}
	case outline.Returns: // an epilogue may have the position of whatever was merged with it
		for i := range a.Steps {
			if a.Steps[i].Exit {
				found = append(found, i)
			}
		}
	case outline.Loops:
		return a.loopCandidates(n)
	default:
	}
	for _, step := range found {
		list = append(list, within(step))
	}
	return list
}

// testsPhi reports whether a branch may test no more than a value that paths have merged.
func (a *alignment) testsPhi(n *outline.Node) bool {
	for x := a.Effects[n.Inst].Taken; ; {
		switch t := a.Pool.At(x); {
		case x == term.Unknown, t.Op == term.Phi, t.Op == term.Select:
			return true
		case t.Op == term.Xor, t.Op == term.IsZero, t.Op == term.Low, t.Op == term.Sum && len(t.Args) == 1:
			x = t.Args[0]
		default:
			return false
		}
	}
}

func (a *alignment) mayCall(s *steps.Step, inst int) bool {
	callee := a.Callees[inst]
	switch {
	case s.Can == steps.Anything:
		return true
	case callee == nil:
		return s.Can&steps.Calls != 0
	case a.callsByName(s, inst):
		return true
	case isHelper(callee.Name):
		return s.Can&steps.Helps != 0
	}
	return s.Can&steps.Calls != 0
}

func (a *alignment) callsByName(s *steps.Step, inst int) bool {
	return a.Callees[inst] != nil && s.Callee != "" && steps.LastName(a.Callees[inst].Name) == s.Callee
}

// isHelper reports whether the compiler may call a function without being told to.
func isHelper(symbol string) bool {
	return strings.HasPrefix(symbol, "runtime.") || strings.HasPrefix(symbol, "type:") || strings.HasPrefix(symbol, "type..") ||
		!strings.Contains(symbol, ".")
}

// yieldsResults reports whether a call is the one whose results a step names.
func (a *alignment) yieldsResults(s *steps.Step, inst int) bool {
	switch name := a.Helper(inst); {
	case s.Callee != "" || s.Can&steps.Calls != 0:
		return true
	case s.Helper.Prefix == steps.Allocate:
		// From Go 1.26 there is also an allocator for each size of object.
		descriptor := a.Pool.Address(s.Helper.Type)
		return (name == steps.Allocate || strings.HasPrefix(name, "mallocgc")) && !a.mayBeGrouped(s) &&
			slices.ContainsFunc(a.Binary.CPU.IntArgs[:2], func(reg int) bool { return a.Before(inst)[arch.Place(reg)] == descriptor })
	default:
		return s.Helper.Prefix != "" && strings.HasPrefix(name, s.Helper.Prefix)
	}
}

// mayBeGrouped reports whether a step's object may be a part of one untyped allocation on its line. From Go 1.26 small
// variables without pointers share one, and a call with the step's type may then be for an object of the compiler's own.
func (a *alignment) mayBeGrouped(s *steps.Step) bool {
	const maxGrouped = 16
	t, err := a.Binary.TypeAt(s.Helper.Type)
	if err != nil || t.Size > maxGrouped {
		return false
	}
	leaves, _ := t.Leaves()
	if slices.ContainsFunc(leaves, func(leaf gobin.Leaf) bool { return leaf.Pointer }) {
		return false
	}
	for inst := range a.Callees {
		if strings.HasPrefix(a.Helper(inst), "mallocgc") && a.onLinesOf(inst, s) && a.Before(inst) != nil &&
			a.Before(inst)[a.Binary.CPU.IntArgs[1]] == a.Pool.Const(0) {
			return true
		}
	}
	return false
}

// loopCandidates returns the heads of the source's loops, the starts of their
// bodies, since the first test may be skipped, and steps that can hide a loop.
func (a *alignment) loopCandidates(n *outline.Node) (list []place) {
	for i := range a.Steps {
		head := &a.Steps[i]
		if !head.Head {
			continue
		}
		list = append(list, before(i))
		for j := i; j <= head.LoopEnd && a.Steps[j].Mark == nil; j++ {
			for _, next := range a.Steps[j].Next {
				if a.Steps[j].IsTest() && next > j && next <= head.LoopEnd {
					list = append(list, before(next))
				}
			}
		}
	}
	for _, s := range n.In {
		if s.Back {
			hides := func(s *steps.Step) bool { return s.Can&(steps.Stores|steps.Encloses) != 0 }
			for _, step := range a.stepsAt(a.Graph.Blocks[s.Pred].End-1, hides) {
				list = append(list, within(step))
			}
		}
	}
	// The end of a round may have any line, if it only restores registers.
	standsForLoop := func(s *steps.Step) bool { return s.Can == steps.Anything }
	for _, step := range a.stepsAt(a.Graph.Blocks[a.Block(n)].End-1, standsForLoop) {
		if standsForLoop(&a.Steps[step]) {
			list = append(list, within(step))
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// expects reports whether a node is just what the source expects at a place.
func (a *alignment) expects(n *outline.Node, p place) bool {
	s := &a.Steps[p.step()]
	switch n.Kind {
	case outline.Loops:
		return s.Head || s.Can == steps.Anything && p.begun()
	case outline.Calls:
		return s.Can != steps.Anything && a.yieldsResults(s, n.Inst)
	case outline.Stores:
		return len(s.Writes) > 0
	case outline.Returns:
		return a.onLinesOf(n.Inst, s)
	default:
		return s.IsTest()
	}
}

// innermost narrows a loop's places to the last head whose loop can hold all its
// nodes. One around that, which always ends in its first round, has left no loop in the code.
func (a *alignment) innermost(header *outline.Node, places []place) []place {
	if len(places) < 2 {
		return places
	}
	blocks := a.Loop(header)
	members := slices.DeleteFunc(slices.Clone(a.Nodes), func(n *outline.Node) bool {
		return n == header || !blocks[a.Block(n)] || !a.places[n.Index].isKnown()
	})
	if a.work.spend(len(a.Nodes) / 16); len(members) == 0 {
		return places
	}
	for _, p := range slices.Backward(places[1:]) { // the outermost may share its header with the next, and so stays in doubt
		head := &a.Steps[p.step()]
		isOutside := func(n *outline.Node) bool {
			return !slices.ContainsFunc(a.domains[n.Index], func(at place) bool { return at > p && at.step() <= head.LoopEnd })
		}
		if head.Head && !slices.ContainsFunc(members, isOutside) {
			return []place{p}
		}
	}
	return places
}

// inFrame reports whether a node only stores to the function's own frame.
func (a *alignment) inFrame(n *outline.Node) bool {
	return n.Kind == outline.Stores && !a.Effects[n.Inst].Atomic &&
		!slices.ContainsFunc(a.Effects[n.Inst].Writes, func(w machine.Access) bool {
			_, framed := a.Pool.Relative(w.Address, term.CFA)
			return !framed
		})
}

// onLinesOf reports whether an instruction, or the inlined call that it is from, has the position of a step.
func (a *alignment) onLinesOf(inst int, s *steps.Step) bool {
	for i := range a.Frames(inst) {
		if s.Covers(a.PositionOf(a.Body, i)) {
			return true
		}
	}
	return false
}
