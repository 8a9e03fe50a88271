package hub

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"golang.org/x/time/rate"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/store"
)

// statusBurst is how many statuses may come closer than wire.StatusSpacing.
const statusBurst = 200

// link is one agent's connection. At rest it has one goroutine, which reads.
// Sending probes and storing batches each start one while there is work, so
// an agent that stalls holds up no one else.
type link struct {
	hub   *Hub
	conn  *wire.Conn
	agent probes.Agent
	host  *fleet.Host

	ctx     context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	mu       sync.Mutex
	unsent   map[string]struct{} // probes
	sending  bool
	held     map[string]struct{} // the probes that the agent has; the sender's alone
	batches  []store.Batch
	waiting  int // the bytes of those
	reserved int // of the hub's room, for those and for the batches being read or stored
	unacked  int
	storing  bool
	asked    map[uint64]chan *wire.Reply
	lastID   uint64
	wants    int // that are being answered
}

func newLink(ctx context.Context, h *Hub, conn *wire.Conn) *link {
	l := &link{hub: h, conn: conn, unsent: map[string]struct{}{}, asked: map[uint64]chan *wire.Reply{}}
	l.ctx, l.end = context.WithCancelCause(ctx)
	l.workers.Add(1)
	context.AfterFunc(l.ctx, func() {
		defer l.workers.Done()
		conn.Bye(context.Cause(l.ctx).Error())
	})
	return l
}

func (l *link) wait() {
	l.workers.Wait()
	l.free(l.reserved) // for batches that were not stored
}

// read returns why the connection is over.
func (l *link) read() error {
	pace := rate.NewLimiter(rate.Every(wire.StatusSpacing), statusBurst)
	var reserved int // for the batch that is being read
	l.conn.BeforeBatch = func(size int) error {
		reserved = min(cmp.Or(size, maxBatch), maxBatch)
		return l.reserve(reserved)
	}
	for {
		m, err := l.conn.Receive()
		if err != nil {
			return err
		}
		switch {
		case m.Batch != nil:
			err = l.receive(m.Batch, reserved)
		case m.Reply != nil && l.answer(m.Reply):
		case m.Want != nil:
			err = l.want(m.Want)
		case m.Status != nil:
			l.hub.Statuses.Add(1)
			l.hub.Registry.Report(&l.agent, l.host.Session(), m.Status.Tallies)
			if err = l.hub.Fleet.Apply(l.host, m.Status); err == nil {
				err = pace.Wait(l.ctx)
			}
		default:
			err = pace.Wait(l.ctx)
		}
		if err != nil {
			return err
		}
	}
}

// resend marks a probe to be sent. The first call sends them all.
func (l *link) resend(probe string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsent[probe] = struct{}{}
	if !l.sending {
		l.sending = true
		l.workers.Go(l.sendProbes)
	}
}

func (l *link) sendProbes() {
	for {
		l.mu.Lock()
		ids := l.unsent
		if l.sending = len(ids) > 0; !l.sending {
			l.mu.Unlock()
			return
		}
		l.unsent = map[string]struct{}{}
		l.mu.Unlock()
		if d := l.desired(ids); d.Full || len(d.Set)+len(d.Removed) > 0 {
			if err := l.sendDesired(d); err != nil {
				l.end(err)
				return
			}
		}
	}
}

func (l *link) desired(ids map[string]struct{}) (d wire.Desired) {
	if d.Full = l.held == nil; d.Full {
		l.held = map[string]struct{}{}
		for id := range l.hub.Registry.All() {
			ids[id] = struct{}{}
		}
	}
	for id := range ids {
		if p, ok := l.hub.Registry.Desired(id, &l.agent); ok {
			l.held[id], d.Set = struct{}{}, append(d.Set, p)
		} else if _, ok := l.held[id]; ok {
			delete(l.held, id)
			d.Removed = append(d.Removed, id)
		}
	}
	return d
}

func (l *link) sendDesired(d wire.Desired) error {
	err := l.conn.Send(wire.Message{Desired: &d})
	if half := len(d.Set) / 2; half > 0 && errors.Is(err, wire.ErrTooLarge) {
		rest := wire.Desired{Set: d.Set[half:]}
		d.Set = d.Set[:half]
		if err = l.sendDesired(d); err == nil {
			err = l.sendDesired(rest)
		}
	}
	return err
}
