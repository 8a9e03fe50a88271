package failures

import (
	"slices"
	"testing"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// attachApart installs a probe as the agent does: its failing paths, which it arms, apart from its entries.
func attachApart(t *testing.T, target *direct.Target, spec probes.Spec) (entries, failing *direct.Probe) {
	planned, err := target.Compile(spec)
	fixture.Must(t, err)
	install := func(wantEntries bool, kin *bpf.Instance) *direct.Probe {
		return target.InstallWith(planned, bpf.InstallOptions{Kin: kin, Skip: func(s vm.Site) bool {
			return s.Group >= 0 && (planned.Groups[s.Group].Kind <= plan.Context) != wantEntries
		}})
	}
	entries = install(true, nil)
	failing = install(false, entries.Instance)
	fixture.Must(t, failing.Arm())
	return entries, failing
}

func TestAFailureIsCaughtOnceWithOrWithoutItsEntry(t *testing.T) {
	target := startFaulty(t)
	entries, failing := attachApart(t, target, probes.Spec{Function: "main.check", When: "failed() && qty != 200", Watch: []string{"duration()"}})
	if target.Run("check", 1); failing.Counters().Traps != 0 || len(failing.Plan.Warnings) > 0 {
		t.Errorf("a call that succeeded ran %d traps, and the warnings are %v", failing.Counters().Traps, failing.Plan.Warnings)
	}
	s := only(t, target, failing, "check", 101)
	line := fixture.Line(t, "testdata/faulty/errors.go", "check")
	if !s.EntryUnseen || s.Outcome != probes.Returned || s.DurationNS != 0 || s.ReturnLine != line || len(s.Stack) < 3 || s.Watches[0].Unavailable == nil {
		t.Errorf("got %+v", s)
	}
	wantValues(t, slices.Concat(s.Args, s.Results), map[string]string{"name": "item101", "qty": "101", "r1": "too many of item101"})

	fixture.Must(t, entries.Arm())
	target.Run("check", 200)
	if s := only(t, target, entries, "check", 102); s.EntryUnseen || s.DurationNS == 0 {
		t.Errorf("got %+v", s)
	}
	if e, f := entries.Counters(), failing.Counters(); e.Hits != 2 || e.Filtered != 1 || f.Hits != 1 || e.Open+f.Open != 0 {
		t.Errorf("the entries have %+v, and the failing paths %+v", e, f)
	}
}

func TestAPanicIsCaughtOnceWithOrWithoutItsEntry(t *testing.T) {
	if fixture.GoMinor() < 22 {
		t.Skip("a panic is seen without its entry from Go 1.22")
	}
	target := startFaulty(t)
	entries, failing := attachApart(t, target, probes.Spec{FunctionPattern: `^main\.(check|visit|length|pick)$`, When: "panicked()"})
	run := func(p *direct.Probe, unseen bool) {
		for command, want := range map[string][]string{"negative": {"main.check"}, "nil": {"main.length", "main.visit"}, "index": {"main.pick"}, "map": nil} {
			target.Run(command, 5)
			var got []string
			for _, s := range slices.Concat(entries.Snapshots, failing.Snapshots) {
				if got = append(got, s.Function); s.Outcome != probes.Panicked || s.EntryUnseen != unseen || s.Panic == nil {
					t.Errorf("%s: got %+v", command, s)
				}
				if s.Function == "main.visit" {
					wantValues(t, s.Args, map[string]string{"n": "5"})
				}
				if s.Function == "main.length" && s.Stack[1].Function != "main.visit" {
					t.Errorf("the stack is %+v", s.Stack)
				}
			}
			if slices.Sort(got); !slices.Equal(got, want) || len(p.Snapshots) != len(want) {
				t.Errorf("%s, with the entry unseen: %v: got %q, want %q", command, unseen, got, want)
			}
		}
	}
	run(failing, true)
	fixture.Must(t, entries.Arm())
	run(entries, false)
	entries.Disarm()
	if s := only(t, target, failing, "fatal", 5); s.Function != "main.pick" {
		t.Errorf("got %+v", s)
	}
}

func TestAReturnThatCannotBeToldToFailIsSaidToBeSampled(t *testing.T) {
	planned, err := startFaulty(t).Compile(probes.Spec{Function: "main.hand", When: "failed()"})
	fixture.Must(t, err)
	if len(planned.Warnings) != 1 || planned.Warnings[0].Code != probes.Undecided || !planned.Groups[0].Kind.Covers() {
		t.Errorf("the warnings are %+v, and the groups %+v", planned.Warnings, planned.Groups)
	}
}

func TestAFloodOfOneErrorDoesNotUseUpAnothersRate(t *testing.T) {
	target := startFaulty(t)
	limits := probes.DefaultLimits()
	limits.Rate, limits.Burst = 0.001, 2
	p := target.Attach(probes.Spec{Function: "main.next", When: "failed()", Limits: limits})
	target.Run("flood", 50)
	var got []string
	for _, s := range p.Snapshots {
		got = append(got, s.Results[0].Display)
	}
	if !slices.Equal(got, []string{"EOF", "EOF", "rare"}) || p.Counters().RateLimited != 48 {
		t.Errorf("got %q, with %+v", got, p.Counters())
	}
}
