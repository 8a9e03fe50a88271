package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/probes"
)

const aTrace = "4bf92f3577b34da6a3ce929d0e0e4736"

type relatedPage struct {
	page[probes.Snapshot]
	Partial bool
}

func TestARequestsSnapshotsAreFoundAcrossProbes(t *testing.T) {
	r := newRig(t)
	a, b := r.agent("a", shop(1)), r.agent("b", process(1, "bank", oldBuild))
	front, back := r.create(nil).ID, r.create(obj{"target": obj{"service": "bank"}}).ID
	began := time.Now()
	hit := func(x *agent, probe, message, trace string, goroutine uint64) {
		must(t, x.Emit(probes.Snapshot{Probe: probe, Time: time.Now(), PID: 1, Goroutine: goroutine, TraceID: trace, Message: message}))
		x.drain()
	}
	hit(a, front, "first", aTrace, 7)
	hit(b, back, "second", aTrace, 7)
	hit(a, front, "third", aTrace, 70)
	hit(a, front, "untraced", "", 7)
	hit(a, front, `"trace_id":"`+aTrace, strings.Repeat("1", 32), 8)

	around := "&around=" + began.In(time.FixedZone("", 3600)).Format(time.RFC3339Nano)
	earlier := "&around=" + began.UTC().Add(-time.Hour).Format(time.RFC3339)
	for query, expected := range map[string]string{
		"trace_id=" + strings.ToUpper(aTrace):         "first second third",
		"trace_id=" + aTrace + around:                 "first second third",
		"trace_id=" + aTrace + earlier:                "",
		"trace_id=" + aTrace + earlier + "&within=2h": "first second third",
		"host=a&pid=1&goroutine=7&within=1m" + around: "first untraced",
		"host=a&pid=2&goroutine=7" + around:           "",
	} {
		var got []string
		for cursor := ""; ; {
			p := want[relatedPage](r, 200, "GET /snapshots?limit=2&"+query+"&cursor="+cursor, nil)
			for _, s := range p.Items {
				got = append(got, s.Message)
			}
			if cursor = p.Next; cursor == "" {
				break
			}
		}
		if strings.Join(got, " ") != expected {
			t.Errorf("%s: got %q, want %q", query, got, expected)
		}
	}
	banker := r.token(probes.NewToken{Role: "viewer", Services: []string{"bank"}}).Secret
	if body := string(r.as(banker, "GET /snapshots?trace_id="+aTrace, nil).body); !strings.Contains(body, "second") || strings.Contains(body, "first") {
		t.Errorf("a token for one service got %s", body)
	}
	if event := list[probes.Event](r, "/audit")[0]; event.Action != "snapshots.read" || event.Object != back {
		t.Errorf("the audit log starts with %+v", event)
	}
	for query, field := range map[string]string{
		"": "trace_id", "trace_id=abc": "trace_id", "pid=1&trace_id=" + aTrace: "trace_id", "pid=1&goroutine=1": "host",
		"host=a&goroutine=1": "pid", "host=a&pid=1": "goroutine", "host=a&pid=1&goroutine=1": "around", "within=5&trace_id=" + aTrace: "within",
	} {
		if got := want[probes.Refusal](r, 422, "GET /snapshots?"+query, nil); got.Field != field {
			t.Errorf("%s: got %+v, want a refusal of %s", query, got, field)
		}
	}
}

func TestTooManyRelatedSnapshotsLeaveTheNearestAndSaySo(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1))
	id := r.create(obj{"limits": obj{"snapshots": 2000}}).ID
	began, all := time.Now().UTC(), make([]probes.Snapshot, 1201)
	for i := range all {
		all[i] = probes.Snapshot{Probe: id, Time: began.Add(time.Duration(i)), TraceID: aTrace, Line: i}
	}
	must(t, a.Emit(all...))
	a.drain()
	got := want[relatedPage](r, 200, fmt.Sprintf("GET /snapshots?limit=1000&trace_id=%s&around=%s", aTrace, all[1200].Time.Format(time.RFC3339Nano)), nil)
	if !got.Partial || len(got.Items) != 1000 || got.Items[0].Line != 201 {
		t.Errorf("got %d from %d on; partial is %v", len(got.Items), got.Items[0].Line, got.Partial)
	}
}
