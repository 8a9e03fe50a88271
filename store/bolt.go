package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The file's buckets, by key and value.
var (
	metaBucket      = []byte("meta")      // "format": its number
	recordsBucket   = []byte("records")   // table.key: revision (8 bytes) and JSON
	marksBucket     = []byte("marks")     // source: a mark
	snapshotsBucket = []byte("snapshots") // probe: a bucket of position: JSON
	blobsBucket     = []byte("blobs")     // name: a bucket of numbered buckets, each with a chunk
	auditBucket     = []byte("audit")     // sequence number: JSON

	formatKey = []byte("format")
)

// Growing the file costs a sync, so it grows by half, within these bounds. Until written, the space is a hole.
const (
	minGrowth = 1 << 20
	maxGrowth = 64 << 20
)

type boltStore struct {
	db     *bbolt.DB
	writer *writer[func(*boltTx) error]
	full   atomic.Int64 // when the disk last was, in Unix nanoseconds

	size    atomic.Int64 // of the pages in use or free, as of the last commit
	copying atomic.Pointer[copying]

	mu        sync.Mutex
	watcher   func(Record)
	followers map[*follower]struct{}
	swept     time.Time // when marks were last pruned
}

// boltTx is a transaction, with the news to hand out once it is committed.
type boltTx struct {
	*bbolt.Tx
	records   []Record
	snapshots []stored
}

func boltOptions() *bbolt.Options {
	return &bbolt.Options{
		Timeout:  2 * time.Second,
		PageSize: 16 << 10, // snapshots of a few kilobytes would leave smaller pages half empty

		// After a large probe is deleted, writing the free list would dwarf each commit.
		NoFreelistSync: true,
		FreelistType:   bbolt.FreelistMapType,

		// Address space only. Remapping waits for readers, so a backup would stall writes.
		InitialMmapSize: 16 << 30,
	}
}

// Open opens the store in a file, and makes it if there is none.
func Open(path string) (Store, error) {
	db, err := openBolt(path)
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", path, err)
	}
	s := &boltStore{db: db, watcher: func(Record) {}, followers: map[*follower]struct{}{}}
	if err := s.commit([]func(*boltTx) error{(*boltTx).countRemoved}); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store %s: %w", path, err), db.Close())
	}
	s.writer = newWriter(s.commit)
	return s, nil
}

func openBolt(path string) (*bbolt.DB, error) {
	// Opening for writing may itself write, so the format is checked first.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		db, err := readBolt(path)
		if err == nil {
			err = db.Close()
		}
		if err != nil {
			return nil, err
		}
	}
	db, err := bbolt.Open(path, 0o600, boltOptions())
	if err != nil {
		return nil, err
	}
	db.AllocSize = minGrowth
	err = db.Update(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{metaBucket, recordsBucket, marksBucket, snapshotsBucket, blobsBucket, auditBucket} {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		return tx.Bucket(metaBucket).Put(formatKey, []byte(strconv.Itoa(format)))
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// readBolt opens a file for reading, if it is a whole store that this version knows.
func readBolt(path string) (*bbolt.DB, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, Timeout: boltOptions().Timeout})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, errors.New("another server has it open, and must be stopped first")
	case errors.Is(err, bolterrors.ErrInvalid):
		return nil, errors.New("it is not a borescope store; if it is a compressed backup, unpack it")
	case err != nil:
		return nil, err
	}
	if err := db.View(checkBoltFormat); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func checkBoltFormat(tx *bbolt.Tx) error {
	// The file is mapped, so reading a page past its end would crash.
	if info, err := os.Stat(tx.DB().Path()); err != nil {
		return err
	} else if info.Size() < tx.Size() {
		return fmt.Errorf("it was cut short, to %d of its %d bytes; restore a whole backup", info.Size(), tx.Size())
	}
	if meta := tx.Bucket(metaBucket); meta != nil {
		return checkFormat(string(meta.Get(formatKey)))
	}
	if name, _ := tx.Cursor().First(); name != nil {
		return errors.New("it is not a borescope store")
	}
	return nil
}

func checkFormat(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil {
		return errors.New("it is not a borescope store")
	}
	if n > format {
		return fmt.Errorf("a newer borescope wrote it, in format %d, and this one reads up to %d: upgrade, or restore a backup", n, format)
	}
	return nil
}

func (s *boltStore) commit(group []func(*boltTx) error) error {
	var tx boltTx
	err := s.db.Update(func(raw *bbolt.Tx) error {
		tx.Tx = raw
		s.size.Store(raw.Size())
		s.db.AllocSize = int(min(max(raw.Size()/2, minGrowth), maxGrowth))
		for _, write := range group {
			if err := write(&tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		if err = diskError(err); errors.Is(err, ErrFull) {
			s.full.Store(time.Now().UnixNano())
		}
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range tx.records {
		s.watcher(r)
	}
	for f := range s.followers {
		f.offer(tx.snapshots)
	}
	return nil
}

// diskError recognises a full disk by its text, since bbolt does not wrap every cause.
func diskError(err error) error {
	for _, full := range []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG} {
		if strings.Contains(err.Error(), full.Error()) {
			return fmt.Errorf("%w: %w", ErrFull, err)
		}
	}
	return err
}

func recordKey(table, key string) []byte { return []byte(table + "." + key) }

func parseRecord(key, value []byte) Record {
	table, name, _ := strings.Cut(string(key), ".")
	return Record{Table: table, Key: name, Revision: binary.BigEndian.Uint64(value), Value: bytes.Clone(value[8:])}
}

func (s *boltStore) Watch(_ context.Context, fn func(Record)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watcher = fn
	return s.db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(recordsBucket).ForEach(func(k, v []byte) error {
			fn(parseRecord(k, v))
			return nil
		})
	})
}

func (s *boltStore) Put(ctx context.Context, r Record) error {
	var conflict error // not the transaction's, which others share
	err := s.writer.do(ctx, func(tx *boltTx) error {
		var revision uint64
		if old := tx.Bucket(recordsBucket).Get(recordKey(r.Table, r.Key)); old != nil {
			revision = binary.BigEndian.Uint64(old)
		}
		if revision != r.Revision {
			conflict = ErrConflict
			return nil
		}
		return tx.put(r)
	})
	if err != nil {
		return err
	}
	return conflict
}

func (tx *boltTx) put(r Record) (err error) {
	records := tx.Bucket(recordsBucket)
	if r.Revision, err = records.NextSequence(); err != nil {
		return err
	}
	tx.records = append(tx.records, r)
	if r.Value == nil {
		return records.Delete(recordKey(r.Table, r.Key))
	}
	return records.Put(recordKey(r.Table, r.Key), append(sequenceKey(r.Revision), r.Value...))
}

func sequenceKey(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func (s *boltStore) Close() error {
	s.writer.close()
	return s.db.Close()
}

func (s *boltStore) Sync(context.Context) error { return nil }
func (s *boltStore) Peers() Peers               { return nil }
func (s *boltStore) sealed()                    {}
