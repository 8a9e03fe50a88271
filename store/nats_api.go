package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	attemptTime   = 1500 * time.Millisecond // a request that reaches a stream with no leader gets no answer
	operationTime = 5 * time.Second
)

// Error codes of JetStream's that the client has no name for.
const (
	codeAccountFull      = 10002
	codeNoResources      = 10023
	codeStorageFull      = 10047
	codeStoreFailed      = 10077
	codeNoMessage        = 10037
	codeWrongSequence    = 10071
	codeSequenceInFlight = 10164
	codeBatchHeader      = 10177 // from 2.12.0, for a condition in an atomic batch
)

// atMaxBytes picks out, from the many causes that share a code, a stream that is at its limit.
func atMaxBytes(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.ErrorCode == codeStoreFailed && strings.Contains(api.Description, "maximum bytes exceeded")
}

func natsError(err error) error {
	if atMaxBytes(err) {
		return fmt.Errorf("%w: a stream of NATS is at its max_bytes: %w", ErrFull, err)
	}
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch api.ErrorCode {
		case codeNoMessage:
			return ErrNotFound
		case codeWrongSequence, codeSequenceInFlight:
			return ErrConflict
		case codeAccountFull, codeNoResources, codeStorageFull:
			return fmt.Errorf("%w: NATS: %w", ErrFull, err)
		case codeBatchHeader:
			return fmt.Errorf("%w: %w: %w", ErrUnavailable, errOldNATS, err)
		case jetstream.JSErrCodeMaximumConsumersLimit:
			return fmt.Errorf("%w: NATS is at its max_consumers; close some live streams, or raise it: %w", ErrUnavailable, err)
		}
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jetstream.ErrObjectNotFound):
		return ErrNotFound
	}
	return fmt.Errorf("%w: NATS: %w", ErrUnavailable, err)
}

// passing reports whether an error is of the kind that an election causes.
func passing(err error) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.Code == http.StatusServiceUnavailable && !atMaxBytes(err) && api.ErrorCode != jetstream.JSErrCodeJetStreamNotEnabled &&
			api.ErrorCode != jetstream.JSErrCodeJetStreamNotEnabledForAccount
	}
	outages := []error{context.DeadlineExceeded, nats.ErrNoResponders, jetstream.ErrNoStreamResponse, nats.ErrReconnectBufExceeded, errDown}
	for _, kind := range outages {
		if errors.Is(err, kind) {
			return true
		}
	}
	return false
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

var errDown = errors.New("no NATS server answers")

// retry repeats a request that is safe to repeat, through an election or a
// change of connection. Once NATS has been gone for a while it fails at once.
func (s *natsStore) retry(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, operationTime)
	defer cancel()
	for {
		err := errDown
		if s.conn.IsConnected() {
			attempt, cancel := context.WithTimeout(ctx, attemptTime)
			err = request(attempt)
			cancel()
		} else if time.Since(time.Unix(0, s.lost.Load())) > attemptTime {
			return natsError(err)
		}
		if !passing(err) || !pause(ctx, 50*time.Millisecond) {
			return natsError(err)
		}
	}
}

// query picks one message of a stream.
type query struct {
	Seq   uint64    `json:"seq,omitempty"`
	Last  string    `json:"last_by_subj,omitempty"`
	Next  string    `json:"next_by_subj,omitempty"` // from Seq or Since
	Since time.Time `json:"start_time,omitzero"`
}

type message struct {
	Subject string    `json:"subject"`
	Seq     uint64    `json:"seq"`
	Header  []byte    `json:"hdrs"`
	Data    []byte    `json:"data"`
	Time    time.Time `json:"time"`
}

// get asks a stream's leader. The client's own reads go to any copy, which may be behind.
func (s *natsStore) get(ctx context.Context, stream string, q query) (*message, error) {
	var answer struct{ Message *message }
	if err := s.call(ctx, "STREAM.MSG.GET."+stream, q, &answer); err != nil {
		return nil, err
	}
	if answer.Message == nil {
		return nil, ErrNotFound
	}
	return answer.Message, nil
}

func (s *natsStore) last(ctx context.Context, stream, subject string) (*message, error) {
	return s.get(ctx, stream, query{Last: subject})
}

// lastOrNone gives the zero message for a subject that has none.
func (s *natsStore) lastOrNone(ctx context.Context, stream, subject string) (*message, error) {
	m, err := s.last(ctx, stream, subject)
	if errors.Is(err, ErrNotFound) {
		return &message{}, nil
	}
	return m, err
}

func (s *natsStore) streamState(ctx context.Context, stream string) (jetstream.StreamState, error) {
	info, err := s.streamInfo(ctx, stream)
	return info.State, err
}

func (s *natsStore) streamInfo(ctx context.Context, stream string) (info jetstream.StreamInfo, err error) {
	err = s.call(ctx, "STREAM.INFO."+stream, struct{}{}, &info)
	return info, err
}

// purge removes the messages of a subject that come before seq, or with 0 all of them.
func (s *natsStore) purge(ctx context.Context, stream, subject string, seq uint64) error {
	return s.call(ctx, "STREAM.PURGE."+stream, jetstream.StreamPurgeRequest{Subject: subject, Sequence: seq}, &struct{}{})
}

func (s *natsStore) call(ctx context.Context, api string, request, answer any) error {
	text, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return s.retry(ctx, func(ctx context.Context) error {
		reply, err := s.conn.RequestWithContext(ctx, jetstream.DefaultAPIPrefix+api, text)
		if err == nil {
			err = apiError(reply)
		}
		if err != nil {
			return err
		}
		return json.Unmarshal(reply.Data, answer)
	})
}

func apiError(reply *nats.Msg) error {
	var answer struct{ Error *jetstream.APIError }
	if err := json.Unmarshal(reply.Data, &answer); err != nil || answer.Error == nil {
		return err
	}
	return answer.Error
}

// A message may hold 1 MB unless NATS is told otherwise, so large values are compressed.
const (
	packAbove  = 32 << 10
	headerRoom = 1 << 10
)

var (
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
	packer    = sync.OnceValue(func() *zstd.Encoder { e, _ := zstd.NewWriter(nil, zstd.WithWindowSize(1<<20)); return e })
	unpacker  = sync.OnceValue(func() *zstd.Decoder { d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(256<<20)); return d })
)

// pack fits JSON into a message.
func (s *natsStore) pack(text []byte) ([]byte, error) {
	room := int(s.conn.MaxPayload()) - headerRoom
	if len(text) > min(packAbove, room) {
		text = packer().EncodeAll(text, nil)
	}
	if len(text) > room {
		return nil, fmt.Errorf("%d bytes, once compressed, are more than NATS's max_payload lets a message hold", len(text))
	}
	return text, nil
}

func unpack(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, zstdMagic) {
		return data, nil
	}
	return unpacker().DecodeAll(data, nil)
}
