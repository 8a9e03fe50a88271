package capture

import (
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/probes"
)

// wantIfShown checks the variables that have a value.
func wantIfShown(t *testing.T, values []probes.Value, want map[string]string) {
	t.Helper()
	for _, v := range values {
		if text, known := want[v.Name]; known && v.Unavailable == nil && direct.Render(v) != text {
			t.Errorf("%s is %s, want %s", v.Name, direct.Render(v), text)
		}
	}
}

func TestResultsAfterARecoveredPanicAreNotThoseOfTheReturn(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "main.resume"})
	if target.Run("resume"); len(p.Snapshots) != 2 {
		t.Fatalf("%d snapshots", len(p.Snapshots))
	}
	wantIfShown(t, p.Snapshots[0].Results, map[string]string{"r0": "9.5", "r1": "0.25"})
	wantIfShown(t, p.Snapshots[1].Results, map[string]string{"r0": "0"})
	same(t, []string{direct.Render(p.Snapshots[1].Results[1])}, []string{"0"})
}

// seenFromTidy returns the variables of a function, as each of its two deferred calls of tidy has them.
func seenFromTidy(t *testing.T, function string) (calls [][]probes.Value) {
	t.Helper()
	target, limits := zoo(t), direct.Unlimited()
	limits.Frames = 5
	p := target.Attach(probes.Spec{Function: "main.tidy", Limits: limits})
	if target.Run(function); len(p.Snapshots) != 2 {
		t.Fatalf("%d snapshots", len(p.Snapshots))
	}
	for _, s := range p.Snapshots {
		at := slices.IndexFunc(s.Stack, func(f probes.Frame) bool { return f.Function == "main."+function })
		if at < 0 || len(s.Stack[at].Variables) == 0 {
			t.Fatalf("the stack is %+v", s.Stack)
		}
		calls = append(calls, s.Stack[at].Variables)
	}
	return calls
}

func TestACallerThatResumesAfterAPanicHasNoValueThatItNeverAssigned(t *testing.T) {
	calls := seenFromTidy(t, "resume")
	wantIfShown(t, calls[0], map[string]string{"stage": "2", "early": "9.5", "late": "2.5"})
	wantIfShown(t, calls[1], map[string]string{"stage": "1", "early": "9.5", "late": "none"})
}

func TestACallerHasWhatItsEarlierDeferredCallsAssigned(t *testing.T) {
	calls := seenFromTidy(t, "unwind")
	for _, variables := range calls {
		wantIfShown(t, variables, map[string]string{"stage": "5", "n": "6", "total": "7"})
	}
	if panicking := direct.RenderAll(calls[1]); !strings.Contains(panicking, "n=6 total=7") {
		t.Errorf("while it panics, it has %s", panicking)
	}
}
