package e2e

import (
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func TestAgentThatStopsWhileTheServerIsAwayKeepsItsCounts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	snapshots := lab.Probe(rig.JSON{"function": "main.step", "when": "n > 95", "limits": rig.Unlimited})
	metric := lab.Probe(rig.JSON{"function": "main.step", "metric": rig.JSON{"name": "steps"}})
	lab.Ask("step 40")
	metric.Counts(40)
	r.Server.Stop()
	lab.Ask("step 60")
	r.Agent.Stop()

	// A second agent comes and goes with no server either.
	r.Agent = r.Run(r.Borescope(r.AgentArgs()...))
	r.Agent.Logged("agent started")
	r.Agent.Stop()

	r.StartServer()
	r.StartAgent()
	equal(t, "the counts", snapshots.Counts(100), probes.Counts{Hits: 100, Filtered: 95, Stored: 5})
	equal(t, "the metric's counts", metric.Counts(100), probes.Counts{Hits: 100, Stored: 100})
}
