package telemetry

import (
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func series(r *rig.Rig, p *rig.Probe) probes.Aggregate {
	r.T.Helper()
	return rig.Get[probes.Aggregate](r, "/probes/"+p.ID+"/series")
}

// startPrometheus scrapes the server, and returns a function that waits for a query to give one number that fits.
func startPrometheus(t *testing.T, r *rig.Rig) func(query string, fits func(float64) bool) {
	if _, err := exec.LookPath("prometheus"); err != nil && os.Getenv("CI") == "" {
		t.Skip("prometheus is not installed")
	}
	viewer := rig.Call[probes.Token](r, 201, "POST", "/tokens", rig.JSON{"name": "prometheus", "role": "viewer"})
	rig.Must(t, os.WriteFile(r.Path("prometheus.yml"), fmt.Appendf(nil, `scrape_configs:
  - job_name: borescope
    scrape_interval: 1s
    authorization: {credentials: %q}
    static_configs: [{targets: [%q]}]
`, viewer.Secret, strings.TrimPrefix(r.URL, "http://")), 0o600))
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	rig.Must(t, err)
	address := free.Addr().String()
	rig.Must(t, free.Close())
	prometheus := r.Run(exec.Command("prometheus", "--config.file", r.Path("prometheus.yml"), "--storage.tsdb.path", r.Path("tsdb"), "--web.listen-address", address))
	prometheus.Logged("ready to receive web requests")
	ask := func(query string) (values []float64) {
		resp, err := r.Client.Get("http://" + address + "/api/v1/query?query=" + url.QueryEscape(query))
		rig.Must(t, err)
		defer resp.Body.Close()
		var reply struct {
			Data struct{ Result []struct{ Value [2]any } }
		}
		rig.Must(t, json.NewDecoder(resp.Body).Decode(&reply))
		for _, result := range reply.Data.Result {
			value, err := strconv.ParseFloat(fmt.Sprint(result.Value[1]), 64)
			rig.Must(t, err)
			values = append(values, value)
		}
		return values
	}
	return func(query string, fits func(float64) bool) {
		t.Helper()
		rig.Eventually(t, query, func() []float64 { return ask(query) }, func(v []float64) bool { return len(v) == 1 && fits(v[0]) })
	}
}

func is(want float64) func(float64) bool { return func(got float64) bool { return got == want } }

func between(low, high float64) func(float64) bool {
	return func(got float64) bool { return low < got && got < high }
}

func TestPrometheusScrapesMetricProbes(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "--cpu-budget", "1")
	await := startPrometheus(t, r)
	lab := r.Start("lab")
	lab.Probe(rig.JSON{
		"target": rig.JSON{"service": "lab", "pid": lab.PID}, "function": "main.step", "metric": rig.JSON{"name": "steps", "value": "n", "by": "n > 60"},
	})
	lab.Probe(rig.JSON{"function": "main.say", "metric": rig.JSON{"name": "said", "by": "text"}})
	lab.Probe(rig.JSON{"function": "main.greet", "metric": rig.JSON{"name": "greeted", "by": "o.Name"}})
	lab.Probe(rig.JSON{"function": "main.serve", "metric": rig.JSON{"name": "serve", "value": "duration()"}})
	hot := r.Start("lab")
	hot.Probe(rig.JSON{"target": rig.JSON{"pid": hot.PID}, "function": "main.hot", "metric": rig.JSON{"name": "hot"}})
	const awkward = "a \"b\"\\\n} é"
	for _, command := range []string{"step 100", "owner", "say " + strconv.Quote(awkward), "slow 20"} {
		lab.Ask("%s", command)
	}
	await(`sum(borescope_metric_steps_value_sum{service="lab"})`, is(5050))
	await(`borescope_metric_steps_value_count{by="true"}`, is(40))
	await(`sum(borescope_metric_steps_value_bucket{le=~"64(.0)?"})`, is(64))
	await(`borescope_metric_steps_coverage{by="true"}`, is(1))
	await(`borescope_metric_said_total{by=`+strconv.Quote(awkward)+`}`, is(1))
	await(`sum(borescope_metric_greeted_total)`, is(2))
	await(`borescope_probe_missed_total{metric="greeted"}`, is(1))
	await(`histogram_quantile(0.5, rate(borescope_metric_serve_seconds_bucket[1m]))`, between(0.016, 2))
	await(`rate(borescope_metric_serve_seconds_count[5m]) / on (instance, probe) group_left ()
		(rate(borescope_probe_armed_seconds_total[5m]) / rate(borescope_probe_active_seconds_total[5m]))`, between(0, 50))
	hot.Ask("spin") // until the governor has had to disarm it
	await(`borescope_metric_hot_coverage and borescope_metric_hot_total > 0`, between(0, 0.9))
}

func TestTotalsOutlastEditsAndRestarts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step", "metric": rig.JSON{"name": "steps", "value": "n"}, "limits": rig.JSON{"snapshots": 1}})
	hits := 0
	step := func() {
		t.Helper()
		probe.Instance(lab.PID, probes.Active)
		hits += 1000
		lab.Ask("step 1000")
	}
	step()
	probe.Patch(rig.JSON{"when": "n > 0"}) // before those hits are reported
	step()
	probe.Counts(hits)
	r.Server.Kill()
	r.StartServer()
	if got := series(r, probe).Items[0].Count; got != 2000 {
		t.Errorf("after a restart the count is %d", got)
	}
	step()
	probe.Counts(hits)
	r.Agent.Kill()
	rig.Until(t, "the agent to be gone", func() bool { return len(r.Processes()) == 0 })
	r.StartAgent()
	step()
	lab.Kill()

	counts, got := probe.Counts(hits), series(r, probe)
	want := probes.Series{Count: 4000, Sum: 4000 * 4001 / 2, Buckets: []probes.Bucket{{UpTo: 1, Count: 1}}}
	for bound := 2; bound <= 4096; bound *= 2 {
		want.Buckets = append(want.Buckets, probes.Bucket{UpTo: float64(bound), Count: uint64(min(bound, 4000) - bound/2)})
	}
	if counts.Stored != 4000 || !reflect.DeepEqual(got.Items, []probes.Series{want}) || got.Unit != "" {
		t.Errorf("got %+v and %+v, want %+v", counts, got, want)
	}
	if snapshots := probe.Snapshots(0); len(snapshots) != 0 {
		t.Errorf("there are snapshots: %v", snapshots)
	}
}

func TestValuesPastTheLimitShareASeries(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	one, two := r.Start("lab"), r.Start("lab")
	two.Ask("step 50")
	probe := one.Probe(rig.JSON{"function": "main.step", "metric": rig.JSON{"name": "steps", "by": "n"}})
	probe.Instance(two.PID, probes.Active)
	one.Ask("step 150")
	probe.Counts(150)
	two.Ask("step 100")
	probe.Counts(250)
	got := series(r, probe).Items
	if len(got) != 101 || got[49].Count != 2 || got[50].Count != 1 || !got[100].Other || got[100].Count != 100 {
		t.Errorf("got %v", got)
	}
	for field, metric := range map[string]rig.JSON{"metric.by": {"name": "n", "by": "a.Password"}, "metric.value": {"name": "n", "value": "a.User"}} {
		if refusal := r.Refusal(one.Spec(rig.JSON{"function": "main.login", "metric": metric})); refusal.Field != field {
			t.Errorf("%v: got %+v", metric, refusal)
		}
	}
}
