package gather

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/borescope/borescope/probes"
)

// Stacks gathers the Goroutines of several processes. It is not safe for concurrent use.
type Stacks struct {
	probes.Goroutines
	examples int
	at       map[string]int // in Items, by ID

	stackBytes, exampleBytes int
}

// NewStacks starts an answer with up to so many examples in each group.
func NewStacks(examples int) *Stacks {
	return &Stacks{
		Goroutines: probes.Goroutines{
			Look: NewLook(), Items: []probes.GoroutineGroup{}, Waits: []probes.Wait{}, Processes: []probes.ProcessGoroutines{},
		},
		examples: examples, at: map[string]int{},
	}
}

// Add takes one process's answer, and keeps parts of it. All that it says is put down to that process.
func (s *Stacks) Add(from probes.Looked, part *probes.Goroutines) {
	if part == nil {
		s.Missing = append(s.Missing, probes.Unread{Looked: from, Note: malformed})
		return
	}
	Warn(&s.Look, part.Warnings...)
	counts := part.GoroutineCounts
	for _, g := range part.Items {
		g.Build, g.Processes = from.Build, []probes.ProcessCount{{ProcessID: from.ProcessID, Count: g.Count}}
		for i := range g.Examples {
			g.Examples[i].ProcessID = from.ProcessID
		}
		if !s.addGroup(g) {
			counts.Omitted += g.Count
		}
	}
	for _, w := range part.Waits {
		w.ProcessID = from.ProcessID
		s.Waits = append(s.Waits, w)
	}
	s.trimWaits()
	s.Processes = append(s.Processes, probes.ProcessGoroutines{Looked: from, GoroutineCounts: counts})
}

// addGroup reports whether there was room.
func (s *Stacks) addGroup(g probes.GoroutineGroup) bool {
	i, known := s.at[g.ID]
	if !known {
		bytes := WeighStack(g.Stack) + 8*valueOverhead
		if s.stackBytes+bytes > AnswerBytes/4 {
			return false
		}
		s.stackBytes += bytes
		i, s.at[g.ID] = len(s.Items), len(s.Items)
		s.Items = append(s.Items, probes.GoroutineGroup{
			ID: g.ID, State: g.State, Stack: g.Stack, StackTruncated: g.StackTruncated, CreatedBy: g.CreatedBy, Build: g.Build,
			Examples: []probes.Goroutine{},
		})
	}
	all := &s.Items[i]
	if g.WaitedNS > all.WaitedNS { // its examples come first
		s.addExamples(all, slices.Concat(g.Examples, all.Examples))
	} else {
		s.addExamples(all, slices.Concat(all.Examples, g.Examples))
	}
	all.Count, all.WaitedNS = all.Count+g.Count, max(all.WaitedNS, g.WaitedNS)
	all.Processes = append(all.Processes, g.Processes...)
	for _, name := range g.WaitsOn {
		if len(all.WaitsOn) < maxNames && !slices.Contains(all.WaitsOn, name) {
			all.WaitsOn = append(all.WaitsOn, name)
		}
	}
	for _, l := range g.Labels {
		same := func(other probes.LabelCount) bool { return other.Key == l.Key && other.Value == l.Value }
		if i := slices.IndexFunc(all.Labels, same); i >= 0 {
			all.Labels[i].Count += l.Count
		} else {
			all.Labels = append(all.Labels, l)
		}
	}
	all.LabelsTruncated = all.LabelsTruncated || g.LabelsTruncated
	TrimLabels(all)
	return true
}

// addExamples replaces a group's examples by the first of a list.
func (s *Stacks) addExamples(g *probes.GoroutineGroup, list []probes.Goroutine) {
	for _, e := range g.Examples {
		s.exampleBytes -= WeighStack(e.Stack)
	}
	g.Examples = []probes.Goroutine{}
	for _, e := range list[:min(len(list), s.examples)] {
		if s.exampleBytes+WeighStack(e.Stack) > AnswerBytes/2 {
			dropVariables(&e)
		}
		if bytes := WeighStack(e.Stack); s.exampleBytes+bytes <= AnswerBytes*3/4 {
			s.exampleBytes += bytes
			g.Examples = append(g.Examples, e)
		} else {
			Warn(&s.Look, FewerExamples)
		}
	}
}

// Done puts all in order.
func (s *Stacks) Done() probes.Goroutines {
	sortMissing(&s.Look)
	slices.SortFunc(s.Processes, func(a, b probes.ProcessGoroutines) int { return byPlace(a.ProcessID, b.ProcessID) })
	slices.SortFunc(s.Items, func(a, b probes.GoroutineGroup) int { return BySize(&a, &b) })
	omitted := map[probes.ProcessID]int{}
	for i, g := range s.Items {
		slices.SortFunc(g.Processes, func(a, b probes.ProcessCount) int {
			return cmp.Or(cmp.Compare(b.Count, a.Count), byPlace(a.ProcessID, b.ProcessID))
		})
		for _, p := range g.Processes {
			if i >= probes.MaxGroups {
				omitted[p.ProcessID] += p.Count
			}
		}
	}
	s.Items = s.Items[:min(len(s.Items), probes.MaxGroups)]
	for i := range s.Processes {
		p := &s.Processes[i]
		p.Omitted += omitted[p.ProcessID]
		s.Total, s.Unmatched, s.Moved, s.Omitted = s.Total+p.Total, s.Unmatched+p.Unmatched, s.Moved+p.Moved, s.Omitted+p.Omitted
	}
	return s.Goroutines
}

// What an answer says when it has reached a bound.
var (
	MoreWaits = probes.Note{Code: probes.SizeLimit, Reason: fmt.Sprintf(
		"only the first %d things that are waited on are listed; narrow the look to a function or a process", probes.MaxWaits)}
	FewerExamples = probes.Note{
		Code: probes.SizeLimit, Reason: "the answer has no room for all the examples; narrow the look to a function or a process",
	}
)

func (s *Stacks) trimWaits() {
	slices.SortFunc(s.Waits, func(a, b probes.Wait) int {
		return cmp.Or(ByUrgency(a.Kind, a.Count, b.Kind, b.Count), byPlace(a.ProcessID, b.ProcessID), cmp.Compare(a.Address, b.Address))
	})
	if len(s.Waits) > probes.MaxWaits {
		s.Waits = s.Waits[:probes.MaxWaits]
		Warn(&s.Look, MoreWaits)
	}
}

// BySize orders groups, the largest first.
func BySize(a, b *probes.GoroutineGroup) int {
	return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.ID, b.ID))
}

// ByUrgency orders two things that are waited on, by their kinds and their waiters: locks first, and then the most awaited.
func ByUrgency(a probes.WaitKind, aWaiters int, b probes.WaitKind, bWaiters int) int {
	switch {
	case a.IsLock() == b.IsLock():
		return cmp.Compare(bWaiters, aWaiters)
	case a.IsLock():
		return -1
	}
	return 1
}

// The most that a group lists.
const (
	maxLabels = 20
	maxNames  = 16
)

// TrimLabels keeps a group's most common labels.
func TrimLabels(g *probes.GoroutineGroup) {
	slices.SortFunc(g.Labels, func(a, b probes.LabelCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value))
	})
	if len(g.Labels) > maxLabels {
		g.Labels, g.LabelsTruncated = slices.Clone(g.Labels[:maxLabels]), true
	}
}
