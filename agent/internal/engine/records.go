package engine

import (
	"encoding/binary"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/borescope/borescope/agent/internal/backlog"
	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// records carries what the kernel sends to the runs that it belongs to. One
// goroutine reads and another decodes. The reader never waits for the decoder,
// so neither the governor's wake-ups nor a quiet probe's records wait behind a burst.
type records struct {
	kernel  *bpf.Runtime
	deliver func(*probes.Snapshot) bool
	offer   func()
	queued  signal
	done    sync.WaitGroup

	reading, delivering stage
	warn, warnFull      rate.Sometimes

	mu       sync.Mutex
	runs     map[uint32]*source
	backlog  *backlog.Backlog[*source]
	spent    time.Duration // on all snapshots
	flushing []*source     // to end once the flush in progress has drained the ring
	waiting  []*source     // for the flush after that
}

// A source is a run, as the backlog knows it.
type source struct {
	backlog.Source[*source]
	run       *run
	decoded   chan struct{}     // closed after its last record
	assembler *record.Assembler // nil unless it records
}

func startRecords(kernel *bpf.Runtime, o Options) *records {
	rs := &records{
		kernel: kernel, deliver: o.Deliver, offer: o.Offer, queued: newSignal(),
		runs: map[uint32]*source{}, backlog: backlog.New[*source](o.AgentBudget, time.Now()),
		warn: rate.Sometimes{Interval: time.Minute}, warnFull: rate.Sometimes{Interval: time.Minute},
	}
	closed := make(chan struct{})
	rs.done.Go(func() {
		defer close(closed)
		rs.read()
	})
	rs.done.Go(func() { rs.decodeAll(closed) })
	return rs
}

// hurry decodes what is left without regard to the budget.
func (rs *records) hurry() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.backlog.Hurry()
}

// wait returns once the runtime is closed, which is after every run is removed.
func (rs *records) wait() { rs.done.Wait() }

func (rs *records) add(r *run) {
	s := &source{run: r, decoded: make(chan struct{})}
	s.Owner, s.Probe = s, r.probe.ID
	if r.plan.Recording != nil {
		s.assembler = record.NewAssembler(&r.plan.Schema)
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.runs[r.kernel.ID()] = s
}

func (rs *records) running() []*run {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	runs := make([]*run, 0, len(rs.runs))
	for s := range maps.Values(rs.runs) {
		runs = append(runs, s.run)
	}
	return runs
}

// remove waits until the last record of a closed run has been decoded.
func (rs *records) remove(r *run) {
	rs.mu.Lock()
	s := rs.runs[r.kernel.ID()]
	rs.waiting = append(rs.waiting, s)
	rs.startFlush()
	rs.mu.Unlock()
	<-s.decoded
}

// startFlush is called with the lock held. A flush that has begun may have
// passed a run's last record's place already, so a run waits for the next.
func (rs *records) startFlush() {
	if rs.flushing == nil && rs.waiting != nil {
		rs.flushing, rs.waiting = rs.waiting, nil
		_ = rs.kernel.Flush() // fails only once closed, which waits for every run
	}
}

func (rs *records) flushed() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, s := range rs.flushing {
		delete(rs.runs, s.run.kernel.ID())
		rs.endCalls(s, time.Now().Add(time.Hour))
		if s.assembler != nil {
			rs.assemble(s, s.assembler.Flush)
		}
		rs.backlog.Mark(&s.Source)
	}
	rs.flushing = nil
	rs.startFlush()
	rs.queued.raise()
}

// abandon reports the calls that began before a time as unfinished.
func (rs *records) abandon(before time.Time) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, s := range rs.runs {
		rs.endCalls(s, before)
	}
	rs.queued.raise()
}

// endCalls does what the kernel does for a call that it abandons. The lock is held.
func (rs *records) endCalls(s *source, before time.Time) {
	calls := s.OpenBefore(before)
	slices.Sort(calls)
	for _, call := range calls {
		rs.backlog.End(&s.Source, call, encodeBare(vm.Header{Kind: vm.KindUnfinished, Call: call}), bare)
	}
}

// bare cuts a record down to its header, as the kernel does when the ring is full.
func bare(record []byte) []byte {
	var h vm.Header
	_, _ = binary.Decode(record, binary.LittleEndian, &h) // every record has one
	return encodeBare(h)
}

func encodeBare(h vm.Header) []byte {
	h.Flags |= vm.FlagBare
	record, _ := binary.Append(nil, binary.LittleEndian, h) // its size is fixed
	return record
}

func (rs *records) read() {
	for {
		rec, err := rs.kernel.Read()
		rs.reading.enter()
		switch {
		case errors.Is(err, os.ErrClosed):
			return
		case errors.Is(err, bpf.ErrFlushed):
			rs.flushed()
		case err != nil:
			rs.warn.Do(func() { slog.Error("could not read the ring buffer", "error", err) })
		default:
			rs.take(rec)
		}
		rs.reading.leave()
	}
}

func (rs *records) take(rec bpf.Record) {
	rs.mu.Lock()
	s, taken, complete := rs.runs[rec.Instance], true, rec.Kind != vm.KindEntry
	switch {
	case s == nil || rec.Spent:
	case s.assembler != nil:
		taken, complete = rs.takeOfRecording(s, rec)
	case rec.Kind == vm.KindWhole:
		taken = rs.backlog.Add(&s.Source, rec.Data)
	case rec.Kind == vm.KindEntry:
		taken = rs.backlog.Open(&s.Source, rec.Call, rec.Data, time.Now())
	default:
		rs.backlog.End(&s.Source, rec.Call, rec.Data, bare)
	}
	mayGather := s != nil && rs.offer != nil && rs.backlog.Waiting(s.Probe) < maxGathered
	rs.mu.Unlock()
	switch {
	case s == nil:
	case rec.Spent:
		s.run.observe()
	case !taken:
		s.run.count(false)
		rs.warnFull.Do(func() {
			slog.Warn("a probe has had its share of the agent, so hits are dropped; lower its rate or its limits", "probe", s.Probe)
		})
	case complete:
		if sampled, _ := s.run.sampled(); !sampled || !mayGather {
			rs.queued.raise()
		}
	}
}
