package registry

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/borescope/borescope/internal/series"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/fleet"
)

// boundSeries holds an agent's series to what a sound one sends.
func boundSeries(rec *Record, told []probes.Series) []probes.Series {
	if rec.Metric == nil {
		return nil
	}
	const most = 1 << 127 // more than any sum of int64s, and far from overflowing
	list := slices.Clone(told[:min(len(told), probes.MaxSeries+1)])
	for i := range list {
		s := &list[i]
		fleet.Clip(&s.By)
		s.Sum = min(max(s.Sum, -most), most)
	}
	return list
}

// foldSeries returns a tally that has only the series that its probe tells
// apart. Their names are stored first, so that every server makes the same choice.
func (r *Registry) foldSeries(ctx context.Context, told *tally) (*tally, error) {
	if len(told.Series) == 0 {
		return told, nil
	}
	var names series.Names
	err := r.names.Update(ctx, told.Probe, func(old *series.Names) (*series.Names, error) {
		was := *cmp.Or(old, new(series.Names))
		if names = was.Admit(told.Series); len(names) == len(was) {
			return old, nil
		}
		return &names, nil
	})
	t := *told
	t.Series = names.Sum(told.Series)
	return &t, err
}

// Aggregate sums a metric probe's tallies. Like Status, it uses only what is stored.
func (r *Registry) Aggregate(rec *Record) probes.Aggregate {
	a := probes.Aggregate{Name: rec.Metric.Name, Kind: "count", Time: time.Now().UTC(), Coverage: 1}
	if rec.Metric.Value != "" {
		a.Kind = "histogram"
	}
	a.Calls = r.Status(rec).Calls
	var lists [][]probes.Series
	r.mu.RLock()
	for _, t := range r.byProbe[rec.ID] {
		lists = append(lists, t.Series)
		a.ArmedSeconds += t.Armed.Seconds()
		a.ActiveSeconds += t.Active.Seconds()
		a.CutShort += t.CutShort
		if t.Duration {
			a.Unit = "ns"
		}
	}
	r.mu.RUnlock()
	if a.ActiveSeconds > 0 {
		a.Coverage = min(1, a.ArmedSeconds/a.ActiveSeconds)
	}
	// The names are read after the tallies, so that they include all of theirs.
	a.Items = append([]probes.Series{}, cmp.Or(r.names.Get(rec.ID), new(series.Names)).Sum(lists...)...)
	rank := func(s probes.Series) uint64 {
		if s.Other {
			return 0
		}
		return s.Count
	}
	slices.SortStableFunc(a.Items, func(x, y probes.Series) int { return cmp.Compare(rank(y), rank(x)) })
	return a
}
