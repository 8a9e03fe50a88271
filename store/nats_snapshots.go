package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// walkBack hands fn the messages numbered from high down to low, of which some may be missing, until fn
// returns false. It reads up to stride at once, and returns the number that it would have come to next.
func (s *natsStore) walkBack(
	ctx context.Context, stream string, high, low uint64, stride int, pick func(n uint64) query, fn func(*message) bool,
) (next uint64, err error) {
	const readAhead = 2 << 20 // bytes, going by the largest message so far
	for ahead, largest := 4, 1; high >= low; ahead = min(4*ahead, max(1, readAhead/largest)) {
		ahead = min(ahead, stride)
		got := make([]*message, min(uint64(ahead), high-low+1))
		g, ctx := errgroup.WithContext(ctx)
		for i := range got {
			g.Go(func() (err error) {
				got[i], err = s.get(ctx, stream, pick(high-uint64(i)))
				return ignoreNotFound(err)
			})
		}
		if err := g.Wait(); err != nil {
			return 0, err
		}
		for i, m := range got {
			if high--; m == nil {
				continue
			}
			got[i], largest = nil, max(largest, len(m.Data))
			if m.Data, err = unpack(m.Data); err != nil || !fn(m) {
				return high, err
			}
		}
	}
	return high, nil
}

const maxStride = 64

// pageBack lists the messages numbered from high down to low.
func (s *natsStore) pageBack(
	ctx context.Context, stream string, high, low uint64, limit int, pick Pick, find func(n uint64) query,
) (page Page, err error) {
	stride, goesOn := maxStride, true
	if pick == nil {
		stride = min(limit, maxStride)
	}
	next, err := s.walkBack(ctx, stream, high, low, stride, find, func(m *message) bool {
		seq := m.Seq
		goesOn = page.offer(m.Data, item{time: m.hitTime(), read: func(ctx context.Context) ([]byte, error) {
			again, err := s.get(ctx, stream, query{Seq: seq})
			if err != nil {
				return nil, err
			}
			return unpack(again.Data)
		}}, pick)
		return goesOn && !page.full(limit)
	})
	if goesOn && next >= low {
		page.Next = strconv.FormatUint(next, 10)
	}
	return page, err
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

func (m *message) number() uint64 {
	n, _ := strconv.ParseUint(m.Subject[strings.LastIndexByte(m.Subject, '.')+1:], 10, 64)
	return n
}

func (m *message) hitTime() uint64 { return m.headerNumber(timeHeader) }

// headerNumber is 0 for a header that is missing or cannot be read.
func (m *message) headerNumber(name string) uint64 {
	header, _ := nats.DecodeHeadersMsg(m.Header)
	n, _ := strconv.ParseUint(header.Get(name), 10, 64)
	return n
}

// Snapshots pages by arrival, and sorts each page by time.
func (s *natsStore) Snapshots(ctx context.Context, probe, cursor string, limit int) (Page, error) {
	first, err := s.get(ctx, dataStream, query{Seq: 1, Next: probeSubjects(probe)})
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
	page, err := s.pageBack(ctx, dataStream, high, max(1, first.number()), limit, nil, func(n uint64) query {
		return query{Last: snapshotSubject(probe, n)}
	})
	slices.SortStableFunc(page.items, func(a, b item) int { return cmp.Compare(b.time, a.time) })
	return page, err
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

func (s *natsStore) Follow(ctx context.Context, probe string, fn func(string, []byte), fail func(error)) error {
	state, err := s.streamState(ctx, dataStream)
	if err != nil {
		return err
	}
	f := newFeed(s, dataStream, probeSubjects(cmp.Or(probe, "*")))
	f.advance(state.LastSeq)
	var consumer jetstream.Consumer
	err = s.retry(ctx, func(ctx context.Context) (err error) {
		consumer, err = f.create(ctx)
		return err
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.ctx, cancel)
	go func() {
		defer cancel()
		defer stop()
		err := f.follow(ctx, consumer, func(subject string, data []byte, _ uint64) {
			probe, _, _ := strings.Cut(strings.TrimPrefix(subject, snapshotPrefix), ".")
			fn(probe, data)
		})
		if err != nil {
			fail(err)
		}
	}()
	return nil
}

func (s *natsStore) Drop(ctx context.Context, probe string) error {
	for {
		count, err := s.lastOrNone(ctx, dataStream, countPrefix+probe)
		if err != nil || len(count.Data) == 0 {
			return err
		}
		if err := s.purge(ctx, dataStream, probeSubjects(probe), 0); err != nil {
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

func (s *natsStore) Events(ctx context.Context, cursor string, limit int, pick Pick) (Page, error) {
	state, err := s.streamState(ctx, auditStream)
	if err != nil {
		return Page{}, err
	}
	high, err := startAt(cursor, state.LastSeq)
	if err != nil {
		return Page{}, err
	}
	return s.pageBack(ctx, auditStream, high, max(1, state.FirstSeq), limit, pick, func(n uint64) query { return query{Seq: n} })
}
