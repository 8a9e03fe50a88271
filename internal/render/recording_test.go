package render_test

import (
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

func TestRecordingIsListedWithItsSourceAndItsCallees(t *testing.T) {
	number := func(name, text string) []probes.Value {
		return []probes.Value{{Name: name, Type: "int", Kind: "int", Value: &text}}
	}
	const source = "func sum(n int) int {\n\tfor i := range n {\n\t\ttotal += half(i) // \x1b[2J\n\t}\n}\nfunc half(i int) int {\n\treturn i / 2\n}\n"
	half := &probes.Call{
		Function: "example.com/m.half", File: "/src/m.go", Line: 6, Outcome: probes.Returned, DurationNS: 3_000_000,
		Args: number("i", "99"), Results: number("r0", "49"), Steps: []probes.Step{{Line: 7, AtNS: 2000}},
	}
	snap := &probes.Snapshot{Function: "example.com/m.sum", File: "/src/m.go", Line: 1, Outcome: probes.Unfinished}
	snap.Steps = []probes.Step{
		{Line: 2, Round: 100, Changed: number("i", "99"), Skipped: &probes.SkippedSteps{Rounds: 50, Steps: 200}},
		{Line: 3, AtNS: 1000, Changed: number("total", "2450")},
		{Line: 3, AtNS: 2000, Call: half},
	}
	snap.StepsCut = &probes.Note{Code: probes.OverBudget, Reason: "the budget was spent"}
	snap.Unseen = []probes.UnseenLines{{Function: "example.com/m.sum", Lines: []int{4, 5}, Reason: "they are merged"}}

	style := render.Style{Width: 120, Source: func(_, _ string) string { return source }}
	_, got, _ := strings.Cut(style.Snapshot(snap, ""), "\n")
	want := `              … 50 rounds left out, of 200 steps in all
            2 for i := range n {          round 100  i = 99
            3   total += half(i) // \x1b[2J  total = 2450
     3ms      ↳ m.half(i = 99) → 49  in m.go:6
     3ms      │   7 return i / 2
         cut here: the budget was spent
         line 4, 5 of m.sum may have run unseen: they are merged

`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
