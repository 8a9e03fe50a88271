// Package spool keeps snapshots on disk until the server has acknowledged
// them, in numbered batches of a file each.
package spool

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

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
)

// Spool is safe for concurrent use, with one caller of Next at a time.
type Spool struct {
	dir   string
	id    string
	limit int64
	ready chan struct{}

	mu       sync.Mutex
	batches  []batch // unacknowledged, oldest first
	next     uint64
	bytes    int64
	inMemory int
	problem  error // from the last write
	open     []byte
	items    int
	timer    *time.Timer
}

type batch struct {
	seq  uint64
	size int64
	data []byte // only if it could not be written
}

// Add takes a snapshot, or reports that there is no room for it.
func (s *Spool) Add(snapshot *probes.Snapshot) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.full() {
		return false
	}
	var err error
	if s.open, err = wire.AppendSnapshot(s.open, snapshot); err != nil {
		return false
	}
	s.items++
	if s.items >= wire.BatchItems || len(s.open) >= wire.BatchSize {
		s.seal()
	} else if s.items == 1 {
		s.timer = time.AfterFunc(linger, s.Flush)
		s.signal()
	}
	return true
}

func (s *Spool) full() bool { return s.bytes >= s.limit || s.inMemory >= maxInMemory }

// Flush writes the snapshots that are still gathering.
func (s *Spool) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seal()
}

func (s *Spool) seal() {
	if s.items == 0 {
		return
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	b := batch{seq: s.next, size: max(int64(len(s.open)), block)}
	// A full disk is when a debugger is wanted, so delivery goes on without it.
	if s.problem = s.write(b.seq, s.open); s.problem != nil {
		b.data = slices.Clone(s.open)
		s.inMemory += len(b.data)
	}
	s.batches = append(s.batches, b)
	s.next++
	s.bytes += b.size
	s.open, s.items = s.open[:0], 0
	s.signal()
}

func (s *Spool) signal() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// Next waits for the first unacknowledged batch after the one last sent, and
// for room in the window. When nothing is in flight, snapshots go at once.
func (s *Spool) Next(ctx context.Context, sent uint64) (wire.Batch, error) {
	for {
		b, ok := s.peek(sent)
		if !ok {
			select {
			case <-s.ready:
				continue
			case <-ctx.Done():
				return wire.Batch{}, ctx.Err()
			}
		}
		var err error
		if b.data == nil {
			b.data, err = s.read(b.seq)
		}
		if err == nil {
			return wire.Batch{Spool: s.id, Seq: b.seq, Data: b.data}, nil
		}
		slog.Warn("a batch of snapshots is lost", "error", err)
		s.remove(func(seq uint64) bool { return seq == b.seq })
	}
}

func (s *Spool) peek(sent uint64) (batch, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.batches) == 0 {
		s.seal()
	}
	for _, b := range s.batches[:min(len(s.batches), wire.Window)] {
		if b.seq > sent {
			return b, true
		}
	}
	return batch{}, false
}

// Ack forgets every batch up to acked.
func (s *Spool) Ack(acked uint64) { s.remove(func(seq uint64) bool { return seq <= acked }) }

func (s *Spool) remove(match func(seq uint64) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches = slices.DeleteFunc(s.batches, func(b batch) bool {
		if !match(b.seq) {
			return false
		}
		s.delete(b.seq)
		s.bytes -= b.size
		s.inMemory -= len(b.data)
		return true
	})
	s.signal()
}

// State returns the bytes that await acknowledgement, and what is wrong, if anything.
func (s *Spool) State() (bytes int64, problem string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.problem != nil:
		problem = "snapshots are held in memory, and dropped when that is full: " + s.problem.Error()
	case s.full():
		problem = "the spool is full, so new snapshots are dropped"
	}
	return s.bytes + int64(len(s.open)), problem
}
