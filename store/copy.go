package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"
)

// Copy puts all of the store in a file into JetStream, which must hold no
// store yet. Snapshots keep their IDs. A copy that is cut short can be run
// again, and until it is whole no server opens it. The file is only read.
func Copy(ctx context.Context, path string, to NATS) (err error) {
	db, err := readBolt(path)
	if err != nil {
		return fmt.Errorf("open the store %s: %w", path, err)
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	s, err := connectNATS(ctx, to)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	c := &copier{ctx: ctx, to: s}
	if err := c.begin(); err != nil {
		return err
	}
	if err := db.View(c.messages); err != nil {
		return err
	}
	if err := c.blobs(&boltStore{db: db}); err != nil {
		return err
	}
	return s.purge(ctx, stateStream, statePrefix+copyingKey, 0)
}

type copier struct {
	ctx     context.Context
	to      *natsStore
	pending []jetstream.PubAckFuture
}

func (c *copier) begin() error {
	s := c.to
	_, err := s.last(c.ctx, stateStream, statePrefix+copyingKey)
	if errors.Is(err, ErrNotFound) {
		state, err := s.streamState(c.ctx, stateStream)
		if err == nil && state.Msgs > 1 { // the one is its format
			err = errors.New("NATS holds a store already; copy before the first server starts on it")
		}
		if err == nil {
			_, err = s.publish(c.ctx, newMessage(statePrefix+copyingKey, []byte("{}")))
		}
		return err
	} else if err != nil {
		return err
	}
	tables := []struct{ stream, subject string }{{auditStream, auditSubject}, {dataStream, "borescope.data.>"}, {blobStream, "$O.>"}}
	for _, table := range tables {
		if err := s.purge(c.ctx, table.stream, table.subject, 0); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) messages(tx *bbolt.Tx) error {
	err := tx.Bucket(recordsBucket).ForEach(func(k, v []byte) error {
		r := parseRecord(k, v)
		if r.Table == Counts {
			return nil // it follows its snapshots
		}
		return c.send(statePrefix+string(k), r.Value)
	})
	if err == nil {
		err = tx.Bucket(marksBucket).ForEach(func(k, v []byte) error { return c.send(markPrefix+string(k), v) })
	}
	if err == nil {
		err = tx.Bucket(auditBucket).ForEach(func(_, v []byte) error { return c.send(auditSubject, v) })
	}
	if all := tx.Bucket(snapshotsBucket); err == nil {
		err = all.ForEachBucket(func(probe []byte) error { return c.snapshots(tx, string(probe)) })
	}
	return cmp.Or(err, c.flush())
}

// snapshots sends a probe's in the order of their numbers, which paging leans on, and then its ledger.
func (c *copier) snapshots(tx *bbolt.Tx, probe string) error {
	l, err := readLedger(tx, probe)
	if err != nil {
		return err
	}
	var positions []position
	bucket := shelfOf(tx, probe)
	cursor := bucket.Cursor()
	for k, _ := cursor.First(); k != nil; k, _ = cursor.Next() {
		positions = append(positions, positionOfKey(k))
	}
	slices.SortFunc(positions, func(a, b position) int { return cmp.Compare(a.number, b.number) })
	l.Removed, l.Bytes = l.Stored-uint64(len(positions)), 0
	for i, p := range positions {
		m, err := c.to.snapshotMessage(probe, p, bucket.Get(p.appendKey(nil)))
		if err == nil {
			// bbolt removes by time, which can leave holes among the numbers.
			if rank := l.Removed + uint64(i) + 1; rank != p.number {
				m.Header.Set(rankHeader, strconv.FormatUint(rank, 10))
			}
			l.measure(m)
			err = c.publish(m)
		}
		if err != nil {
			return fmt.Errorf("copy the snapshot %s-%s: %w", probe, p, err)
		}
	}
	return c.send(countPrefix+probe, l.encode())
}

func (c *copier) send(subject string, value []byte) error {
	data, err := c.to.pack(value)
	if err != nil {
		return err
	}
	return c.publish(newMessage(subject, data))
}

func (c *copier) publish(m *nats.Msg) error {
	const window = 256
	future, err := c.to.js.PublishMsgAsync(m, jetstream.WithRetryAttempts(0)) // a retry would reorder
	if err != nil {
		return natsError(err)
	}
	if c.pending = append(c.pending, future); len(c.pending) == window {
		return c.flush()
	}
	return nil
}

func (c *copier) flush() error {
	ctx, cancel := context.WithTimeout(c.ctx, time.Minute)
	defer cancel()
	pending := c.pending
	c.pending = nil
	for _, future := range pending {
		select {
		case <-future.Ok():
		case err := <-future.Err():
			return natsError(err)
		case <-ctx.Done():
			return natsError(ctx.Err())
		}
	}
	return nil
}

func (c *copier) blobs(from *boltStore) error {
	names, err := from.Blobs(c.ctx)
	for i := 0; err == nil && i < len(names); i++ {
		r, w := io.Pipe()
		go func() { w.CloseWithError(from.ReadBlob(c.ctx, names[i], w)) }()
		err = ignoreNotFound(c.to.PutBlob(c.ctx, names[i], r)) // an upload that a crash cut short
		_ = r.Close()
	}
	return err
}
