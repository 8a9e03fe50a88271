package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// These benchmarks time other processes, so they set their own number of
// rounds. Each reports the median of its rounds, and their least and greatest.
const rounds = 5

func reportRounds(b *testing.B, unit string, values []float64) { b.Log(spread(b, unit, values)) }

// spread reports the median, and describes the range.
func spread(b *testing.B, unit string, values []float64) string {
	slices.Sort(values)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(values[len(values)/2], unit)
	return fmt.Sprintf("%s: median %.4g, from %.4g to %.4g", unit, values[len(values)/2], values[0], values[len(values)-1])
}

func askNumber(b *testing.B, c *rig.Child, format string, args ...any) float64 {
	n, err := strconv.ParseFloat(c.Ask(format, args...), 64)
	rig.Must(b, err)
	return n
}

// BenchmarkRateLimitedHit compares an entry hit that finds no token with a
// bpftrace probe whose filter is false, on the same function.
func BenchmarkRateLimitedHit(b *testing.B) {
	r := rig.New(b)
	exe := r.Install("lab")
	ours, theirs := r.StartCommand(exec.Command(exe)), r.StartCommand(exec.Command(r.Install("lab")))
	plain := askNumber(b, ours.Child, "time 1000000")
	ours.Probe(rig.JSON{"target": rig.JSON{"pid": ours.PID}, "function": "main.step", "at": "entry"})
	r.Run(exec.Command("bpftrace", "-p", fmt.Sprint(theirs.PID), "-e",
		fmt.Sprintf(`uprobe:%s:"main.step" /arg0 == 0x7fffffff12345/ { @n = count() }`, theirs.Listed.Executable)))
	rig.Until(b, "bpftrace to attach", func() bool { return theirs.Traps() > 0 })

	var costs, peers, ratios []float64
	for range rounds {
		cost, peer := askNumber(b, ours.Child, "time 200000")-plain, askNumber(b, theirs.Child, "time 20000")-plain
		costs, peers, ratios = append(costs, cost), append(peers, peer), append(ratios, peer/cost)
	}
	reportRounds(b, "ns/hit", costs)
	reportRounds(b, "bpftrace-ns/hit", peers)
	reportRounds(b, "times-cheaper", ratios)
}

// BenchmarkTightLoop puts a default probe on a 2 ns function, which one thread
// calls without pause. Each round is the probe's first seconds, its costliest.
func BenchmarkTightLoop(b *testing.B) {
	lab := rig.New(b, "--cpu-budget", "1").Start("lab")
	type lap struct{ rate, running float64 }
	race := func() (l lap) {
		_, err := fmt.Sscan(lab.Ask("race 4000"), &l.rate, &l.running)
		rig.Must(b, err)
		return l
	}
	var plain, speeds, running, snapshots []float64
	before := race()
	for range rounds {
		probe := lab.Probe(rig.JSON{"function": "main.hot"})
		probed := race()
		snapshots = append(snapshots, float64(probe.Now().Counts.Stored))
		probe.Delete()
		lab.AwaitNoTraps()
		after := race()
		plain = append(plain, 1e9/after.rate)
		speeds = append(speeds, 200*probed.rate/(before.rate+after.rate))
		running = append(running, 200*probed.running/(before.running+after.running))
		before = after
	}
	reportRounds(b, "unprobed-ns/call", plain)
	reportRounds(b, "%-of-speed", speeds)
	// A neighbour on the same core changes the speed by far more than a probe does, but not this.
	reportRounds(b, "%-of-unstalled-time", running)
	reportRounds(b, "snapshots", snapshots)
}

// BenchmarkFirstSnapshot times a POST to its first stored snapshot, and `dlv
// trace -p` to its first hit, on a function that runs every millisecond.
func BenchmarkFirstSnapshot(b *testing.B) {
	r := rig.New(b, "--cpu-budget", "1")
	lab := r.Start("lab")
	lab.Ask("slow 1")
	var ours, theirs, ratios []float64
	for range rounds {
		began := time.Now()
		probe := r.Create(lab.Spec(rig.JSON{"function": "main.serve"}))
		for len(rig.List[probes.Snapshot](r, "/probes/"+probe.ID+"/snapshots")) == 0 {
			time.Sleep(time.Millisecond)
		}
		took := time.Since(began)
		probe.Delete()
		lab.AwaitNoTraps()

		// Delve gets a process of its own, which need not survive it.
		other := r.Run(exec.Command(r.Install("lab")))
		other.Ask("slow 1")
		cmd := r.Command("dlv", "trace", "-p", fmt.Sprint(other.PID), `^main\.serve$`)
		cmd.Env = append(cmd.Env, "XDG_CONFIG_HOME="+r.Path("config"))
		began = time.Now()
		dlv := r.Run(cmd)
		for !strings.Contains(dlv.Stderr(), "main.serve(") {
			if time.Sleep(time.Millisecond); !dlv.Running() {
				b.Fatal("dlv ended")
			}
		}
		peer := time.Since(began)
		other.Signal(syscall.SIGKILL)
		dlv.Kill()
		ours, theirs, ratios = append(ours, took.Seconds()*1e3), append(theirs, peer.Seconds()*1e3), append(ratios, float64(peer)/float64(took))
	}
	reportRounds(b, "ms", ours)
	reportRounds(b, "dlv-ms", theirs)
	reportRounds(b, "times-sooner", ratios)
}

func cpuTime(b testing.TB, pid int) time.Duration {
	var t unix.Timespec
	rig.Must(b, unix.ClockGettime(int32(^pid<<3|2), &t)) // the process's CPU clock, as clock_getcpuclockid makes it
	return time.Duration(t.Nano())
}

// familyCPUTime counts an agent's watchdog with it.
func familyCPUTime(b testing.TB, pid int) (total time.Duration) {
	for _, member := range family(b, pid) {
		total += cpuTime(b, member)
	}
	return total
}

// BenchmarkIdleAgent measures an agent that has 200 processes and no probe.
func BenchmarkIdleAgent(b *testing.B) {
	const processes, span = 200, 8 * time.Second
	r := rig.New(b)
	exe := r.Install("lab")
	for range processes {
		r.Run(exec.Command(exe))
	}
	rig.Until(b, "every process to be listed", func() bool { return len(r.Processes()) == processes })
	time.Sleep(12 * time.Second) // for the agent to count as idle
	var shares []float64
	for range rounds {
		before := cpuTime(b, r.Agent.PID)
		time.Sleep(span)
		shares = append(shares, 100*float64(cpuTime(b, r.Agent.PID)-before)/float64(span))
	}
	reportRounds(b, "%-of-a-core", shares)
}
