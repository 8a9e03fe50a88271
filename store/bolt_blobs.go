package store

import (
	"bytes"
	"context"
	"io"

	"go.etcd.io/bbolt"
)

// A blob is written and read a chunk at a time, so that a slow peer holds no transaction open.
const blobChunk = 1 << 20

func (s *boltStore) PutBlob(ctx context.Context, name string, from io.Reader) error {
	for n := uint64(0); ; n++ {
		chunk, err := io.ReadAll(io.LimitReader(from, blobChunk))
		if err == nil {
			err = s.writer.do(ctx, func(tx *boltTx) error {
				blob, err := tx.Bucket(blobsBucket).CreateBucketIfNotExists([]byte(name))
				if err != nil {
					return err
				}
				// bbolt rewrites a whole leaf, of several values, to add one. A
				// bucket of its own keeps each chunk from being written again.
				own, err := blob.CreateBucket(sequenceKey(n))
				if err != nil {
					return err
				}
				return own.Put(chunkKey, chunk)
			})
		}
		if err != nil {
			_ = s.DeleteBlob(context.WithoutCancel(ctx), name) // Blobs lists what this leaves
			return err
		}
		if len(chunk) < blobChunk {
			return nil
		}
	}
}

var chunkKey = []byte("chunk")

func (s *boltStore) ReadBlob(_ context.Context, name string, to io.Writer) error {
	for n := uint64(0); ; n++ {
		var chunk []byte
		err := s.db.View(func(tx *bbolt.Tx) error {
			blob := tx.Bucket(blobsBucket).Bucket([]byte(name))
			if blob == nil || blob.Bucket(sequenceKey(n)) == nil {
				return ErrNotFound
			}
			chunk = bytes.Clone(blob.Bucket(sequenceKey(n)).Get(chunkKey))
			return nil
		})
		if err != nil {
			return err
		}
		if _, err := to.Write(chunk); err != nil || len(chunk) < blobChunk {
			return err
		}
	}
}

func (s *boltStore) DeleteBlob(ctx context.Context, name string) error {
	return s.writer.do(ctx, func(tx *boltTx) error { return deleteBucket(tx.Bucket(blobsBucket), name) })
}

func (s *boltStore) Blobs(context.Context) (names []string, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(blobsBucket).ForEachBucket(func(name []byte) error {
			names = append(names, string(name))
			return nil
		})
	})
	return names, err
}
