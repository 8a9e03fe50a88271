package store

import (
	"context"
	"time"

	"go.etcd.io/bbolt"
)

func nanoseconds(t time.Time) uint64 { return uint64(max(0, t.UnixNano())) }

func (s *boltStore) Scan(ctx context.Context, probe string, from, to time.Time, fn func([]byte)) error {
	return s.db.View(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(snapshotsBucket).Bucket([]byte(probe))
		if bucket == nil {
			return nil
		}
		c := bucket.Cursor()
		for k, v := c.Seek(position{time: nanoseconds(from)}.appendKey(nil)); k != nil && positionOfKey(k).time <= nanoseconds(to); k, v = c.Next() {
			if err := ctx.Err(); err != nil {
				return err
			}
			fn(v)
		}
		return nil
	})
}

// maxSkew is how far NATS's clock may be behind a server's.
const maxSkew = 5 * time.Second

// Scan reads all that arrived since from: JetStream orders by arrival, and a
// spool can deliver a hit at any time after it.
func (s *natsStore) Scan(ctx context.Context, probe string, from, to time.Time, fn func([]byte)) error {
	since := time.Unix(0, int64(max(1, nanoseconds(from.Add(-maxSkew))))).UTC()
	first, err := s.get(ctx, dataStream, query{Since: since, Next: snapshotPrefix + probe + ".*"})
	if err != nil {
		return ignoreNotFound(err)
	}
	ledgers, err := readAll[ledger](s, countPrefix, []string{probe})
	if err != nil {
		return err
	}
	const stride = 64 // that walkBack reads at once, so it never stops short
	for low, last := max(1, first.number()), ledgers[probe].value.Stored; low <= last; low += stride {
		found, _, err := s.walkBack(ctx, dataStream, min(low+stride-1, last), low, stride, func(n uint64) query {
			return query{Last: snapshotSubject(probe, n)}
		})
		if err != nil {
			return err
		}
		for _, m := range found {
			if t := m.hitTime(); t >= nanoseconds(from) && t <= nanoseconds(to) {
				fn(m.Data)
			}
		}
	}
	return nil
}
