package record_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/oneline"
	"github.com/borescope/borescope/internal/testutil/rootless"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// tearing is memory in which one word of each marked header is wrong when it is read with its mark.
type tearing struct {
	vm.Memory
	word int
}

func (m tearing) Read(into []byte, addr uint64) bool {
	const mark = 0x7465617274656172
	ok := m.Memory.Read(into, addr)
	for at := 0; at+24 <= len(into); at += 8 {
		if binary.LittleEndian.Uint64(into[at:]) == mark {
			into[at+8+8*m.word] ^= 1
		}
	}
	return ok
}

func named(v probes.Value, name string) (found []probes.Value) {
	if v.Name == name {
		return []probes.Value{v}
	}
	for _, child := range v.Children {
		found = append(found, named(child, name)...)
	}
	return found
}

func TestAHeaderThatChangesDuringTheCopySaysSo(t *testing.T) {
	build := rootless.Open(t, fixture.Build(t, "testdata/torn"))
	spec := probes.Spec{Function: "main.look", At: probes.AtEntry, Limits: deepLimits(), Watch: []string{"static.Text"}}
	for word := range 2 {
		build.Meddle = func(m vm.Memory) vm.Memory { return tearing{m, word} }
		for _, watch := range [][]string{nil, spec.Watch} {
			spec := spec
			spec.Watch = watch
			s := build.Run(t, spec).Snapshots[0]
			roots := probes.Value{Children: append(s.Args, s.Watches...)}
			torn := named(roots, "Torn")
			if want := 16 + len(watch); len(torn) != want {
				t.Fatalf("%d marked values, want %d", len(torn), want)
			}
			for _, v := range torn {
				if v.Unavailable == nil || !strings.Contains(v.Unavailable.Reason, "it was changing") || v.Value != nil || v.Children != nil {
					t.Errorf("with word %d torn, a %s is %s", word, v.Type, oneline.Value(v))
				}
			}
			for _, v := range named(roots, "Kept") {
				if got := oneline.Value(v); got != `"kept"` {
					t.Errorf("a string beside a torn one is %s", got)
				}
			}
		}
	}
}

func TestAHitThatRunsOutOfStepsStillReadsItsHeadersAgain(t *testing.T) {
	build := rootless.Open(t, fixture.Build(t, "testdata/torn"))
	build.Meddle = func(m vm.Memory) vm.Memory { return tearing{m, 1} }
	spec := probes.Spec{Function: "main.tire", At: probes.AtEntry, Limits: deepLimits()}
	spec.Limits.Items = 500
	s := build.Run(t, spec).Snapshots[0]
	if text := oneline.Value(s.Args[1]); !strings.Contains(text, "size_limit") {
		t.Fatalf("the hit was not cut short: %.300s", text)
	}
	if v := named(s.Args[0], "Torn")[0]; v.Unavailable == nil || !strings.Contains(v.Unavailable.Reason, "it was changing") {
		t.Errorf("the torn string is %s", oneline.Value(v))
	}
}

func TestARecordingEndsThoughItsLastStepUsesUpTheHit(t *testing.T) {
	build := rootless.Open(t, fixture.Build(t, "testdata/torn"))
	spec := probes.Spec{Function: "main.tire", Record: new(probes.DefaultRecord()), Limits: deepLimits()}
	spec.Limits.Items = 500
	all := build.Run(t, spec).Snapshots
	if len(all) != 1 || all[0].Outcome != probes.Returned || len(all[0].Steps) != 2 || all[0].StepsTruncated {
		t.Fatalf("got %d recordings: %.2000s", len(all), fmt.Sprintf("%+v", all))
	}
	if result := all[0].Results[0]; result.Len == nil || *result.Len != 500 {
		t.Errorf("the result is %.300s", oneline.Value(result))
	}
}
