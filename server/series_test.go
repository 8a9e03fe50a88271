package server_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/probes"
)

func (a *agent) aggregate(probe string, list ...probes.Series) {
	a.Count(probe, func(t *probes.Tally) { t.Series, t.Active, t.Armed = list, 4*time.Second, time.Second })
}

func (r *rig) series(id string, hits uint64) probes.Aggregate {
	r.t.Helper()
	r.await(id, fmt.Sprint(hits, " hits are stored"), func(p probes.Probe) bool { return p.Counts.Stored == hits && p.Counts.Hits == hits })
	return want[probes.Aggregate](r, 200, "GET /probes/"+id+"/series", nil)
}

func TestAMetricIsValidated(t *testing.T) {
	r := newRig(t)
	r.agent("a", shop(1))
	named := obj{"name": "adds"}
	for i, c := range []struct {
		field   string
		changes obj
	}{
		{"metric.name", obj{"metric": obj{}}},
		{"metric.name", obj{"metric": obj{"name": "cart.adds"}}},
		{"metric.value", obj{"metric": obj{"name": "n", "value": "qty +"}}},
		{"metric.by", obj{"metric": obj{"name": "n", "by": strings.Repeat("x", 5000)}}},
		{"watch", obj{"metric": named, "watch": []string{"qty"}}},
		{"log", obj{"metric": named, "log": "hello"}},
		{"limits.fleet_rate", obj{"metric": named, "limits": obj{"fleet_rate": 5}}},
	} {
		if got := want[probes.Refusal](r, 422, "POST /probes", spec(c.changes)); got.Field != c.field {
			t.Errorf("case %d: got %+v, want a refusal of %s", i, got, c.field)
		}
	}
	p, plain := r.create(obj{"metric": obj{"name": " adds ", "by": " "}}), r.create(nil)
	if *p.Metric != (probes.Metric{Name: "adds"}) {
		t.Errorf("the metric is %+v", p.Metric)
	}
	r.patch(p.ID, obj{"when": "qty > 1"})
	want[obj](r, 422, "PATCH /probes/"+p.ID, obj{"metric": obj{"by": "qty"}})
	want[obj](r, 422, "PATCH /probes/"+p.ID, obj{"metric": nil})
	want[obj](r, 422, "PATCH /probes/"+plain.ID, obj{"metric": named})
	want[obj](r, 404, "GET /probes/"+plain.ID+"/series", nil)
	if got := r.series(p.ID, 0); got.Kind != "count" || len(got.Items) != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestSeriesAreBoundedAndTheSameThroughEachReplica(t *testing.T) {
	one, two := replicas(t)
	a, b := one.agent("a", shop(1)), two.agent("b", shop(1))
	p := one.create(obj{"metric": obj{"name": "adds", "by": "sku"}, "limits": obj{"snapshots": 1}})
	for _, x := range []*agent{a, b} {
		x.awaitProbe(p.ID, nil)
		list := []probes.Series{{By: "both", Count: 5}}
		for i := range 80 {
			list = append(list, probes.Series{By: fmt.Sprint(x.Hello.Name, i), Count: 1})
		}
		x.aggregate(p.ID, list...)
	}
	got := one.series(p.ID, 170).Items
	if len(got) != 101 || got[0].By != "both" || got[0].Count != 10 || !got[100].Other || got[100].Count != 61 {
		t.Errorf("got %v", got)
	}
	one.stop()
	one.start()
	for _, r := range []*rig{one, two} {
		if again := r.series(p.ID, 170).Items; !reflect.DeepEqual(again, got) {
			t.Errorf("got %v, and before it %v", again, got)
		}
	}
	two.awaitState(p.ID, probes.Active)
}

func TestAStaleReportLowersNoSeries(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1))
	p := r.create(obj{"metric": obj{"name": "adds"}})
	a.aggregate(p.ID, probes.Series{Count: 9})
	r.series(p.ID, 9)
	a.Count(p.ID, func(t *probes.Tally) { t.Series, t.Counts.Filtered = []probes.Series{{Count: 4}}, 1 })
	if got := r.await(p.ID, "the report is in", func(p probes.Probe) bool { return p.Counts.Filtered == 1 }); got.Counts.Stored != 9 {
		t.Errorf("got %+v", got.Counts)
	}
}

func TestPrometheusGetsCoverageBesideEachSeriesThatItMaySee(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1))
	counted, sized := r.create(obj{"metric": obj{"name": "adds_total", "by": "sku"}}), r.create(obj{"metric": obj{"name": "adds", "value": "qty"}})
	a.aggregate(counted.ID, probes.Series{By: "a\"\n}", Count: 2}, probes.Series{Other: true, Count: 1})
	a.aggregate(sized.ID, probes.Series{Count: 3, Sum: 1 << 30, Buckets: []probes.Bucket{{UpTo: 0, Count: 2}, {UpTo: 1 << 30, Count: 1}}})
	r.series(counted.ID, 3)
	r.series(sized.ID, 3)
	text := strings.NewReplacer(`probe="`+counted.ID+`",service="shop"`, "C", `probe="`+sized.ID+`",service="shop"`, "S").Replace(string(r.as(adminToken, "GET /metrics", nil).body))
	for _, line := range []string{
		`metric_adds_total{by="a\"\n}",C} 2`, `metric_adds_coverage{by="a\"\n}",C} 0.25`,
		`metric_adds_total{other="true",C} 1`, `metric_adds_coverage{other="true",C} 0.25`,
		`metric_adds_value_bucket{S,le="0"} 2`, `metric_adds_value_bucket{S,le="1024"} 2`, `metric_adds_value_bucket{S,le="1.073741824e+09"} 3`,
		`metric_adds_value_count{S} 3`, `metric_adds_coverage{S} 0.25`, `probe_armed_seconds_total{metric="adds",S} 1`,
	} {
		if !strings.Contains(text, "\nborescope_"+line+"\n") {
			t.Errorf("there is no %s", line)
		}
	}
	stranger := r.token(probes.NewToken{Role: "viewer", Services: []string{"bank"}}).Secret
	if got := r.as(stranger, "GET /metrics", nil); got.status != 200 || strings.Contains(string(got.body), "adds") || r.as(stranger, "GET /probes/"+sized.ID+"/series", nil).status != 404 {
		t.Error("a token for another service can read the metric")
	}
}
