// Package capture tests what probes capture, through the real kernel, against
// fixtures that print what a probe should see.
package capture

import (
	"slices"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

func zoo(t *testing.T) *direct.Target {
	t.Helper()
	return direct.Open(t, fixture.Build(t, "testdata/zoo")).Start(t)
}

func same(t *testing.T, got, want []string) {
	t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("got %d:\n%q\nwant %d:\n%q", len(got), got, len(want), want)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("\n got %s\nwant %s", got[i], want[i])
		}
	}
}

func each(snapshots []*probes.Snapshot, line func(s *probes.Snapshot) string) (lines []string) {
	for _, s := range snapshots {
		lines = append(lines, line(s))
	}
	return lines
}

func TestValuesInsideAnInterface(t *testing.T) {
	target := zoo(t)
	limits := direct.Unlimited()
	limits.Depth++ // for the interface itself
	p := target.Attach(probes.Spec{Function: "main.dynamic", At: probes.AtEntry, Limits: limits})
	for _, scene := range []string{"scalars", "composites", "interfaces", "references", "maps", "displays", "errors", "secrets"} {
		t.Run(scene, func(t *testing.T) {
			want := target.Run(scene)
			same(t, each(p.Snapshots, func(s *probes.Snapshot) string { return direct.Render(s.Args[0].Children[0].Children[0]) }), want)
		})
	}
}

func TestValuesOfKnownTypes(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "main.static"})
	want := target.Run("statics")
	var got []string
	for _, field := range p.Snapshots[0].Args[0].Children[0].Children {
		got = append(got, direct.Render(field))
	}
	same(t, got, want)
}

func TestErrorsHaveTheirChain(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "main.dynamic"})
	target.Run("errors")
	var got []string
	for _, link := range p.Snapshots[3].Args[0].Children[0].Children[0].Chain {
		got = append(got, link.Type+" "+link.Display)
	}
	if len(got) != 6 || !slices.Equal(got[4:], []string{"*fmt.wrapError 0: EOF", "*errors.errorString EOF"}) {
		t.Errorf("%q", got)
	}
}
