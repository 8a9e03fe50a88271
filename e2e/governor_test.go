package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func TestHotProbeIsSampledWhileAQuietOneSeesEverything(t *testing.T) {
	t.Parallel()
	lab := rig.New(t, "--cpu-budget", "1").Start("lab")
	quiet := lab.Probe(rig.JSON{"function": "main.step"})
	hot := lab.Probe(rig.JSON{"function": "main.hot", "limits": rig.JSON{"burst": 1, "rate": 5}})
	began := time.Now()
	lab.Ask("spin")

	// Its savings last 20 ms, so later snapshots come from later windows.
	steps := 0
	now := hot.Await("snapshots from several windows", func(p probes.Probe) bool {
		lab.Ask("step 1")
		steps++
		return p.Counts.Stored >= 5 && p.Coverage < 0.5
	})
	equal(t, "state", now.State, probes.Active)
	if seen := float64(now.Counts.Hits) / time.Since(began).Seconds(); now.HitRate < 1.5*seen || now.CPUSeconds <= 0 {
		t.Errorf("%.0f hits a second were seen; the status is %+v", seen, now.Status)
	}
	quiet.Counts(steps)
	equal(t, "the quiet probe's coverage", quiet.Now().Coverage, 1)

	lab.Ask("stop")
	awaitSum(hot)
	rig.Until(t, "the probe to be armed once it has cooled", func() bool { return hot.Instances()[0].Armed })
}

func TestSlowCallOnABusyFunctionGetsItsReturn(t *testing.T) {
	t.Parallel()
	lab := rig.New(t, "--cpu-budget", "1").Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.serve", "when": "d > 0", "limits": rig.Unlimited})
	lab.Ask("busy 30")
	for range 4 {
		lab.Ask("slow 50")
	}
	probe.Await("the probe to be sampled", func(p probes.Probe) bool { return p.Counts.Hits > 0 && p.Coverage < 0.8 })
	sampled := time.Now()
	rig.Until(t, "a slow call from a later window", func() bool {
		return slices.ContainsFunc(probe.Snapshots(1), func(s probes.Snapshot) bool {
			return s.Time.After(sampled) && s.Outcome == probes.Returned && s.DurationNS >= int64(50*time.Millisecond)
		})
	})
}

func TestProbeMayRaiseItsBudgetUpToTheCap(t *testing.T) {
	t.Parallel()
	lab := rig.New(t, "--cpu-budget", "0.01", "--max-cpu-budget", "20").Start("lab")
	raised := lab.Probe(rig.JSON{"function": "main.step", "at": "entry", "limits": rig.JSON{"cpu_budget": 50}})
	ordinary := lab.Probe(rig.JSON{"function": "main.descend"})
	equal(t, "the warning", slices.ContainsFunc(raised.Warnings, func(n probes.Note) bool { return n.Code == "budget_capped" }), true)
	for range 10 {
		lab.Ask("step 500")
		lab.Ask("descend 100")
	}
	raised.Counts(5000)
	ordinary.Await("the ordinary probe to be disarmed", func(p probes.Probe) bool { return p.Counts.Hits > 0 && p.Coverage < 1 })
	equal(t, "the raised probe's coverage", raised.Now().Coverage, 1)
}
