package e2e

import (
	"fmt"
	"slices"
	"strconv"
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

func TestEditsNeitherMissNorRepeatACall(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	paced := r.Start("paced")
	calls := paced.Probe(rig.JSON{"function": "main.handle", "when": "n % 16 == 0", "limits": rig.Unlimited})
	entries := paced.Probe(rig.JSON{"function": "main.handle", "metric": rig.JSON{"name": "handled"}})
	paced.Ask("start 4000 1 0")
	for i := range 6 {
		calls.Patch(rig.JSON{"watch": []string{fmt.Sprint("n + ", i)}})
		entries.Patch(rig.JSON{"when": fmt.Sprint("n > -", i+1)})
		if i%2 == 1 { // the others are overtaken by the next edit
			calls.AwaitState(probes.Active)
			entries.AwaitState(probes.Active)
		}
	}
	total, _ := stopPaced(t, paced)
	entries.Counts(total)
	var seen, want []int
	for _, s := range calls.Snapshots(int(calls.Counts(total).Stored)) {
		equal(t, "the outcome", s.Outcome, probes.Returned)
		n, _ := strconv.Atoi(rig.Text(t, s, "n"))
		seen = append(seen, n)
	}
	for n := 0; n < total; n += 16 {
		want = append(want, n)
	}
	if slices.Sort(seen); !slices.Equal(seen, want) {
		t.Errorf("%d calls were stored, and not each of the %d once", len(seen), len(want))
	}
}

func TestCallThatIsOpenAtAnEditEndsUnderItsOwnRevision(t *testing.T) {
	t.Parallel()
	lab := rig.New(t).Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.wait", "when": "duration() > 0"})
	lab.Ask("hold")
	probe.Patch(rig.JSON{"when": "duration() > 1"})
	probe.AwaitState(probes.Active)
	lab.Ask("release")
	s := probe.Snapshots(1)[0]
	equal(t, "the outcome", s.Outcome, probes.Returned)
	equal(t, "the revision", s.Revision, 1)
	equal(t, "the counts", probe.Counts(1), probes.Counts{Hits: 1, Stored: 1})
	probe.Delete()
	lab.AwaitNoTraps()
}
