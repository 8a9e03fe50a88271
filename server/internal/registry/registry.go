// Package registry holds the probes: what was asked for, where each should
// run, and what came of it.
package registry

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/borescope/borescope/internal/series"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/store"
)

// MaxProbes bounds the probes that a store holds, in any state.
const MaxProbes = 20_000

// Record is a probe as it is stored.
type Record struct {
	ID string `json:"id"`
	probes.Spec
	Revision  int       `json:"revision"`
	Owner     string    `json:"owner"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	Verdict
}

// Verdict is what validation learnt of a probe.
type Verdict struct {
	Warnings []probes.Note    `json:"warnings,omitempty"`
	Skipped  []probes.Skipped `json:"skipped,omitempty"`
	Cost     *probes.Cost     `json:"cost,omitempty"`
	Anchor   string           `json:"anchor,omitempty"`

	// Unresolved marks a probe that has had no process to be checked against,
	// so that its place is still as it was typed.
	Unresolved bool `json:"unresolved,omitempty"`
}

// Registry is safe for concurrent use.
type Registry struct {
	// OnDesired is told that agents of this target should be sent a probe
	// afresh. Set it before the mirror is loaded. It must not block.
	OnDesired func(probe string, target *probes.Target)

	// Received counts the snapshots that this server's agents have delivered.
	Received atomic.Uint64

	store      store.Store
	log        *slog.Logger
	fleet      *fleet.Fleet
	records    *mirror.Table[Record]
	counts     *mirror.Table[store.Count]
	tallies    *mirror.Table[tally]
	placements *mirror.Table[placement]
	names      *mirror.Table[series.Names]

	changed  *mirror.Dirty // probes to announce
	unplaced *mirror.Dirty // probes to place
	unsaved  *mirror.Dirty // keys of reported

	mu       sync.RWMutex
	byProbe  map[string]map[string]*tally // the table of tallies, by probe and key
	reported map[string]*tally            // not yet saved
	watchers map[*watcher]struct{}
}

// New adds its tables to m.
func New(m *mirror.Mirror, f *fleet.Fleet) *Registry {
	r := &Registry{
		store: m.Store, log: m.Log, fleet: f,
		changed: mirror.NewDirty(), unplaced: mirror.NewDirty(), unsaved: mirror.NewDirty(),
		byProbe: map[string]map[string]*tally{}, reported: map[string]*tally{}, watchers: map[*watcher]struct{}{},
	}
	r.records = mirror.NewTable(m, "probes", func(id string, old, now *Record) {
		r.changed.Mark(id)
		if now == nil {
			r.OnDesired(id, &old.Target)
		} else if now.rationed() {
			r.unplaced.Mark(id)
		}
	})
	r.counts = mirror.NewTable(m, store.Counts, func(id string, _, _ *store.Count) { r.changed.Mark(id) })
	r.placements = mirror.NewTable(m, "placements", func(id string, _, _ *placement) { r.changed.Mark(id) })
	r.names = mirror.NewTable[series.Names](m, "series", nil)
	r.tallies = mirror.NewTable(m, "tallies", r.tallyChanged)
	f.OnInstance = r.changed.Mark
	return r
}

// Run keeps agents and watchers up to date, until ctx ends.
func (r *Registry) Run(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { r.announce(ctx) })
	wg.Go(func() { r.place(ctx) })
	wg.Go(func() { r.saveTallies(ctx) })
	wg.Wait()
}

// Get returns a probe, or nil.
func (r *Registry) Get(id string) *Record { return r.records.Get(id) }

// All returns the probes by ID.
func (r *Registry) All() map[string]*Record { return r.records.All() }

// Create stores a probe, and gives it its ID.
func (r *Registry) Create(ctx context.Context, rec *Record) error {
	if r.records.Len() >= MaxProbes {
		return problem.TooMany("there are %d probes, which is the limit; delete some", MaxProbes)
	}
	rec.ID = mirror.NewID()
	return r.records.Set(ctx, rec.ID, rec)
}

// Edit changes a copy of a probe, and stores it. edit may run more than once.
func (r *Registry) Edit(ctx context.Context, id string, edit func(*Record) error) (edited *Record, err error) {
	err = r.records.Update(ctx, id, func(old *Record) (*Record, error) {
		if old == nil {
			return nil, Missing(id)
		}
		edited = new(*old)
		return edited, edit(edited)
	})
	return edited, err
}

// Missing is the error for a probe that does not exist.
func Missing(id string) error { return problem.NotFound("there is no probe %.40q", id) }

// Delete removes a probe and its snapshots. Sweep takes what is left of it,
// and whatever a crash or a batch in flight leaves here.
func (r *Registry) Delete(ctx context.Context, id string) error {
	if err := r.records.Set(ctx, id, nil); err != nil {
		return err
	}
	if err := r.store.Drop(context.WithoutCancel(ctx), id); err != nil {
		r.log.Warn("a deleted probe's snapshots will be removed later", "probe", id, "error", err)
	}
	return nil
}

// Sweep removes probes that expired before a time, and what deleted ones left.
func (r *Registry) Sweep(ctx context.Context, before time.Time) error {
	if err := r.records.Sweep(ctx, func(_ string, rec *Record) bool { return rec.ExpiresAt.Before(before) }); err != nil {
		return err
	}
	// A probe is older than its count, but may reach a mirror later.
	counts := r.counts.All()
	if err := r.store.Sync(ctx); err != nil {
		return err
	}
	for id := range counts {
		if r.Get(id) == nil {
			if err := r.store.Drop(ctx, id); err != nil {
				return err
			}
		}
	}
	if err := r.placements.Sweep(ctx, func(id string, _ *placement) bool { return r.Get(id) == nil }); err != nil {
		return err
	}
	if err := r.names.Sweep(ctx, func(id string, _ *series.Names) bool { return r.Get(id) == nil }); err != nil {
		return err
	}
	return r.tallies.Sweep(ctx, func(_ string, t *tally) bool { return r.Get(t.Probe) == nil })
}
