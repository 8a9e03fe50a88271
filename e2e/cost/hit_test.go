package cost

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

var falseCondition = probes.Spec{Function: "main.step", At: probes.AtEntry, When: "n < 0"}

func BenchmarkEntry(b *testing.B) {
	missed, captured, peer := start(b), start(b), start(b).bpftrace()
	site := missed.Attach(falseCondition).Plan.Program.Sites[0]
	full := captured.Attach(probes.Spec{Function: "main.step", At: probes.AtEntry})
	empty := start(b).emptyUprobes(site.Offset)
	report(b, func(figure func(string, float64)) {
		floor, miss, theirs := empty.time("step", 100_000, 1), missed.time("step", 100_000, 1), peer.time("step", 20_000, 1)
		snapshot := captured.time("step", 10_000, 1)
		if len(full.Snapshots) != 10_000 {
			b.Fatalf("%d snapshots; %+v", len(full.Snapshots), full.Counters())
		}
		figure("empty-ns", floor)
		figure("false-ns", miss)
		figure("snapshot-ns", snapshot)
		figure("bpftrace-ns", theirs)
		figure("false/empty", miss/floor)
		figure("bpftrace/false", theirs/miss)
		figure("bpftrace/snapshot", theirs/snapshot)
	})
}

// BenchmarkBounds prices the look-up of allocations, for a snapshot with 13 strings and slices in the heap.
// Those of the baseline are in the executable, and need none.
func BenchmarkBounds(b *testing.B) {
	target := start(b)
	target.Attach(probes.Spec{Function: "main.step", At: probes.AtEntry})
	report(b, func(figure func(string, float64)) {
		literal, heap := target.cpuTime("literal", 2000), target.cpuTime("step", 2000)
		figure("literal-ns", literal)
		figure("heap-ns", heap)
		figure("heap/literal", heap/literal)
	})
}

// BenchmarkCall compares a call probe that has the default limits with empty
// uprobes where other tracers put theirs.
func BenchmarkCall(b *testing.B) {
	for _, function := range []string{"step", "branch"} {
		b.Run(function, func(b *testing.B) {
			ours, held, empty := start(b), start(b), start(b)
			ours.Attach(probes.Spec{Function: "main." + function, Limits: probes.DefaultLimits()})
			held.Attach(probes.Spec{Function: "main." + function, When: "result(0) < 0"})
			fn := empty.Binary.FuncsNamed("main." + function)[0]
			insts, err := empty.Binary.Decode(fn)
			check(b, err)
			var offsets []uint64
			for i, in := range insts {
				if i == 0 || in.Flow == arch.Return {
					offset, err := empty.Binary.FileOffset(in.PC)
					check(b, err)
					offsets = append(offsets, offset)
				}
			}
			empty.emptyUprobes(offsets...)
			report(b, func(figure func(string, float64)) {
				theirs, call := empty.time(function, 10_000, 1), ours.time(function, 20_000, 1)
				figure("empty-ns", theirs)
				figure("call-ns", call)
				figure("return-condition-ns", held.time(function, 10_000, 1))
				figure("empty/call", theirs/call)
			})
		})
	}
}

// BenchmarkGrowth times one probe's hit while others are armed on cold functions.
func BenchmarkGrowth(b *testing.B) {
	var subjects []subject
	sizes := []int{1, 100, 10_000}
	for _, size := range sizes {
		s := start(b)
		var cold []*plan.Plan
		for f := range s.Catalog.All() {
			if len(cold) < size-1 && (strings.HasPrefix(f.Name, "net/http.") || strings.HasPrefix(f.Name, "crypto/")) {
				if p, err := s.Compile(probes.Spec{Function: f.Name, At: probes.AtEntry}); err == nil {
					cold = append(cold, p)
				}
			}
		}
		for i := range size - 1 {
			s.Install(cold[i%len(cold)])
		}
		s.Attach(falseCondition)
		s.Arm()
		subjects = append(subjects, s)
	}
	report(b, func(figure func(string, float64)) {
		base := subjects[0].time("step", 100_000, 1)
		figure("ns", base)
		figure("2-threads/1", subjects[0].time("step", 100_000, 2)/base)
		for i, s := range subjects[1:] {
			figure(fmt.Sprint(sizes[i+1], "-probes/1"), s.time("step", 100_000, 1)/base)
		}
	})
}

// BenchmarkEmulatedSites reports how many of the sites in net/http and what it
// imports need no single step.
func BenchmarkEmulatedSites(b *testing.B) {
	build := direct.Open(b, fixture.Build(b, "testdata/hot"))
	sites := func(plain bool, role vm.Role) (stepped, all float64) {
		build.Options.PlainSites = plain
		p, err := build.Compile(probes.Spec{FunctionPattern: "."})
		check(b, err)
		for _, s := range p.Program.Sites {
			if s.Role == role && s.Function >= 0 {
				if all++; !s.Emulated {
					stepped++
				}
			}
		}
		return stepped, all
	}
	stepped, entries := sites(false, vm.Entry)
	b.ReportMetric(100*(1-stepped/entries), "%-of-entries")
	stepped, _ = sites(false, vm.Return)
	returns, _ := sites(true, vm.Return)
	b.ReportMetric(100*(1-stepped/returns), "%-of-returns")

	var emulated, lines float64
	locator := locate.New(build.Binary, build.Options.Source)
	for _, file := range build.Catalog.Files {
		numbers, _ := locator.Candidates(file)
		for _, line := range numbers {
			copies, err := locator.Line(file, line, 1)
			if err != nil {
				continue
			}
			insts, _ := build.Binary.Decode(copies[0].Func)
			if lines++; slices.ContainsFunc(insts, func(in arch.Inst) bool { return in.PC == copies[0].PC && in.Emulated }) {
				emulated++
			}
		}
	}
	b.ReportMetric(100*emulated/lines, "%-of-lines")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkTypeWalk plans a probe whose arguments lead to much of net/http.
func BenchmarkTypeWalk(b *testing.B) {
	build := direct.Open(b, fixture.Build(b, "testdata/hot"))
	for _, depth := range []int{3, 32} {
		b.Run(fmt.Sprint("depth ", depth), func(b *testing.B) {
			spec := probes.Spec{Function: "net/http.(*conn).readRequest", At: probes.AtEntry, Limits: probes.DefaultLimits()}
			spec.Limits.Depth = depth
			b.ReportAllocs()
			edges := 0
			for b.Loop() {
				p, err := build.Compile(spec)
				check(b, err)
				edges = len(slices.DeleteFunc(p.Program.Code, func(in vm.Insn) bool { return in.Op != vm.OpFollow }))
			}
			b.ReportMetric(float64(edges), "edges")
		})
	}
}
