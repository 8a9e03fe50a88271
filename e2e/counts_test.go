package e2e

import (
	"strconv"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func TestCountsSayWhatBecameOfEveryHit(t *testing.T) {
	t.Parallel()
	lab := rig.New(t).Start("lab")
	limited := lab.Probe(rig.JSON{"function": "main.step", "when": "n > 400", "limits": rig.JSON{"rate": 0.001, "burst": 7}})
	capped := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.JSON{"rate": 0.001, "burst": 1000, "snapshots": 10}})
	throughNil := lab.Probe(rig.JSON{"function": "main.greet", "when": `o.Name == "Ada"`})
	lab.Ask("step 1000")
	lab.Ask("owner")

	equal(t, "with a bucket of 7", limited.Counts(1000), probes.Counts{Hits: 1000, Filtered: 400, RateLimited: 593, Stored: 7})
	equal(t, "coverage", limited.Now().Coverage, 1)
	equal(t, "through a nil", throughNil.Counts(3), probes.Counts{Hits: 3, Unevaluated: 1, Filtered: 1, Stored: 1})
	contains(t, throughNil.Now().LastUnevaluated, "nil")

	capped.AwaitState(probes.Done)
	capped.Await("the counts to add up", func(p probes.Probe) bool { return p.Counts.Hits >= 10 && rig.AddsUp(p.Counts) })
	equal(t, "snapshots of a probe limited to 10", len(capped.Snapshots(10)), 10)
}

func TestEachProcessHasItsOwnBucket(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	a, b := r.Start("lab"), r.Start("lab")
	probe := a.Probe(rig.JSON{"function": "main.step", "limits": rig.JSON{"rate": 0.001, "burst": 3}})
	probe.Instance(b.PID, probes.Active)
	a.Ask("step 50")
	b.Ask("step 50")
	equal(t, "counts", probe.Counts(100), probes.Counts{Hits: 100, RateLimited: 94, Stored: 6})
}

func TestCallsPairAcrossRecursionStackGrowthAndThreads(t *testing.T) {
	t.Parallel()
	const threads, depth = 8, 100
	lab := rig.New(t).Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.descend", "limits": rig.Unlimited})
	lab.Ask("descend %d", depth)
	equal(t, "stored", probe.Counts(threads*(depth+1)).Stored, threads*(depth+1))
	goroutines := map[uint64]int{}
	for _, s := range probe.Snapshots(threads * (depth + 1)) {
		n, _ := strconv.Atoi(rig.Text(t, s, "depth"))
		equal(t, "the result", rig.Text(t, s, "r0"), strconv.Itoa(n*(n+1)/2))
		goroutines[s.Goroutine]++
	}
	equal(t, "goroutines", len(goroutines), threads)
}

func TestOpenCallIsUnfinishedWhenItsProbeOrProcessEnds(t *testing.T) {
	t.Parallel()
	lab := rig.New(t).Start("lab")
	paused, orphaned := lab.Probe(rig.JSON{"function": "main.wait"}), lab.Probe(rig.JSON{"function": "main.wait"})
	lab.Ask("hold")
	paused.Patch(rig.JSON{"paused": true})
	equal(t, "once paused", paused.Snapshots(1)[0].Outcome, probes.Unfinished)
	lab.Kill()
	equal(t, "once killed", orphaned.Snapshots(1)[0].Outcome, probes.Unfinished)
	equal(t, "stored", paused.Counts(1).Stored+orphaned.Counts(1).Stored, 2)
}
