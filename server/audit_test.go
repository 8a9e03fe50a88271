package server_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/probes"
)

func summary(events []probes.Event) string {
	var all []string
	for _, e := range events {
		all = append(all, e.Actor+" "+e.Action)
	}
	return strings.Join(all, ", ")
}

func TestTheAuditLogIsFilteredAndPaged(t *testing.T) {
	onNATS, _ := replicas(t)
	for _, r := range []*rig{newRig(t), onNATS} {
		r.agent("a", shop(1))
		bo := r.token(probes.NewToken{Name: "Bo", Role: "prober"})
		first := r.create(nil)
		between := time.Now()
		second := decoded[probes.Probe](r, r.as(bo.Secret, "POST /probes", spec(nil)), 201)
		r.as(bo.Secret, "GET /probes/"+first.ID+"/snapshots", nil)
		want[obj](r, 204, "DELETE /probes/"+first.ID, nil)
		for query, events := range map[string]string{
			"probe=" + strings.ToUpper(first.ID):   "admin probe.delete, Bo snapshots.read, admin probe.create",
			"probe=" + second.ID:                   "Bo probe.create",
			"actor=bo":                             "Bo snapshots.read, Bo probe.create",
			"actor=" + bo.ID + "&action=snapshots": "Bo snapshots.read",
			"action=Probe.Create&since=1+hour":     "Bo probe.create, admin probe.create",
			"action=probe.*&since=" + url.QueryEscape(between.Format(time.RFC3339Nano)): "admin probe.delete, Bo probe.create",
			"since=2100-01-01": "",
		} {
			var got []probes.Event
			for cursor, more := "", true; more; more = cursor != "" {
				p := want[page[probes.Event]](r, 200, "GET /audit?limit=1&"+query+"&cursor="+cursor, nil)
				got, cursor = append(got, p.Items...), p.Next
			}
			if summary(got) != events {
				t.Errorf("%s: %s", query, summary(got))
			}
		}
		if got := r.as(adminToken, "GET /audit?since=lately", nil); got.Field != "since" {
			t.Errorf("got %s", got.body)
		}
	}
}

func TestAProbesHistoryHasAllWhoReadItAndOnlyWhatTheCallerMaySee(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1), process(2, "bank", oldBuild))
	p, foreign := r.create(nil), r.create(obj{"target": obj{"service": "bank"}})
	r.patch(p.ID, obj{"when": "qty > 2"})
	bo := r.token(probes.NewToken{Name: "bo", Role: "viewer", Services: []string{"shop"}}).Secret
	frames := r.stream(bo, "") // of all probes
	a.emit(p.ID, 1, 1)
	next(t, frames, isSnapshot)
	for token, isAdmin := range map[string]bool{bo: false, adminToken: true} {
		events, err := client.List[probes.Event](t.Context(), client.New(r.url, token, nil), "/probes/"+p.ID+"/history", nil, 0)
		must(t, err)
		if summary(events) != "bo snapshots.read, admin probe.update, admin probe.create" {
			t.Fatalf("got %s", summary(events))
		}
		if (events[0].Address != "") != isAdmin || !strings.Contains(events[1].Detail, "qty") {
			t.Errorf("got %+v", events)
		}
		if got := r.as(token, "GET /probes/"+foreign.ID+"/history", nil); (got.status == 200) != isAdmin {
			t.Errorf("another service's probe: %s", got.body)
		}
	}
}
