package failures

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/testutil/oneline"
	"github.com/borescope/borescope/probes"
)

func wantPanic(t *testing.T, s *probes.Snapshot, text string, recovered bool) {
	t.Helper()
	if got := oneline.Value(*s.Panic); !strings.Contains(got, text) || s.Recovered == nil || *s.Recovered != recovered {
		t.Errorf("the panic is %s, recovered: %v; want %q, %v", got, s.Recovered, text, recovered)
	}
}

func TestAPanicHasItsLineAndItsVariables(t *testing.T) {
	target := startFaulty(t)
	p := target.Attach(withFrames(probes.Spec{On: probes.OnPanic}, 3))

	s := only(t, target, p, "index", 4)
	wantPanic(t, s, "index out of range [5] with length 3", true)
	wantPlace(t, s.Stack[0], "main.pick", "panics.go", "pick")
	wantValues(t, slices.Concat(s.Args, s.Locals), map[string]string{"at": "5", "items": "8"})

	// A function without a frame is skipped over by its caller's frame pointer.
	s = only(t, target, p, "nil", 6)
	wantPanic(t, s, "nil pointer dereference", true)
	wantPlace(t, s.Stack[0], "main.length", "panics.go", "length")
	wantPlace(t, s.Stack[1], "main.visit", "panics.go", "visit")
	if runtime.GOARCH == "amd64" { // elsewhere a signal's registers are not kept
		wantValues(t, s.Args, map[string]string{"o": "nil", "extra": "6"})
	}
	wantValues(t, s.Stack[1].Variables, map[string]string{"n": "6"})

	s = only(t, target, p, "map", 1)
	wantPanic(t, s, "assignment to entry in nil map", true)
	wantPlace(t, s.Stack[0], "main.count", "panics.go", "count")

	s = only(t, target, p, "fatal", 9)
	wantPanic(t, s, "index out of range [10]", false)
	wantValues(t, s.Locals, map[string]string{"at": "10"})
}

func TestEachOfNestedPanicsSaysWhetherItWasRecovered(t *testing.T) {
	target := startFaulty(t)
	p := target.Attach(probes.Spec{On: probes.OnPanic})
	for command, firstRecovered := range map[string]bool{"again": true, "replaced": false} {
		if target.Run(command); len(p.Snapshots) != 2 {
			t.Fatalf("%s made %d snapshots", command, len(p.Snapshots))
		}
		wantPanic(t, p.Snapshots[0], "second", true)
		wantPanic(t, p.Snapshots[1], "first", firstRecovered)
	}

	target.Run("exit")
	p.Disarm()
	if target.Collect(); len(p.Snapshots) != 1 || p.Snapshots[0].Recovered != nil || p.Snapshots[0].Panic == nil {
		t.Errorf("a panic whose process ended in a deferred call made %+v", p.Snapshots)
	}
}
