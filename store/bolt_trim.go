package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"go.etcd.io/bbolt"
)

// trimStep is the most that one transaction removes, so that ingest gets its turns.
const trimStep = 5000

// victim is a snapshot that may have to go.
type victim struct {
	position
	probe string
	size  int64
}

func (s *boltStore) Trim(ctx context.Context, before time.Time, size int64) error {
	for {
		var victims []victim
		err := s.db.View(func(tx *bbolt.Tx) (err error) {
			victims, err = chooseVictims(tx, uint64(max(0, before.UnixNano())), size)
			return err
		})
		if err != nil {
			return err
		}
		if len(victims) == 0 {
			return s.pruneMarks(ctx)
		}
		if err := s.writer.do(ctx, func(tx *boltTx) error { return tx.remove(victims) }); err != nil {
			return err
		}
	}
}

// chooseVictims merges the probes' snapshots, oldest first, for as long as
// they are too old or too many.
func chooseVictims(tx *bbolt.Tx, before uint64, size int64) ([]victim, error) {
	type head struct {
		victim
		cursor *bbolt.Cursor
	}
	var heads []head // the oldest last
	excess := -size
	all := tx.Bucket(snapshotsBucket)
	err := all.ForEachBucket(func(probe []byte) error {
		c := all.Bucket(probe).Cursor()
		k, v := c.First()
		if k == nil {
			return nil
		}
		l, err := readLedger(tx, string(probe))
		excess += l.Bytes
		heads = append(heads, head{victim{positionOfKey(k), string(probe), int64(len(v))}, c})
		return err
	})
	newerFirst := func(a, b head) int { return cmp.Compare(b.time, a.time) }
	slices.SortFunc(heads, newerFirst)
	var victims []victim
	for len(heads) > 0 && len(victims) < trimStep {
		h := heads[len(heads)-1]
		if h.time >= before && excess <= 0 {
			break
		}
		heads, victims, excess = heads[:len(heads)-1], append(victims, h.victim), excess-h.size
		if k, v := h.cursor.Next(); k != nil {
			h.position, h.size = positionOfKey(k), int64(len(v))
			i, _ := slices.BinarySearchFunc(heads, h, newerFirst)
			heads = slices.Insert(heads, i, h)
		}
	}
	return victims, err
}

func (tx *boltTx) remove(victims []victim) error {
	byProbe := map[string][]victim{}
	for _, v := range victims {
		byProbe[v.probe] = append(byProbe[v.probe], v)
	}
	for probe, victims := range byProbe {
		if tx.Bucket(snapshotsBucket).Bucket([]byte(probe)) == nil {
			continue // dropped meanwhile
		}
		sh, err := tx.shelf(probe)
		if err != nil {
			return err
		}
		for _, v := range victims {
			key := v.appendKey(nil)
			sh.Bytes -= int64(len(sh.bucket.Get(key)))
			if err := sh.bucket.Delete(key); err != nil {
				return err
			}
		}
		if err := tx.save(sh); err != nil {
			return err
		}
	}
	return nil
}

func (s *boltStore) pruneMarks(ctx context.Context) error {
	s.mu.Lock()
	due := time.Since(s.swept) > 24*time.Hour
	if due {
		s.swept = time.Now()
	}
	s.mu.Unlock()
	if !due {
		return nil
	}
	return s.writer.do(ctx, func(tx *boltTx) error {
		marks := tx.Bucket(marksBucket)
		var stale [][]byte
		c := marks.Cursor()
		for k, v := c.First(); k != nil; k, v = c.Next() {
			if m := (mark{}); json.Unmarshal(v, &m) == nil && time.Since(m.Time) > markLife {
				stale = append(stale, bytes.Clone(k))
			}
		}
		for _, source := range stale {
			if err := marks.Delete(source); err != nil {
				return err
			}
		}
		return nil
	})
}
