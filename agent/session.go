package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// maxRequests bounds the server's requests that are being answered at once.
const maxRequests = 64

// A session is one connection to a server.
type session struct {
	*Agent
	conn     *wire.Conn
	endpoint wire.Endpoint
	differ   wire.Differ
}

// serve returns why the connection ended.
func (a *Agent) serve(ctx context.Context, conn *wire.Conn, endpoint wire.Endpoint) error {
	a.connected.Store(true)
	defer a.connected.Store(false)
	defer conn.Close()
	s := &session{Agent: a, conn: conn, endpoint: endpoint}
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, conn.Close)()
	if _, err := s.report(true); err != nil {
		return err
	}
	a.spool.Rewind()
	a.wants.Store(newWants(conn, ctx.Done()))
	a.engine.SourceMayHaveCome()
	group.Go(func() error { return s.receive(ctx) })
	group.Go(func() error { return s.sendReports(ctx) })
	group.Go(func() error { return s.sendBatches(ctx) })
	return group.Wait()
}

func (s *session) receive(ctx context.Context) error {
	for {
		m, err := s.conn.Receive()
		switch {
		case err != nil:
			return err
		case m.Desired != nil:
			s.engine.Apply(*m.Desired)
		case m.Ack != nil:
			s.spool.Ack(m.Ack.Seq)
		case m.Text != nil:
			s.wants.Load().answered(m.Text)
		case m.Request != nil:
			select {
			case s.requests <- struct{}{}:
				// Not waited for: indexing cannot be stopped, and must not delay the next connection.
				go s.answer(ctx, m.Request)
			default:
				s.reply(wire.Reply{ID: m.Request.ID, Error: "the agent is busy with other requests"})
			}
		}
	}
}

func (s *session) answer(ctx context.Context, req *wire.Request) {
	defer func() { <-s.requests }()
	var reply wire.Reply
	var err error
	switch {
	case req.Debug != nil:
		err = s.engine.AdoptDebug(req.Build, func(to io.Writer) error { return s.endpoint.FetchDebug(ctx, *req.Debug, to) })
	case req.Look != nil:
		reply, err = s.engine.Look(ctx, req.Build, req.Look)
	default:
		reply, err = s.engine.Answer(req)
	}
	if refusal, ok := errors.AsType[*probes.Refusal](err); ok {
		reply = wire.Reply{Refusal: refusal}
	} else if err != nil {
		reply = wire.Reply{Error: err.Error()}
	}
	reply.ID = req.ID
	s.reply(reply)
}

// reply leaves a broken connection for receive to notice.
func (s *session) reply(r wire.Reply) {
	if err := s.conn.Send(wire.Message{Reply: &r}); errors.Is(err, wire.ErrTooLarge) {
		s.reply(wire.Reply{ID: r.ID, Error: err.Error()})
	}
}

func (s *session) sendBatches(ctx context.Context) error {
	for {
		batch, err := s.spool.Next(ctx)
		if err == nil {
			err = s.sending.WaitN(ctx, min(len(batch.Data), s.sending.Burst()))
		}
		if err == nil {
			err = s.conn.Send(wire.Message{Batch: &batch})
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) sendReports(ctx context.Context) error {
	for {
		var closed bool
		select {
		case <-s.closed:
			closed = true
		default:
		}
		began := time.Now()
		spooled, err := s.report(false)
		if err != nil {
			return err
		}
		if closed && !spooled {
			// The server hangs up, since a reset from here could cut off the last report.
			return s.conn.Send(wire.Message{Bye: "the agent is shutting down"})
		}
		// Changes gather for a moment, and for longer when reports are large.
		time.Sleep(min(max(wire.StatusSpacing, 10*time.Since(began)), time.Second))
		var draining <-chan time.Time
		if spooled {
			draining = time.After(1200 * time.Millisecond) // the engine's news, if it has any, comes sooner
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.engine.Changed():
		case <-s.closed:
		case <-draining:
		}
	}
}

// report sends what has changed, and says whether snapshots await the server.
func (s *session) report(first bool) (spooled bool, err error) {
	report := s.engine.Report(first)
	bytes, problem := s.spool.State()
	report.Health.SpoolBytes, report.Health.Problem = bytes, cmp.Or(problem, report.Health.Problem)
	if status := s.differ.Next(report); status != nil {
		err = s.conn.Send(wire.Message{Status: status})
	}
	return bytes > 0, err
}
