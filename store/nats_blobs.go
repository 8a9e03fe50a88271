package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Blobs are objects in the object store's format, written and read a chunk at a
// time, so that each request has a deadline and the whole has none. The client's
// Get has one for the whole, which a request lost in an election uses up; and
// its Put sends without waiting, which overflows JetStream's queue.

const objectChunk = 128 << 10

func infoSubject(name string) string {
	return blobInfoPrefix + base64.URLEncoding.EncodeToString([]byte(name))
}

func (s *natsStore) PutBlob(ctx context.Context, name string, from io.Reader) error {
	info := jetstream.ObjectInfo{ObjectMeta: jetstream.ObjectMeta{Name: name}, Bucket: blobBucket, NUID: rand.Text()}
	if err := s.putChunks(ctx, &info, from); err != nil {
		_ = s.purge(context.WithoutCancel(ctx), blobStream, blobChunkPrefix+info.NUID, 0) // nothing names them
		return err
	}
	text, err := json.Marshal(info)
	if err != nil {
		return err
	}
	m := newMessage(infoSubject(name), text)
	m.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	_, err = s.publish(ctx, m)
	return err
}

func (s *natsStore) putChunks(ctx context.Context, info *jetstream.ObjectInfo, from io.Reader) error {
	sum := sha256.New()
	from = io.TeeReader(from, sum)
	for chunk := new(bytes.Buffer); ; chunk.Reset() {
		n, err := chunk.ReadFrom(io.LimitReader(from, objectChunk))
		if err != nil {
			return err
		}
		if n == 0 {
			info.Digest = jetstream.GetObjectDigestValue(sum)
			return nil
		}
		if _, err := s.publish(ctx, newMessage(blobChunkPrefix+info.NUID, chunk.Bytes())); err != nil {
			return err
		}
		info.Chunks, info.Size = info.Chunks+1, info.Size+uint64(n)
	}
}

func (s *natsStore) ReadBlob(ctx context.Context, name string, to io.Writer) error {
	m, err := s.last(ctx, blobStream, infoSubject(name))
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
