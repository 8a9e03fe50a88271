package truth

import (
	"slices"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/e2e/internal/oracle"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/probes"
)

// lost reports whether the compiler has left nothing of a value to show.
func lost(v probes.Value) bool {
	if v.Kind == "struct" && len(v.Children) > 0 {
		return !slices.ContainsFunc(v.Children, func(field probes.Value) bool { return !lost(field) })
	}
	return len(v.Children) == 0 && v.Unavailable != nil && (v.Unavailable.Code == probes.OptimizedOut || v.Unavailable.Code == probes.Unproven)
}

func TestLinesShowTheVariablesThatTheyAreSaidTo(t *testing.T) {
	build := open(t, "testdata/tuned", tuned, `net/url|encoding/csv`)
	build.Options.Source, build.Options.Memo = asBuilt, new(plan.Memo)
	target := build.Start(t)
	target.Wait()
	attached := map[oracle.Place]*direct.Probe{}
	for _, p := range build.placesWithOneSite() {
		attached[p] = target.Attach(probes.Spec{File: p.File, Line: p.Line, Limits: probes.Limits{Rate: 1e-6, Burst: 1, Depth: 1, Items: 1, String: 8}})
	}
	target.Run()
	compared := map[bool]int{}
	for p, probe := range attached {
		said, err := plan.Variables(build.Binary, build.Catalog, probes.Spec{File: p.File, Line: p.Line}, "", build.Options)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range probe.Snapshots {
			for i, v := range slices.Concat(s.Args, s.Locals) {
				if v.Len != nil && *v.Len == 0 || v.Unavailable != nil && v.Unavailable.Code == probes.Unreadable {
					continue // only the hit can tell
				}
				if compared[lost(v)]++; said[i].Name != v.Name || lost(probes.Value{Unavailable: said[i].Unavailable}) != lost(v) {
					t.Errorf("%v: said %+v, showed %s", p, said[i], direct.RenderAll([]probes.Value{v}))
				}
			}
		}
	}
	if compared[true] < 100 || compared[false] < 1000 {
		t.Errorf("too few were compared: %v", compared)
	}
}

// placesWithOneSite returns the subject's lines that can be probed, and have no inlined copies.
func (s *subject) placesWithOneSite() (places []oracle.Place) {
	for _, i := range s.lines {
		line := s.Lines[i]
		if planned, err := s.Compile(probes.Spec{File: line.File, Line: line.Line}); err == nil && len(planned.Captures) == 1 {
			places = append(places, line.Place)
		}
	}
	return places
}
