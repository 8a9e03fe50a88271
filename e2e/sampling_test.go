package e2e

import (
	"fmt"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

func stopPaced(t testing.TB, paced *rig.Program) (calls, slow int) {
	t.Helper()
	_, err := fmt.Sscan(paced.Ask("stop"), &calls, &slow)
	rig.Must(t, err)
	return calls, slow
}

// sample runs a load under a probe for some seconds, and returns the probe's last status and the true number of calls.
func sample(t testing.TB, r *rig.Rig, metric rig.JSON, load string, seconds float64) (probes.Status, uint64) {
	t.Helper()
	paced := r.Start("paced")
	spec := paced.Spec(rig.JSON{"function": "main.handle", "metric": metric})
	spec["target"] = rig.JSON{"pid": paced.PID}
	probe := r.Create(spec)
	probe.AwaitState(probes.Active)
	paced.Ask("start %s", load)
	rig.Until(t, "the load to have run", func() bool { return seriesOf(r, probe).ActiveSeconds > seconds })
	calls, _ := stopPaced(t, paced)
	probe.Patch(rig.JSON{"paused": true})
	paced.AwaitNoTraps()
	rig.Until(t, "the last counts", func() bool { return r.AgentMetrics()["bpf_map_entries{map=\"instances\"}"] == 0 })
	r.Agent.Stop()
	return probe.Await("the counts to add up", func(p probes.Probe) bool { return rig.AddsUp(p.Counts) }).Status, uint64(calls)
}

func seriesOf(r *rig.Rig, probe *rig.Probe) probes.Aggregate {
	return rig.Get[probes.Aggregate](r, "/probes/"+probe.ID+"/series")
}

var (
	countMetric    = rig.JSON{"name": "handled"}
	durationMetric = rig.JSON{"name": "handled", "value": "duration()"}
)

// How tight the bounds are depends on how quiet the machine is, so that is left to the benchmark.
func TestCallsHoldTheTruth(t *testing.T) {
	t.Parallel()
	for name, load := range map[string]string{"steady": "20000 1 0", "batched": "50000 200 0"} {
		for kind, metric := range map[string]rig.JSON{"count": countMetric, "duration": durationMetric} {
			t.Run(name+" "+kind, func(t *testing.T) {
				t.Parallel()
				status, truth := sample(t, rig.New(t, "--cpu-budget", "1"), metric, load, 5)
				calls := status.Calls
				if calls.AtLeast < status.Counts.Hits || calls.AtLeast > truth || calls.AtMost != nil && *calls.AtMost < truth {
					t.Errorf("there were %d calls, and the status says %s", truth, render.Counts(&status, "counted"))
				}
				equal(t, "sampled", status.Counts.Hits < truth, true)
			})
		}
	}
}

// BenchmarkCallBounds gives each bound over the truth; an upper bound that is left out is 0.
func BenchmarkCallBounds(b *testing.B) {
	for _, c := range []struct {
		name, load string
		hogs       int // for each CPU
	}{
		{"steady-2k", "2000 1 0", 0},
		{"steady-20k", "20000 1 0", 0},
		{"steady-100k", "100000 1 0", 0},
		{"slow-calls", "20000 1 300", 0},
		{"batched", "100000 100 0", 0},
		{"busy-host", "100000 1 0", 2},
	} {
		for kind, metric := range map[string]rig.JSON{"count": countMetric, "duration": durationMetric} {
			b.Run(c.name+"/"+kind, func(b *testing.B) {
				r := rig.New(b, "--cpu-budget", "1")
				for range c.hogs * runtime.NumCPU() {
					r.Run(exec.Command(r.Install("lab"))).Ask("spin")
				}
				status, truth := sample(b, r, metric, c.load, 10)
				var most uint64
				if status.Calls.AtMost != nil {
					most = *status.Calls.AtMost
				}
				b.ReportMetric(float64(status.Calls.AtLeast)/float64(truth), "at_least/truth")
				b.ReportMetric(float64(most)/float64(truth), "at_most/truth")
				b.ReportMetric(float64(status.Counts.Hits)/float64(truth), "hits/truth")
				b.ReportMetric(status.CPUSeconds, "cpu-s")
			})
		}
	}
}

func TestSampledProbeKeepsCallsThatOutlastItsTraps(t *testing.T) {
	t.Parallel()
	const slow = 1500 * time.Millisecond
	start := func(t *testing.T, spec rig.JSON) (*rig.Rig, *rig.Program, *rig.Probe) {
		t.Helper()
		t.Parallel()
		r := rig.New(t, "--cpu-budget", "1")
		paced := r.Start("paced")
		spec["function"] = "main.handle"
		probe := paced.Probe(spec)
		paced.Ask("start 50000 1 %d", slow.Milliseconds())
		return r, paced, probe
	}

	for name, by := range map[string]string{"a histogram": "", "a histogram by outcome": "failed()"} {
		t.Run(name, func(t *testing.T) {
			r, paced, probe := start(t, rig.JSON{"metric": rig.JSON{"name": "handled", "value": "duration()", "by": by}})
			rig.Until(t, "a call to outlast the traps", func() bool { return seriesOf(r, probe).CutShort > 0 })
			stopPaced(t, paced)
			counts := probe.Await("every hit to end", func(p probes.Probe) bool { return rig.AddsUp(p.Counts) }).Counts
			var slowHits uint64
			totals := seriesOf(r, probe)
			for _, item := range totals.Items {
				for _, bucket := range item.Buckets {
					if bucket.UpTo >= float64(slow) {
						slowHits += bucket.Count
					}
				}
			}
			if share := float64(slowHits) / float64(counts.Hits); share < 0.005 || share > 0.02 || counts.Unevaluated > 0 {
				t.Errorf("one call in 100 is slow, and %d are counted so, of %+v; %d were cut short", slowHits, counts, totals.CutShort)
			}
		})
	}

	t.Run("a condition", func(t *testing.T) {
		_, _, probe := start(t, rig.JSON{"when": "duration() > 1 * time.Second", "limits": rig.Unlimited})
		s := probe.Snapshots(1)[0]
		equal(t, "the argument", rig.Text(t, s, "wait"), fmt.Sprint(int64(slow)))
		equal(t, "it took over a second", s.DurationNS > int64(time.Second), true)
	})
}
