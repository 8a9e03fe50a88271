package governor

import (
	"math"
	"time"
)

// A Survey is a count of a place's calls that begins at a moment which the load
// has no part in choosing. Each turn of a member starts with one.
type Survey struct {
	Calls   uint64
	Length  time.Duration
	Silence time.Duration // the longest time without a call
	Busy    time.Duration // for which the traps held the target up, waits for a CPU included
}

const (
	// A gap is judged by this many surveys, as far as they are of one spell of load.
	minSurveys, maxSurveys = 3, 8
	// With fewer calls than this, a survey says that the spell is over.
	idleCalls = 10
	// Surveys disagree if the standard error of their rate is more than this share of it.
	maxError = 0.25
	// A target that is held up for more than this share of the time may want any rate at all.
	maxBusy = 0.5
	// Steady load may catch up on this much time at once, as after a pause of the collector.
	catchUp = 50 * time.Millisecond
	// The ends of a gap are timed by the agent, which may be a little late.
	margin = 0.02
)

func (s Survey) rate() float64      { return float64(s.Calls) / s.Length.Seconds() }
func (s Survey) busyShare() float64 { return float64(s.Busy) / float64(s.Length) }
func (s Survey) even() bool         { return s.Silence <= s.Length/3 }

// freeRate is the rate if the traps have displaced calls one for one, as they do in a loop that never waits.
func (s Survey) freeRate() float64 { return s.rate() / (1 - min(s.busyShare(), maxBusy)) }

// Gaps bounds the calls that went by while a member was disarmed.
//
// Hits divided by coverage will not do. A window ends when its budget is spent,
// so it ends inside a burst and the gap gets the rest: with 10,000 calls at once
// every 100 ms, a window waits 50 ms, sees 300, and would make 6,000 a second of
// 100,000. Traps also slow the very calls that they count.
//
// So a gap is filled in only from surveys, and only if those around it show a
// steady load: their calls are spread evenly and their rates agree. It has an
// upper bound only if, besides, the target had time to spare and no burst was
// seen at either end. A burst that falls wholly in a gap, on top of a load that
// is steady and hot by itself, leaves no trace.
type Gaps struct {
	surveys []Survey // the latest of this spell
	open    gap
	waiting []gap // for the spell's first minSurveys

	settled Bounds
	highest float64 // AtMost so far, which is a counter and so never falls
}

// Bounds are on a number of calls. If Unbounded, AtMost leaves out some gaps.
type Bounds struct {
	AtLeast, AtMost float64
	Unbounded       bool
}

type gap struct {
	length, spent time.Duration
	before, after Survey  // zero if there is none
	tail          Survey  // the last calls of the window before
	known         float64 // calls that a survey counted in it
}

// Pass adds time in which the member was not armed.
func (g *Gaps) Pass(d time.Duration) { g.open.length += d }

// Spend notes what traps cost the target. That much of its work may have moved into the gap, or out of it.
func (g *Gaps) Spend(d time.Duration) { g.open.spent += d }

// Close notes that a window has ended with so many calls in so long.
func (g *Gaps) Close(calls uint64, length time.Duration) {
	g.open.tail = Survey{Calls: calls, Length: length}
}

// Survey ends the gap. Unless the member was armed for the survey, its calls are in that gap.
func (g *Gaps) Survey(s Survey, armed bool) {
	ended := g.open
	ended.after = s
	if !armed {
		ended.known = float64(s.Calls)
	}
	g.waiting, g.open = append(g.waiting, ended), gap{}
	if s.Calls < idleCalls {
		g.settle()
		g.surveys = nil
		return
	}
	// A gap is judged without the survey after it where it can be, since the load may have ended in that one.
	if len(g.surveys) >= minSurveys {
		g.settle()
	}
	g.surveys = append(g.surveys[max(0, len(g.surveys)+1-maxSurveys):], s)
	if len(g.surveys) == minSurveys {
		g.settle()
	}
	g.open.before = s
}

func (g *Gaps) settle() {
	g.settled, g.waiting = g.sum(), nil
}

func (g *Gaps) sum() Bounds {
	total := g.settled
	for _, waiting := range g.waiting {
		total.add(waiting.bounds(g.surveys))
	}
	return total
}

func (b *Bounds) add(other Bounds) {
	b.AtLeast += other.AtLeast
	b.AtMost += other.AtMost
	b.Unbounded = b.Unbounded || other.Unbounded
}

// Bounds returns those of all gaps so far. Neither figure ever falls.
func (g *Gaps) Bounds() Bounds {
	total := g.sum()
	total.add(g.open.bounds(g.surveys))
	g.highest = max(g.highest, total.AtMost)
	total.AtMost = g.highest
	return total
}

func (p gap) bounds(surveys []Survey) Bounds {
	if p.length == 0 {
		return Bounds{}
	}
	b := Bounds{AtLeast: p.known, AtMost: p.known, Unbounded: true}
	all, spread, steady := pool(surveys)
	if !steady {
		return b
	}
	// Where the load changed, the gap lies between the rates at its ends. With no survey after it, it may have stopped.
	low, high := all.rate()*(1-spread), all.freeRate()*(1+spread)
	if p.after.Length == 0 {
		low = 0
	}
	var saturated int
	burst := exceeds(p.tail, all.rate())
	for _, end := range []Survey{p.before, p.after} {
		if end.Length == 0 {
			continue
		}
		low, high = min(low, end.rate()), max(high, end.freeRate())
		if end.busyShare() > maxBusy {
			saturated++
		}
		if end.busyShare() > maxBusy || !end.even() {
			burst = burst || exceeds(end, all.rate())
		}
	}
	moved := min(p.spent, p.length/5)
	b.AtLeast = max(p.known, low*(1-margin)*(p.length-moved).Seconds())
	b.AtMost = max(p.known, high*(1+margin)*(p.length+moved).Seconds())
	b.Unbounded = burst || saturated == 2 || all.busyShare() > maxBusy
	return b
}

// exceeds reports whether s has more calls than a steady rate can explain.
func exceeds(s Survey, rate float64) bool {
	return float64(s.Calls) > 1.5*rate*(s.Length+catchUp).Seconds()+2*idleCalls
}

// pool adds surveys up. The true rate is within the share spread of theirs, if they are of a steady load.
func pool(surveys []Survey) (all Survey, spread float64, steady bool) {
	var even int
	for _, s := range surveys {
		all.Calls += s.Calls
		all.Length += s.Length
		all.Busy += min(s.Busy, s.Length)
		if s.even() {
			even++
		}
	}
	if len(surveys) < minSurveys || 2*even <= len(surveys) {
		return all, 0, false
	}
	// The standard error of a ratio estimate, and no less than that of calls which come at random.
	var squares float64
	for _, s := range surveys {
		residual := float64(s.Calls) - all.rate()*s.Length.Seconds()
		squares += residual * residual
	}
	n, calls := float64(len(surveys)), float64(all.Calls)
	standardError := math.Sqrt(max(squares*n/(n-1), calls)) / calls
	// Like Student's t, the multiple grows as surveys get few.
	return all, min(1, (2+5/n)*standardError), standardError <= maxError
}
