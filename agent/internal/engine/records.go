package engine

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/probes"
)

// Bounds on the records that await decoding. Past them the kernel's ring
// fills, and it counts what it drops.
const (
	maxQueued      = 16 << 10
	maxQueuedBytes = 16 << 20
)

// records carries what the kernel sends to the runs that it belongs to. One
// goroutine reads and another decodes, so that the governor's wake-ups do not
// wait behind a burst of snapshots.
type records struct {
	kernel  *bpf.Runtime
	deliver func(*probes.Snapshot) bool
	queue   chan func()
	room    *semaphore.Weighted
	done    sync.WaitGroup
	warn    rate.Sometimes

	mu       sync.Mutex
	runs     map[uint32]*run
	flushing []func() // to run once the flush in progress has drained the ring
	waiting  []func() // for the flush after that
}

func startRecords(kernel *bpf.Runtime, deliver func(*probes.Snapshot) bool) *records {
	rs := &records{
		kernel: kernel, deliver: deliver, runs: map[uint32]*run{}, warn: rate.Sometimes{Interval: time.Minute},
		queue: make(chan func(), maxQueued), room: semaphore.NewWeighted(maxQueuedBytes),
	}
	rs.done.Go(rs.read)
	rs.done.Go(func() {
		for job := range rs.queue {
			job()
		}
	})
	return rs
}

// wait returns once the runtime is closed and everything is decoded.
func (rs *records) wait() { rs.done.Wait() }

func (rs *records) add(r *run) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.runs[r.kernel.ID()] = r
}

func (rs *records) running() []*run {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return slices.Collect(maps.Values(rs.runs))
}

// remove waits until the last record of a closed run has been decoded.
func (rs *records) remove(r *run) {
	done := make(chan struct{})
	rs.mu.Lock()
	rs.waiting = append(rs.waiting, func() {
		rs.flushCalls(r, time.Now().Add(100*365*24*time.Hour))
		rs.mu.Lock()
		delete(rs.runs, r.kernel.ID())
		rs.mu.Unlock()
		close(done)
	})
	rs.startFlush()
	rs.mu.Unlock()
	<-done
}

// startFlush is called with the lock held. A flush that has begun may have
// passed a run's last record's place already, so a run waits for the next.
func (rs *records) startFlush() {
	if rs.flushing == nil && rs.waiting != nil {
		rs.flushing, rs.waiting = rs.waiting, nil
		_ = rs.kernel.Flush() // fails only once closed, which waits for every run
	}
}

// abandon reports the calls that began before a time as unfinished.
func (rs *records) abandon(runs []*run, before time.Time) {
	job := func() {
		for _, r := range runs {
			if rs.find(r.kernel.ID()) == r {
				rs.flushCalls(r, before)
			}
		}
	}
	select {
	case rs.queue <- job:
	default: // next time
	}
}

func (rs *records) find(id uint32) *run {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.runs[id]
}

func (rs *records) read() {
	defer close(rs.queue)
	for {
		rec, err := rs.kernel.Read()
		switch {
		case errors.Is(err, os.ErrClosed):
			return
		case errors.Is(err, bpf.ErrFlushed):
			rs.mu.Lock()
			jobs := rs.flushing
			rs.flushing = nil
			rs.startFlush()
			rs.mu.Unlock()
			for _, job := range jobs {
				rs.queue <- job
			}
		case err != nil:
			rs.warn.Do(func() { slog.Error("could not read the ring buffer", "error", err) })
		default:
			if r := rs.find(rec.Instance); r != nil {
				rs.take(r, rec)
			}
		}
	}
}

func (rs *records) take(r *run, rec bpf.Record) {
	if rec.Spent {
		r.observe()
		return
	}
	size := int64(max(len(rec.Data), maxQueuedBytes/maxQueued))
	if !rs.room.TryAcquire(size) {
		r.observe() // its wake-up is stuck behind this record, or lost
		_ = rs.room.Acquire(context.Background(), size)
	}
	rs.queue <- func() {
		rs.decode(r, rec.Data)
		rs.room.Release(size)
	}
}

func (rs *records) decode(r *run, data []byte) {
	var s *probes.Snapshot
	err := builds.Guard(func() (err error) {
		s, err = r.decoder.Decode(data)
		return err
	})
	if err != nil {
		rs.warn.Do(func() { slog.Warn("could not decode a hit", "probe", r.probe.ID, "error", err) })
		r.count(false)
	} else if s != nil {
		rs.send(r, s)
	}
}

func (rs *records) flushCalls(r *run, before time.Time) {
	_ = builds.Guard(func() error { // what is lost is counted when the run settles
		for _, s := range r.decoder.Flush(before) {
			rs.send(r, s)
		}
		return nil
	})
}

func (rs *records) send(r *run, s *probes.Snapshot) {
	s.Probe, s.Revision = r.probe.ID, r.probe.Revision
	s.Service, s.PID, s.Build = r.process.Service, r.process.PID, r.build.Hash
	r.count(rs.deliver(s))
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
