package truth

import (
	"reflect"
	"slices"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/e2e/internal/oracle"
	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/probes"
)

// A line that starts with a comparison is probed at the jump after it, which
// the kernel emulates. The same program at the comparison must see the same.
func TestEmulatedLineSitesShowWhatPlainOnesDo(t *testing.T) {
	build := open(t, "testdata/tuned", tuned, `net/url|encoding/csv`)
	build.Options.Source, build.Options.Memo = asBuilt, new(plan.Memo)
	locator := locate.New(build.Binary, asBuilt)
	target := build.Start(t)
	target.Wait()
	pairs := map[oracle.Place][2]*direct.Probe{}
	for _, p := range build.placesWithOneSite() {
		sites, _ := locator.Line(p.File, p.Line, locate.AllCopies)
		body, _ := build.Binary.Body(sites[0].Func)
		insts, graph := body.Insts, body.Graph
		i, _ := arch.Search(insts, sites[0].PC)
		if i == 0 || insts[i].Flow != arch.Branch || insts[i-1].Class != arch.Compare || graph.BlockOf[i-1] != graph.BlockOf[i] {
			continue
		}
		emulated, err := build.Compile(probes.Spec{File: p.File, Line: p.Line, Limits: probes.Limits{Rate: 1e-6, Burst: limits.Burst, Depth: 1, Items: 8, String: 32}})
		if err != nil {
			t.Fatal(err)
		}
		plain := *emulated
		plain.Program.Sites, plain.Program.Code = slices.Clone(plain.Program.Sites), slices.Clone(plain.Program.Code)
		site, before := &plain.Program.Sites[len(plain.Program.Sites)-1], insts[i-1]
		site.Offset, site.Text = site.Offset-uint64(before.Len), before.Bytes
		plain.Program.Code[site.Start].Imm -= int32(before.Len) // a site's code starts by taking its address from the PC
		pairs[p] = [2]*direct.Probe{target.Install(emulated), target.Install(&plain)}
	}
	target.Arm()
	target.Run()
	compared := 0
	for p, pair := range pairs {
		if got, want := pair[0].Counters().Hits, pair[1].Counters().Hits; got != want {
			t.Fatalf("%v: %d hits, and %d at the plain site", p, got, want)
		}
		for i, got := range pair[0].Snapshots {
			want := pair[1].Snapshots[i]
			if got.Time = want.Time; !reflect.DeepEqual(got, want) {
				t.Errorf("%v: %s, and at the plain site %s", p, direct.RenderAll(got.Locals), direct.RenderAll(want.Locals))
			}
			compared++
		}
	}
	if compared < 300 {
		t.Errorf("only %d snapshots were compared", compared)
	}
}
