package server_test

import (
	"testing"

	"github.com/borescope/borescope/internal/natstest"
	"github.com/borescope/borescope/internal/otlptest"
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
