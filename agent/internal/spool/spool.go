// Package spool keeps snapshots on disk until the server has acknowledged
// them, in numbered batches of a file each.
//
// Probes share the room fairly, and a probe with a backlog cannot hold up the
// others: its snapshots go to a second lane, which is sent when the first is empty.
package spool

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/borescope/borescope/agent/internal/fair"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

const (
	// linger is how long snapshots gather while the server is busy or away.
	linger = 200 * time.Millisecond
	// block is the least that a file takes on disk.
	block = 4096
	// maxInMemory bounds the batches that a full disk would not take.
	maxInMemory = 8 << 20
	// greed lets a probe that is alone have about three quarters of the room.
	greed = 16
)

// Spool is safe for concurrent use, with one caller of Next at a time.
type Spool struct {
	dir   string
	ready chan struct{}

	mu           sync.Mutex
	prompt, bulk lane
	inFlight     []*batch // in the order that they were sent on this connection
	next         uint64
	room, memory *fair.Pool
	inBulk       map[string]int // how many batches of that lane each probe is in
	problem      error          // from the last write
}

// A lane is a sequence of batches. To the server each is a spool of its own.
type lane struct {
	id, suffix string
	batches    []*batch // unacknowledged, oldest first
	sent       int      // how many of them are in flight

	open  []byte // the batch that is gathering
	holds map[string]int64
	items int
	timer *time.Timer
}

type batch struct {
	lane  *lane
	seq   uint64
	holds map[string]int64 // bytes, by probe
	data  []byte           // only if it could not be written
}

// Add takes a snapshot, or reports that its probe has no more room. It waits for company until Offer, or for linger.
func (s *Spool) Add(snapshot *probes.Snapshot) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	probe := snapshot.Probe
	if !s.room.Admits(probe) || !s.memory.Admits(probe) {
		return false
	}
	// A probe leaves the bulk lane only when it has nothing there, so its snapshots stay in order.
	l := &s.prompt
	if s.room.Held(probe) >= wire.BatchSize || s.inBulk[probe] > 0 {
		l = &s.bulk
	}
	grown, err := wire.AppendSnapshot(l.open, snapshot)
	if err != nil {
		return false
	}
	if l.holds == nil {
		l.holds = map[string]int64{}
	}
	s.hold(l, l.holds, probe, len(grown)-len(l.open))
	l.open = grown
	l.items++
	if l.items >= wire.BatchItems || len(l.open) >= wire.BatchSize {
		s.seal(l)
	} else if l.items == 1 {
		l.timer = time.AfterFunc(linger, s.Flush)
	}
	return true
}

// hold counts a probe's bytes in one batch.
func (s *Spool) hold(l *lane, holds map[string]int64, probe string, bytes int) {
	if l == &s.bulk && holds[probe] == 0 {
		s.inBulk[probe]++
	}
	holds[probe] += int64(bytes)
	s.room.Add(probe, int64(bytes))
}

// pad divides the rest of a small batch's block among its probes.
func (s *Spool) pad(b *batch, size int) {
	for probe := range b.holds {
		s.hold(b.lane, b.holds, probe, max(block-size, 0)/len(b.holds))
	}
}

// Flush writes the snapshots that are still gathering.
func (s *Spool) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seal(&s.prompt)
	s.seal(&s.bulk)
}

func (s *Spool) seal(l *lane) {
	if l.items == 0 {
		return
	}
	if l.timer != nil {
		l.timer.Stop()
	}
	b := &batch{lane: l, seq: s.next, holds: l.holds}
	s.next++
	s.pad(b, len(l.open))
	// A full disk is when a debugger is wanted, so delivery goes on without it.
	if s.problem = s.write(b, l.open); s.problem != nil {
		b.data = slices.Clone(l.open)
		for probe, bytes := range b.holds {
			s.memory.Add(probe, bytes)
		}
	}
	l.batches = append(l.batches, b)
	l.open, l.holds, l.items = l.open[:0], nil, 0
	s.signal()
}

// Offer wakes Next for the snapshots that are still gathering.
func (s *Spool) Offer() { s.signal() }

func (s *Spool) signal() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// Rewind makes Next start again with the oldest unacknowledged batches, for a new connection.
func (s *Spool) Rewind() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight, s.prompt.sent, s.bulk.sent = nil, 0, 0
}

// Next waits for a batch that has not been sent, and for room in the window.
// When nothing of its lane is in flight, a snapshot goes at once.
func (s *Spool) Next(ctx context.Context) (wire.Batch, error) {
	for {
		b := s.take()
		if b == nil {
			select {
			case <-s.ready:
				continue
			case <-ctx.Done():
				return wire.Batch{}, ctx.Err()
			}
		}
		data, err := s.read(b)
		if err == nil {
			return wire.Batch{Spool: b.lane.id, Seq: b.seq, Data: data}, nil
		}
		slog.Warn("a batch of snapshots is lost", "error", err)
		s.discard(b)
	}
}

func (s *Spool) take() *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range []*lane{&s.prompt, &s.bulk} {
		if len(l.batches) == 0 {
			s.seal(l)
		}
		// Half of the window is kept for the prompt lane.
		room := len(s.inFlight) < wire.Window && (l == &s.prompt || l.sent < wire.Window/2)
		if room && l.sent < len(l.batches) {
			b := l.batches[l.sent]
			l.sent++
			s.inFlight = append(s.inFlight, b)
			return b
		}
	}
	return nil
}

// Ack forgets the batch with a number, and those that were sent before it.
func (s *Spool) Ack(seq uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	acked := 1 + slices.IndexFunc(s.inFlight, func(b *batch) bool { return b.seq == seq })
	for _, b := range s.inFlight[:acked] {
		s.forget(b)
	}
	s.inFlight = slices.Delete(s.inFlight, 0, acked)
	s.signal()
}

func (s *Spool) discard(b *batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.inFlight, b); i >= 0 {
		s.inFlight = slices.Delete(s.inFlight, i, i+1)
		s.forget(b)
	}
}

// forget removes a batch that is in flight.
func (s *Spool) forget(b *batch) {
	l := b.lane
	i := slices.Index(l.batches, b)
	l.batches = slices.Delete(l.batches, i, i+1)
	l.sent--
	s.delete(b)
	for probe, bytes := range b.holds {
		s.room.Add(probe, -bytes)
		if b.data != nil {
			s.memory.Add(probe, -bytes)
		}
		if l != &s.bulk {
			continue
		}
		s.inBulk[probe]--
		if s.inBulk[probe] == 0 {
			delete(s.inBulk, probe)
		}
	}
}

// State returns the bytes that await acknowledgement, and what is wrong, if anything.
func (s *Spool) State() (bytes int64, problem string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.problem != nil:
		problem = "snapshots are held in memory, and dropped when that is full: " + s.problem.Error()
	case s.room.Refusing():
		problem = "the spool is full for the probes that hold most of it, so their new snapshots are dropped"
	}
	return s.room.Used(), problem
}
