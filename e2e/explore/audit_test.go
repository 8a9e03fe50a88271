package explore

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/probes"
)

// An audit checks one run's snapshots and counts against each other.
type audit struct {
	found      *tally
	sightings  map[uint64][]sighting // by goroutine
	unfinished []openCall
}

// A sighting is a goroutine's whole stack at one moment.
type sighting struct {
	at    time.Time
	stack []probes.Frame
}

type openCall struct {
	*probe
	sighting
	goroutine uint64
}

func newAudit(found *tally) *audit { return &audit{found: found, sightings: map[uint64][]sighting{}} }

func (a *audit) decode(p *probe, data []byte) {
	defer func() {
		if r := recover(); r != nil {
			p.accounted++
			a.found.note(faults, decoderFailure, fmt.Sprintf("%s: panic: %v\n%s", p.place, r, debug.Stack()))
		}
	}()
	s, err := p.decoder.Decode(data)
	if err != nil {
		p.accounted++
		a.found.note(faults, decoderFailure, fmt.Sprintf("%s: %v", p.place, err))
	} else if s != nil {
		p.accounted++
		a.snapshot(p, s)
	}
}

func (a *audit) snapshot(p *probe, s *probes.Snapshot) {
	a.found.add(work, "snapshots", 1)
	if s.Outcome != "" {
		a.found.add(work, "calls "+string(s.Outcome), 1)
	}
	seen := sighting{s.Time, s.Stack}
	switch last := s.Stack[len(s.Stack)-1].Function; {
	case s.StackTruncated, s.Goroutine == 0: // the runtime calls a few functions on a system stack
	case last == "runtime.goexit":
		a.sightings[s.Goroutine] = append(a.sightings[s.Goroutine], seen)
	default:
		a.found.note(oddities, "stacks that do not reach runtime.goexit", p.place+" ends at "+last)
	}
	if s.Outcome == probes.Unfinished {
		a.unfinished = append(a.unfinished, openCall{p, seen, s.Goroutine})
	}
	roots := slices.Concat(s.Args, s.Locals, s.Results)
	if s.Panic != nil {
		roots = append(roots, *s.Panic)
	}
	roots = append(roots, a.steps(p, s.Steps)...)
	if s.StepsCut != nil {
		a.found.add(work, "recordings cut by "+string(s.StepsCut.Code), 1)
	}
	if s.Error != nil {
		roots = append(roots, *s.Error)
	}
	for _, frame := range s.Stack {
		roots = append(roots, frame.Variables...)
		if why := frame.Unavailable; why != nil && strings.HasPrefix(why.Reason, "the planner failed") {
			a.found.note(faults, plannerFailure, frame.Function+": "+why.Reason)
		}
	}
	w := walk{found: a.found, place: fmt.Sprintf("%s (%s:%d)", s.Function, s.File, s.Line), counts: map[string]int{}}
	for i := range roots {
		w.value(&roots[i])
	}
	for what, n := range w.counts {
		a.found.add(values, what, n)
	}
}

// steps checks that a recording's are in order, and returns their values.
func (a *audit) steps(p *probe, steps []probes.Step) (values []probes.Value) {
	for i, step := range steps {
		a.found.add(work, "recorded steps", 1)
		if i > 0 && step.AtNS < steps[i-1].AtNS {
			a.found.note(faults, decoderFailure, fmt.Sprintf("%s: the step at line %d is before the one that it follows", p.place, step.Line))
		}
		if values = append(values, step.Changed...); step.Call != nil {
			values = append(values, slices.Concat(step.Call.Args, step.Call.Results, a.steps(p, step.Call.Steps))...)
		}
	}
	return values
}

// A walk counts the values of one snapshot.
type walk struct {
	found  *tally
	place  string
	path   []*probes.Value
	counts map[string]int
}

// clobbered is how a word looks once the collector has freed it under
// GODEBUG=clobberfree=1: as an address, an int64 and a uint64.
var clobbered = []string{"0xdeadbeefdeadbeef", "-2401053088876216593", "16045690984833335023"}

func (w *walk) value(v *probes.Value) {
	w.path = append(w.path, v)
	switch why := v.Unavailable; {
	case slices.Contains(clobbered, v.Address) || v.Value != nil && slices.Contains(clobbered, *v.Value):
		w.found.note(oddities, "values read from memory that the collector had freed", w.String())
	case why == nil:
		w.counts["read"]++
	case why.Code == probes.Unreadable:
		w.found.note(values, string(why.Code)+": "+why.Reason, w.String())
	default:
		w.counts[string(why.Code)]++
	}
	if v.Key != nil {
		w.value(v.Key)
	}
	for i := range v.Children {
		w.value(&v.Children[i])
	}
	w.path = w.path[:len(w.path)-1]
}

func (w *walk) String() string {
	var steps []string
	for _, v := range w.path {
		steps = append(steps, cmp.Or(v.Name, "("+v.Type+")"))
	}
	last := w.path[len(w.path)-1]
	return fmt.Sprintf("%s: %s %s %s", w.place, strings.Join(steps, "."), last.Type, last.Address)
}

// settle checks the counts of a probe that is closed.
func (a *audit) settle(p *probe) {
	for _, s := range p.decoder.Flush(time.Now()) {
		p.accounted++
		if s.Outcome != probes.Unfinished { // a recorded call that has ended, and whose goroutines have not
			a.snapshot(p, s)
			continue
		}
		a.found.note(faults, unpairedCall, fmt.Sprintf("%s: nothing closed the call on goroutine %d", p.place, s.Goroutine))
	}
	c := p.Counters()
	if p.what == "recordings" { // which filter the calls that are inside another, or not within a test
		c.Hits, c.Filtered = c.Hits-c.Filtered, 0
	}
	if c.Hits != c.RateLimited+c.Dropped+c.Captured || c.Filtered+c.Unevaluated != 0 || c.Captured != p.accounted || c.Open != 0 {
		a.found.note(faults, wrongCount, fmt.Sprintf("%s: %+v, and %d decoded", p.place, c, p.accounted))
	}
	a.found.add(work, "hits", int(c.Hits))
	a.found.add(work, "hits dropped", int(c.Dropped))
	if c.Hits > 0 && p.what != "inlined functions" {
		a.found.add(work, p.what+" hit", 1)
	}
	if !p.disarmed.IsZero() {
		a.found.add(work, "probes disarmed after their fill", 1)
	}
}

// pairing checks that each unfinished call really was: that for as long as its
// probe was armed, its goroutine was never seen outside it. That holds through
// runtime.Goexit too, which runs deferred calls on top of the frames.
func (a *audit) pairing() {
	for _, call := range a.unfinished {
		name := call.stack[0].Function
		if f := call.plan.Binary.FuncsNamed(name); len(f) > 0 && f[0].Wrapper {
			continue // stacks leave it out
		}
		for _, s := range a.sightings[call.goroutine] {
			// A snapshot's wall time is worked out when it is decoded, and is only so exact.
			const slack = 100 * time.Millisecond
			later := s.at.After(call.at.Add(slack)) && (call.disarmed.IsZero() || s.at.Before(call.disarmed.Add(-slack)))
			if later && !slices.ContainsFunc(s.stack[1:], func(f probes.Frame) bool { return f.Function == name }) {
				a.found.note(faults, unpairedCall, fmt.Sprintf("%s is unfinished, but goroutine %d went on to %v", name, call.goroutine, s.stack))
				break
			}
		}
	}
}
