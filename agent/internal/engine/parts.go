package engine

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// The governor disarms a run as a whole. So a plan's groups are shared out among runs: by kind, since
// a function's failing paths should outlast its entry, and then by heat. A run that overspends gives its
// hot groups to the one hot run of their kind, and the rest to a new run that stays armed.
const (
	// maxPartSites bounds what a split has to attach again.
	maxPartSites = 1024
	// A group is hot if it has had so many of a run's last 32 traps.
	hotTraps = 4
	// A run stays armed while it is split, for at most this long.
	splitGrace = 50 * time.Millisecond
)

// newSplitLimit bounds how often an attempt's runs are split, since each time costs an attach.
func newSplitLimit() *rate.Limiter { return rate.NewLimiter(rate.Every(2*time.Second), 6) }

// A part says which of a plan's sites a run has. Every run has the hooks in the runtime.
type part struct {
	groups map[int]bool   // by their index in the plan
	kind   plan.GroupKind // of them all, with Whole for Context
	hot    bool
}

func (a *attempt) lacks(p part) func(vm.Site) bool {
	return func(s vm.Site) bool { return s.Group >= 0 && !p.groups[s.Group] || a.skipped[s.Function] }
}

// divisible reports whether the plan's groups may be armed apart. A metric's series must all be the same
// sample, and a probe that follows goroutines has their marks in one instance.
func (a *attempt) divisible() bool {
	return a.probe.Metric == nil && a.probe.Within == nil && a.probe.Record == nil
}

// firstParts returns those with which an attempt starts.
func (a *attempt) firstParts() (parts []part) {
	sites := make([]int, len(a.plan.Groups))
	for _, s := range a.plan.Program.Sites {
		if s.Group >= 0 && !a.skipped[s.Function] {
			sites[s.Group]++
		}
	}
	var open, size [plan.GroupKinds]int // the part that is being filled, from 1, and its sites
	for i, g := range a.plan.Groups {
		kind := g.Kind
		if kind == plan.Context || !a.divisible() {
			kind = plan.Whole
		}
		if sites[i] == 0 {
			continue
		}
		if open[kind] == 0 || size[kind]+sites[i] > maxPartSites && a.splits(kind) {
			parts = append(parts, part{groups: map[int]bool{}, kind: kind})
			open[kind], size[kind] = len(parts), 0
		}
		parts[open[kind]-1].groups[i] = true
		size[kind] += sites[i]
		if g.Kind.Covers() {
			a.covering++
		}
	}
	// What is cheap goes first, so that it is armed while the rest is attached.
	slices.SortStableFunc(parts, func(x, y part) int { return rank(x.kind) - rank(y.kind) })
	return parts
}

func rank(kind plan.GroupKind) int {
	if kind == plan.Failing {
		return 0
	}
	return 1
}

// splits reports whether groups of a kind may be in several runs. The copies of one function or line stay together.
func (a *attempt) splits(kind plan.GroupKind) bool {
	return a.divisible() && (kind != plan.Whole || a.probe.FunctionPattern != "")
}

// weight returns a part's share in the probe's coverage.
func (a *attempt) weight(p part) float64 {
	if a.covering == 0 { // none of its functions can fail, so nothing is ever missed but calls
		return float64(len(p.groups)) / float64(len(a.plan.Groups))
	}
	covering := 0
	for i := range p.groups {
		if a.plan.Groups[i].Kind.Covers() {
			covering++
		}
	}
	return float64(covering) / float64(a.covering)
}

// split starts to replace a run that has overspent, if only some of its groups are to blame.
// It waits a moment for that, so that the others need have no gap.
func (r *run) split() {
	if r.part.hot || r.splitting || len(r.part.groups) < 2 || !r.splits(r.part.kind) {
		return
	}
	hot := r.hotGroups()
	if len(hot) == 0 || len(hot) == len(r.part.groups) || !r.splitLimit.Allow() {
		return
	}
	r.splitting = true
	done := make(chan struct{})
	r.running.Go(func() {
		defer close(done)
		r.takeOver(func() ([]*run, []part) { return r.withoutGroups(hot) })
	})
	select {
	case <-done:
	case <-time.After(splitGrace):
	}
}

// hotGroups returns those that have had the run's last traps: the few that have had most, or else all.
func (r *run) hotGroups() map[int]bool {
	recent, traps := r.kernel.RecentTraps(), map[int]int{}
	for _, s := range r.plan.Program.Sites {
		if r.part.groups[s.Group] && recent[s.Start] > 0 {
			traps[s.Group] += recent[s.Start]
		}
	}
	least := 1
	if len(traps) > 0 && slices.Max(slices.Collect(maps.Values(traps))) >= hotTraps {
		least = hotTraps
	}
	hot := map[int]bool{}
	for group, n := range traps {
		if n >= least {
			hot[group] = true
		}
	}
	return hot
}

// withoutGroups returns the runs to replace, and with what, so that some of a run's groups are among the hot ones.
func (r *run) withoutGroups(hot map[int]bool) ([]*run, []part) {
	cold := part{groups: maps.Clone(r.part.groups), kind: r.part.kind}
	maps.DeleteFunc(cold.groups, func(group int, _ bool) bool { return hot[group] })
	from := []*run{r}
	for _, other := range r.inCharge() {
		if other.attempt == r.attempt && other.part.hot && other.part.kind == r.part.kind {
			from = append(from, other)
			maps.Copy(hot, other.part.groups)
		}
	}
	return from, []part{cold, {groups: hot, kind: r.part.kind, hot: true}}
}

// addSampled names a run's groups, if it is being sampled while others of its probe are not. The run is locked.
func (r *run) addSampled(t *probes.Tally) {
	if r.meter.stopped || len(r.part.groups) == len(r.plan.Groups) || !r.resting() && time.Since(r.restedAt) > 2*beat {
		return
	}
	for _, i := range slices.Sorted(maps.Keys(r.part.groups)) {
		if g := r.plan.Groups[i]; g.Kind != plan.Context && len(t.Sampled) < probes.MaxSampled && !slices.Contains(t.Sampled, g.Name) {
			t.Sampled = append(t.Sampled, g.Name)
		}
	}
}
