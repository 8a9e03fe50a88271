package engine

import (
	"math"
	"time"

	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/series"
	"github.com/borescope/borescope/probes"
)

// A meter is the counts and times of one run.
type meter struct {
	counters        bpf.Counters
	delivered, lost uint64 // of the hits that the kernel captured
	unborn          uint64 // of the same: they began to make an error, and came to have none
	cutShort        uint64 // calls that outlasted the return sites

	armed               bool
	at                  time.Time // up to which the times below are counted; zero until first armed
	activeFor, armedFor time.Duration
	stopped             bool // no more time is counted

	gaps governor.Gaps
	// Two readings of this window, tailHits or more apart, from which to tell whether it ended in a burst.
	older, newer reading
	tail         reading // from older to the end of the window that has just ended

	// Hits and armed seconds, both decayed, so that their ratio is recent.
	recentHits, recentArmed float64
	readAt                  time.Time
}

type reading struct {
	hits     uint64
	armedFor time.Duration
}

const (
	rateMemory = 3 * time.Second
	tailHits   = 100
)

func (m *meter) advance(now time.Time) {
	if m.at.IsZero() || m.stopped {
		return
	}
	d := now.Sub(m.at)
	m.at = now
	m.activeFor += d
	if m.armed {
		m.armedFor += d
		m.recentArmed += d.Seconds()
	} else {
		m.gaps.Pass(d)
	}
}

func (m *meter) setArmed(armed bool, now time.Time) {
	m.advance(now)
	if armed == m.armed || m.stopped {
		return
	}
	m.armed, m.at = armed, now
	m.tail = reading{}
	if !armed {
		m.tail = reading{m.counters.Hits - m.older.hits, m.armedFor - m.older.armedFor}
	}
	m.older = reading{m.counters.Hits, m.armedFor}
	m.newer = m.older
}

// closeWindow tells the gap that has begun how the window before it ended.
func (m *meter) closeWindow() { m.gaps.Close(m.tail.hits, m.tail.armedFor) }

// stop ends the run's active time.
func (m *meter) stop(now time.Time) {
	m.advance(now)
	m.armed, m.stopped, m.recentHits, m.recentArmed = false, true, 0, 0
}

func (m *meter) read(c bpf.Counters, now time.Time) {
	m.advance(now)
	decay := math.Exp(-float64(now.Sub(m.readAt)) / float64(rateMemory))
	if !m.armed {
		decay = 1 // nothing newer is known
	}
	m.recentHits = (m.recentHits + float64(c.Hits-m.counters.Hits)) * decay
	m.recentArmed *= decay
	m.gaps.Spend(c.Spent - m.counters.Spent)
	if c.Hits-m.newer.hits >= tailHits {
		m.older, m.newer = m.newer, reading{c.Hits, m.armedFor}
	}
	m.counters, m.readAt = c, now
}

// settle takes the final counters. Whatever has not been delivered by now never will be.
func (m *meter) settle(c bpf.Counters) {
	m.counters, m.recentHits = c, 0
	if c.Captured > m.delivered+m.lost+m.unborn {
		m.lost = c.Captured - m.delivered - m.unborn
	}
}

// addTo adds a run's figures to a tally. The run is locked.
func (r *run) addTo(t *probes.Tally) {
	m, c := &r.meter, r.meter.counters
	counts := probes.Counts{
		Hits: c.Hits, Filtered: c.Filtered + m.unborn, Unevaluated: c.Unevaluated,
		RateLimited: c.RateLimited, Dropped: c.Dropped + m.lost,
	}
	t.Counts.Add(counts)
	active, armed := time.Duration(r.share*float64(m.activeFor)), time.Duration(r.share*float64(m.armedFor))
	if r.probe.Revision > t.Revision {
		t.Revision, t.RevisionCounts = r.probe.Revision, probes.Counts{}
		t.RevisionActive, t.RevisionArmed = 0, 0
	}
	if r.probe.Revision == t.Revision {
		counts.Stored = series.Hits(r.series)
		t.RevisionCounts.Add(counts)
		t.RevisionActive += active
		t.RevisionArmed += armed
	}
	t.Active += active
	t.Armed += armed
	t.CPU += c.Spent
	t.CutShort += m.cutShort
	t.Unseen.Add(r.unseen())
	r.addSampled(t)
	if m.recentArmed > 0 {
		t.HitRate += math.Round(100*m.recentHits/m.recentArmed) / 100
	}
	if c.Unevaluated > 0 {
		t.LastUnevaluated = r.plan.Reason(c.LastReason)
	}
}

// unseen bounds the calls that a run has missed. The run is locked.
func (r *run) unseen() probes.Unseen {
	m := &r.meter
	switch {
	case r.probe.On != "": // a survey counts traps, and not every trap is a birth
		return probes.Unseen{Unbounded: m.armedFor < m.activeFor}
	case r.part.kind != plan.Whole: // its hits are among the calls that another run has missed
		return probes.Unseen{Caught: m.counters.Hits}
	}
	bounds := m.gaps.Bounds()
	return probes.Unseen{AtLeast: uint64(bounds.AtLeast), AtMost: uint64(math.Ceil(bounds.AtMost)), Unbounded: bounds.Unbounded}
}
