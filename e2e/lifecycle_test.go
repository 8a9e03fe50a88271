package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

func awaitEmptyMaps(r *rig.Rig) {
	r.T.Helper()
	rig.Eventually(r.T, "the kernel's maps to be empty", r.AgentMetrics, func(metrics map[string]float64) bool {
		for name, value := range metrics {
			if strings.HasPrefix(name, "borescope_agent_bpf_map_entries") && value != 0 {
				return false
			}
		}
		return len(metrics) > 0
	})
}

func TestProbeIsPausedEditedAndRemoved(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.Unlimited})
	lab.Ask("step 2")
	probe.Counts(2)

	probe.Patch(rig.JSON{"paused": true})
	lab.AwaitNoTraps()
	lab.Ask("step 5")
	probe.Patch(rig.JSON{"paused": false})
	rig.Until(t, "the traps to come back", func() bool { return lab.Traps() > 0 })
	probe.Instance(lab.PID, probes.Active)
	lab.Ask("step 1")
	equal(t, "after the pause", rig.Text(t, probe.Snapshots(3)[2], "n"), "8")
	probe.Counts(3)

	probe.Patch(rig.JSON{"log": "step {n}"})
	last := rig.Eventually(t, "a snapshot of the new revision", func() probes.Snapshot {
		lab.Ask("step 1")
		return slices.MaxFunc(probe.Snapshots(3), func(a, b probes.Snapshot) int { return a.Time.Compare(b.Time) })
	}, func(s probes.Snapshot) bool { return s.Revision == probe.Revision })
	contains(t, last.Message, "step ")

	probe.Delete()
	lab.AwaitNoTraps()
	awaitEmptyMaps(r)
}

func TestExpiryDetachesAndKeepsSnapshots(t *testing.T) {
	t.Parallel()
	lab := rig.New(t).Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step"})
	lab.Ask("step 1")
	probe.Snapshots(1)
	probe.Patch(rig.JSON{"ttl": "1s"})
	probe.AwaitState(probes.Expired)
	lab.AwaitNoTraps()
	equal(t, "snapshots", len(probe.Snapshots(1)), 1)
}

func TestRemovingOneProbeDoesNotBlindAnother(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	kept, removed := lab.Probe(rig.JSON{"function": "main.step"}), lab.Probe(rig.JSON{"function": "main.step"})
	removed.Delete()
	hits := 0
	rig.Until(t, "the other probe to go", func() bool {
		lab.Ask("step 100")
		hits += 100
		return r.AgentMetrics()[`borescope_agent_bpf_map_entries{map="instances"}`] == 1
	})
	kept.Counts(hits)
}

func TestProbeFollowsProcessesAsTheyStartExecAndExit(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	probe := r.Create(rig.JSON{"target": rig.JSON{"service": "shop"}, "function": "main.step", "allow": []string{"no_target"}})
	equal(t, "with no process", probe.State, probes.Pending)

	cmd := exec.Command(r.Install("lab"))
	cmd.Env = []string{"OTEL_SERVICE_NAME=shop"}
	shop, other := r.StartCommand(cmd), r.Start("lab")
	probe.Instance(shop.PID, probes.Active)
	other.Ask("step 3")
	shop.Ask("step 1")
	equal(t, "the first build", probe.Snapshots(1)[0].Build, shop.Listed.Build)
	equal(t, "traps in another service", other.Traps(), 0)

	next := r.Install("lab", fixture.Flags("-tags=next"))
	shop.Tell("exec %s", next)
	rig.Eventually(t, "the probe to follow the exec", probe.Instances, func(all []probes.Instance) bool {
		return len(all) == 1 && all[0].Build == hashOf(t, next) && all[0].State == probes.Active
	})
	shop.Ask("step 1")
	equal(t, "the second build", probe.Snapshots(2)[1].Build, hashOf(t, next))

	shop.Kill()
	probe.AwaitState(probes.Pending)
	equal(t, "stored", probe.Counts(2).Stored, 2)
	equal(t, "processes", len(r.Processes()), 1)
	awaitEmptyMaps(r)
}

func TestUnselectedProcessIsNeitherReportedNorTouched(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	exe := r.Install("lab")
	// The very same inode, under a name that no selector matches.
	rig.Must(t, exec.Command("ln", exe, r.Path("lab")).Run())
	outsider := r.Run(exec.Command(r.Path("lab")))
	rig.CopyFile(t, "/bin/sh", r.Path("bin", "sh"))
	r.Run(exec.Command(r.Path("bin", "sh")))
	lab := r.StartCommand(exec.Command(exe))
	probe := lab.Probe(rig.JSON{"function": "main.step"})
	outsider.Ask("step 5")
	lab.Ask("step 1")
	probe.Counts(1)
	equal(t, "processes", len(r.Processes()), 1)
	equal(t, "traps in the outsider", r.Traps(outsider.PID), 0)
	equal(t, "its pid", r.Refusal(rig.JSON{"target": rig.JSON{"pid": outsider.PID}, "function": "main.step"}).Code, probes.NoTarget)

	outsider.Kill()
	_, stderr, status := r.Output(r.AgentArgs("--data", r.Path("other"), "--select", fmt.Sprint("pid=", outsider.PID))...)
	equal(t, "status of an agent whose pid does not exist", status, 1)
	contains(t, stderr, fmt.Sprint("no process with pid ", outsider.PID))
}
