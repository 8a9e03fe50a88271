package match

import (
	"github.com/borescope/borescope/internal/locate/steps"
)

// A place is a point in the source: just before a step, or within it, once it has read its operands.
type place int

// A node is at a place, or else silent or lost. The source does not know of a
// silent node, which is passed over. At a lost one we do not know where the source is.
const (
	silent place = -1 - iota
	lost
)

func before(step int) place { return place(2 * step) }
func within(step int) place { return place(2*step + 1) }

func (p place) step() int     { return int(p / 2) }
func (p place) begun() bool   { return p%2 == 1 }
func (p place) isKnown() bool { return p >= 0 }

// leeway is how much of the source a stretch of code may pass over.
type leeway uint8

const (
	exact         leeway = iota
	skipsTests           // which were decided at compile time, or became conditional moves
	skipsLoopTest        // where a jump was threaded through the head of a loop
	unreachable
)

// isLoud reports whether a step is sure to have a node.
func isLoud(s *steps.Step) bool {
	return s.Exit || s.Can != steps.Anything && (s.Callee != "" || s.Can&steps.Calls != 0)
}

// A distance is the leeway that a path needs, if it may not go back to the head of a loop and if it may.
type distance struct{ straight, round leeway }

// reach returns the steps that can come next after a place, with only quiet ones between.
func (a *alignment) reach(from place) map[int]distance {
	if found, ok := a.reached[from]; ok {
		return found
	}
	type path struct {
		step int
		distance
	}
	found := map[int]distance{}
	var work []path
	leave := func(step int, d distance) {
		for _, next := range a.Steps[step].Next {
			if next <= step {
				work = append(work, path{next, distance{skipsLoopTest, d.round}})
			} else {
				work = append(work, path{next, d})
			}
		}
	}
	if from.begun() {
		leave(from.step(), distance{})
	} else {
		work = append(work, path{step: from.step()})
	}
	for len(work) > 0 {
		p := work[len(work)-1]
		work = work[:len(work)-1]
		if old, ok := found[p.step]; ok {
			if p.distance = (distance{min(p.straight, old.straight), min(p.round, old.round)}); p.distance == old {
				continue
			}
		}
		a.work.spend(1)
		found[p.step] = p.distance
		s := &a.Steps[p.step]
		if s.IsTest() && s.Can != 0 && !s.Retest || s.Head && before(p.step) != from && !a.leadsToHead(p.step) {
			p.distance = distance{max(p.straight, skipsTests), max(p.round, skipsTests)}
		}
		if !isLoud(s) {
			leave(p.step, p.distance)
		}
	}
	a.reached[from] = found
	return found
}

// leadsToHead reports whether a loop starts with another, so that the two may have one header.
func (a *alignment) leadsToHead(head int) bool {
	for s := &a.Steps[head]; len(s.Next) == 1 && s.Next[0] > head && !isLoud(s); {
		if head, s = s.Next[0], &a.Steps[s.Next[0]]; s.Head {
			return true
		}
	}
	return false
}

// needs returns the leeway with which a link can lead from one place to another.
func (a *alignment) needs(l *link, from, to place) leeway {
	s := &a.Steps[to.step()]
	if from == to && to.begun() && !s.IsPlainTest() && (!isLoud(s) || s.Exit) {
		return l.least
	}
	d, ok := a.reach(from)[to.step()]
	switch {
	case !ok:
		return unreachable
	case !l.back && !to.begun() && s.Head && from.step() >= to.step() && from.step() <= s.LoopEnd:
		return unreachable // only the code that closes a loop goes back to its head
	case l.back:
		return max(d.round, l.least)
	case to.step() <= from.step() && d.straight == skipsLoopTest:
		return unreachable // a jump that is threaded through the head of a loop leaves that loop
	}
	return max(d.straight, l.least)
}

// marksNear returns the marks that can run next after a place.
func (a *alignment) marksNear(from place) (marks []*steps.Mark) {
	for step := range a.reach(from) {
		if mark := a.Steps[step].Mark; mark != nil {
			marks = append(marks, mark)
		}
	}
	return marks
}
