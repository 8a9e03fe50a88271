package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

func (s *natsStore) Watch(ctx context.Context, fn func(Record)) error {
	var one sync.Mutex
	for f, prefix := range map[*feed]string{s.state: statePrefix, s.servers: serversPrefix, s.counts: countPrefix} {
		s.workers.Go(func() {
			f.run(s.ctx, func(subject string, data []byte, seq uint64) {
				r := Record{Table: Counts, Key: strings.TrimPrefix(subject, prefix), Revision: seq}
				if f == s.counts {
					s.trimmer.note(r.Key, data)
				} else {
					r.Table, r.Key, _ = strings.Cut(r.Key, ".")
				}
				if len(data) > 0 { // tombstones and JetStream's marks of expiry have none
					r.Value = data
				}
				one.Lock()
				defer one.Unlock()
				if r.Table != "meta" {
					fn(r)
				}
			})
		})
	}
	ctx, cancel := context.WithTimeout(ctx, setUpTime)
	defer cancel()
	for err := s.renewLease(ctx); err != nil; err = s.renewLease(ctx) {
		if !pause(ctx, 250*time.Millisecond) {
			return err
		}
	}
	s.workers.Go(func() {
		for pause(s.ctx, leaseTime/5) {
			_ = s.renewLease(s.ctx) // the API's own calls of Sync report an outage
		}
	})
	return nil
}

func (s *natsStore) leaseSubject() string { return serversPrefix + Servers + "." + s.self }

// renewLease also syncs, which is how an idle server finds that a feed has stalled.
func (s *natsStore) renewLease(ctx context.Context) error {
	err := s.retry(ctx, func(ctx context.Context) error {
		_, err := s.js.Publish(ctx, s.leaseSubject(), []byte("{}"))
		return err
	})
	if err != nil {
		return err
	}
	return s.Sync(ctx)
}

// Sync shares its requests with the calls that are waiting beside it.
func (s *natsStore) Sync(ctx context.Context) error { return s.syncer.do(ctx, struct{}{}) }

func (s *natsStore) sync([]struct{}) error {
	if !s.synced.IsZero() && time.Now().Round(0).Sub(s.synced) > tombstoneLife/2 {
		return fmt.Errorf("%w: this server has been out of touch with NATS since %s, and must be restarted",
			ErrUnavailable, s.synced.Format(time.RFC3339))
	}
	g, ctx := errgroup.WithContext(s.ctx)
	g.Go(func() error { return s.servers.catchUp(ctx) })
	g.Go(func() error { return s.counts.catchUp(ctx) })
	g.Go(func() error {
		seen, _ := s.state.position()
		last, err := s.lastOrNone(ctx, stateStream, statePrefix+">")
		if err != nil {
			return err
		}
		if last.Seq < seen { // the last message has expired, or else the stream is not the one that was read
			if state, err := s.streamState(ctx, stateStream); err != nil {
				return err
			} else if state.LastSeq < seen {
				return fmt.Errorf("%w: NATS has lost data or was restored, so this server must be restarted", ErrUnavailable)
			}
		}
		return s.state.reach(ctx, last.Seq)
	})
	err := g.Wait()
	if err == nil {
		s.synced = time.Now()
	}
	return err
}

// tombstone deletes a key as NATS's own clients do, and expires.
func tombstone(subject string) *nats.Msg {
	m := nats.NewMsg(subject)
	m.Header.Set("KV-Operation", "PURGE")
	m.Header.Set(jetstream.MsgTTLHeader, tombstoneLife.String())
	return m
}

// expect makes a message conditional on its subject's last one, or with 0 on there being none.
func expect(m *nats.Msg, seq uint64) *nats.Msg {
	m.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(seq, 10))
	return m
}

// publish tries once: after silence, no one knows whether a write was taken.
func (s *natsStore) publish(ctx context.Context, m *nats.Msg) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTime)
	defer cancel()
	ack, err := s.js.PublishMsg(ctx, m)
	if err != nil {
		return 0, natsError(err)
	}
	return ack.Sequence, nil
}

func (s *natsStore) Put(ctx context.Context, r Record) (err error) {
	m := tombstone(statePrefix + r.Table + "." + r.Key)
	if r.Value != nil {
		m = nats.NewMsg(m.Subject)
		if m.Data, err = s.pack(r.Value); err != nil {
			return err
		}
	}
	seq, err := s.publish(ctx, expect(m, r.Revision))
	if errors.Is(err, ErrConflict) && r.Revision == 0 {
		// A key that was deleted still has a revision: its tombstone's.
		if last, failed := s.lastOrNone(ctx, stateStream, m.Subject); failed == nil && len(last.Data) == 0 {
			seq, err = s.publish(ctx, expect(m, last.Seq))
		}
	}
	if errors.Is(err, ErrConflict) {
		if err := s.Sync(ctx); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	return s.state.reach(ctx, seq)
}

func (s *natsStore) Peers() Peers { return s }
func (s *natsStore) Self() string { return s.self }

func (s *natsStore) Ask(ctx context.Context, server string, question []byte) ([]byte, error) {
	question, err := s.pack(question)
	if err != nil {
		return nil, err
	}
	reply, err := s.conn.RequestWithContext(ctx, askPrefix+server, question)
	if err != nil {
		return nil, fmt.Errorf("ask the server that it is connected to: %w", err)
	}
	if failure := reply.Header.Get(failureHeader); failure != "" {
		return nil, errors.New(failure)
	}
	return unpack(reply.Data)
}

const failureHeader = "Borescope-Failure"

func (s *natsStore) Answer(fn func([]byte) []byte) error {
	_, err := s.conn.Subscribe(askPrefix+s.self, func(m *nats.Msg) {
		go func() {
			reply := nats.NewMsg(m.Reply)
			question, err := unpack(m.Data)
			if err == nil {
				reply.Data, err = s.pack(fn(question))
			}
			if err != nil {
				reply.Header.Set(failureHeader, err.Error())
			}
			_ = s.conn.PublishMsg(reply) // the asker has its deadline
		}()
	})
	if err != nil {
		return err
	}
	return s.conn.Flush()
}
