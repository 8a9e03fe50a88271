package simagent

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/borescope/borescope/internal/wire"
)

// Run keeps the agent connected to one of its servers until ctx ends.
func (a *Agent) Run(ctx context.Context) {
	for turn, failures := 0, 0; ; turn, failures = turn+1, failures+1 {
		conn, err := a.Servers[turn%len(a.Servers)].Dial(ctx, a.Hello)
		if err == nil {
			failures, err = 0, a.talk(ctx, conn)
		}
		a.change(func() { a.conn, a.err = nil, err })
		select {
		case <-ctx.Done():
			return
		case <-time.After(wire.Backoff(failures)):
		}
	}
}

func (a *Agent) talk(ctx context.Context, conn *wire.Conn) error {
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, conn.Close)
	wg.Go(func() { a.send(ctx, conn) })
	for {
		m, err := conn.Receive()
		switch {
		case err != nil:
			return err
		case m.Desired != nil:
			a.reconcile(conn, m.Desired)
		case m.Ack != nil:
			a.change(func() {
				a.unacked = slices.DeleteFunc(a.unacked, func(b wire.Batch) bool { return b.Seq <= m.Ack.Seq })
			})
		case m.Request != nil:
			go a.answer(conn, m.Request)
		}
	}
}

func (a *Agent) reconcile(conn *wire.Conn, d *wire.Desired) {
	a.change(func() {
		if d.Full {
			a.conn = conn
			clear(a.desired)
		}
		for _, p := range d.Set {
			a.desired[p.ID] = p
		}
		for _, id := range d.Removed {
			delete(a.desired, id)
		}
	})
	if a.OnProbe != nil {
		for _, p := range d.Set {
			a.OnProbe(p)
		}
	}
}

func (a *Agent) answer(conn *wire.Conn, req *wire.Request) {
	var reply wire.Reply
	if req.Catalog {
		reply.Catalog = a.Catalogs[req.Build]
	} else if a.Answer != nil {
		reply = a.Answer(req)
	}
	reply.ID = req.ID
	_ = conn.Send(wire.Message{Reply: &reply}) // Receive fails too
}

// send stops at the first error, which Receive then meets as well.
func (a *Agent) send(ctx context.Context, conn *wire.Conn) {
	var differ wire.Differ
	var sent uint64
	var reported time.Time
	for {
		var status *wire.Status
		var due <-chan time.Time
		a.mu.Lock()
		if wait := wire.StatusSpacing - time.Since(reported); wait > 0 {
			due = time.After(wait)
		} else if status = differ.Next(a.report()); status != nil {
			reported = time.Now()
		}
		window := slices.Clone(a.unacked[:min(len(a.unacked), wire.Window)])
		a.mu.Unlock()
		if status != nil && conn.Send(wire.Message{Status: status}) != nil {
			return
		}
		for _, b := range window {
			if b.Seq > sent {
				if sent = b.Seq; conn.Send(wire.Message{Batch: &b}) != nil {
					return
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-a.wake:
		case <-due:
		}
	}
}
