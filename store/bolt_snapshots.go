package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

type stored struct {
	probe    string
	document []byte
}

type follower struct {
	probe string
	fn    func(probe string, snapshot []byte)
}

func (f *follower) offer(snapshots []stored) {
	for _, s := range snapshots {
		if f.probe == "" || f.probe == s.probe {
			f.fn(s.probe, s.document)
		}
	}
}

func (s *boltStore) Follow(ctx context.Context, probe string, fn func(string, []byte), _ func(error)) error {
	f := &follower{probe, fn}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.followers[f] = struct{}{}
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.followers, f)
	})
	return nil
}

// shelf is one probe's snapshots, open in a transaction.
type shelf struct {
	ledger
	probe  string
	bucket *bbolt.Bucket
}

func readLedger(tx *bbolt.Tx, probe string) (l ledger, err error) {
	if value := tx.Bucket(recordsBucket).Get(recordKey(Counts, probe)); value != nil {
		err = json.Unmarshal(value[8:], &l)
	}
	return l, err
}

func (tx *boltTx) shelf(probe string) (*shelf, error) {
	bucket, err := tx.Bucket(snapshotsBucket).CreateBucketIfNotExists([]byte(probe))
	if err != nil {
		return nil, err
	}
	bucket.FillPercent = 1 // nearly every snapshot goes at the end
	l, err := readLedger(tx.Tx, probe)
	return &shelf{ledger: l, probe: probe, bucket: bucket}, err
}

func (tx *boltTx) save(sh *shelf) error {
	return tx.put(Record{Table: Counts, Key: sh.probe, Value: sh.encode()})
}

func (s *boltStore) Append(ctx context.Context, batches []Batch) error {
	// A commit fails as a whole. So while the disk is full, snapshots mostly stay
	// out of the commits that are small enough to fit, or that would make room.
	if time.Since(time.Unix(0, s.full.Load())) < time.Second {
		return ErrFull
	}
	if err := s.awaitCopy(ctx); err != nil {
		return err
	}
	return s.writer.do(ctx, func(tx *boltTx) error {
		shelves := map[string]*shelf{}
		for i := range batches {
			if err := tx.append(&batches[i], shelves); err != nil {
				return err
			}
		}
		for _, sh := range shelves {
			if err := tx.save(sh); err != nil {
				return err
			}
		}
		return nil
	})
}

func (tx *boltTx) append(b *Batch, shelves map[string]*shelf) (err error) {
	var m mark
	marks := tx.Bucket(marksBucket)
	if value := marks.Get([]byte(b.Source)); value != nil {
		if err := json.Unmarshal(value, &m); err != nil {
			return err
		}
	}
	fresh := b.Snapshots[m.start(b):]
	if len(fresh) == 0 {
		return nil
	}
	now, host := time.Now(), quote(b.Host)
	var key []byte
	for i := range fresh {
		in := &fresh[i]
		if in.Quota == nil {
			continue
		}
		sh := shelves[in.Quota.Probe]
		if sh == nil {
			if sh, err = tx.shelf(in.Quota.Probe); err != nil {
				return err
			}
			shelves[sh.probe] = sh
		}
		if !sh.admit(in, now) {
			continue
		}
		p := position{number: sh.Stored, time: uint64(in.Time.UnixNano())}
		document := appendDocument(make([]byte, 0, len(in.JSON)+len(host)+96), in, p, host)
		key = p.appendKey(key[:0])
		if err := sh.bucket.Put(key, document); err != nil {
			return err
		}
		sh.Bytes += int64(len(document))
		tx.snapshots = append(tx.snapshots, stored{sh.probe, document})
		if b.Stored != nil {
			tx.OnCommit(func() { b.Stored(document) })
		}
	}
	m = mark{Seq: b.Seq, Done: len(b.Snapshots), Time: now}
	return marks.Put([]byte(b.Source), m.encode())
}

func (s *boltStore) Snapshots(_ context.Context, probe, cursor string, limit int) (page Page, err error) {
	var before []byte
	if cursor != "" {
		p, ok := parsePosition(cursor)
		if !ok {
			return page, ErrCursor
		}
		before = p.appendKey(nil)
	}
	shelf := func(tx *bbolt.Tx) *bbolt.Bucket { return shelfOf(tx, probe) }
	return s.pageBack(shelf, before, limit, nil, func(key []byte) string { return positionOfKey(key).String() })
}

// shelfOf is nil for a probe that has stored nothing.
func shelfOf(tx *bbolt.Tx, probe string) *bbolt.Bucket {
	return tx.Bucket(snapshotsBucket).Bucket([]byte(probe))
}

// pageBack lists a bucket backwards from the key before the given one, or from the end.
func (s *boltStore) pageBack(
	find func(*bbolt.Tx) *bbolt.Bucket, before []byte, limit int, pick Pick, cursor func(key []byte) string,
) (page Page, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		bucket := find(tx)
		if bucket == nil {
			return nil
		}
		c := bucket.Cursor()
		k, v := c.Last()
		if before != nil && bytes.Compare(k, before) >= 0 {
			c.Seek(before)
			k, v = c.Prev()
		}
		for last := k; k != nil; k, v = c.Prev() {
			if page.full(limit) {
				page.Next = cursor(last)
				break
			}
			key := bytes.Clone(k)
			if !page.offer(v, item{read: func(context.Context) ([]byte, error) { return s.get(find, key) }}, pick) {
				break
			}
			last = key
		}
		return nil
	})
	return page, err
}

func (s *boltStore) get(find func(*bbolt.Tx) *bbolt.Bucket, key []byte) (document []byte, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		if bucket := find(tx); bucket != nil {
			document = bytes.Clone(bucket.Get(key))
		}
		if document == nil {
			return ErrNotFound
		}
		return nil
	})
	return document, err
}

func (s *boltStore) Snapshot(_ context.Context, id string) ([]byte, error) {
	probe, p, ok := parseID(id)
	if !ok {
		return nil, ErrNotFound
	}
	return s.get(func(tx *bbolt.Tx) *bbolt.Bucket { return shelfOf(tx, probe) }, p.appendKey(nil))
}

func (s *boltStore) Drop(ctx context.Context, probe string) error {
	return s.writer.do(ctx, func(tx *boltTx) error {
		if err := deleteBucket(tx.Bucket(snapshotsBucket), probe); err != nil {
			return err
		}
		return tx.put(Record{Table: Counts, Key: probe})
	})
}

func deleteBucket(parent *bbolt.Bucket, name string) error {
	if err := parent.DeleteBucket([]byte(name)); !errors.Is(err, bolterrors.ErrBucketNotFound) {
		return err
	}
	return nil
}
