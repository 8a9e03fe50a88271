//go:build libraries

package known

import (
	"fmt"
	"slices"
	"testing"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/rootless"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// image is the memory of a process that has not started: its executable's data, and zeros.
type image struct{ *gobin.Binary }

func (m image) Read(into []byte, addr uint64) bool {
	data, _ := m.Binary.Read(addr, len(into))
	clear(into)
	copy(into, data)
	return true
}

// The errors in a variable's initial value can be read from a build that this machine cannot run.
func TestErrorsHaveTheSameTextsOnArm64(t *testing.T) {
	wanted := run[[]string](t, start(t), "fixed", 1)
	build := rootless.Open(t, fixture.Build(t, serviceDir, fixture.Arch("arm64"), fixture.Env("CGO_ENABLED=0")))
	build.Options.Source = noSource{}
	spec := atEntry("main.failure")
	for i := range wanted {
		spec.Watch = append(spec.Watch, fmt.Sprintf("fixed[%d]", i))
	}
	spec.When = "errors.Is(fixed[5], syscall.ENOENT) && errors.As(fixed[4], new(*notFound))"
	planned, err := build.Compile(spec)
	fixture.Must(t, err)

	var watches []probes.Value
	decode := func(data []byte) bool {
		s, err := record.NewDecoder(&planned.Schema).Decode(data)
		fixture.Must(t, err)
		watches = s.Watches
		return true
	}
	now := func() uint64 { return 1 << 40 }
	instance := vm.NewInstance(planned.Program.Code, vm.Options{Rate: 1, Burst: 1, Now: now, Send: decode})
	const pcAt, words = 32, 34 // in the kernel's pt_regs
	site, registers := planned.Program.Sites[0], make([]uint64, words)
	entry := build.Binary.FuncsNamed("main.failure")[0].Entry
	offset, err := build.Binary.FileOffset(entry)
	fixture.Must(t, err)
	registers[pcAt] = entry + site.Offset - offset
	hit := vm.Hit{Start: site.Start, Role: site.Role, Registers: registers, Memory: image{build.Binary}}
	fixture.Must(t, new(vm.Machine).Run(instance, hit))

	if len(watches) != len(wanted) {
		t.Fatalf("%d watches of %d: %s", len(watches), len(wanted), planned.Reason(instance.LastReason))
	}
	for i, want := range wanted {
		if got := texts(watches[i]); !slices.Equal(got, want) {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	}
	const getters = `o.Paid() && o.Rank() > 1 && maybe.By() == ""`
	if _, err := build.Compile(probes.Spec{Function: "main.onOrder", When: getters}); err != nil {
		t.Error(err)
	}
	for _, when := range []string{"o.Unpaid()", "o.OddRank() > 0", "o.Positive() > 0"} {
		if _, err := build.Compile(probes.Spec{Function: "main.onOrder", When: when}); err == nil {
			t.Errorf("%s is taken for a getter", when)
		}
	}
}
