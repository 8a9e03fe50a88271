package follow

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// These tests have a server, an agent and its governor.

func installOrders(t *testing.T, r *rig.Rig) *exec.Cmd {
	path := filepath.Join(r.Path("bin"), "orders")
	rig.CopyFile(t, fixture.Build(t, "testdata/orders"), path)
	return exec.Command(path)
}

func hasLines(s probes.Snapshot) bool {
	return slices.ContainsFunc(s.Steps, func(step probes.Step) bool { return step.Call == nil })
}

func TestRecordingThroughTheServer(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "--cpu-budget", "1")
	program := r.StartCommand(installOrders(t, r))
	program.UploadSource()

	t.Run("refusals", func(t *testing.T) {
		for field, spec := range map[string]rig.JSON{
			"record":          {"file": "orders/main.go", "line": 19, "record": rig.JSON{}},
			"record.calls":    {"function": "main.total", "record": rig.JSON{"calls": 9}},
			"at":              {"function": "main.total", "at": "entry", "record": rig.JSON{}},
			"within.function": {"function": "main.total", "within": rig.JSON{"when": "n > 1"}},
		} {
			if got := r.Refusal(program.Spec(spec)); got.Code != probes.Invalid || got.Field != field {
				t.Errorf("%v: got %+v", spec, got)
			}
		}
	})

	t.Run("it is disarmed once its rate is spent", func(t *testing.T) {
		p := program.Probe(rig.JSON{"function": "main.total", "record": rig.JSON{}, "limits": rig.JSON{"rate": 0.001, "burst": 1}})
		defer p.Delete()
		if got := p.Now().Record; *got != probes.DefaultRecord() {
			t.Errorf("it records %+v", got)
		}
		rig.Until(t, "the probe to be disarmed", func() bool {
			program.Ask("total 3")
			return program.Traps() == 0
		})
		if s := p.Snapshots(1)[0]; s.StepsTruncated || !hasLines(s) || s.Outcome != probes.Returned {
			t.Errorf("cut by %v, unseen %v", s.StepsCut, s.Unseen)
		}
		p.Await("a diagnosis", func(now probes.Probe) bool {
			return now.Diagnosis.Code == probes.DiagnosisRateLimited && !now.Diagnosis.Trouble
		})
	})

	t.Run("a goroutine that outlives the call is waited for, but not for ever", func(t *testing.T) {
		p := program.Probe(rig.JSON{"function": "main.abandons", "record": rig.JSON{"calls": 2}})
		defer p.Delete()
		program.Ask("abandons")
		s := p.Snapshots(1)[0]
		if !s.StepsTruncated || s.StepsCut.Code != probes.TimeLimit || len(s.Steps) != 1 || s.Outcome != probes.Returned {
			t.Fatalf("cut by %v after %d steps", s.StepsCut, len(s.Steps))
		}
		if call := s.Steps[0].Call; !call.Go || call.Outcome != probes.Unfinished || !call.StepsTruncated || call.Goroutine == s.Goroutine {
			t.Errorf("the goroutine: %+v", call)
		}
	})

	t.Run("the governor's cut is said", func(t *testing.T) {
		p := program.Probe(rig.JSON{"function": "main.total", "record": rig.JSON{}})
		program.Ask("total 3000000")
		s := p.Snapshots(1)[0]
		if !s.StepsTruncated || s.StepsCut.Code != probes.OverBudget || !hasLines(s) || s.Outcome != probes.Unfinished {
			t.Errorf("%s, cut by %v after %d steps", s.Outcome, s.StepsCut, len(s.Steps))
		}
		rig.Call[probes.Probe](r, http.StatusOK, http.MethodPatch, "/probes/"+p.ID, rig.JSON{"record": nil})
		if now := p.Now(); now.Record != nil || now.Revision != 2 {
			t.Errorf("after an edit: %+v", now.Spec)
		}
	})
}

func TestTraceListsARecordingWithItsSource(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	program := r.Run(installOrders(t, r))
	trace := r.Run(r.Borescope("trace", "--pid", fmt.Sprint(program.PID), "main.parse", "--record", "--when", "failed()", "--count", "1",
		"--within", "main.run", "--within-when", `text != "y"`))
	trace.Logged("attached to process")
	for _, text := range []string{"1", "y", "x"} {
		program.Ask("parse %s", text)
	}
	if status := trace.Wait(); status != 0 {
		t.Fatalf("status %d: %s", status, trace.Stderr())
	}
	for _, want := range []string{`n, err := strconv.Atoi(text)`, `↳ strconv.Atoi(s = "x") → 0, `, "return 0, err\n"} {
		if !strings.Contains(trace.Stdout(), want) {
			t.Errorf("%q is missing from:\n%s", want, trace.Stdout())
		}
	}
}
