package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// feed reads some subjects of a stream, in order and without gaps. Its
// consumer lives on one NATS server, and is made again whenever that may have gone.
type feed struct {
	store          *natsStore
	stream, filter string
	stalled        chan struct{}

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

// run hands fn the messages after seen, until ctx ends.
func (f *feed) run(ctx context.Context, fn func(subject string, data []byte, seq uint64)) {
	for ok := true; ok; ok = pause(ctx, 100*time.Millisecond) {
		_ = f.consume(ctx, fn) // Sync reports a feed that cannot keep up
	}
}

func (f *feed) consume(ctx context.Context, fn func(subject string, data []byte, seq uint64)) error {
	seen, _ := f.position()
	creating, cancel := context.WithTimeout(ctx, 2*attemptTime)
	defer cancel()
	consumer, err := f.store.js.CreateConsumer(creating, f.stream, jetstream.ConsumerConfig{
		FilterSubject: f.filter, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: seen + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 15 * time.Second,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullExpiry(5*time.Second), jetstream.PullHeartbeat(time.Second))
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
