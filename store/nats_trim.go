package store

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
)

// JetStream knows the size of a stream, and not of a subject. So each snapshot
// carries how many bytes its probe had written before it. A probe's snapshots go
// oldest first, and the first that is left then tells how many were removed and
// how many bytes are held. These are worked out anew and never added to, so any
// number of servers may trim at once, or crash halfway.
const (
	offsetHeader = "Borescope-Offset"
	rankHeader   = "Borescope-Rank" // its place among those held or removed, if a copy made that differ from its number

	messageOverhead = 200 // bytes of subject, headers and JetStream's record, at least

	// settleEvery bounds how long a ledger stays behind, if a server dies between a purge and its count.
	settleEvery = 10 * time.Minute
)

// measure enters a probe's newest snapshot in its ledger.
func (l *ledger) measure(m *nats.Msg) {
	m.Header.Set(offsetHeader, strconv.FormatInt(l.Written, 10))
	size := int64(len(m.Data) + messageOverhead)
	l.Measured, l.Written, l.Bytes = l.Measured+1, l.Written+size, l.Bytes+size
}

func (m *message) rank() uint64 {
	if rank := m.headerNumber(rankHeader); rank != 0 {
		return rank
	}
	return m.number()
}

// unmeasured counts the snapshots from m on that were stored by a release that wrote no offsets.
func (l *ledger) unmeasured(m *message) int64 {
	return max(0, int64(l.Stored-l.Measured)-int64(m.rank()-1))
}

// bytesFrom is the size of m and all that came after it.
func (l *ledger) bytesFrom(m *message) int64 {
	if n := l.unmeasured(m); n > 0 {
		return l.Written + n*l.Typical
	}
	return l.Written - int64(m.headerNumber(offsetHeader))
}

// trimmer is what Trim remembers.
type trimmer struct {
	running sync.Mutex
	settled time.Time // when every ledger last was
	pruned  time.Time // when marks last were
	capped  sync.Once // see retainable

	mu      sync.Mutex
	ledgers map[string]ledger // of the probes that hold snapshots
}

func (t *trimmer) note(probe string, value []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l := (ledger{}); json.Unmarshal(value, &l) == nil && l.Removed < l.Stored {
		t.ledgers[probe] = l
	} else {
		delete(t.ledgers, probe)
	}
}

func (s *natsStore) holders(ctx context.Context) (map[string]ledger, error) {
	err := s.counts.catchUp(ctx)
	s.trimmer.mu.Lock()
	defer s.trimmer.mu.Unlock()
	return maps.Clone(s.trimmer.ledgers), err
}

// Trim purges by subject. The stream's own limits would take ledgers and marks too.
func (s *natsStore) Trim(ctx context.Context, before time.Time, size int64) error {
	t := &s.trimmer
	t.running.Lock()
	defer t.running.Unlock()
	now := time.Now()
	all := now.Sub(t.settled) > settleEvery
	if all {
		t.settled = now
	}
	err := s.trimByAge(ctx, before, all)
	if err == nil {
		err = s.trimBySize(ctx, size)
	}
	if err != nil {
		t.settled = time.Time{}
	} else if now.Sub(t.pruned) > 24*time.Hour {
		t.pruned = now
		err = s.purgeBefore(ctx, markPrefix+"*", now.Add(-markLife))
	}
	return err
}

func probeSubjects(probe string) string { return snapshotPrefix + probe + ".*" }

const trimmedAtOnce = 8 // probes

func (s *natsStore) trimByAge(ctx context.Context, before time.Time, settleAll bool) error {
	ledgers, err := s.holders(ctx)
	if err != nil {
		return err
	}
	var g errgroup.Group
	g.SetLimit(trimmedAtOnce)
	for probe, l := range ledgers {
		if settleAll || l.Oldest.Before(before) {
			g.Go(func() error {
				return errors.Join(s.purgeBefore(ctx, probeSubjects(probe), before), s.settle(ctx, probe))
			})
		}
	}
	return g.Wait()
}

func (s *natsStore) trimBySize(ctx context.Context, size int64) error {
	info, err := s.streamInfo(ctx, dataStream)
	state, size := info.State, s.retainable(size, info.Config.MaxBytes)
	if err != nil || state.Bytes <= uint64(size) {
		return err
	}
	ledgers, err := s.holders(ctx)
	if err != nil {
		return err
	}
	var held []int64
	var total int64
	for _, l := range ledgers {
		held, total = append(held, l.Bytes), total+l.Bytes
	}
	// The stream's size keeps an estimate that is too high from removing more than it must.
	share := fairShare(held, min(total, int64(state.Bytes))-size)
	var g errgroup.Group
	g.SetLimit(trimmedAtOnce)
	for probe, l := range ledgers {
		if l.Bytes > share {
			g.Go(func() error { return errors.Join(s.cut(ctx, probe, &l, share), s.settle(ctx, probe)) })
		}
	}
	return g.Wait()
}

// cut removes a probe's oldest snapshots until the rest fit in share, by a binary search of the stream.
func (s *natsStore) cut(ctx context.Context, probe string, l *ledger, share int64) error {
	state, err := s.streamState(ctx, dataStream)
	if err != nil {
		return err
	}
	low, high := max(1, state.FirstSeq), state.LastSeq+1 // all before low must go, and all from high on may stay
	for next := low; low < high; next = low + (high-low)/2 {
		m, err := s.get(ctx, dataStream, query{Seq: next, Next: probeSubjects(probe)})
		switch {
		case errors.Is(err, ErrNotFound), err == nil && l.bytesFrom(m) <= share:
			high = next
		case err == nil:
			low = m.Seq + 1
		default:
			return err
		}
	}
	if low == 1 { // JetStream would take that for all
		return nil
	}
	return s.purge(ctx, dataStream, probeSubjects(probe), low)
}

// settle brings a probe's ledger into line with what the stream holds.
func (s *natsStore) settle(ctx context.Context, probe string) error {
	for {
		// In this order, a snapshot that arrives in between changes the ledger, and so fails the write.
		ledgers, err := readAll[ledger](s, countPrefix, []string{probe})
		if err != nil {
			return err
		}
		old := ledgers[probe]
		now, err := s.recount(ctx, probe, old.value)
		if err != nil || old.value.Stored == 0 || string(now.encode()) == string(old.value.encode()) {
			return err
		}
		_, err = s.publish(ctx, expect(newMessage(countPrefix+probe, now.encode()), old.seq))
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

func (s *natsStore) recount(ctx context.Context, probe string, l ledger) (ledger, error) {
	first, err := s.get(ctx, dataStream, query{Seq: 1, Next: probeSubjects(probe)})
	if err != nil {
		l.Removed, l.Bytes, l.Oldest = l.Stored, 0, time.Time{}
		return l, ignoreNotFound(err)
	}
	if n := l.unmeasured(first); n > 0 && l.Typical == 0 {
		l.Typical, err = s.typicalSize(ctx, probe, first, uint64(n))
	}
	l.Removed, l.Bytes, l.Oldest = first.rank()-1, l.bytesFrom(first), first.Time
	return l, err
}

// typicalSize is the mean of a sample of the n snapshots from first on.
func (s *natsStore) typicalSize(ctx context.Context, probe string, first *message, n uint64) (int64, error) {
	const samples = 32
	sum, found, step := len(first.Data), 1, n/samples+1
	for i := step; i < n; i += step {
		m, err := s.last(ctx, dataStream, snapshotSubject(probe, first.number()+i))
		if err == nil {
			sum, found = sum+len(m.Data), found+1
		} else if !errors.Is(err, ErrNotFound) {
			return 0, err
		}
	}
	return int64(sum/found + messageOverhead), nil
}

func (s *natsStore) purgeBefore(ctx context.Context, subject string, before time.Time) error {
	state, err := s.streamState(ctx, dataStream)
	if err != nil || !state.FirstTime.Before(before) {
		return err
	}
	first, err := s.get(ctx, dataStream, query{Seq: 1, Next: subject})
	if err != nil || !first.Time.Before(before) {
		return ignoreNotFound(err)
	}
	kept, err := s.get(ctx, dataStream, query{Since: before, Next: subject})
	if errors.Is(err, ErrNotFound) {
		kept = &message{Seq: state.LastSeq + 1}
	} else if err != nil {
		return err
	}
	return s.purge(ctx, dataStream, subject, kept.Seq)
}
