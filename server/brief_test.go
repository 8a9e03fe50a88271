package server_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/borescope/borescope/probes"
)

func TestEveryRouteGivesSnapshotsBrief(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1))
	probe := r.create(nil).ID
	cart := probes.Value{Name: "c", Type: "Cart", Kind: "struct", Children: []probes.Value{{Name: "N", Value: new("1")}}}
	must(t, a.Emit(probes.Snapshot{Probe: probe, Time: time.Now(), TraceID: aTrace, Args: []probes.Value{cart}}))
	a.drain()

	whole := list[probes.Snapshot](r, "/probes/"+probe+"/snapshots")[0]
	if !reflect.DeepEqual(whole.Args[0], cart) {
		t.Errorf("with no view it is %+v", whole.Args[0])
	}
	for _, s := range []probes.Snapshot{
		want[relatedPage](r, 200, "GET /probes/"+probe+"/snapshots?view=brief", nil).Items[0],
		want[relatedPage](r, 200, "GET /snapshots?view=brief&trace_id="+aTrace, nil).Items[0],
		want[probes.Snapshot](r, 200, "GET /snapshots/"+whole.ID+"?view=brief", nil),
	} {
		if s.ID != whole.ID || !reflect.DeepEqual(s.Args, []probes.Value{{Name: "c", Type: "Cart", Display: "{N: 1}"}}) {
			t.Errorf("brief, it is %+v", s)
		}
	}
	if got := want[probes.Refusal](r, 422, "GET /snapshots/"+whole.ID+"?view=short", nil); got.Field != "view" {
		t.Errorf("an unknown view gets %+v", got)
	}
}
