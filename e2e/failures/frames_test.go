package failures

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/oneline"
	"github.com/borescope/borescope/probes"
)

func startFaulty(t *testing.T) *direct.Target {
	target := direct.Open(t, fixture.Build(t, "testdata/faulty")).Start(t)
	target.Run("start")
	return target
}

func withFrames(spec probes.Spec, frames int) probes.Spec {
	spec.Limits = direct.Unlimited()
	spec.Limits.Frames = frames
	return spec
}

// only runs a command, which must make one snapshot.
func only(t *testing.T, target *direct.Target, p *direct.Probe, command ...any) *probes.Snapshot {
	t.Helper()
	if target.Run(command...); len(p.Snapshots) != 1 {
		t.Fatalf("%v made %d snapshots, and the counts are %+v", command, len(p.Snapshots), p.Counters())
	}
	return p.Snapshots[0]
}

func wantPlace(t *testing.T, f probes.Frame, function, file, marker string) {
	t.Helper()
	if line := fixture.Line(t, "testdata/faulty/"+file, marker); f.Function != function || f.Line != line {
		t.Errorf("the frame is %s:%d, want %s:%d", f.Function, f.Line, function, line)
	}
}

// wantValues checks that some variables, each on one line, contain a text.
func wantValues(t *testing.T, values []probes.Value, want map[string]string) {
	t.Helper()
	for name, text := range want {
		i := slices.IndexFunc(values, func(v probes.Value) bool { return v.Name == name })
		if i < 0 {
			t.Errorf("there is no %s among %s", name, oneline.Values(values))
		} else if got := oneline.Value(values[i]); !strings.Contains(got, text) {
			t.Errorf("%s is %s (%+v), want %s in it", name, got, values[i].Unavailable, text)
		}
	}
}

func TestAnErrorComesWithItsLinesVariablesAndItsCallers(t *testing.T) {
	target := startFaulty(t)
	p := target.Attach(withFrames(probes.Spec{On: probes.OnError}, 1))
	if target.Run("ship", 1); p.Counters().Traps != 0 {
		t.Errorf("a call that succeeded ran %d traps", p.Counters().Traps)
	}
	s := only(t, target, p, "ship", 150)
	wantPlace(t, s.Stack[0], "main.ship", "errors.go", "ship")
	wantPlace(t, s.Stack[1], "main.serve", "errors.go", "serve")
	if s.Error.Display != "too heavy by 100" || s.Outcome != "" || s.DurationNS != 0 || s.Stack[2].Variables != nil {
		t.Errorf("got %+v with the error %+v", s, s.Error)
	}
	wantValues(t, slices.Concat(s.Args, s.Locals), map[string]string{"grams": "300", "limit": "200"})
	wantCaller(t, s)

	s = only(t, target, p, "parse", 2)
	wantPlace(t, s.Stack[0], "main.parse", "errors.go", "parse")
	wantValues(t, append(s.Args, *s.Error), map[string]string{"text": `"xx"`, "error": "invalid syntax"})
}

func TestAnErrorThatIsBornInAnInlinedFunctionHasItsVariables(t *testing.T) {
	target := startFaulty(t)
	s := only(t, target, target.Attach(withFrames(probes.Spec{On: probes.OnError}, 1)), "seat", 41)
	if s.Function != "main.guest" || !s.Stack[0].Inlined {
		t.Fatalf("it is born in %+v", s.Stack[0])
	}
	wantValues(t, slices.Concat(s.Args, s.Locals), map[string]string{"id": "42", "ok": "false"})
	wantValues(t, s.Stack[1].Variables, map[string]string{"number": "41"})
}

func TestAnErrorIsReadWhenALoopHasFilledItIn(t *testing.T) {
	target := startFaulty(t)
	if s := only(t, target, target.Attach(probes.Spec{On: probes.OnError}), "join", 0); s.Error.Display != "rare\nEOF" {
		t.Errorf("the error is %s", oneline.Value(*s.Error))
	}
}

func TestAnErrorsVariablesMayPointToAPackageVariableThatStartedAsZeros(t *testing.T) {
	target := startFaulty(t)
	p := target.Attach(withFrames(probes.Spec{On: probes.OnError}, 0))
	wantValues(t, only(t, target, p, "home", 0).Args, map[string]string{"to": `"UK"`})
}

// wantCaller checks the variables of serve, for the command ship 150.
func wantCaller(t *testing.T, s *probes.Snapshot) {
	t.Helper()
	caller := s.Stack[1].Variables
	wantValues(t, caller, map[string]string{"grams": "150", "order": `"UK"`, "apiKey": "redacted"})
	wantValues(t, caller, map[string]string{"order": `"gift"`})
	for _, v := range caller {
		if text := oneline.Value(v); strings.Contains(text, "hunter2") || strings.Contains(text, "kkkk") {
			t.Errorf("%s has a secret: %s", v.Name, text)
		}
	}
}

func TestAnyProbeCanCaptureItsCallersVariables(t *testing.T) {
	line := fixture.Line(t, "testdata/faulty/errors.go", "ship checks")
	target := startFaulty(t)
	for _, spec := range []probes.Spec{{Function: "main.ship"}, {Function: "main.ship", When: "failed()"}, {File: "faulty/errors.go", Line: line}} {
		wantCaller(t, only(t, target, target.Attach(withFrames(spec, 2)), "ship", 150))
	}
}

func TestAConditionTestsTheError(t *testing.T) {
	target := startFaulty(t)
	for when, command := range map[string]string{
		`strings.Contains(error.Error(), "heavy")`: "ship",
		`errors.Is(error, strconv.ErrSyntax)`:      "parse",
	} {
		p := target.Attach(probes.Spec{On: probes.OnError, When: when, Log: "it is {error}"})
		for _, other := range []string{"ship", "parse", "check"} {
			if target.Run(other, 150); (len(p.Snapshots) == 1) != (other == command) {
				t.Errorf("%s made %d snapshots when %s", other, len(p.Snapshots), when)
			} else if other == command && p.Snapshots[0].Message != "it is "+p.Snapshots[0].Error.Display {
				t.Errorf("the message is %q", p.Snapshots[0].Message)
			}
		}
	}
}

func TestAProbeOnErrorsCanBeNarrowedAndCounted(t *testing.T) {
	target := startFaulty(t)
	narrow := target.Attach(probes.Spec{On: probes.OnError, Function: "main.parse"})
	counted := target.Attach(probes.Spec{On: probes.OnError, Metric: &probes.Metric{Name: "errors"}})
	target.Run("ship", 150)
	only(t, target, narrow, "parse", 1)
	if series := counted.Aggregated(); narrow.Counters().Hits != 1 || len(series) != 1 || series[0].Count != 2 {
		t.Errorf("one probe has %+v, and the other %+v", narrow.Counters(), series)
	}
}

func TestAStackGoesOnThroughC(t *testing.T) {
	target := direct.Open(t, fixture.Build(t, "testdata/native", fixture.Env("CGO_ENABLED=1"))).Start(t)
	s := only(t, target, target.Attach(probes.Spec{Function: "main.inner"}), "go")
	var got []string
	for _, f := range s.Stack {
		if f.Unnamed || strings.HasPrefix(f.Function, "main.") && !strings.Contains(f.Function, "_") {
			got = append(got, f.Function)
		}
	}
	want := []string{"main.inner", "main.back", "(C code)", "main.outer", "main.back", "(C code)", "main.outer", "main.main"}
	if !slices.Equal(got, want) || s.StackTruncated {
		t.Errorf("got %q, truncated: %v; want %q", got, s.StackTruncated, want)
	}
}

func TestACheckMayStopEarlyAndThePlanGoesOn(t *testing.T) {
	build := direct.Open(t, fixture.Build(t, "testdata/faulty"))
	build.Options.Modules, build.Options.Deadline = new(plan.Modules), time.Now()
	check, err := build.Compile(probes.Spec{On: probes.OnError})
	if err != nil || len(check.Warnings) != 1 || check.Warnings[0].Code != probes.Unchecked {
		t.Fatalf("got %+v, %v", check, err)
	}
	if _, err := build.Compile(probes.Spec{On: probes.OnError, When: "absent > 1"}); err == nil {
		t.Error("a wrong condition passed the check")
	}
	build.Options.Deadline = time.Time{}
	target := build.Start(t)
	only(t, target, target.Attach(probes.Spec{On: probes.OnError}), "ship", 150)
}

var plugins = flag.Bool("plugins", false, "test with a plugin, for which the runtime is compiled again")

func TestAPluginsFrameIsMarked(t *testing.T) {
	if !*plugins {
		t.Skip("needs -plugins")
	}
	cgo := fixture.Env("CGO_ENABLED=1")
	plugin := fixture.Build(t, "testdata/plugin", cgo, fixture.Flags("-buildmode=plugin"))
	target := direct.Open(t, fixture.Build(t, "testdata/host", cgo)).Start(t, plugin)
	s := only(t, target, target.Attach(probes.Spec{Function: "main.inner"}), "go")
	if f := s.Stack[1]; !f.Unnamed || f.Address == "" || s.Stack[2].Function != "main.main" {
		t.Errorf("got %+v", s.Stack)
	}
}
