package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// An engine that cannot run cannot disarm a probe, or end one whose time is up.
// So its traps are on a lease, which it renews only while all of it is moving.
const leaseFor, renewEvery = 1500 * time.Millisecond, 500 * time.Millisecond

// A stage is work that must not stay stuck while there are traps.
type stage struct{ since atomic.Int64 } // on the clock of started, or 0 while it is idle

var started = time.Now()

func (s *stage) enter() { s.since.Store(int64(time.Since(started))) }
func (s *stage) leave() { s.since.Store(0) }

// busyFor is how long the present piece of work has taken.
func (s *stage) busyFor() time.Duration {
	if since := s.since.Load(); since != 0 {
		return time.Since(started) - time.Duration(since)
	}
	return 0
}

type lease struct {
	check     func() // blocks while the engine's owner is hung
	wanted    signal
	observing stage
	lapses    atomic.Int64

	mu        sync.Mutex
	suspended bool
	until     time.Time
}

// renew reports whether the lease holds for long enough to arm a probe.
func (e *Engine) renew() bool {
	e.mu.Lock() // which is what a deadlock would hold
	now := time.Now()
	e.mu.Unlock()
	if e.lease.check != nil {
		e.lease.check()
	}
	stuck := max(e.lease.observing.busyFor(), e.records.reading.busyFor(), e.records.delivering.busyFor())
	until := now.Add(leaseFor - stuck)

	e.lease.mu.Lock()
	defer e.lease.mu.Unlock()
	if e.lease.suspended {
		return false
	}
	if until.Sub(e.lease.until) > renewEvery/2 {
		e.lease.until = until
		e.kernel.Renew(until)
	}
	return time.Until(e.lease.until) > renewEvery
}

// awaitLease returns false if ctx ends first.
func (e *Engine) awaitLease(ctx context.Context) bool {
	e.lease.wanted.raise()
	for !e.renew() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(renewEvery / 5):
		}
	}
	return true
}

// keepLease renews the lease while there are runs, and tells them when it has lapsed.
func (e *Engine) keepLease(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.lease.wanted:
		case <-timer.C:
		case <-e.kernel.Lapsed():
			for _, r := range e.records.running() {
				r.observe()
			}
		}
		e.renew()
		if len(e.records.running()) > 0 {
			timer.Reset(renewEvery)
		}
	}
}

// noteLapse ends a run's armed time where it lost its traps, before the meter
// counts any more of it. The run is locked.
func (r *run) noteLapse() {
	at := r.kernel.Lapsed()
	if at.IsZero() {
		return
	}
	r.switched.raise()
	if !r.meter.armed {
		return
	}
	if at.Before(r.meter.at) {
		at = r.meter.at
	}
	r.meter.setArmed(false, at)
	r.engine.lease.lapses.Add(1)
	r.engine.changed.raise()
}

// Lapses counts the times that an instance has lost its traps because the engine was suspended, stopped or hung.
func (e *Engine) Lapses() int64 { return e.lease.lapses.Load() }

// Suspend removes every trap, and arms nothing until resume is called.
func (e *Engine) Suspend() (resume func()) {
	set := func(suspended bool) {
		e.lease.mu.Lock()
		defer e.lease.mu.Unlock()
		e.lease.suspended, e.lease.until = suspended, time.Time{}
	}
	set(true)
	e.kernel.Revoke()
	return func() { set(false) }
}
