package registry

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/store"
)

// Admit turns an agent's batch into the store's. Each snapshot keeps its
// index, which the store's marks count by; one of a probe that is deleted, or
// not this agent's, has no Quota.
func (r *Registry) Admit(agent *probes.Agent, b *wire.Batch, items []wire.Item) store.Batch {
	batch := store.Batch{
		Source: mirror.Key(agent.Name, b.Spool), Seq: b.Seq, Host: agent.Name, Snapshots: make([]store.Incoming, len(items)),
	}
	r.Received.Add(uint64(len(items)))
	now := time.Now()
	var rec *Record
	var quota *store.Quota
	for i, item := range items {
		if i == 0 || item.Probe != items[i-1].Probe {
			if rec, quota = r.Get(item.Probe), nil; rec != nil && rec.Target.MatchesAgent(agent) {
				l := &rec.Limits
				quota = &store.Quota{Probe: rec.ID, Snapshots: l.Snapshots, Rate: l.FleetRate, Burst: l.Burst}
			}
		}
		if quota == nil {
			continue
		}
		// Order and retention go by this time, so a host's wrong clock is held to what is possible.
		in := store.Incoming{Quota: quota, Time: item.Time, Revision: item.Revision()}
		if in.Time.After(now) {
			in.Time = now
		} else if in.Time.Before(rec.CreatedAt) {
			in.Time = rec.CreatedAt
		}
		if wellFormed(item.JSON) {
			in.JSON = item.JSON
		}
		batch.Snapshots[i] = in
	}
	return batch
}

// wellFormed matters because pages and frames are put together from these bytes as they are.
// encoding/json's Valid is under a third as fast, and would cost more than the store does.
func wellFormed(text []byte) bool {
	return len(text) <= wire.MaxSnapshot && bytes.HasPrefix(text, []byte(`{"`)) && bytes.HasSuffix(text, []byte(`}`)) &&
		jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true))
}
