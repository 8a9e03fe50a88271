package server_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/borescope/borescope/internal/testutil/natstest"
	"github.com/borescope/borescope/internal/testutil/otlptest"
)

func TestReplicasExportEachSnapshotOnce(t *testing.T) {
	collector, url := otlptest.Start(t), natstest.Start(t, 1).URL()
	exporting := func(r *rig) { r.nats, r.config.OTLPEndpoint = url, collector.URL }
	one, two := newRig(t, exporting), newRig(t, exporting)
	a, b := one.agent("a", shop(1)), two.agent("b", shop(1))
	p := one.create(obj{"limits": obj{"snapshots": 150}})
	b.awaitProbe(p.ID, nil)
	for i := range 10 {
		a.emit(p.ID, 10*i+1, 10)
		b.emit(p.ID, 10*i+101, 10)
		if i == 5 {
			a.Disconnect()
		}
	}
	a.drain()
	b.drain()
	stored := list[struct{ ID string }](one, "/probes/"+p.ID+"/snapshots?limit=1000")
	eventually(t, "they are exported", func() bool { return len(collector.Logs()) >= len(stored) })
	one.stop()
	two.stop()
	exported := map[string]bool{}
	for _, record := range collector.Logs() {
		exported[record.Attribute["borescope.snapshot"]] = true
	}
	for _, s := range stored {
		if !exported[s.ID] {
			t.Errorf("%s was not exported", s.ID)
		}
	}
	if n := len(collector.Logs()); len(stored) != 150 || n != 150 {
		t.Errorf("%d were stored and %d exported, of a limit of 150", len(stored), n)
	}
}

// BenchmarkExport compares ingest without export, with a collector, and with one that never answers.
func BenchmarkExport(b *testing.B) {
	for _, state := range []string{"off", "up", "hung"} {
		b.Run(state, func(b *testing.B) {
			collector := otlptest.Start(b)
			collector.Fail(func(_ http.ResponseWriter, req *http.Request) {
				if _, _ = io.Copy(io.Discard, req.Body); state == "hung" {
					<-req.Context().Done()
				}
			})
			r := newRig(b, func(r *rig) {
				if state != "off" {
					r.config.OTLPEndpoint = collector.URL
				}
			})
			a := r.agent("a", shop(1))
			id := r.create(obj{"limits": obj{"snapshots": 1_000_000}}).ID
			for b.Loop() {
				for range 20 {
					a.emit(id, 1, 1000)
				}
				a.drain()
			}
			b.ReportMetric(float64(b.N*20_000)/b.Elapsed().Seconds(), "snapshots/s")
		})
	}
}
