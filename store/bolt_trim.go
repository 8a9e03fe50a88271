package store

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"go.etcd.io/bbolt"
)

// trimStep is the most that one transaction removes, so that ingest gets its turns.
const trimStep = 5000

// victim is a snapshot that may have to go.
type victim struct {
	position
	probe string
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

// chooseVictims lists snapshots that are too old, or if there are none, those beyond their probe's share.
func chooseVictims(tx *bbolt.Tx, before uint64, size int64) ([]victim, error) {
	var probes []string
	var held []int64
	var victims []victim
	excess := -size
	err := tx.Bucket(snapshotsBucket).ForEachBucket(func(name []byte) error {
		probe := string(name)
		victims = appendOldest(victims, tx, probe, func(p position, _ int64) bool { return p.time < before })
		if tx.Size() <= size {
			return nil // the whole file fits, and reading every ledger each second is dear
		}
		l, err := readLedger(tx, probe)
		if l.Bytes > 0 {
			probes, held, excess = append(probes, probe), append(held, l.Bytes), excess+l.Bytes
		}
		return err
	})
	if err != nil || len(victims) > 0 || excess <= 0 {
		return victims, err
	}
	share := fairShare(held, excess)
	for i, probe := range probes {
		victims = appendOldest(victims, tx, probe, func(_ position, taken int64) bool { return held[i]-taken > share })
	}
	return victims, nil
}

// appendOldest adds a probe's snapshots for as long as goes says, which is told the bytes taken so far.
func appendOldest(victims []victim, tx *bbolt.Tx, probe string, goes func(p position, taken int64) bool) []victim {
	c, taken := shelfOf(tx, probe).Cursor(), int64(0)
	for k, v := c.First(); k != nil && len(victims) < trimStep && goes(positionOfKey(k), taken); k, v = c.Next() {
		victims, taken = append(victims, victim{positionOfKey(k), probe}), taken+int64(len(v))
	}
	return victims
}

// countRemoved completes the ledgers of a release that did not count what it removed.
func (tx *boltTx) countRemoved() error {
	var probes []string
	err := tx.Bucket(snapshotsBucket).ForEachBucket(func(probe []byte) error {
		if !bytes.Contains(tx.Bucket(recordsBucket).Get(recordKey(Counts, string(probe))), []byte(`"removed":`)) {
			probes = append(probes, string(probe))
		}
		return nil
	})
	for i := 0; err == nil && i < len(probes); i++ {
		var sh *shelf
		if sh, err = tx.shelf(probes[i]); err == nil {
			sh.Removed = sh.Stored - uint64(sh.bucket.Stats().KeyN)
			err = tx.save(sh)
		}
	}
	return err
}

func (tx *boltTx) remove(victims []victim) error {
	byProbe := map[string][]victim{}
	for _, v := range victims {
		byProbe[v.probe] = append(byProbe[v.probe], v)
	}
	for probe, victims := range byProbe {
		if shelfOf(tx.Tx, probe) == nil {
			continue // dropped meanwhile
		}
		sh, err := tx.shelf(probe)
		if err != nil {
			return err
		}
		for _, v := range victims {
			key := v.appendKey(nil)
			if document := sh.bucket.Get(key); document != nil {
				sh.Bytes, sh.Removed = sh.Bytes-int64(len(document)), sh.Removed+1
			}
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
