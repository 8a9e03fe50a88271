package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// family returns a process and its children.
func family(t testing.TB, pid int) []int {
	all, err := procfs.AllProcs()
	rig.Must(t, err)
	pids := []int{pid}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == pid {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func stop(pids []int) (resume func()) {
	signal := func(s syscall.Signal) {
		for _, pid := range pids {
			_ = syscall.Kill(pid, s) // a child may have ended
		}
	}
	signal(syscall.SIGSTOP)
	return func() { signal(syscall.SIGCONT) }
}

// freeze moves processes to a cgroup v2 of their own, and freezes it.
func freeze(t *testing.T, pids []int) (thaw func()) {
	root := "/sys/fs/cgroup"
	if _, err := os.Stat(root + "/unified"); err == nil {
		root += "/unified"
	}
	group, err := os.MkdirTemp(root, "borescope-test-")
	rig.Must(t, err)
	write := func(name string, value int) error {
		return os.WriteFile(filepath.Join(group, name), fmt.Append(nil, value), 0)
	}
	t.Cleanup(func() {
		rig.Must(t, write("cgroup.kill", 1))
		rig.Until(t, "the cgroup to empty", func() bool { return os.Remove(group) == nil })
	})
	for _, pid := range pids {
		rig.Must(t, write("cgroup.procs", pid))
	}
	rig.Must(t, write("cgroup.freeze", 1))
	return func() { rig.Must(t, write("cgroup.freeze", 0)) }
}

func TestAgentThatCannotRunLosesItsTrapsAndRecovers(t *testing.T) {
	t.Parallel()
	for name, halt := range map[string]func(t *testing.T, pid int) (resume func()){
		"stopped":                   func(_ *testing.T, pid int) func() { return stop([]int{pid}) },
		"stopped with its children": func(t *testing.T, pid int) func() { return stop(family(t, pid)) },
		"frozen":                    func(t *testing.T, pid int) func() { return freeze(t, family(t, pid)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			lab := r.Start("lab")
			probe := lab.Probe(rig.JSON{"function": "main.wait"})
			lab.Ask("hold")
			resume := halt(t, r.Agent.PID)
			began := time.Now()
			lab.AwaitNoTraps()
			t.Logf("the traps were gone after %v", time.Since(began))
			lab.Ask("release")
			time.Sleep(200 * time.Millisecond) // which the coverage must leave out
			resume()

			equal(t, "the call whose end was missed", probe.Snapshots(1)[0].Outcome, probes.Unfinished)
			probe.Await("a call to be seen again", func(p probes.Probe) bool {
				lab.Ask("hold")
				lab.Ask("release")
				return p.Counts.Stored > 1
			})
			probe.Await("the gap to show", func(p probes.Probe) bool { return p.Coverage < 1 })
		})
	}
}

func TestJobControlDetachesFirst(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	lab := r.Run(r.Command(r.Install("lab")))
	lab.Ask("slow 5")
	trace := r.Run(r.Borescope("trace", "--pid", fmt.Sprint(lab.PID), "main.serve", "--cpu-budget", "0", "--rate", "100", "--json"))
	trace.Line()
	for _, signal := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGTTOU} {
		rig.Until(t, "trace to stop", func() bool {
			trace.Signal(signal)
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", trace.PID))
			return strings.Contains(string(stat), ") T ")
		})
		equal(t, "traps once it has stopped", r.Traps(lab.PID), 0)
		trace.Signal(syscall.SIGCONT)
		rig.Until(t, "the probe to come back", func() bool { return r.Traps(lab.PID) > 0 })
	}
	trace.Logged("detached while borescope was stopped")
	trace.Stop()
	if strings.Contains(trace.Stderr(), "is hot") {
		t.Error("the gap is put down to the probe's cost")
	}
}

func TestTraceWhoseOutputIsNotReadLosesItsTraps(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	lab := r.Run(r.Command(r.Install("lab")))
	lab.Ask("slow 1")
	// The pipe is read only once the test has written a line.
	script := `exec 3<&0; "$0" trace --pid "$1" main.serve --cpu-budget 0 --rate 1000 --json | { read -r _ <&3; cat; }`
	pager := r.Run(r.Command("sh", "-c", script, rig.Binary(t), fmt.Sprint(lab.PID)))
	pager.Logged("attached")
	rig.Until(t, "the traps to go", func() bool { return r.Traps(lab.PID) == 0 })
	pager.Tell("more")
	rig.Until(t, "the probe to come back", func() bool { return r.Traps(lab.PID) > 0 })
	lab.Kill()
	pager.Wait()
}
