package engine

import (
	"errors"
	"log/slog"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/agent/internal/backlog"
	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/probes"
)

// A snapshot also costs time on other threads: the ring's reader, the collector,
// sending. So it is charged all that the agent has used since the last one, but at
// most this many times its own decoding, since the rest is other work such as indexing.
const maxMarkup = 3

// decodeAll turns the backlog into snapshots, as the budget allows.
func (rs *records) decodeAll(closed <-chan struct{}) {
	charged := cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID)
	for unoffered := false; ; {
		rs.mu.Lock()
		job, wait := rs.backlog.Next(time.Now())
		rs.mu.Unlock()
		switch {
		case job.Start != nil:
			own := rs.decodeTimed(job)
			all := cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID)
			rs.charge(job, min(all-charged, maxMarkup*own))
			charged, unoffered = all, true
		case job.Source != nil:
			close(job.Owner.decoded)
		default:
			if unoffered && rs.offer != nil {
				rs.offer()
			}
			unoffered = false
			var refilled <-chan time.Time
			if wait > 0 {
				refilled = time.After(wait)
			}
			select {
			case <-closed:
				return
			case <-rs.queued:
			case <-refilled:
			}
		}
	}
}

func (rs *records) charge(job backlog.Job[*source], cost time.Duration) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.backlog.Charge(job, cost)
	rs.spent += cost
}

// decodeTimed goes by the thread's own clock, which a busy host does not inflate.
func (rs *records) decodeTimed(job backlog.Job[*source]) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began := cpuTime(unix.CLOCK_THREAD_CPUTIME_ID)
	r := job.Owner.run
	s, err := r.decode(job)
	if errors.Is(err, record.ErrUnborn) {
		r.countUnborn()
		return cpuTime(unix.CLOCK_THREAD_CPUTIME_ID) - began
	}
	if err != nil {
		rs.warn.Do(func() { slog.Warn("could not decode a hit", "probe", r.probe.ID, "error", err) })
	}
	r.count(s != nil && rs.send(r, s))
	return cpuTime(unix.CLOCK_THREAD_CPUTIME_ID) - began
}

func cpuTime(clock int32) time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(clock, &t) // every kernel has these clocks
	return time.Duration(t.Nano())
}

func (r *run) decode(job backlog.Job[*source]) (s *probes.Snapshot, err error) {
	err = builds.Guard(func() (err error) {
		if recording, ok := job.Gathered.(*record.Recording); ok {
			s, err = r.decoder.DecodeRecording(recording)
			return err
		}
		s, err = r.decoder.Decode(job.Start)
		if err == nil && job.End != nil {
			s, err = r.decoder.Decode(job.End)
		}
		return err
	})
	return s, err
}

func (rs *records) send(r *run, s *probes.Snapshot) bool {
	s.Probe, s.Revision = r.probe.ID, r.probe.Revision
	id := r.process.Identity()
	s.Service, s.PodNames, s.PID, s.Build = id.Service, id.PodNames, r.process.PID, r.build.Hash
	rs.delivering.enter()
	defer rs.delivering.leave()
	return rs.deliver(s)
}

func (r *run) count(delivered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if delivered {
		r.meter.delivered++
	} else {
		r.meter.lost++
	}
}

func (r *run) countUnborn() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.meter.unborn++
}

// Backlog returns the bytes of records that the agent holds, and the CPU time that snapshots have cost it.
func (e *Engine) Backlog() (bytes int64, spent time.Duration) {
	e.records.mu.Lock()
	defer e.records.mu.Unlock()
	return e.records.backlog.Bytes(), e.records.spent
}
