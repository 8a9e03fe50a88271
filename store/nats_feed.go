package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// feed reads some subjects of a stream, in order and without gaps. Its
// consumer lives on one NATS server, and is made again whenever that may have gone.
type feed struct {
	store          *natsStore
	stream, filter string
	stalled        chan struct{}
	refusal        atomic.Pointer[error] // why NATS will not make its consumer

	mu    sync.Mutex
	seen  uint64
	moved chan struct{} // closed when seen rises
}

func newFeed(s *natsStore, stream, filter string) *feed {
	return &feed{store: s, stream: stream, filter: filter, stalled: make(chan struct{}, 1), moved: make(chan struct{})}
}

func (s *natsStore) restartFeeds() {
	for _, f := range []*feed{s.state, s.servers, s.counts} {
		f.restart()
	}
}

func (f *feed) restart() {
	select {
	case f.stalled <- struct{}{}:
	default:
	}
}

func (f *feed) position() (uint64, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.seen, f.moved
}

func (f *feed) advance(seq uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.moved)
	f.seen, f.moved = seq, make(chan struct{})
}

type deliver func(subject string, data []byte, seq uint64)

// run hands fn the messages after seen, until ctx ends. Sync reports what keeps it from that.
func (f *feed) run(ctx context.Context, fn deliver) {
	for ok := true; ok; ok = pause(ctx, 250*time.Millisecond) {
		if err := f.follow(ctx, nil, fn); err != nil {
			f.refusal.Store(&err)
		}
	}
}

// follow hands fn the messages after seen, from consumer if there is one yet. It
// outlasts outages, and returns when ctx ends or NATS refuses it a consumer.
func (f *feed) follow(ctx context.Context, consumer jetstream.Consumer, fn deliver) error {
	for ok := true; ok; ok = pause(ctx, 100*time.Millisecond) {
		var err error
		if consumer == nil {
			consumer, err = f.create(ctx)
		}
		if _, refused := errors.AsType[*jetstream.APIError](err); refused && !passing(err) {
			return natsError(err)
		}
		if err == nil {
			f.refusal.Store(nil)
			_ = f.consume(ctx, consumer, fn) // the next consumer starts where this one broke off
			go f.remove(consumer)
		}
		consumer = nil
	}
	return nil
}

func (f *feed) create(ctx context.Context) (jetstream.Consumer, error) {
	seen, _ := f.position()
	ctx, cancel := context.WithTimeout(ctx, 2*attemptTime)
	defer cancel()
	return f.store.js.CreateConsumer(ctx, f.stream, jetstream.ConsumerConfig{
		FilterSubject: f.filter, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: seen + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 15 * time.Second,
	})
}

// remove frees a consumer's place under the stream's limit, sooner than it would expire.
func (f *feed) remove(consumer jetstream.Consumer) {
	ctx, cancel := context.WithTimeout(f.store.ctx, attemptTime)
	defer cancel()
	_ = f.store.js.DeleteConsumer(ctx, f.stream, consumer.CachedInfo().Name)
}

func (f *feed) consume(ctx context.Context, consumer jetstream.Consumer, fn deliver) error {
	seen, _ := f.position()
	// By default the client reads 500 messages ahead, whatever their size. The largest must still fit.
	ahead := jetstream.PullMaxBytes(2*f.store.conn.MaxPayload() + 8*headerRoom)
	messages, err := consumer.Messages(ahead, jetstream.PullExpiry(5*time.Second), jetstream.PullHeartbeat(time.Second))
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	select {
	case <-f.stalled: // about the consumer before this one
	default:
	}
	go func() {
		defer messages.Stop()
		select {
		case <-ctx.Done():
		case <-f.stalled:
		}
	}()
	for n := uint64(1); ; n++ {
		m, err := messages.Next()
		if err != nil {
			return err
		}
		meta, err := m.Metadata()
		if err != nil {
			return err
		}
		if meta.Sequence.Consumer != n {
			return errors.New("a message was lost on its way")
		}
		if meta.Sequence.Stream <= seen {
			continue // a copy that was behind started the consumer at its own end
		}
		data, err := unpack(m.Data())
		if err == nil {
			fn(m.Subject(), data, meta.Sequence.Stream)
		}
		f.advance(meta.Sequence.Stream)
	}
}

// catchUp returns once the feed has all that the stream's leader has now.
func (f *feed) catchUp(ctx context.Context) error {
	last, err := f.store.lastOrNone(ctx, f.stream, f.filter)
	if err != nil {
		return err
	}
	return f.reach(ctx, last.Seq)
}

var errBehind = errors.New("this server has fallen behind")

// reach returns once the feed has got as far as seq. It gives up when the feed stands still.
func (f *feed) reach(ctx context.Context, seq uint64) error {
	const patience = time.Second
	for still := time.Duration(0); ; {
		seen, moved := f.position()
		if seen >= seq {
			return nil
		}
		select {
		case <-moved:
			still = 0
		case <-ctx.Done():
			return natsError(ctx.Err())
		case <-time.After(patience):
			if refusal := f.refusal.Load(); refusal != nil {
				return *refusal
			}
			if still += patience; still >= operationTime {
				return natsError(errBehind)
			}
			f.restart()
			// The message may have expired since.
			last, err := f.store.lastOrNone(ctx, f.stream, f.filter)
			if err != nil {
				return err
			}
			seq = min(seq, last.Seq)
		}
	}
}
