package store

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A blob may take minutes, and a request may be lost in an election. So each
// request has a deadline, and the whole has none.

// blobAnswerTime is longer than operationTime because a write's chunks queue behind each other.
const blobAnswerTime = 15 * time.Second

func (s *natsStore) openBlobs(ctx context.Context) error {
	js, err := jetstream.New(s.conn, jetstream.WithDefaultTimeout(blobAnswerTime))
	if err == nil {
		s.blobs, err = js.ObjectStore(ctx, blobBucket)
	}
	if err == nil {
		s.chunks, err = js.Stream(ctx, blobStream)
	}
	return err
}

func (s *natsStore) PutBlob(ctx context.Context, name string, from io.Reader) error {
	// The client times its requests only under a context that has no deadline.
	put, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	source := &faultReader{Reader: from}
	_, err := s.blobs.Put(put, jetstream.ObjectMeta{Name: name}, source)
	if source.err != nil {
		return source.err
	}
	return natsError(err)
}

// faultReader tells the errors of a blob's source from those of NATS.
type faultReader struct {
	io.Reader
	err error
}

func (r *faultReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// ReadBlob asks for each chunk. The client's own Get has one deadline for the whole object.
func (s *natsStore) ReadBlob(ctx context.Context, name string, to io.Writer) error {
	m, err := s.last(ctx, blobStream, blobInfoPrefix+base64.URLEncoding.EncodeToString([]byte(name)))
	if err != nil {
		return err
	}
	var info jetstream.ObjectInfo
	if err := json.Unmarshal(m.Data, &info); err != nil {
		return err
	}
	if info.Deleted {
		return ErrNotFound
	}
	sum, next := sha256.New(), query{Seq: 1, Next: blobChunkPrefix + info.NUID}
	to = io.MultiWriter(to, sum)
	for range info.Chunks {
		chunk, err := s.chunk(ctx, next)
		if errors.Is(err, ErrNotFound) {
			break // the digest tells
		} else if err != nil {
			return err
		}
		if _, err := to.Write(chunk.Data); err != nil {
			return err
		}
		next.Seq = chunk.Seq + 1
	}
	if jetstream.GetObjectDigestValue(sum) != info.Digest {
		return fmt.Errorf("read %s from NATS: %w", name, jetstream.ErrDigestMismatch)
	}
	return nil
}

// chunk asks any copy of the stream, which sends the bytes as they are and not
// in JSON, and the leader only if that copy is behind.
func (s *natsStore) chunk(ctx context.Context, q query) (m *message, err error) {
	err = s.retry(ctx, func(ctx context.Context) error {
		raw, err := s.chunks.GetMsg(ctx, q.Seq, jetstream.WithGetMsgSubject(q.Next))
		if err == nil {
			m = &message{Seq: raw.Sequence, Data: raw.Data}
		}
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return s.get(ctx, blobStream, q)
	}
	return m, err
}

func (s *natsStore) DeleteBlob(ctx context.Context, name string) error {
	return ignoreNotFound(natsError(s.blobs.Delete(ctx, name)))
}

func (s *natsStore) Blobs(ctx context.Context) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	list, err := s.blobs.List(ctx)
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, nil
	}
	for _, blob := range list {
		names = append(names, blob.Name)
	}
	return names, natsError(err)
}
