package engine

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/agent/internal/discover"
	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

var cycles = flag.Int("cycles", 200, "probes, and processes, that the leak test goes through")

// perRound grows with a long run, since each round waits out the kernel's grace periods.
func perRound() int { return max(50, *cycles/40) }

type leakRig struct {
	t      *testing.T
	e      *Engine
	exe    string
	probes int
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLeakRig(t *testing.T) *leakRig { return newRig(t, governor.Budgets{Process: 100, Host: 200}) }

func newRig(t *testing.T, budgets governor.Budgets) *leakRig {
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		t.Skip("attaching uprobes needs root")
	}
	dir := t.TempDir()
	r := &leakRig{t: t, exe: filepath.Join(dir, "lab")}
	must(t, exec.Command("cp", fixture.Build(t, "../../../e2e/testdata/lab"), r.exe).Run())
	fetch := func(_ context.Context, _, file string) ([]byte, error) { return os.ReadFile(file) }
	var err error
	r.e, err = New(Options{
		Budgets: budgets, Builds: builds.Options{Dir: dir, Fetch: fetch},
		Deliver: func(*probes.Snapshot) bool { return true },
	})
	must(t, err)
	t.Cleanup(r.e.Close)
	selection, err := discover.Select("exe=" + r.exe)
	must(t, err)
	must(t, r.e.Watch(selection))
	return r
}

func (r *leakRig) await(what string, ok func(Totals) bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(r.e.Totals()); time.Sleep(5 * time.Millisecond) {
		if r.e.rescan.raise(); time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s: %+v, %+v", what, r.e.Totals(), r.e.KernelUsage())
		}
	}
}

// round attaches so many probes to so many new processes, leaves a call open
// in each, and then ends either the probes or the processes first.
func (r *leakRig) round(processes, probeCount int) {
	var labs []*exec.Cmd
	var inputs []io.Writer
	for range processes {
		lab := exec.Command(r.exe)
		input, err := lab.StdinPipe()
		must(r.t, err)
		must(r.t, lab.Start())
		defer func() { _ = lab.Process.Kill() }()
		labs, inputs = append(labs, lab), append(inputs, input)
	}
	var desired wire.Desired
	for range probeCount {
		r.probes++
		spec := probes.Spec{Target: probes.Target{Service: "lab"}, Function: "main.wait", Limits: probes.DefaultLimits()}
		if r.probes%2 == 0 {
			spec.When = "result(0)" // its arguments are held in the kernel
		}
		desired.Set = append(desired.Set, wire.Probe{ID: fmt.Sprint(r.probes), Revision: 1, Spec: spec})
	}
	instances, hits := processes*probeCount, r.e.Totals().Counts.Hits
	r.e.Apply(desired)
	r.await("every instance", func(t Totals) bool { return t.Instances[probes.Active] == instances })
	for _, input := range inputs {
		_, err := io.Copy(input, strings.NewReader("hold\n"))
		must(r.t, err)
	}
	r.await("every hit", func(t Totals) bool { return t.Counts.Hits == hits+uint64(instances) })

	settled := func(Totals) bool { return r.e.KernelUsage() == bpf.Usage{} && len(r.e.records.running()) == 0 }
	if probeCount > processes {
		r.e.Apply(wire.Desired{Full: true})
		r.await("the probes to go", settled)
	}
	for _, lab := range labs {
		_ = lab.Process.Kill()
		_ = lab.Wait()
	}
	r.await("the processes to go", func(t Totals) bool { return t.Processes == 0 && settled(t) })
	r.e.Apply(wire.Desired{Full: true})
	r.e.Report(false)
}

type footprint struct {
	descriptors, goroutines int
	heap                    int64
}

func measure() footprint {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	descriptors, _ := os.ReadDir("/proc/self/fd")
	return footprint{len(descriptors), runtime.NumGoroutine(), int64(stats.HeapAlloc)}
}

func TestProbesAndProcessesLeaveNothingBehind(t *testing.T) {
	r := newLeakRig(t)
	cycle := func() {
		r.round(1, perRound())
		r.round(perRound(), 1)
	}
	cycle()
	before := measure()
	for range *cycles / perRound() {
		cycle()
	}
	// The last final tallies are kept on purpose, and maps keep their buckets.
	const slack = 512 << 10
	after := measure()
	for deadline := time.Now().Add(10 * time.Second); ; after = measure() {
		if after.descriptors <= before.descriptors && after.goroutines <= before.goroutines && after.heap <= before.heap+slack {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("from %+v to %+v", before, after)
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Logf("%d probes and %d processes: from %+v to %+v", *cycles, *cycles, before, after)
}
