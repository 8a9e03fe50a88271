package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func TestAnActiveProbeGainsValuesWhenSourceIsUploaded(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	exe, _ := buildTill(r)
	p := r.StartCommand(exec.Command(exe))
	probe := p.Probe(rig.JSON{"file": "main.go", "line": 9, "limits": rig.Unlimited})
	p.Ask("x")
	if why := rig.Find(t, probe.Snapshots(1)[0], "total").Unavailable; why == nil || !strings.Contains(why.Reason, "upload-source") {
		t.Errorf("without source, total is unavailable for %+v", why)
	}
	_, stderr, status := r.Output("upload-source", exe, "--server", r.URL)
	equal(t, "the status, with "+stderr, status, 0)
	rig.Until(t, "the value", func() bool {
		p.Ask("x")
		return slices.ContainsFunc(probe.Snapshots(1), func(s probes.Snapshot) bool { return rig.Text(t, s, "total") == "19" })
	})
	awaitSum(probe)
}

// So it is with a probe that was stored before variables needed source.
func TestAProbeThatNeedsSourceFailsUntilItIsUploaded(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	exe, _ := buildTill(r)
	probe := r.Create(rig.JSON{
		"target": rig.JSON{"service": "till"}, "allow": []string{"no_target"}, "file": "main.go", "line": 9, "log": "{total}",
	})
	p := r.StartCommand(exec.Command(exe))
	contains(t, probe.AwaitState(probes.Failed).Diagnosis.Text, "total is unproven", "upload-source")
	p.UploadSource()
	probe.Instance(p.PID, probes.Active)
	p.Ask("x")
	equal(t, "the total", probe.Snapshots(1)[0].Message, "19")
}

func TestTraceAndInspectFindSourceUntilItIsEdited(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	exe, file := buildTill(r)
	p := r.Run(exec.Command(exe))
	trace := r.Run(r.Borescope("trace", "--pid", fmt.Sprint(p.PID), "main.go:9", "--log", "total is {total}", "--count", "1"))
	trace.Logged("attached")
	p.Ask("x")
	if trace.Wait(); !strings.Contains(trace.Stdout(), "total is 19") {
		t.Errorf("trace printed %s", trace.Stdout())
	}
	if _, stderr, status := r.Output("inspect", exe, "main.go:9", "--when", "total > 1"); status != 0 {
		t.Errorf("status %d: %s", status, stderr)
	}
	rig.Must(t, os.WriteFile(file, []byte(strings.Replace(till, "+= 4", "+= 5", 1)), 0o644))
	if _, stderr, status := r.Output("inspect", exe, "main.go:9", "--when", "total > 1"); status != 1 || !strings.Contains(stderr, "--source DIR") {
		t.Errorf("after an edit, status %d: %s", status, stderr)
	}
}
