package server_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func TestAProbeIsEditedPausedExtendedAndDeleted(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1), shop(2), process(3, "other", oldBuild))
	p := r.create(obj{"when": "qty > 1", "watch": []string{"qty"}, "limits": obj{"rate": 7, "burst": 9}})
	r.awaitState(p.ID, probes.Active)
	armed := func(pid int) probes.Instance {
		return probes.Instance{Host: "a", PID: pid, Build: oldBuild, State: probes.Active, Armed: true}
	}
	if got := list[probes.Instance](r, "/probes/"+p.ID+"/instances"); fmt.Sprint(got) != fmt.Sprint([]probes.Instance{armed(1), armed(2)}) {
		t.Errorf("instances: %v", got)
	}

	edited := r.patch(p.ID, obj{"when": nil, "limits": obj{"rate": nil, "depth": 1}, "function": p.Function})
	if l := edited.Limits; edited.Revision != 2 || edited.When != "" || len(edited.Watch) != 1 || l.Rate != 1 || l.Burst != 9 || l.Depth != 1 || !edited.ExpiresAt.Equal(p.ExpiresAt) {
		t.Errorf("edited: %+v", edited)
	}
	a.awaitProbe(p.ID, func(p wire.Probe) bool { return p.Revision == 2 && p.When == "" })
	for _, patch := range []obj{
		{"target": obj{"service": "other"}}, {"target": nil}, {"function": "Cart.Total"}, {"line": 3}, {"state": nil}, {"limits": obj{"rate": -1}},
	} {
		want[obj](r, 422, "PATCH /probes/"+p.ID, patch)
	}
	want[obj](r, 200, "PATCH /probes/"+p.ID+"?dry_run=true", obj{"when": "qty > 2"})

	if paused := r.patch(p.ID, obj{"paused": true}); paused.State != probes.Paused || paused.Revision != 2 || paused.When != "" {
		t.Errorf("paused: %+v", paused)
	}
	a.awaitNoProbe(p.ID)
	r.patch(p.ID, obj{"paused": false})
	a.awaitProbe(p.ID, nil)
	a.emit(p.ID, 1, 2)
	a.drain()

	r.patch(p.ID, obj{"ttl": "300ms"})
	r.awaitState(p.ID, probes.Expired)
	a.awaitNoProbe(p.ID)
	kept := list[probes.Snapshot](r, "/probes/"+p.ID+"/snapshots")
	if len(kept) != 2 {
		t.Fatalf("expiry left %d snapshots", len(kept))
	}
	r.patch(p.ID, obj{"ttl": "1h"})
	a.awaitProbe(p.ID, nil)

	want[obj](r, 204, "DELETE /probes/"+p.ID, nil)
	a.awaitNoProbe(p.ID)
	for _, path := range []string{"/probes/" + p.ID, "/probes/" + p.ID + "/snapshots", "/snapshots/" + kept[0].ID} {
		want[obj](r, 404, "GET "+path, nil)
	}
	if page, err := r.config.Store.Snapshots(t.Context(), p.ID, "", 10); err != nil || page.Memory() != 0 {
		t.Errorf("the store still has %d bytes of snapshots: %v", page.Memory(), err)
	}
}

func TestAnAgentGetsOnlyTheProbesOfItsHost(t *testing.T) {
	r := newRig(t)
	eu := r.newAgent("eu-1", shop(1))
	eu.Hello.Labels = map[string]string{"zone": "eu"}
	eu.connect()
	us := r.agent("us-1", shop(1))
	byLabel, byHost := r.create(obj{"target": obj{"labels": obj{"zone": "eu"}}}), r.create(obj{"target": obj{"host": "us-1"}})
	everywhere := r.create(nil)
	for a, own := range map[*agent]string{eu: byLabel.ID, us: byHost.ID} {
		a.awaitProbe(own, nil)
		a.awaitProbe(everywhere.ID, nil)
		if n := len(a.Probes()); n != 2 {
			t.Errorf("%s has %d probes", a.Hello.Name, n)
		}
	}
}

func TestAProbeThatFailsEverywhereSaysWhy(t *testing.T) {
	r := newRig(t)
	first := r.agent("a", shop(1))
	p := r.create(nil)
	first.stop()
	failure := wire.Instance{InstanceKey: wire.InstanceKey{Probe: p.ID, PID: 7}, Revision: 1, State: probes.Failed, Code: probes.AlreadyTraced, Reason: "held"}
	must(t, r.dial("b", shop(7)).Send(wire.Message{Status: &wire.Status{Instances: []wire.Instance{failure}}}))
	r.awaitState(p.ID, probes.Failed)
	if got := list[probes.Instance](r, "/probes/"+p.ID+"/instances"); len(got) != 1 || got[0].Code != probes.AlreadyTraced || got[0].Reason != "held" {
		t.Errorf("instances: %v", got)
	}
}

func TestCountsAddUpAndSurviveRestartsOfEitherSide(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1))
	p := r.create(nil)
	a.emit(p.ID, 1, 3)
	a.Count(p.ID, func(t *probes.Tally) {
		t.Counts = probes.Counts{Hits: 103, Filtered: 40, Unevaluated: 30, RateLimited: 20, Dropped: 10}
		t.Active, t.Armed, t.CPU, t.HitRate, t.LastUnevaluated = 4*time.Second, time.Second, time.Second/2, 50, "c is nil"
	})
	first := probes.Status{
		State: probes.Active, Counts: probes.Counts{Hits: 103, Filtered: 40, Unevaluated: 30, RateLimited: 20, Dropped: 10, Stored: 3},
		Coverage: 0.25, HitRate: 50, CPUSeconds: 0.5, LastUnevaluated: "c is nil",
	}
	first.RevisionCounts, first.Calls.AtLeast = first.Counts, 103
	first.Diagnosis = probes.Diagnosis{
		Code: "unevaluated", Trouble: true,
		Text: "The condition could not be read on 30 hits: c is nil. Guard it in the condition, as with a nil check.",
	}
	r.await(p.ID, "the counts add up", func(p probes.Probe) bool { return reflect.DeepEqual(p.Status, first) })

	a.stop()
	r.stop()
	r.start()
	if got := r.awaitState(p.ID, probes.Pending); got.Counts != first.Counts || got.HitRate != 0 {
		t.Errorf("after a restart, with no agent: %+v", got.Status)
	}
	a.connect() // and says it all again
	r.await(p.ID, "nothing is counted twice", func(p probes.Probe) bool { return reflect.DeepEqual(p.Status, first) })

	a.stop()
	again := r.newAgent("a", shop(1))
	again.Hello.Key = a.Hello.Key
	again.connect().awaitProbe(p.ID, nil)
	again.emit(p.ID, 4, 2)
	again.Count(p.ID, func(t *probes.Tally) { t.Active, t.Armed, t.HitRate = 4*time.Second, 3*time.Second, 2 })
	second := first
	second.Counts.Hits, second.Counts.Stored, second.Coverage, second.HitRate = 105, 5, 0.5, 2
	second.RevisionCounts, second.Calls.AtLeast = second.Counts, 105
	r.await(p.ID, "the new agent's counts are added", func(p probes.Probe) bool { return reflect.DeepEqual(p.Status, second) })
}

func TestTheLimitOfSnapshotsIsExactAndEndsTheProbe(t *testing.T) {
	r := newRig(t)
	agents := []*agent{r.agent("a", shop(1)), r.agent("b", shop(1))}
	p := r.create(obj{"limits": obj{"snapshots": 25}})
	for _, a := range agents {
		a.awaitProbe(p.ID, nil)
	}
	for i := range 4 {
		agents[i%2].emit(p.ID, 1+i*10, 10)
	}
	r.await(p.ID, "it is done", func(p probes.Probe) bool {
		return p.State == probes.Done && p.Counts == probes.Counts{Hits: 40, Dropped: 15, Stored: 25}
	})
	agents[0].awaitNoProbe(p.ID)
	var all []probes.Snapshot
	for cursor := "?limit=10"; cursor != "?limit=10&cursor="; {
		got := want[page[probes.Snapshot]](r, 200, "GET /probes/"+p.ID+"/snapshots"+cursor, nil)
		all, cursor = append(all, got.Items...), "?limit=10&cursor="+got.Next
	}
	if one := want[probes.Snapshot](r, 200, "GET /snapshots/"+all[3].ID, nil); len(all) != 25 || one.Goroutine != all[3].Goroutine || *one.Args[0].Value != "4" {
		t.Errorf("%d snapshots; one is %+v", len(all), one)
	}
	r.patch(p.ID, obj{"limits": obj{"snapshots": 26}})
	agents[0].awaitProbe(p.ID, nil)
}

func TestListsArePagedAndCheckTheirParameters(t *testing.T) {
	r := newRig(t)
	r.agent("a", shop(10), shop(9), process(11, "shop", newBuild), process(12, "db", oldBuild))
	var ids []string
	for range 5 {
		ids = append([]string{r.create(nil).ID}, ids...)
	}
	first := want[page[probes.Probe]](r, 200, "GET /probes?limit=2", nil)
	r.create(nil)
	rest := want[page[probes.Probe]](r, 200, "GET /probes?limit=3&cursor="+first.Next, nil)
	if first.Items[0].ID != ids[0] || rest.Items[0].ID != ids[2] || len(rest.Items) != 3 || rest.Next != "" {
		t.Errorf("pages: %+v, %+v", first, rest)
	}
	for _, path := range []string{"/probes", "/probes/" + ids[0] + "/snapshots", "/audit", "/builds/" + oldBuild + "/functions"} {
		for _, query := range []string{"limit=0", "limit=1001", "limit=many", "cursor=what"} {
			want[obj](r, 422, "GET "+path+"?"+query, nil)
		}
	}
	if got := list[probes.Process](r, "/processes?service=shop"); len(got) != 3 || got[0].PID != 9 || got[0].Host != "a" {
		t.Errorf("processes: %v", got)
	}
	if got := list[probes.Service](r, "/services"); len(got) != 2 || got[1].Processes != 3 || got[1].Builds[0].Build != newBuild || got[1].Builds[1].Processes != 2 {
		t.Errorf("services: %v", got)
	}
}

func TestAStreamFollowsOneProbe(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1))
	p, other := r.create(nil), r.create(nil)
	frames := r.stream(adminToken, p.ID)
	a.emit(other.ID, 1, 1)
	a.emit(p.ID, 2, 1)
	if f := next(t, frames, isSnapshot); f.Snapshot.Goroutine != 2 || f.Snapshot.Host != "a" || !strings.HasPrefix(f.Snapshot.ID, p.ID) {
		t.Errorf("got %+v", f.Snapshot)
	}
	next(t, frames, func(f client.Frame) bool { return f.Status != nil && f.Status.Counts.Stored == 1 })
	want[obj](r, 204, "DELETE /probes/"+p.ID, nil)
	next(t, frames, func(f client.Frame) bool { return f.Deleted })
	r.stop()
	next(t, frames, nil)
	a.awaitRefusal("the server is stopping")
}

func TestRetentionRemovesSnapshotsAndLaterTheirProbe(t *testing.T) {
	r := newRig(t, func(r *rig) { r.config.RetainFor = time.Millisecond })
	a := r.agent("a", shop(1))
	p := r.create(nil)
	a.emit(p.ID, 1, 5)
	a.drain()
	eventually(t, "the snapshots are gone", func() bool { return len(list[obj](r, "/probes/"+p.ID+"/snapshots")) == 0 })
	must(t, r.server.Sweep(t.Context(), time.Now().Add(-time.Hour)))
	r.await(p.ID, "its counts stay", func(p probes.Probe) bool { return p.Counts.Stored == 5 })

	a.stop()
	must(t, r.server.Sweep(t.Context(), time.Now().Add(2*time.Hour)))
	r.stop()
	for _, table := range []string{"probes", "counts", "tallies", "builds"} {
		if n := recordsIn(t, r)[table]; n != 0 {
			t.Errorf("%d records are left in %s", n, table)
		}
	}
}
