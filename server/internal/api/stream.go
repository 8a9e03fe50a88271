package api

import (
	"context"
	"encoding/json"
	"net"
	"time"

	"github.com/gorilla/websocket"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/server/internal/registry"
)

const (
	maxStreams     = 512
	maxStreamsEach = 128 // for one token
)

// frame is a message of a stream. One with a snapshot is put together without encoding it again.
type frame struct {
	Type    string         `json:"type"`
	Probe   string         `json:"probe,omitempty"`
	Status  *probes.Status `json:"status,omitempty"`
	Deleted bool           `json:"deleted,omitempty"`
	Lost    int            `json:"lost,omitempty"`

	// With a status, these show a reader that the probe has been edited.
	Revision  int       `json:"revision,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`

	snapshot []byte
}

func (f *frame) write(ws *websocket.Conn) error {
	if f.snapshot == nil {
		text, err := json.Marshal(f)
		if err != nil {
			return err
		}
		return ws.WriteMessage(websocket.TextMessage, text)
	}
	w, err := ws.NextWriter(websocket.TextMessage)
	if err != nil {
		return err
	}
	parts := net.Buffers{[]byte(`{"type":"snapshot","probe":"` + f.Probe + `","snapshot":`), f.snapshot, []byte("}")}
	if _, err := parts.WriteTo(w); err != nil {
		return err
	}
	return w.Close()
}

func (a *API) stream(c *call) error {
	snapshots, err := c.flag("snapshots", true)
	if err != nil {
		return err
	}
	q, err := c.search()
	if err != nil {
		return err
	}
	caller, id := c.caller, c.query("probe")
	if id != "" {
		rec, err := a.probe(c, id)
		if err != nil {
			return err
		}
		id = rec.ID
	}
	if !a.streams.take(caller.ID, maxStreamsEach, maxStreams) {
		return problem.TooMany("there may be %d streams for a token and %d in all; close one", maxStreamsEach, maxStreams)
	}
	ctx, unbind := a.Access.Bind(a.Sockets, caller)
	ctx, fail := context.WithCancelCause(ctx)
	out := newOutbox(&a.queued, caller.ID)
	out.search = q
	end := func() {
		fail(nil)
		unbind()
		out.close()
		a.streams.release(caller.ID)
	}
	if id == "" { // the history of each probe shows who read it
		out.sending = func(probe string) { a.Access.AuditRead(ctx, caller, probe) }
	}
	out.push(frame{Type: "ready", Probe: id})
	a.watchStatus(ctx, caller, id, out)
	if snapshots {
		err = a.followSnapshots(ctx, caller, id, out, fail)
	}
	if err == nil {
		err = a.upgrade(c, func(ws *websocket.Conn) {
			defer end()
			if snapshots {
				a.Access.Audit(ctx, caller, "snapshots.stream", id, "")
			}
			out.serve(ctx, ws)
		})
	}
	if err != nil {
		end()
	}
	return err
}

func (a *API) watchStatus(ctx context.Context, caller *access.Caller, id string, out *outbox) {
	a.Registry.Watch(ctx, id, func(rec *registry.Record, account *registry.Account) {
		switch {
		case !caller.Covers(&rec.Target):
		case account == nil:
			out.push(frame{Type: "status", Probe: rec.ID, Deleted: true})
		default:
			status := account.For(caller.May(probes.RoleProber))
			out.push(frame{Type: "status", Probe: rec.ID, Status: &status, Revision: rec.Revision, ExpiresAt: rec.ExpiresAt})
		}
	})
}

func (a *API) followSnapshots(ctx context.Context, caller *access.Caller, id string, out *outbox, fail func(error)) error {
	return a.Store.Follow(ctx, id, func(probe string, snapshot []byte) {
		if rec := a.Registry.Get(probe); rec != nil && caller.Covers(&rec.Target) {
			out.push(frame{Type: "snapshot", Probe: probe, snapshot: snapshot})
		}
	}, fail)
}
