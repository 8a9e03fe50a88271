package e2e

import (
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// lavish is limits under which each hit of testdata/greedy takes 30 KiB or more.
var lavish = rig.JSON{"rate": 10_000, "burst": 10_000, "snapshots": 1_000_000, "string": 32 << 10}

// crowd starts processes of one executable, and places a probe in them all.
func crowd(r *rig.Rig, processes int, spec rig.JSON) ([]*rig.Program, *rig.Probe) {
	exe := r.Install("greedy")
	var children []*rig.Child
	for range processes {
		children = append(children, r.Run(exec.Command(exe)))
	}
	var all []*rig.Program
	for _, c := range children {
		all = append(all, r.Await(c, c.PID))
	}
	probe := r.Create(all[0].Spec(spec))
	for _, p := range all {
		probe.Instance(p.PID, probes.Active)
	}
	return all, probe
}

func TestHeldCallsLeaveRoomForOtherProbesAndProcesses(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	all, greedy := crowd(r, 5, rig.JSON{"function": "main.block", "when": "failed()", "limits": lavish})
	busy, calm := all[:4], all[4]
	modest := calm.Probe(rig.JSON{"function": "main.modest", "when": "failed()"})
	for _, p := range busy {
		p.Ask("block 4500")
	}
	greedy.Await("the pool to refuse", func(p probes.Probe) bool { return p.Counts.Dropped > 0 })

	calm.Ask("modest 3")
	equal(t, "the other probe's counts", modest.Counts(3), probes.Counts{Hits: 3, Stored: 3})
	equal(t, "its argument", rig.Text(t, modest.Snapshots(3)[2], "n"), "2")
	calm.Ask("block 1")
	calm.Ask("release 1")
	equal(t, "the same probe's snapshot from a calm process", greedy.Snapshots(1)[0].PID, calm.PID)
}

func TestFullRingDropsOnlyTheProbeThatFilledIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	p := r.Start("greedy")
	bulky := p.Probe(rig.JSON{"function": "main.bulky", "limits": lavish})
	modest := p.Probe(rig.JSON{"function": "main.modest", "limits": rig.Unlimited})
	r.Agent.Signal(syscall.SIGSTOP)
	p.Tell("bulky 600\nmodest 200")
	p.Line()
	p.Line()
	r.Agent.Signal(syscall.SIGCONT)
	equal(t, "the other probe's counts", modest.Counts(200), probes.Counts{Hits: 200, Stored: 200})
	lossShows(t, bulky, 600, func() { p.Ask("bulky 1") })
}

func TestHeavyProbeIsHeldToTheAgentsBudgetAndDelaysNoOther(t *testing.T) {
	t.Parallel()
	const budget, hits = 0.05, 300
	r := rig.New(t, "--agent-cpu-budget", "5")
	p := r.Start("greedy")
	heavy := p.Probe(rig.JSON{"function": "main.intricate", "limits": lavish})
	modest := p.Probe(rig.JSON{"function": "main.modest"})
	began, before := time.Now(), cpuTime(t, r.Agent.PID)
	p.Ask("intricate %d", hits)
	p.Ask("modest 3")
	modest.Snapshots(3)
	if stored := heavy.Now().Counts.Stored; stored > hits/2 {
		t.Errorf("the modest probe's snapshots came after %d of the heavy one's", stored)
	}

	// It saves two seconds' budget, and reading records and reporting are outside it.
	const slack = 400 * time.Millisecond
	stored := heavy.Await("more snapshots", func(now probes.Probe) bool {
		return now.Counts.Stored > 0 && time.Since(began) > 2*time.Second
	}).Counts.Stored
	used := cpuTime(t, r.Agent.PID) - before
	if allowed := slack + time.Duration(budget*float64(time.Since(began)+2*time.Second)); used > allowed {
		t.Errorf("the agent used %v for %d snapshots, and its budget allows %v", used, stored, allowed)
	}
}

func TestBlockedCallsInManyProcessesDoNotGrowTheAgent(t *testing.T) {
	t.Parallel()
	const processes, calls = 12, 1500 // 540 MiB of entries
	r := rig.New(t)
	all, probe := crowd(r, processes, rig.JSON{"function": "main.block", "limits": lavish})
	for _, p := range all {
		for range calls / 100 {
			p.Ask("block 100") // in steps, so that the ring is not what drops them
			r.AgentMetrics()
		}
	}
	probe.Await("every hit", func(p probes.Probe) bool { return p.Counts.Hits == processes*calls })
	if resident := r.AgentMetrics()["process_resident_memory_bytes"]; resident > 320<<20 {
		t.Errorf("the agent holds %.0f MiB", resident/(1<<20))
	}
	probe.Delete()
	awaitEmptyMaps(r)
}

func TestSampledProbesAreReportedTogether(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "--cpu-budget", "0.1")
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step"})
	probe.Await("the probe to be sampled", func(p probes.Probe) bool {
		lab.Ask("step 2000")
		return p.Counts.Hits > 0 && p.Coverage < 0.8
	})
	statuses := func() float64 { return r.ServerMetrics()["borescope_server_agent_statuses_total"] }
	began, before := time.Now(), statuses()
	stored := probe.Now().Counts.Stored
	probe.Await("snapshots from later turns", func(p probes.Probe) bool {
		lab.Ask("step 2000")
		return p.Counts.Stored > stored && time.Since(began) > 6*time.Second
	})
	if sent := statuses() - before; sent == 0 || sent > 1.25*time.Since(began).Seconds()+1 {
		t.Errorf("%v statuses in %v", sent, time.Since(began))
	}
}

func TestProbeThatIsNotHitSendsNoStatuses(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Start("lab").Probe(rig.JSON{"function": "main.step"})
	since, last := time.Now(), 0.0
	rig.Until(t, "two seconds without a status", func() bool {
		if now := r.ServerMetrics()["borescope_server_agent_statuses_total"]; now != last {
			since, last = time.Now(), now
		}
		return last > 0 && time.Since(since) > 2*time.Second
	})
}
