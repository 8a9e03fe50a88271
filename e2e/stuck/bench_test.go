package stuck

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// These benchmarks time other processes, so they set their own number of rounds.
var (
	rounds = flag.Int("rounds", 5, "of each benchmark")
	many   = flag.Int("goroutines", 100_000, "in the benchmarks' target")
)

// figures are by unit, with one for each round.
type figures map[string][]float64

func (f figures) add(unit string, value float64) { f[unit] = append(f[unit], value) }

// report gives each unit's median, and logs the ranges.
func (f figures) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	var ranges []string
	for unit, values := range f {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
		ranges = append(ranges, fmt.Sprintf("%s %.3g to %.3g", unit, values[0], values[len(values)-1]))
	}
	slices.Sort(ranges)
	b.Log(strings.Join(ranges, "; "))
}

type cost struct{ seconds, peakMiB float64 }

// costUntil runs a command until a line of its output has some text, and samples its anonymous memory meanwhile.
func costUntil(b *testing.B, text string, cmd *exec.Cmd) (c cost) {
	stdout, err := cmd.StdoutPipe()
	rig.Must(b, err)
	began, seen := time.Now(), make(chan bool)
	rig.Must(b, cmd.Start())
	go func() {
		lines := bufio.NewScanner(stdout)
		for lines.Scan() && !strings.Contains(lines.Text(), text) {
		}
		seen <- strings.Contains(lines.Text(), text)
	}()
	for tick := time.Tick(5 * time.Millisecond); c.seconds == 0; {
		select {
		case <-tick:
		case ok := <-seen:
			if c.seconds = time.Since(began).Seconds(); !ok {
				b.Fatalf("%v ended without %q", cmd, text)
			}
		}
		proc, _ := procfs.NewProc(cmd.Process.Pid) // one that has ended has no memory
		status, _ := proc.NewStatus()
		c.peakMiB = max(c.peakMiB, float64(status.RssAnon)/(1<<20))
	}
	_, _ = io.Copy(io.Discard, stdout)
	_ = cmd.Wait()
	return c
}

// ours is the whole command with its default flags and an empty cache, variables and all.
func ours(b *testing.B, r *rig.Rig, pid int) cost {
	cmd := r.Borescope("goroutines", "--pid", fmt.Sprint(pid), "--variables")
	cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+b.TempDir())
	return costUntil(b, " goroutines in ", cmd)
}

// delve lists one line for each goroutine, with no stacks and no variables.
func delve(b *testing.B, r *rig.Rig, pid int) cost {
	cmd := r.Command("dlv", "attach", fmt.Sprint(pid), "--allow-non-terminal-interactive")
	cmd.Env = append(cmd.Env, "XDG_CONFIG_HOME="+b.TempDir())
	cmd.Stdin = strings.NewReader("goroutines\nquit\nn\n")
	return costUntil(b, " goroutines]", cmd)
}

func crowdOf(r *rig.Rig, goroutines int) *rig.Child {
	c := r.Run(crowd(r, r.Install("crowd"), "eu"))
	c.Ask("spawn %d", goroutines)
	return c
}

func BenchmarkGoroutinesBesideDelve(b *testing.B) {
	r, f := rig.Empty(b), figures{}
	subject := crowdOf(r, *many)
	for range *rounds {
		we, they := ours(b, r, subject.PID), delve(b, r, subject.PID)
		f.add("s", we.seconds)
		f.add("dlv-s", they.seconds)
		f.add("time/dlv", we.seconds/they.seconds)
		f.add("memory/dlv", we.peakMiB/they.peakMiB)
	}
	f.report(b)
}

// The target wakes every 100 µs, and keeps its longest time between two wakings.
func BenchmarkGoroutinesStall(b *testing.B) {
	r, f := rig.Empty(b), figures{}
	subject := crowdOf(r, *many)
	subject.Ask("beat")
	stallMS := func(during func()) float64 {
		subject.Ask("stall")
		during()
		ns, err := strconv.ParseFloat(subject.Ask("stall"), 64)
		rig.Must(b, err)
		return ns / 1e6
	}
	other := crowdOf(r, *many)
	for round := range 3 * *rounds {
		var took cost
		looked := stallMS(func() { took = ours(b, r, subject.PID) })
		alone := stallMS(func() { time.Sleep(time.Duration(took.seconds * float64(time.Second))) })
		f.add("ms", looked)
		f.add("alone-ms", alone)
		f.add("stall/alone", looked/alone)
		// The same work on the same cores, but in another process, tells sharing a machine from being read.
		f.add("beside-ms", stallMS(func() { ours(b, r, other.PID) }))
		if round < *rounds {
			f.add("debug2-ms", stallMS(func() { subject.Ask("dump") }))
		}
	}
	f.report(b)
}

func BenchmarkGoroutinesGrowth(b *testing.B) {
	r, f := rig.Empty(b), figures{}
	tenth, whole := crowdOf(r, *many/10), crowdOf(r, *many)
	for range *rounds {
		small, large := ours(b, r, tenth.PID), ours(b, r, whole.PID)
		f.add("MiB", large.peakMiB)
		f.add("time-growth", large.seconds/small.seconds)
		f.add("memory-growth", large.peakMiB/small.peakMiB)
	}
	f.report(b)
}
