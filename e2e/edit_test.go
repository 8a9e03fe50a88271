package e2e

import (
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func TestRevisionCountsStartAgainAtAnEdit(t *testing.T) {
	t.Parallel()
	lab := rig.New(t).Start("lab")
	snapshots := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.Unlimited})
	metric := lab.Probe(rig.JSON{"function": "main.step", "metric": rig.JSON{"name": "steps"}})
	lab.Ask("step 10")
	for _, probe := range []*rig.Probe{snapshots, metric} {
		equal(t, "before an edit", probe.Counts(10), probe.Now().RevisionCounts)
		probe.Patch(rig.JSON{"when": "n > 12"})
		equal(t, "just after one", probe.RevisionCounts, probes.Counts{})
		probe.AwaitState(probes.Active)
	}
	lab.Ask("step 5")
	for _, probe := range []*rig.Probe{snapshots, metric} {
		equal(t, "in all", probe.Counts(15), probes.Counts{Hits: 15, Filtered: 2, Stored: 13})
		equal(t, "since the edit", probe.Now().RevisionCounts, probes.Counts{Hits: 5, Filtered: 2, Stored: 3})
	}
}
