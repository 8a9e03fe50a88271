package store

import (
	"context"
	"encoding/binary"
	"strconv"

	"go.etcd.io/bbolt"
)

func (s *boltStore) Log(ctx context.Context, event []byte) error {
	return s.writer.do(ctx, func(tx *boltTx) error {
		audit := tx.Bucket(auditBucket)
		audit.FillPercent = 1
		n, err := audit.NextSequence()
		if err != nil {
			return err
		}
		if n > maxEvents {
			if err := audit.Delete(sequenceKey(n - maxEvents)); err != nil {
				return err
			}
		}
		return audit.Put(sequenceKey(n), event)
	})
}

func (s *boltStore) Events(_ context.Context, cursor string, limit int, pick Pick) (page Page, err error) {
	var before []byte
	if cursor != "" {
		n, err := strconv.ParseUint(cursor, 10, 64)
		if err != nil {
			return page, ErrCursor
		}
		before = sequenceKey(n)
	}
	audit := func(tx *bbolt.Tx) *bbolt.Bucket { return tx.Bucket(auditBucket) }
	return s.pageBack(audit, before, limit, pick, func(key []byte) string {
		return strconv.FormatUint(binary.BigEndian.Uint64(key), 10)
	})
}
