package plan_test

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/oneline"
	"github.com/borescope/borescope/internal/testutil/rootless"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// These tests run what the planner writes on a real program, without root.

const callsSource = "testdata/calls/main.go"

func openCalls(t *testing.T) *rootless.Build {
	return rootless.Open(t, fixture.Build(t, "testdata/calls"))
}

func showCall(s *probes.Snapshot) string {
	end := oneline.Values(s.Results)
	if s.Outcome != probes.Returned {
		end = string(s.Outcome)
	}
	if s.Panic != nil {
		end += " " + oneline.Value(*s.Panic)
	}
	return oneline.Values(s.Args) + " -> " + end
}

func showWatches(s *probes.Snapshot) string { return oneline.Values(s.Watches) }

func expectEach(t *testing.T, r *rootless.Result, show func(*probes.Snapshot) string, want ...string) {
	t.Helper()
	var got []string
	for _, s := range r.Snapshots {
		got = append(got, show(s))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestCallsHaveTheirArgumentsAndTheirEnds(t *testing.T) {
	build := openCalls(t)
	for function, want := range map[string][]string{
		"main.spread": {
			`a=-1 b=2 s="three" list=[4] pair=[5 6] c=1 d=2 e=3 f=4 g=5 h=6 i=7 j=8 k=9 last=10 -> r0=[13 55] r1=true`,
		},
		"main.fail":    {`how="boom" -> panicked (string)"boom"`, `how="exit" -> unfinished`},
		"main.survive": {`how="boom" -> ok=true`},
		"main.first": {
			`list=["x"] -> r0="x"`,
			`list=[&{ID:9 Buyer:"" Stock:nil}] -> r0=&{ID:9 Buyer:"" Stock:nil}`,
		},
	} {
		t.Run(function, func(t *testing.T) { expectEach(t, build.Run(t, probes.Spec{Function: function}), showCall, want...) })
	}
}

func TestRecursiveCallsPairWhileTheStackMoves(t *testing.T) {
	build := openCalls(t)
	var want []string
	for n := range 21 {
		want = append(want, fmt.Sprintf("n=%d -> r0=%d", n, n*(n+1)/2))
	}
	for _, when := range []string{"", "result(0) >= n"} { // sent at the entry, and held until the return
		expectEach(t, build.Run(t, probes.Spec{Function: "main.triangle", When: when}), showCall, want...)
	}
}

func TestConditionsChooseHitsAndTheRestAreCounted(t *testing.T) {
	build := openCalls(t)
	const hits = 5
	for when, want := range map[string][]string{
		`o.Buyer == "bo"`:                         {`item="jam"`, `item="tea"`},
		`o.ID > 0 && o.ID < 3`:                    {`item="jam"`, `item="tea"`},
		`strings.HasPrefix(item, "a")`:            {`item="air"`},
		`len(o.Stock) == 0`:                       {`item="air"`},
		`result(0) == 1`:                          {`item="tea"`},
		`errors.Is(result(1), errSoldOut)`:        {`item="jam"`, `item="tea"`, `item="air"`},
		`result(1) != nil && o.Buyer == "nobody"`: nil,
	} {
		t.Run(when, func(t *testing.T) {
			r := build.Run(t, probes.Spec{Function: "main.place", When: when, Watch: []string{"item"}})
			expectEach(t, r, showWatches, want...)
			captured := uint64(len(want))
			counts := [vm.Counters]uint64{vm.CountHits: hits, vm.CountCaptured: captured, vm.CountFiltered: hits - captured}
			if r.Counts != counts {
				t.Errorf("counts %v, want %v; %s", r.Counts, counts, r.Reason)
			}
		})
	}
}

func TestConditionThatCannotBeEvaluatedSaysWhy(t *testing.T) {
	r := openCalls(t).Run(t, probes.Spec{Function: "main.place", When: "12 / o.ID == 4", Watch: []string{"o.ID"}})
	expectEach(t, r, showWatches, "o.ID=3")
	if r.Counts[vm.CountUnevaluated] != 2 || !strings.Contains(r.Reason, "zero") {
		t.Errorf("counts %v, because %q", r.Counts, r.Reason)
	}
}

func TestCallSaysWhereItReturnedAndWhoMadeIt(t *testing.T) {
	r := openCalls(t).Run(t, probes.Spec{Function: "main.place", When: `o.ID < 2 && item != "air"`})
	show := func(s *probes.Snapshot) string {
		return fmt.Sprint(s.Stack[1].Function, " goroutine ", s.Goroutine, " line ", s.ReturnLine)
	}
	expectEach(t, r, show,
		fmt.Sprint("main.main goroutine 1 line ", fixture.Line(t, callsSource, "accepted")),
		fmt.Sprint("main.main goroutine 1 line ", fixture.Line(t, callsSource, "refused")))
}

func TestLineSeesLocalsAndPackageVariables(t *testing.T) {
	r := openCalls(t).Run(t, probes.Spec{
		File: "calls/main.go", Line: fixture.Line(t, callsSource, "taxed"), Log: "{quantity} cost {net} after {placed}",
	})
	expectEach(t, r, func(s *probes.Snapshot) string { return s.Message }, "3 cost 30 after 2")
}

func TestBurstLimitsSnapshots(t *testing.T) {
	limits := probes.DefaultLimits()
	limits.Rate, limits.Burst = 1e-6, 2
	r := openCalls(t).Run(t, probes.Spec{Function: "main.triangle", At: probes.AtEntry, Watch: []string{"n"}, Limits: limits})
	expectEach(t, r, showWatches, "n=20", "n=19")
	if got := r.Counts[vm.CountRateLimited]; got != 19 {
		t.Errorf("%d hits were limited, want 19", got)
	}
}

func TestMetricSumsByLabel(t *testing.T) {
	r := openCalls(t).Run(t, probes.Spec{Function: "main.place", Metric: &probes.Metric{Name: "ids", Value: "o.ID", By: "item"}})
	var got []string
	for _, s := range r.Series {
		got = append(got, fmt.Sprintf("%s: %v in %d", s.By, s.Sum, s.Count))
	}
	if want := []string{"tea: 5 in 3", "jam: 1 in 1", "air: 0 in 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// An agent would ask its server for each file in turn, while the user waits.
func TestAWidePatternAsksForNoSource(t *testing.T) {
	build := openCalls(t)
	build.Options.Source = source.Func(func(name string) ([]byte, error) {
		t.Errorf("%s was asked for", name)
		return nil, fs.ErrNotExist
	})
	_, err := build.Compile(probes.Spec{FunctionPattern: `^(main|os|fmt|reflect|sync)\.`})
	fixture.Must(t, err)
}
