package registry

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/borescope/borescope/internal/series"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/server/internal/mirror"
)

// maxTallies bounds one probe's: there is one for each host, and each restart of its agent.
const maxTallies = 200_000

type tally struct {
	probes.Tally
	Host          string    `json:"host"`
	Session       string    `json:"session,omitempty"` // the connection that HitRate and Sampled hold for
	UnevaluatedAt time.Time `json:"unevaluated_at,omitzero"`
}

// unseen allows for a tally that was disarmed and has no bounds, as in a store of format 1.
func (t *tally) unseen() probes.Unseen {
	if t.Armed < t.Active && t.Unseen == (probes.Unseen{}) {
		return probes.Unseen{Unbounded: true}
	}
	return t.Unseen
}

// Report takes an agent's running totals.
func (r *Registry) Report(agent *probes.Agent, session string, tallies []probes.Tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, told := range tallies {
		rec := r.Get(told.Probe)
		if rec == nil || !rec.Target.MatchesAgent(agent) {
			continue
		}
		key := rec.ID + "-" + mirror.Key(agent.Name, told.ID)
		if known := r.byProbe[rec.ID]; known[key] == nil && r.reported[key] == nil && max(len(known), len(r.reported)) >= maxTallies {
			continue
		}
		t := &tally{Tally: told, Host: agent.Name}
		t.ID, t.Series = "", boundSeries(rec, told.Series)
		fleet.Clip(&t.LastUnevaluated)
		t.Sampled = slices.Clone(t.Sampled[:min(len(t.Sampled), probes.MaxSampled)])
		for i := range t.Sampled {
			fleet.Clip(&t.Sampled[i])
		}
		if t.HitRate = min(max(t.HitRate, 0), 1e12); t.HitRate > 0 || len(t.Sampled) > 0 {
			t.Session = session
		}
		r.reported[key] = t
		r.unsaved.Mark(key)
	}
}

// merge keeps the higher of each total, since an agent's old connection to
// one server may be written after its new one to another.
func merge(old, told *tally) *tally {
	was := cmp.Or(old, &tally{})
	t := *told
	c, w := &t.Counts, &was.Counts
	t.UnevaluatedAt = was.UnevaluatedAt
	if t.LastUnevaluated == "" {
		t.LastUnevaluated = was.LastUnevaluated
	} else if c.Unevaluated > w.Unevaluated || was.LastUnevaluated == "" {
		t.UnevaluatedAt = time.Now().UTC()
	}
	*c = higher(*c, *w)
	c.Stored = 0 // the store and the series say
	if t.Revision == was.Revision {
		t.RevisionCounts = higher(t.RevisionCounts, was.RevisionCounts)
		t.RevisionActive, t.RevisionArmed = max(t.RevisionActive, was.RevisionActive), max(t.RevisionArmed, was.RevisionArmed)
	} else if t.Revision < was.Revision {
		t.Revision, t.RevisionCounts = was.Revision, was.RevisionCounts
		t.RevisionActive, t.RevisionArmed = was.RevisionActive, was.RevisionArmed
	}
	if t.Active < was.Active {
		t.Unseen.Unbounded = was.Unseen.Unbounded
	}
	t.Unseen.AtLeast, t.Unseen.AtMost = max(t.Unseen.AtLeast, was.Unseen.AtLeast), max(t.Unseen.AtMost, was.Unseen.AtMost)
	t.Unseen.Caught = max(t.Unseen.Caught, was.Unseen.Caught)
	t.CutShort = max(t.CutShort, was.CutShort)
	t.Active, t.Armed, t.CPU = max(t.Active, was.Active), max(t.Armed, was.Armed), max(t.CPU, was.CPU)
	if t.Duration = t.Duration || was.Duration; series.Hits(was.Series) > series.Hits(t.Series) {
		t.Series = was.Series
	}
	if reflect.DeepEqual(&t, old) {
		return old
	}
	return &t
}

func higher(a, b probes.Counts) probes.Counts {
	return probes.Counts{
		Hits: max(a.Hits, b.Hits), Filtered: max(a.Filtered, b.Filtered), Unevaluated: max(a.Unevaluated, b.Unevaluated),
		RateLimited: max(a.RateLimited, b.RateLimited), Dropped: max(a.Dropped, b.Dropped), Stored: max(a.Stored, b.Stored),
	}
}

func (r *Registry) saveTallies(ctx context.Context) {
	r.unsaved.Run(ctx, 50*time.Millisecond, time.Hour, func(keys map[string]struct{}) {
		if r.save(ctx, keys) != nil {
			mirror.Sleep(ctx, time.Second)
		}
	})
	// Agents report again to the next server, but one that stops with this one cannot.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := r.save(last, r.unsaved.Take()); err != nil {
		r.log.Warn("the last counts were not saved", "error", err)
	}
}

func (r *Registry) save(ctx context.Context, keys map[string]struct{}) error {
	var g errgroup.Group
	g.SetLimit(256) // writes that run together share a commit
	for key := range keys {
		r.mu.RLock()
		told := r.reported[key]
		r.mu.RUnlock()
		if told == nil {
			continue
		}
		g.Go(func() error {
			folded, err := r.foldSeries(ctx, told)
			if err == nil {
				err = r.tallies.Update(ctx, key, func(old *tally) (*tally, error) { return merge(old, folded), nil })
			}
			if err != nil {
				r.unsaved.Mark(key)
				return err
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.reported[key] == told {
				delete(r.reported, key)
			}
			return nil
		})
	}
	return g.Wait()
}

func (r *Registry) tallyChanged(key string, old, now *tally) {
	probe := cmp.Or(now, old).Probe
	r.mu.Lock()
	defer r.mu.Unlock()
	if now == nil {
		if delete(r.byProbe[probe], key); len(r.byProbe[probe]) == 0 {
			delete(r.byProbe, probe)
		}
		return
	}
	if r.byProbe[probe] == nil {
		r.byProbe[probe] = map[string]*tally{}
	}
	r.byProbe[probe][key] = now
	r.changed.Mark(probe)
}
