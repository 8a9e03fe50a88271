package engine

import (
	"time"

	"github.com/borescope/borescope/agent/internal/governor"
)

// Sampled probes take turns without end, and most of what a turn would cost
// the agent and the server is fixed: waking up with cold caches, a file in the
// spool, a status, a commit. So their records and counts wait for the next
// beat and share those. Any other probe's snapshots go at once.
const (
	ticksPerBeat = 2
	beat         = ticksPerBeat * tick
	// maxGathered is the bytes of one probe's records past which they do not wait.
	maxGathered = 1 << 20
)

// resting reports whether the governor has taken a run's turn away. The run is locked.
func (r *run) resting() bool { return r.mode == governor.Disarmed && r.meter.counters.Hits > 0 }

// sampled reports whether a run is at rest, or has been within a beat.
func (r *run) sampled() (sampled, resting bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.resting() || time.Since(r.restedAt) < beat, r.resting()
}

// observeAll is the work of a tick, and reports whether there are any runs.
func (e *Engine) observeAll(onBeat bool) bool {
	running, news := e.records.running(), false
	for _, r := range running {
		e.lease.observing.enter()
		r.expireRecordings()
		sampled, resting := r.sampled()
		if onBeat || !resting {
			r.readSeries()
			r.observe()
		}
		e.lease.observing.leave()
		news = news || onBeat || !sampled
	}
	if news {
		e.records.queued.raise()
		e.changed.raise()
	}
	return len(running) > 0
}
