package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

func awaitSum(probe *rig.Probe) probes.Counts {
	return probe.Await("the counts to add up", func(p probes.Probe) bool { return p.Counts.Hits > 0 && rig.AddsUp(p.Counts) }).Counts
}

func TestKilledAgentLeavesAHotTargetWhole(t *testing.T) {
	// Not in parallel: so many uprobes hold up every other attach and detach on the host.
	r := rig.New(t)
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function_pattern": "."})
	if traps := lab.Traps(); traps < 3000 {
		t.Fatalf("only %d traps", traps)
	}
	lab.Ask("work")
	lab.Ask("work")
	probe.Await("hits", func(p probes.Probe) bool { return p.Counts.Hits > 10_000 })
	r.Agent.Kill()
	lab.AwaitNoTraps()
	before := lab.Ask("rounds")
	rig.Until(t, "more work to be done", func() bool { return lab.Ask("rounds") != before })
	equal(t, "the program", lab.Ask("stop"), "ok")
}

func TestTargetsThatExitExecForkOrStopDuringAnAttach(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	exe := r.Install("lab")
	start := func() *rig.Program { return r.StartCommand(exec.Command(exe)) }
	exiting, execing, forking, stopped := start(), start(), start(), start()
	stopped.Signal(syscall.SIGSTOP)
	forking.Tell("spawn 40")

	// The pattern takes in the code that runs between fork and exec.
	wide := r.Create(forking.Spec(rig.JSON{"function_pattern": `^(main|syscall|os|os/exec)\.`}))
	steps := r.Create(forking.Spec(rig.JSON{"function": "main.descend"}))
	exiting.Kill()
	for range 20 {
		equal(t, "the exec", execing.Ask("exec %s started", exe), "started")
	}
	equal(t, "the children", forking.Line(), "ok")
	for _, p := range []*rig.Program{forking, stopped} {
		wide.Instance(p.PID, probes.Active)
		steps.Instance(p.PID, probes.Active)
	}
	stopped.Signal(syscall.SIGCONT)
	equal(t, "more children", forking.Ask("spawn 5"), "ok")
	for _, p := range []*rig.Program{execing, forking, stopped} {
		equal(t, "the program", p.Ask("step 2"), "2")
		rig.Until(t, "a snapshot from each survivor", func() bool {
			p.Ask("descend 0")
			return slices.ContainsFunc(steps.Snapshots(0), func(s probes.Snapshot) bool { return s.PID == p.PID })
		})
	}
	wide.Patch(rig.JSON{"paused": true})
	steps.Patch(rig.JSON{"paused": true})
	awaitSum(wide)
	awaitSum(steps)
	awaitEmptyMaps(r)
	equal(t, "traps", execing.Traps()+forking.Traps()+stopped.Traps(), 0)
}

// childOf returns the one child of a wrapper such as unshare or sh.
func childOf(t testing.TB, pid int) int {
	t.Helper()
	return rig.Eventually(t, fmt.Sprint("a child of ", pid), func() int {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, pid))
		child, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		return child
	}, func(child int) bool { return child != 0 })
}

func TestReusedPIDIsAnotherProcess(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	r.StartServer()
	// Only in a PID namespace of its own can a test choose a pid.
	holder := r.Run(exec.Command("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", "echo ready; exec cat"))
	holder.Line()
	enter := func(args ...string) *rig.Child {
		return r.Run(r.Command("nsenter", append([]string{"--target", fmt.Sprint(childOf(t, holder.PID)), "--pid", "--mount"}, args...)...))
	}
	exe := r.Path("lab") // selected by its pid alone
	rig.CopyFile(t, fixture.Build(t, rig.Source("lab")), exe)
	as500 := func() *rig.Child {
		lab := enter("sh", "-c", `echo 499 >/proc/sys/kernel/ns_last_pid; "$0"; true`, exe)
		equal(t, "pid", lab.Ask("pid"), "500")
		return lab
	}
	first := as500()
	r.Agent = enter(append([]string{rig.Binary(t)}, r.AgentArgs("--select", "pid=500")...)...)
	probe := r.Await(first, 500).Probe(rig.JSON{"target": rig.JSON{"pid": 500}, "function": "main.step"})
	first.Ask("step 1")

	// The agent sleeps through the change.
	agent := childOf(t, r.Agent.PID)
	rig.Must(t, syscall.Kill(agent, syscall.SIGSTOP))
	first.Tell("exec /bin/true")
	first.Wait()
	second := as500()
	second.Ask("step 3")
	rig.Until(t, "the agent to see that its process has gone", func() bool {
		_ = syscall.Kill(agent, syscall.SIGCONT)
		r.Agent.Signal(syscall.SIGCONT) // nsenter stops with its child
		return len(r.Processes()) == 0
	})
	awaitEmptyMaps(r)
	second.Ask("step 3")
	equal(t, "traps", r.Traps(childOf(t, childOf(t, second.PID))), 0)
	equal(t, "counts", probe.Counts(1), probes.Counts{Hits: 1, Stored: 1})
}

func TestExecutableOverwrittenUnderItsInode(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// The twin shares the first's plans, which were read from the file that changes.
	first := r.Start("lab")
	exe, next := first.Listed.Executable, fixture.Build(t, rig.Source("lab"), fixture.Flags("-tags=next", "-gcflags=-N"))
	probe := first.Probe(rig.JSON{"function_pattern": `^main\.(step|twice|quote)$`, "limits": rig.Unlimited})
	twin := r.Start("lab")
	probe.Instance(twin.PID, probes.Active)

	first.Tell("exec /bin/cat")
	rig.Until(t, "the exec", func() bool {
		path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", first.PID))
		return path != exe
	})
	rig.Until(t, "the file to be free", func() bool { return exec.Command("cp", next, exe).Run() == nil })
	second := r.StartCommand(exec.Command(exe))
	equal(t, "the new build", second.Listed.Build, hashOf(t, next))
	for _, p := range []*rig.Program{second, twin} {
		rig.Until(t, "a snapshot from each", func() bool {
			p.Ask("step 1")
			return slices.ContainsFunc(probe.Snapshots(0), func(s probes.Snapshot) bool { return s.PID == p.PID && s.Function == "main.step" })
		})
	}
	for _, s := range probe.Snapshots(2) {
		n, _ := strconv.Atoi(rig.Text(t, s, "n"))
		equal(t, s.Function, rig.Text(t, s, "r0"), strconv.Itoa(map[string]int{"main.step": 2*n + 1, "main.twice": 2 * n}[s.Function]))
	}
}

func TestPageFaultsInsideCapturesOn32Threads(t *testing.T) {
	t.Parallel()
	const calls, captured = 32 * 4, 4200
	lab := rig.New(t).Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.inspect", "limits": rig.JSON{"rate": 10_000, "burst": 10_000, "string": captured}})
	lab.Ask("touch 4")
	equal(t, "stored", probe.Counts(calls).Stored, calls)
	for _, s := range probe.Snapshots(calls) {
		tag, _ := strconv.Atoi(rig.Text(t, s, "tag"))
		if rig.Text(t, s, "pages") != string(rune(tag))+strings.Repeat("\x00", captured-1) {
			t.Fatalf("the snapshot of thread %d holds other bytes", tag)
		}
	}
}

func TestMapWrittenWhileItIsRead(t *testing.T) {
	t.Parallel()
	lab := rig.New(t).Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.look", "limits": rig.Unlimited})
	lab.Ask("churn")
	hits, entries := 0, 0
	rig.Until(t, "a thousand entries", func() bool {
		lab.Ask("look 30")
		hits, entries = hits+30, 0
		for _, s := range probe.Snapshots(hits) {
			// A snapshot is not atomic, so a slot may be caught between its key and its value.
			for _, entry := range rig.Find(t, s, "m").Children {
				if entries++; entry.Value == nil {
					continue
				}
				if n, err := strconv.Atoi(*entry.Value); err != nil || n%7 != 0 || n < 0 || n >= 7*2000 {
					t.Fatalf("the map never held %s", *entry.Value)
				}
			}
		}
		return entries >= 1000
	})
	equal(t, "the program", lab.Ask("stop"), "ok")
	equal(t, "stored", probe.Counts(hits).Stored, uint64(hits))
}
