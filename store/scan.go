package store

import (
	"bytes"
	"context"
	"time"

	"go.etcd.io/bbolt"
)

func nanoseconds(t time.Time) uint64 { return uint64(max(0, t.UnixNano())) }

// Scan reads in short transactions, since the file grows while one is open.
func (s *boltStore) Scan(ctx context.Context, probe string, from, to time.Time, fn func([]byte)) error {
	const step = 1 << 20 // bytes
	for next := (position{time: nanoseconds(from)}).appendKey(nil); next != nil; {
		if err := ctx.Err(); err != nil {
			return err
		}
		start := next
		next = nil
		err := s.db.View(func(tx *bbolt.Tx) error {
			bucket := shelfOf(tx, probe)
			if bucket == nil {
				return nil
			}
			c, read := bucket.Cursor(), 0
			for k, v := c.Seek(start); k != nil && positionOfKey(k).time <= nanoseconds(to); k, v = c.Next() {
				if read >= step {
					next = bytes.Clone(k)
					break
				}
				fn(v)
				read += len(v)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// maxSkew is how far NATS's clock may be behind a server's.
const maxSkew = 5 * time.Second

// Scan reads all that arrived since from: JetStream orders by arrival, and a
// spool can deliver a hit at any time after it.
func (s *natsStore) Scan(ctx context.Context, probe string, from, to time.Time, fn func([]byte)) error {
	since := time.Unix(0, int64(max(1, nanoseconds(from.Add(-maxSkew))))).UTC()
	first, err := s.get(ctx, dataStream, query{Since: since, Next: probeSubjects(probe)})
	if err != nil {
		return ignoreNotFound(err)
	}
	ledgers, err := readAll[ledger](s, countPrefix, []string{probe})
	if err != nil {
		return err
	}
	pick := func(n uint64) query { return query{Last: snapshotSubject(probe, n)} }
	for low, last := max(1, first.number()), ledgers[probe].value.Stored; low <= last; low += scanStep {
		_, err := s.walkBack(ctx, dataStream, min(low+scanStep-1, last), low, maxStride, pick, func(m *message) bool {
			if t := m.hitTime(); t >= nanoseconds(from) && t <= nanoseconds(to) {
				fn(m.Data)
			}
			return true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// scanStep is how many are read backwards at a time, so that a scan that is cut short has had the earliest.
const scanStep = 512
