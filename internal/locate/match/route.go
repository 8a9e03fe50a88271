package match

import (
	"math"

	"github.com/borescope/borescope/internal/locate/outline"
)

// A stop is a place, and how often a path has gone back to the head of a loop
// on its way there. Along any path, stops only grow.
type stop struct {
	lap int
	place
}

const lastLap = math.MaxInt - 1

// end comes after every goal, and nowhere stands for a stop that leads to none.
var (
	end     = stop{lap: math.MaxInt}
	nowhere = stop{lap: -1}
)

func (s stop) precedes(other stop) bool {
	return s.lap < other.lap || s.lap == other.lap && s.place < other.place
}

// A route is the paths through the source that a stretch may stand for: those
// that come to one of its goals without passing a step that has code elsewhere.
type route struct {
	*alignment
	goals map[place]bool
	rules
	after map[stop]stop // each stop's immediate post-dominator
}

// rules say which paths count. A step that has a node may be passed without it
// if it is a test, through which a jump was threaded, or if nothing else will do.
type rules struct {
	laps                    int
	passesTests, passesRest bool
}

var rulesInOrder = []rules{
	{laps: 0}, {laps: 1}, {laps: 0, passesTests: true}, {laps: 1, passesTests: true},
	{laps: 0, passesTests: true, passesRest: true}, {laps: 2, passesTests: true, passesRest: true},
}

// routeTo returns the strictest route on which all of some places lead to a node, or nil.
func (a *alignment) routeTo(n *outline.Node, from ...place) *route {
	goals := map[place]bool{}
	seen := map[*outline.Node]bool{}
	for work := []*outline.Node{n}; len(work) > 0; work = work[1:] {
		switch p := a.places[work[0].Index]; {
		case p == lost:
			return nil
		case p != silent:
			goals[p] = true
		case !seen[work[0]]:
			seen[work[0]] = true
			for _, s := range work[0].Out {
				work = append(work, s.To)
			}
		}
	}
next:
	for _, rules := range rulesInOrder {
		r := &route{a, goals, rules, map[stop]stop{}}
		for _, p := range from {
			if r.postDominator(r.stop(0, p)) == nowhere {
				continue next
			}
		}
		return r
	}
	return nil
}

// stop makes one. A goal is the same on every lap.
func (r *route) stop(lap int, p place) stop {
	if r.goals[p] {
		lap = lastLap
	}
	return stop{lap, p}
}

// follow returns where an edge leads from a step that has begun, or nowhere if that leads to no goal.
func (r *route) follow(from stop, next int) stop {
	lap, s := from.lap, &r.Steps[next]
	if next <= from.step() {
		lap++
	}
	passes := r.passesRest || r.passesTests && (s.IsTest() || s.Head)
	blocks := isLoud(s) || r.owners[next] && !passes && !s.Retest
	if lap > r.laps || blocks && !r.goals[before(next)] && !r.goals[within(next)] {
		return nowhere
	}
	if to := r.stop(lap, before(next)); r.postDominator(to) != nowhere {
		return to
	}
	return nowhere
}

// postDominator returns the first later stop that every path from one passes.
func (r *route) postDominator(from stop) stop {
	if from.lap == lastLap {
		return end
	}
	if after, ok := r.after[from]; ok {
		return after
	}
	r.work.spend(1)
	after := nowhere
	if !from.begun() {
		if next := r.stop(from.lap, within(from.step())); r.postDominator(next) != nowhere {
			after = next
		}
	} else {
		for _, next := range r.Steps[from.step()].Next {
			after = r.meeting(after, r.follow(from, next))
		}
	}
	r.after[from] = after
	return after
}

// meeting returns the first stop that all paths from two others pass.
func (r *route) meeting(x, y stop) stop {
	for x != y {
		switch {
		case x == nowhere:
			return y
		case y == nowhere:
			return x
		case x.precedes(y):
			x = r.postDominator(x)
		default:
			y = r.postDominator(y)
		}
	}
	return x
}

// ahead returns the steps that may run between a stop and the goals.
func (r *route) ahead(from stop) map[int]bool {
	found := map[int]bool{}
	for work := []stop{from}; len(work) > 0; work = work[1:] {
		if at := work[0]; at != nowhere && !found[at.step()] && at.lap != lastLap {
			found[at.step()] = true
			for _, next := range r.Steps[at.step()].Next {
				work = append(work, r.follow(at, next))
			}
		}
	}
	if from.begun() {
		delete(found, from.step())
	}
	return found
}
