package registry

import (
	"context"
	"time"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// Desired returns a probe as an agent should run it, or false if it should not.
func (r *Registry) Desired(id string, agent *probes.Agent) (wire.Probe, bool) {
	rec := r.Get(id)
	if rec == nil || agent.NeedsUpgrade || r.stopped(rec) != "" || !rec.Target.MatchesAgent(agent) {
		return wire.Probe{}, false
	}
	p := wire.Probe{ID: rec.ID, Revision: rec.Revision, Spec: rec.Spec, Anchor: rec.Anchor, ExpiresAt: rec.ExpiresAt}
	if !rec.rationed() {
		return p, true
	}
	placed := r.placements.Get(id)
	if placed == nil {
		return p, false
	}
	if p.Limits.FleetRate > 0 {
		p.Limits.Rate = min(p.Limits.Rate, p.Limits.FleetRate/float64(max(1, placed.Shares)))
	}
	if p.Limits.Instances > 0 {
		p.Only = placed.PIDs[agent.Name]
		return p, len(p.Only) > 0
	}
	return p, true
}

type watcher struct {
	probe string
	fn    func(rec *Record, account *Account)
}

// Watch calls fn when the status of a probe, or with "" of any, changes: at
// once for its state, about once a second for its counts, and with no account
// when it is deleted. fn must not block.
func (r *Registry) Watch(ctx context.Context, probe string, fn func(rec *Record, account *Account)) {
	w := &watcher{probe, fn}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watchers[w] = struct{}{}
	r.changed.Mark(probe) // for its first status
	context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.watchers, w)
	})
}

// announced is what agents and watchers last heard of a probe.
type announced struct {
	record *Record
	placed *placement
	runs   bool
	state  probes.State
	at     time.Time // of the last status
	owed   bool      // a status was held back
}

const (
	statusEvery = time.Second
	expiryEvery = 500 * time.Millisecond
)

func (r *Registry) announce(ctx context.Context) {
	all := map[string]*announced{}
	var scanned time.Time
	r.changed.Run(ctx, 5*time.Millisecond, expiryEvery, func(ids map[string]struct{}) {
		if now := time.Now(); now.Sub(scanned) >= expiryEvery/2 {
			scanned = now
			for id, a := range all {
				if a.owed || a.state != probes.Done && a.state != probes.Expired && !now.Before(a.record.ExpiresAt) {
					ids[id] = struct{}{}
				}
			}
		}
		for id := range ids {
			rec, a := r.Get(id), all[id]
			switch {
			case rec != nil && a == nil:
				all[id] = &announced{}
				r.update(all[id], rec)
			case rec != nil:
				r.update(a, rec)
			case a != nil:
				delete(all, id)
				r.tell(a.record, false)
			}
		}
	})
}

func (r *Registry) update(a *announced, rec *Record) {
	placed, runs, state := r.placements.Get(rec.ID), r.stopped(rec) == "", r.State(rec)
	if rec != a.record || placed != a.placed || runs != a.runs {
		r.OnDesired(rec.ID, &rec.Target)
	}
	a.owed = rec == a.record && state == a.state && time.Since(a.at) < statusEvery
	if !a.owed {
		a.at = time.Now()
		r.tell(rec, true)
	}
	a.record, a.placed, a.runs, a.state = rec, placed, runs, state
}

func (r *Registry) tell(rec *Record, exists bool) {
	var concerned []*watcher
	r.mu.RLock()
	for w := range r.watchers {
		if w.probe == "" || w.probe == rec.ID {
			concerned = append(concerned, w)
		}
	}
	r.mu.RUnlock()
	var account *Account
	if exists && len(concerned) > 0 {
		account = r.account(rec)
	}
	for _, w := range concerned {
		w.fn(rec, account)
	}
}
