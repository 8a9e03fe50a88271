package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	mathrand "math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
)

// Snapshots, their probes' ledgers and their sources' marks go out as one
// atomic batch, on condition that no ledger or mark has changed since it was
// read. So a limit is exact across servers, and a batch is stored once however
// late it is repeated: JetStream's own duplicate window lasts only minutes.

const (
	maxAtomic      = 1000 // messages: JetStream's limit
	maxAtomicBytes = 4 << 20
	timeHeader     = "Borescope-Time"
)

func (s *natsStore) Append(ctx context.Context, batches []Batch) error {
	return s.appender.do(ctx, batches)
}

// versioned is a mark or a ledger, with the sequence number of the message that it came from.
type versioned[T any] struct {
	value T
	seq   uint64
}

func readAll[T any](s *natsStore, prefix string, keys []string) (map[string]*versioned[T], error) {
	all := map[string]*versioned[T]{}
	g, ctx := errgroup.WithContext(s.ctx)
	g.SetLimit(32)
	for _, key := range keys {
		if all[key] != nil {
			continue
		}
		v := &versioned[T]{}
		all[key] = v
		g.Go(func() error {
			m, err := s.lastOrNone(ctx, dataStream, prefix+key)
			if err != nil {
				return err
			}
			if v.seq = m.Seq; len(m.Data) == 0 {
				return nil
			}
			return json.Unmarshal(m.Data, &v.value)
		})
	}
	return all, g.Wait()
}

// span is the part of a batch that goes into one atomic batch.
type span struct {
	*Batch
	from, to int
}

func (s *natsStore) commit(group [][]Batch) error {
	batches := slices.Concat(group...)
	for room, progress := maxAtomic, time.Now(); len(batches) > 0; {
		done, err := s.commitSome(batches, room)
		switch {
		case err == nil:
			batches, progress = batches[done:], time.Now()
		case errors.Is(err, ErrConflict) && time.Since(progress) < 2*operationTime:
			// Another server got in first. A smaller batch is likelier to be next.
			room = max(room*3/4, 100)
			pause(s.ctx, mathrand.N(10*time.Millisecond))
		default:
			return err
		}
	}
	return nil
}

// commitSome stores what fits in so many messages, and returns how many of the batches are now whole.
func (s *natsStore) commitSome(batches []Batch, room int) (done int, err error) {
	var sources []string
	for messages := 0; len(sources) < len(batches) && messages < room; {
		b := &batches[len(sources)]
		sources, messages = append(sources, b.Source), messages+len(b.Snapshots)+1
	}
	marks, err := readAll[mark](s, markPrefix, sources)
	if err != nil {
		return 0, err
	}
	s.doubtful.settle(marks)
	spans, probes, done := chooseSpans(batches[:len(sources)], marks, room)
	if len(spans) == 0 {
		return done, nil
	}
	// Ledgers are what servers contend for, so they are read last.
	ledgers, err := readAll[ledger](s, countPrefix, probes)
	if err != nil {
		return 0, err
	}
	messages, due := s.messages(spans, marks, ledgers)
	return done, s.doubtful.conclude(due, s.publishAtomic(messages))
}

func chooseSpans(batches []Batch, marks map[string]*versioned[mark], room int) (spans []span, probes []string, done int) {
	size, seen := 0, map[string]bool{}
	for ; done < len(batches); done++ {
		b := &batches[done]
		start := marks[b.Source].value.start(b)
		sp := span{b, start, start}
		// One more snapshot may need three messages: its own, a ledger and a mark.
		for ; sp.to < len(b.Snapshots) && room >= 3 && size < maxAtomicBytes; sp.to++ {
			in := &b.Snapshots[sp.to]
			if in.Quota == nil {
				continue
			}
			if room, size = room-1, size+len(in.JSON); !seen[in.Quota.Probe] {
				seen[in.Quota.Probe], probes, room = true, append(probes, in.Quota.Probe), room-1
			}
		}
		if sp.to > sp.from {
			spans, room = append(spans, sp), room-1
		}
		if sp.to < len(b.Snapshots) {
			break
		}
	}
	return spans, probes, done
}

func (s *natsStore) messages(
	spans []span, marks map[string]*versioned[mark], ledgers map[string]*versioned[ledger],
) (out []*nats.Msg, due []receipt) {
	now, moved := time.Now(), map[string]mark{}
	for _, sp := range spans {
		host := quote(sp.Host)
		r := receipt{source: sp.Source, after: marks[sp.Source].seq, at: now, stored: sp.Stored}
		for _, in := range sp.Snapshots[sp.from:sp.to] {
			if in.Quota == nil {
				continue
			}
			l := &ledgers[in.Quota.Probe].value
			if !l.admit(&in, now) {
				continue
			}
			p := position{number: l.Stored, time: uint64(in.Time.UnixNano())}
			document := appendDocument(nil, &in, p, host)
			if m, err := s.snapshotMessage(in.Quota.Probe, p, document); err == nil {
				l.measure(m)
				out, r.documents = append(out, m), append(r.documents, document)
			} else { // too large for NATS
				l.Stored, l.Dropped = l.Stored-1, l.Dropped+1
			}
		}
		moved[sp.Source], due = mark{Seq: sp.Seq, Done: sp.to, Time: now}, append(due, r)
	}
	for probe, l := range ledgers {
		out = append(out, expect(newMessage(countPrefix+probe, l.value.encode()), l.seq))
	}
	for source, m := range moved {
		out = append(out, expect(newMessage(markPrefix+source, m.encode()), marks[source].seq))
	}
	return out, due
}

func newMessage(subject string, data []byte) *nats.Msg {
	return &nats.Msg{Subject: subject, Header: nats.Header{}, Data: data}
}

func snapshotSubject(probe string, number uint64) string {
	return snapshotPrefix + probe + "." + strconv.FormatUint(number, 10)
}

func (s *natsStore) snapshotMessage(probe string, p position, document []byte) (*nats.Msg, error) {
	data, err := s.pack(document)
	m := newMessage(snapshotSubject(probe, p.number), data)
	m.Header.Set(timeHeader, strconv.FormatUint(p.time, 10))
	return m, err
}

func (s *natsStore) publishAtomic(messages []*nats.Msg) error {
	id := rand.Text()[:16]
	for i, m := range messages {
		m.Header.Set("Nats-Batch-Id", id)
		m.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
	}
	last := messages[len(messages)-1]
	last.Header.Set("Nats-Batch-Commit", "1")
	for _, m := range messages[:len(messages)-1] {
		if err := s.conn.PublishMsg(m); err != nil {
			return natsError(err)
		}
	}
	ctx, cancel := context.WithTimeout(s.ctx, operationTime)
	defer cancel()
	reply, err := s.conn.RequestMsgWithContext(ctx, last)
	if err == nil {
		err = apiError(reply)
	}
	return natsError(err)
}
