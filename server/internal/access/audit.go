package access

import (
	"context"
	"encoding/json"
	"time"

	"github.com/borescope/borescope/probes"
)

// Audit records what a caller did. The event goes to the server's log too, so
// that a store that is full neither hides it nor stops the caller making room.
// detail stays out of that log, since a condition may quote a value.
func (a *Access) Audit(ctx context.Context, c *Caller, action, object, detail string) {
	a.log.Info("audit", "actor", c.Name, "token", c.ID, "address", c.Address, "action", action, "object", object)
	event, err := json.Marshal(probes.Event{
		Time: time.Now().UTC(), Actor: c.Name, Token: c.ID, Address: c.Address, Action: action, Object: object, Detail: detail,
	})
	if err == nil {
		err = a.store.Log(context.WithoutCancel(ctx), event)
	}
	if err != nil {
		a.log.Error("an audit event was not stored", "action", action, "error", err)
	}
}

type read struct{ token, address, probe string }

// AuditRead records that a caller read a probe's snapshots, once a minute, so
// that paging and polling do not push all else out of the log.
func (a *Access) AuditRead(ctx context.Context, c *Caller, probe string) {
	r := read{c.ID, c.Address, probe}
	a.mu.Lock()
	if time.Since(a.readsAt) > time.Minute {
		a.reads, a.readsAt = map[read]struct{}{}, time.Now()
	}
	_, seen := a.reads[r]
	a.reads[r] = struct{}{}
	a.mu.Unlock()
	if !seen {
		a.Audit(ctx, c, "snapshots.read", probe, "")
	}
}
