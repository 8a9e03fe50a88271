package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
)

// walkBack reads the messages numbered from high down to low, of which some may be missing.
func (s *natsStore) walkBack(ctx context.Context, stream string, high, low uint64, limit int, pick func(n uint64) query) (found []*message, next string, err error) {
	const stride = 64
	for size := 0; high >= low && len(found) < limit && size < maxPageBytes; {
		got := make([]*message, min(uint64(min(stride, limit-len(found))), high-low+1))
		g, ctx := errgroup.WithContext(ctx)
		for i := range got {
			g.Go(func() error {
				m, err := s.get(ctx, stream, pick(high-uint64(i)))
				if errors.Is(err, ErrNotFound) {
					return nil
				} else if err == nil {
					got[i] = m
					m.Data, err = unpack(m.Data)
				}
				return err
			})
		}
		if err := g.Wait(); err != nil {
			return nil, "", err
		}
		for _, m := range got {
			if m != nil {
				found, size = append(found, m), size+len(m.Data)
			}
		}
		high -= uint64(len(got))
	}
	if high >= low {
		next = strconv.FormatUint(high, 10)
	}
	return found, next, nil
}

// startAt lowers high to where a cursor says.
func startAt(cursor string, high uint64) (uint64, error) {
	if cursor == "" {
		return high, nil
	}
	n, err := strconv.ParseUint(cursor, 10, 64)
	if err != nil {
		return 0, ErrCursor
	}
	return min(n, high), nil
}

func pageOf(messages []*message, next string) Page {
	page := Page{Next: next}
	for _, m := range messages {
		page.Items = append(page.Items, m.Data)
	}
	return page
}

func (m *message) number() uint64 {
	n, _ := strconv.ParseUint(m.Subject[strings.LastIndexByte(m.Subject, '.')+1:], 10, 64)
	return n
}

func (m *message) hitTime() uint64 {
	header, _ := nats.DecodeHeadersMsg(m.Header) // one that cannot be read has no time
	t, _ := strconv.ParseUint(header.Get(timeHeader), 10, 64)
	return t
}

// Snapshots pages by arrival, and sorts each page by time.
func (s *natsStore) Snapshots(ctx context.Context, probe, cursor string, limit int) (Page, error) {
	all := snapshotPrefix + probe + ".*"
	first, err := s.get(ctx, dataStream, query{Seq: 1, Next: all})
	if errors.Is(err, ErrNotFound) {
		_, err = startAt(cursor, 0)
		return Page{}, err
	} else if err != nil {
		return Page{}, err
	}
	ledgers, err := readAll[ledger](s, countPrefix, []string{probe})
	if err != nil {
		return Page{}, err
	}
	high, err := startAt(cursor, ledgers[probe].value.Stored)
	if err != nil {
		return Page{}, err
	}
	found, next, err := s.walkBack(ctx, dataStream, high, max(1, first.number()), limit, func(n uint64) query {
		return query{Last: snapshotSubject(probe, n)}
	})
	times := make(map[*message]uint64, len(found))
	for _, m := range found {
		times[m] = m.hitTime()
	}
	slices.SortStableFunc(found, func(a, b *message) int { return cmp.Compare(times[b], times[a]) })
	return pageOf(found, next), err
}

func (s *natsStore) Snapshot(ctx context.Context, id string) ([]byte, error) {
	probe, p, ok := parseID(id)
	if !ok {
		return nil, ErrNotFound
	}
	m, err := s.last(ctx, dataStream, snapshotSubject(probe, p.number))
	if err != nil {
		return nil, err
	}
	if m.hitTime() != p.time {
		return nil, ErrNotFound
	}
	return unpack(m.Data)
}

func (s *natsStore) Follow(ctx context.Context, probe string, fn func(string, []byte)) error {
	state, err := s.streamState(ctx, dataStream)
	if err != nil {
		return err
	}
	f := newFeed(s, dataStream, snapshotPrefix+cmp.Or(probe, "*")+".*")
	f.advance(state.LastSeq)
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.ctx, cancel)
	go func() {
		defer cancel()
		defer stop()
		f.run(ctx, func(subject string, data []byte, _ uint64) {
			probe, _, _ := strings.Cut(strings.TrimPrefix(subject, snapshotPrefix), ".")
			fn(probe, data)
		})
	}()
	return nil
}

func (s *natsStore) Drop(ctx context.Context, probe string) error {
	for {
		count, err := s.lastOrNone(ctx, dataStream, countPrefix+probe)
		if err != nil || len(count.Data) == 0 {
			return err
		}
		if err := s.purge(ctx, dataStream, snapshotPrefix+probe+".*", 0); err != nil {
			return err
		}
		seq, err := s.publish(ctx, expect(tombstone(countPrefix+probe), count.Seq))
		if err == nil {
			return s.counts.reach(ctx, seq)
		} else if !errors.Is(err, ErrConflict) { // which means that more came in during the purge
			return err
		}
	}
}

// Trim purges by subject. The stream's own limits would take ledgers and marks too.
func (s *natsStore) Trim(ctx context.Context, before time.Time, size int64) error {
	if err := s.purgeBefore(ctx, snapshotPrefix+">", before); err != nil {
		return err
	}
	if now := time.Now(); now.Sub(time.Unix(s.pruned.Load(), 0)) > 24*time.Hour {
		s.pruned.Store(now.Unix())
		if err := s.purgeBefore(ctx, markPrefix+"*", now.Add(-markLife)); err != nil {
			return err
		}
	}
	for {
		state, err := s.streamState(ctx, dataStream)
		if err != nil || state.Bytes <= uint64(size) {
			return err
		}
		first, err := s.get(ctx, dataStream, query{Seq: 1, Next: snapshotPrefix + ">"})
		if err != nil {
			return ignoreNotFound(err)
		}
		// Sizes vary, so go half of the way at a time.
		excess := float64(state.Bytes-uint64(size)) / float64(state.Bytes)
		if err := s.purge(ctx, dataStream, snapshotPrefix+">", first.Seq+1+uint64(excess*float64(state.Msgs)/2)); err != nil {
			return err
		}
	}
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

func ignoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (s *natsStore) Log(ctx context.Context, event []byte) error {
	data, err := s.pack(event)
	if err == nil {
		_, err = s.publish(ctx, newMessage(auditSubject, data))
	}
	return err
}

func (s *natsStore) Events(ctx context.Context, cursor string, limit int) (Page, error) {
	state, err := s.streamState(ctx, auditStream)
	if err != nil {
		return Page{}, err
	}
	high, err := startAt(cursor, state.LastSeq)
	if err != nil {
		return Page{}, err
	}
	found, next, err := s.walkBack(ctx, auditStream, high, max(1, state.FirstSeq), limit, func(n uint64) query { return query{Seq: n} })
	return pageOf(found, next), err
}
