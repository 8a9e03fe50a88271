package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/rootless"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

func linesLine(t testing.TB, marker string) int {
	return fixture.Line(t, rig.Source("lines/main.go"), marker)
}

// onLine adds a marked line of testdata/lines to a probe.
func onLine(t testing.TB, marker string, spec rig.JSON) rig.JSON {
	spec["file"], spec["line"], spec["limits"] = "lines/main.go", linesLine(t, marker), rig.Unlimited
	return spec
}

func startLines(t testing.TB, agentFlags ...string) (*rig.Rig, *rig.Program) {
	r := rig.New(t, agentFlags...)
	lines := r.Start("lines")
	lines.UploadSource()
	return r, lines
}

func TestKeepersAreForetoldAndCharged(t *testing.T) {
	t.Parallel()
	r, lines := startLines(t)
	foretold := func(spec rig.JSON) int64 {
		return rig.Call[probes.Probe](r, http.StatusOK, http.MethodPost, "/probes?dry_run=true", lines.Spec(spec)).Cost.MissNS
	}
	keeping, plain := onLine(t, "rare", rig.JSON{"log": "{fee}"}), onLine(t, "rare", rig.JSON{"log": "here"})
	if with, without := foretold(keeping), foretold(plain); with <= without {
		t.Errorf("a hit is to cost %d ns with a keeper, and %d without", with, without)
	}

	keeper, other := lines.Probe(keeping), lines.Probe(plain)
	lines.Ask("start 1000")
	keeper.Await("a charge for calls that are not hits", func(p probes.Probe) bool { return p.CPUSeconds > 0 })
	lines.Ask("stop")
	equal(t, "hits", keeper.Now().Counts.Hits, 0)
	equal(t, "the cost with no keeper", other.Now().CPUSeconds, 0)
	lines.Ask("rare 3")
	equal(t, "the fee", keeper.Snapshots(1)[0].Message, "21")
}

func TestARareLineStaysArmedWhenItsKeepersAreNot(t *testing.T) {
	t.Parallel()
	_, lines := startLines(t, "--cpu-budget", "1")
	plain, tested := lines.Probe(onLine(t, "rare", rig.JSON{})), lines.Probe(onLine(t, "rare", rig.JSON{"when": "fee < 0"}))
	runs := 0
	feeOfNextRun := func() probes.Value {
		lines.Ask("rare 3")
		runs++
		return rig.Find(t, plain.Snapshots(runs)[runs-1], "fee")
	}
	equal(t, "the fee, while all is quiet", *feeOfNextRun().Value, "21")

	lines.Ask("start 100000")
	missing := rig.Eventually(t, "the keepers to be disarmed", feeOfNextRun, func(v probes.Value) bool {
		return v.Value == nil || *v.Value != "21"
	})
	if missing.Unavailable == nil || !strings.Contains(missing.Unavailable.Reason, "runs too often") {
		t.Fatalf("the fee is %+v", missing)
	}
	said := tested.Await("a hit that cannot be tested", func(p probes.Probe) bool {
		feeOfNextRun()
		return p.Diagnosis.Code == probes.DiagnosisUnevaluated
	})
	contains(t, said.Diagnosis.Text, "runs too often", "CPU budget")

	lines.Ask("stop")
	rig.Eventually(t, "the keepers to be back", feeOfNextRun, func(v probes.Value) bool { return v.Value != nil && *v.Value == "21" })
	for _, probe := range []*rig.Probe{plain, tested} {
		probe.Counts(runs)
		equal(t, "coverage", probe.Now().Coverage, 1)
	}
}

func TestCallsOfAConditionalMoveAreItsRuns(t *testing.T) {
	t.Parallel()
	r, lines := startLines(t, "--cpu-budget", "1")
	spec := onLine(t, "a conditional move", rig.JSON{"metric": countMetric})
	delete(spec, "limits")
	probe := lines.Probe(spec)
	lines.Ask("start 30000")
	rig.Until(t, "the load to have run", func() bool { return seriesOf(r, probe).ActiveSeconds > 5 })
	truth, err := strconv.ParseUint(lines.Ask("stop"), 10, 64)
	rig.Must(t, err)
	probe.Patch(rig.JSON{"paused": true})
	lines.AwaitNoTraps()
	r.Agent.Stop()
	status := probe.Await("the counts to add up", func(p probes.Probe) bool { return rig.AddsUp(p.Counts) }).Status
	if calls := status.Calls; status.Counts.Hits >= truth || calls.AtLeast > truth || calls.AtMost != nil && *calls.AtMost < truth {
		t.Errorf("the line ran %d times, and the status says %s", truth, render.Counts(&status, "counted"))
	}
}

// Of the two copies of clamp, both run their line for 5, one for 15 and none for 25.
var (
	clamps  = []string{"both 5", "both 15", "both 25"}
	clamped = "16 to 20, 5 to 10, 6 to 20"
)

func sortedMessages(snapshots []probes.Snapshot) string {
	var messages []string
	for _, s := range snapshots {
		messages = append(messages, s.Message)
	}
	slices.Sort(messages)
	return strings.Join(messages, ", ")
}

func TestTwoSitesOnOneInstruction(t *testing.T) {
	t.Parallel()
	const log = "{v} to {floor}"
	t.Run("rootless", func(t *testing.T) {
		build := rootless.Open(t, fixture.Build(t, rig.Source("lines")))
		build.Stdin = strings.Join(clamps, "\n")
		got := build.Run(t, probes.Spec{File: "lines/main.go", Line: linesLine(t, "clamped"), Log: log})
		sites := slices.DeleteFunc(got.Plan.Program.Sites, func(s vm.Site) bool { return s.Role != vm.Entry })
		if len(sites) != 2 || sites[0].Offset != sites[1].Offset || !sites[0].Guarded {
			t.Fatalf("the fixture no longer has two guarded sites on one instruction: %+v", sites)
		}
		var snapshots []probes.Snapshot
		for _, s := range got.Snapshots {
			snapshots = append(snapshots, *s)
		}
		equal(t, "hits", sortedMessages(snapshots), clamped)
	})
	for _, flag := range []string{"--perf-events=false", "--perf-events"} {
		t.Run(flag, func(t *testing.T) {
			_, lines := startLines(t, flag)
			probe := lines.Probe(onLine(t, "clamped", rig.JSON{"log": log}))
			for _, command := range clamps {
				lines.Ask("%s", command)
			}
			probe.Counts(3)
			equal(t, "hits", sortedMessages(probe.Snapshots(3)), clamped)
			probe.Delete()
			lines.AwaitNoTraps()
		})
	}
}

func TestCommandsShowInitialValuesWithoutSource(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	exe, file := buildTill(r)
	rig.Must(t, os.Remove(file))
	till := r.Run(exec.Command(exe))
	for flag, want := range map[string]string{"--brief=false": "<unproven> initially 5 at line ", "--brief": "<unproven, initially 5>"} {
		trace := r.Run(r.Borescope("trace", "--pid", fmt.Sprint(till.PID), "main.go:9", "--count", "1", flag))
		trace.Logged("attached")
		till.Ask("x")
		trace.Wait()
		contains(t, trace.Stdout(), want, "--source DIR")
	}
	stdout, _, _ := r.Output("inspect", exe, "main.go:9")
	contains(t, stdout, "initial(n) can be read", "--source DIR")
	stdout, _, _ = r.Output("inspect", exe, "main.go")
	contains(t, stdout, "[n]", "--source DIR")
}
