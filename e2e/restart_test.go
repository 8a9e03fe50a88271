package e2e

import (
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// eachStepOnce checks that the snapshots are those of steps 1 to n, each once.
func eachStepOnce(t *testing.T, probe *rig.Probe, n int) {
	t.Helper()
	snapshots := probe.Snapshots(n)
	equal(t, "snapshots", len(snapshots), n)
	seen := map[string]int{}
	for _, s := range snapshots {
		seen[rig.Text(t, s, "n")]++
	}
	for i := 1; i <= n; i++ {
		if seen[strconv.Itoa(i)] != 1 {
			t.Fatalf("step %d is stored %d times", i, seen[strconv.Itoa(i)])
		}
	}
}

func TestKilledServerLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.Unlimited})
	for range 3 {
		lab.Ask("step 400")
		r.Server.Kill() // with batches in flight
		lab.Ask("step 100")
		r.StartServer()
		probe.Instance(lab.PID, probes.Active)
	}
	equal(t, "counts", probe.Counts(1500), probes.Counts{Hits: 1500, Stored: 1500})
	eachStepOnce(t, probe, 1500)
}

func TestKilledAgentDeliversItsSpoolAndAttachesAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.Unlimited})
	lab.Ask("step 10")
	probe.Counts(10)
	rig.Until(t, "the spool to empty", func() bool { return len(spooled(r)) == 0 })
	r.Server.Kill()
	lab.Ask("step 1")
	rig.Until(t, "a batch to be spooled", func() bool { return len(spooled(r)) > 0 && r.AgentMetrics()["borescope_agent_spool_bytes"] >= 4096 })
	r.Agent.Kill()
	lab.AwaitNoTraps()

	r.StartServer()
	r.StartAgent()
	probe.Instance(lab.PID, probes.Active)
	lab.Ask("step 9")
	eachStepOnce(t, probe, 20)
	if c := probe.Await("the new hits", func(p probes.Probe) bool { return p.Counts.Hits >= 19 }).Counts; c.Hits > 20 {
		t.Errorf("%+v", c)
	}
}

func TestStoppedAgentHandsOverItsLastSnapshotsAndCounts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	steps, open := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.Unlimited}), lab.Probe(rig.JSON{"function": "main.wait"})
	lab.Ask("hold")
	lab.Ask("step 500")
	r.Agent.Stop()
	equal(t, "traps", lab.Traps(), 0)
	equal(t, "stored", steps.Counts(500).Stored, 500)
	equal(t, "the open call", open.Snapshots(1)[0].Outcome, probes.Unfinished)
	equal(t, "the program", lab.Ask("release"), "ok")
}

func TestAgentWithoutAServerDetachesAndLaterReturns(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "--detach-after", "1s")
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step"})
	lab.Ask("step 1")
	r.Server.Kill()
	lab.AwaitNoTraps()
	lab.Ask("step 1")
	r.StartServer()
	probe.Instance(lab.PID, probes.Active)
	lab.Ask("step 1")
	equal(t, "counts", probe.Counts(2), probes.Counts{Hits: 2, Stored: 2})
}

func TestAgentFailsOverToItsOtherServer(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	r.StartServer()
	// Held open and never answered with more than a hang-up, until the server moves here.
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	go func() {
		for conn, err := spare.Accept(); err == nil; conn, err = spare.Accept() {
			_ = conn.Close()
		}
	}()
	spareURL := fmt.Sprint("http://", spare.Addr())
	r.StartAgent("--server", spareURL)
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.Unlimited})
	lab.Ask("step 50")
	r.Server.Kill()
	lab.Ask("step 50")

	rig.Must(t, spare.Close())
	r.URL = spareURL
	r.StartServer()
	r.Agent.Logged("msg=connected server=" + spareURL)
	eachStepOnce(t, probe, 100)
}

func TestAgentSaysWhyItCannotWork(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for args, want := range map[string]string{
		"":                   "1 another agent is using",
		"--select shop":      "2 is not pid=N",
		"--label zone":       "2 is not KEY=VALUE",
		"--cpu-budget -1":    "2 percentage",
		"--server localhost": "2 must start with http",
	} {
		_, stderr, status := r.Output(r.AgentArgs(strings.Fields(args)...)...)
		equal(t, "status with "+args, strconv.Itoa(status), want[:1])
		contains(t, stderr, want[2:])
	}
	cmd := r.Borescope(r.AgentArgs("--data", r.Path("other"))...)
	cmd.Env = append(cmd.Env, "BORESCOPE_AGENT_TOKEN=wrong")
	r.Run(cmd).Logged("401")
}

func spooled(r *rig.Rig) []string {
	files, _ := filepath.Glob(r.Path("agent", "spool", "*.batch"))
	return files
}
