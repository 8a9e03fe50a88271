// Package rootless runs a probe on a real program without root or BPF, for tests
// of the planner and the decoder. The program is the test's own child, under
// ptrace. At each site it is stopped, and the interpreter in Go runs on its
// registers and memory. The product itself never uses ptrace.
//
//	build := rootless.Open(t, fixture.Build(t, "testdata/shop"))
//	got := build.Run(t, probes.Spec{Function: "main.checkout", When: "total > 100"}, "an", "argument")
//	// got.Snapshots, got.Counts[vm.CountFiltered], got.Output
package rootless

import (
	"bytes"
	"math"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/index"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Build is an executable for this machine that has been indexed.
type Build struct {
	Path    string
	Binary  *gobin.Binary
	Catalog *catalog.Catalog
	Options plan.Options
	Stdin   string // what each run reads
	// NoKeepers leaves keeper sites unarmed, as the governor does in a hot function.
	NoKeepers bool
	// Meddle, if set, stands between each hit and the program's memory, as another goroutine's writes would.
	Meddle func(vm.Memory) vm.Memory
}

// Result is what a probe saw of one run of a program, from its start to its end.
type Result struct {
	Plan      *plan.Plan
	Snapshots []*probes.Snapshot // in the order in which they were completed; then the unfinished calls
	Series    []probes.Series    // of a metric
	Records   [][]byte           // that all were decoded from
	Counts    [vm.Counters]uint64
	Reason    string // why a hit was last unevaluated

	Output string // standard output and error
	Status unix.WaitStatus
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Open indexes an executable until the test ends.
func Open(t testing.TB, path string) *Build {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	b := &Build{Path: path, Options: plan.Options{Source: source.Func(os.ReadFile)}}
	b.Binary, err = gobin.Open(file, gobin.Options{})
	must(t, err)
	t.Cleanup(func() { _ = b.Binary.Close() })
	b.Catalog, err = index.Build(b.Binary)
	must(t, err)
	return b
}

// Compile plans a probe. If it sets no limits, it gets the default ones with a
// rate that no test reaches.
func (b *Build) Compile(spec probes.Spec) (*plan.Plan, error) {
	if spec.Limits == (probes.Limits{}) {
		spec.Limits = probes.DefaultLimits()
		spec.Limits.Rate, spec.Limits.Burst = 1e9, 1<<30
	}
	return plan.Compile(b.Binary, b.Catalog, spec, b.Options)
}

// Run runs the program with arguments until it ends, under a probe.
func (b *Build) Run(t testing.TB, spec probes.Spec, args ...string) *Result {
	t.Helper()
	planned, err := b.Compile(spec)
	must(t, err)
	return b.RunPlans(t, []*plan.Plan{planned}, args...)[0]
}

// RunPlans is Run for probes that have been planned, all in one run of the
// program. It returns a result for each.
func (b *Build) RunPlans(t testing.TB, plans []*plan.Plan, args ...string) []*Result {
	t.Helper()
	machine := new(vm.Machine)
	var running []*probe
	traps := map[uint64][]handler{}
	for _, planned := range plans {
		p := newProbe(t, planned, machine)
		running = append(running, p)
		if !b.NoKeepers {
			p.instance.ArmKeepers()
		}
		for _, site := range planned.Program.Sites {
			if site.Role == vm.Keeper && b.NoKeepers {
				continue
			}
			traps[site.Offset] = append(traps[site.Offset], b.meddling(p.handler(site)))
		}
	}
	output, status, err := trace(t.TempDir(), append([]string{b.Path}, args...), b.Stdin, traps)
	if err != nil {
		t.Fatalf("tracing %s: %v\n%s", b.Path, err, output)
	}
	var results []*Result
	for _, p := range running {
		p.finish()
		p.result.Output, p.result.Status = output, status
		results = append(results, &p.result)
	}
	return results
}

func (b *Build) meddling(handle handler) handler {
	if b.Meddle == nil {
		return handle
	}
	return func(registers []uint64, memory vm.Memory) error { return handle(registers, b.Meddle(memory)) }
}

// probe is a plan in one process.
type probe struct {
	machine  *vm.Machine
	instance *vm.Instance
	decoder  *record.Decoder
	result   Result
}

func newProbe(t testing.TB, planned *plan.Plan, machine *vm.Machine) *probe {
	p := &probe{machine: machine, decoder: record.NewDecoder(&planned.Schema), result: Result{Plan: planned}}
	decode := func(data []byte) bool {
		p.result.Records = append(p.result.Records, bytes.Clone(data))
		snapshot, err := p.decoder.Decode(bytes.Clone(data))
		if err != nil {
			t.Errorf("decoding a record: %v", err)
		}
		if snapshot != nil {
			p.result.Snapshots = append(p.result.Snapshots, snapshot)
		}
		return true
	}
	p.instance = vm.NewInstance(planned.Program.Code, vm.Options{
		Rate: planned.Limits.Rate, Burst: planned.Limits.Burst, Now: monotonic, Send: decode,
	})
	return p
}

func (p *probe) handler(site vm.Site) handler {
	return func(registers []uint64, memory vm.Memory) error {
		if err := p.machine.Run(litter, vm.Hit{}); err != nil {
			return err
		}
		return p.machine.Run(p.instance, vm.Hit{Start: site.Start, Role: site.Role, Registers: registers, Memory: memory})
	}
}

func (p *probe) finish() {
	p.instance.AbandonAll()
	p.result.Snapshots = append(p.result.Snapshots, p.decoder.Flush(time.Now())...)
	p.result.Series = p.decoder.Series(p.instance.Series())
	p.result.Counts = p.instance.Counts
	p.result.Reason = p.result.Plan.Reason(p.instance.LastReason)
}

// litter fills a machine with garbage, as other probes' hits do in the kernel,
// so that a plan that reads what it has not written fails here too. It has no
// instruction that changes an instance, so all tests can share it.
var litter = func() *vm.Instance {
	const garbage = 0x5a5a5a5a5a5a5a5a
	var a vm.Asm
	a.Registers(vm.RegFirst, math.MaxUint8)
	word, at := a.New(vm.Imm(garbage)), a.New(vm.RegZero)
	a.For(at, vm.Imm(vm.MemoryEnd), vm.Imm(8), func(vm.Label) { a.Store(at, word) })
	for r := int(vm.RegCPU); r <= math.MaxUint8; r++ {
		a.Set(vm.Reg(r), word)
	}
	return vm.NewInstance(a.Code(), vm.Options{})
}()

func monotonic() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every Linux has this clock
	return uint64(now.Nano())
}
