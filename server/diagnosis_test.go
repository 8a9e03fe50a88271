package server_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func (r *rig) awaitDiagnosis(id string, code probes.Code) probes.Probe {
	r.t.Helper()
	return r.await(id, "the diagnosis is "+string(code), func(p probes.Probe) bool { return p.Diagnosis.Code == code })
}

func TestTheDiagnosisIsOfThePresentRevisionAndForItsReader(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1))
	p := r.create(obj{"when": "c.n > 1"})
	r.awaitDiagnosis(p.ID, "waiting")
	a.Count(p.ID, func(t *probes.Tally) {
		t.Counts, t.LastUnevaluated = probes.Counts{Hits: 90, Unevaluated: 40, RateLimited: 50}, "c is nil"
		t.Active, t.Armed = time.Hour, time.Second
	})
	r.awaitDiagnosis(p.ID, "unevaluated")

	r.patch(p.ID, obj{"when": "qty < 0"})
	r.awaitDiagnosis(p.ID, "waiting")
	a.Count(p.ID, func(t *probes.Tally) {
		t.Counts.Hits, t.Counts.Filtered = 97, 7
		t.Revision, t.RevisionCounts = 2, probes.Counts{Hits: 7, Filtered: 7}
		t.RevisionActive, t.RevisionArmed = time.Second, time.Second
	})
	if got := r.awaitDiagnosis(p.ID, "never_true"); !strings.Contains(got.Diagnosis.Text, "all 7 hits. Loosen") || got.LastUnevaluated != "" {
		t.Errorf("got %+v", got.Status)
	}

	viewer := r.token(probes.NewToken{Role: "viewer"}).Secret
	var read probes.Probe
	must(t, json.Unmarshal(r.as(viewer, "GET /probes/"+p.ID, nil).body, &read))
	streamed := next(t, r.stream(viewer, p.ID), func(f client.Frame) bool { return f.Status != nil })
	if !strings.Contains(read.Diagnosis.Text, "A prober can loosen") || streamed.Status.Diagnosis != read.Diagnosis {
		t.Errorf("a viewer reads %+v, and is sent %+v", read.Diagnosis, streamed.Status.Diagnosis)
	}
}

func TestAnAgentThatHasGoneIsListedAndMissedEvenAfterARestart(t *testing.T) {
	r := newRig(t)
	r.agent("a", shop(1))
	b, bank := r.agent("b", shop(1)), r.agent("c", process(1, "bank", oldBuild))
	p := r.create(nil)
	r.awaitDiagnosis(p.ID, "waiting")
	b.Count(p.ID, func(t *probes.Tally) { t.CPU = 2 * time.Second })
	r.await(p.ID, "its cost is known", func(p probes.Probe) bool { return p.CPUSeconds == 2 })
	before := time.Now()
	b.SetProcesses() // as an agent does that is stopped
	eventually(t, "b has no process", func() bool { return len(list[obj](r, "/processes?host=b")) == 0 })
	b.stop()
	bank.stop()
	check := func() {
		t.Helper()
		eventually(t, "two have gone", func() bool { return len(list[obj](r, "/agents?connected=false")) == 2 })
		got := r.await(p.ID, "b is missed", func(p probes.Probe) bool { return p.State == probes.Active && p.HostsGone == 1 })
		if got.Diagnosis.Code != "agent_gone" || !strings.Contains(got.Diagnosis.Text, "on b is") {
			t.Errorf("got %+v", got.Diagnosis)
		}
		agents := list[probes.Agent](r, "/agents")
		if len(agents) != 3 || !agents[0].Connected || agents[1].Connected || agents[1].LastSeen.Before(before) || agents[1].CPUSeconds != 2 {
			t.Errorf("got %+v", agents)
		}
	}
	check()
	r.stop()
	r.start()
	check()

	limited := r.token(probes.NewToken{Role: "viewer", Services: []string{"bank"}}).Secret
	var seen page[probes.Agent]
	must(t, json.Unmarshal(r.as(limited, "GET /agents", nil).body, &seen))
	if len(seen.Items) != 1 || seen.Items[0].Name != "c" {
		t.Errorf("a token for the bank sees %+v", seen.Items)
	}
	if later := r.create(nil); later.HostsGone != 0 {
		t.Errorf("a probe misses a host that went before it was placed: %+v", later.Status)
	}
	b.SetProcesses(shop(1))
	b.connect()
	r.awaitDiagnosis(p.ID, "waiting")
}

func TestAnEditFromAnOldRevisionIsRefused(t *testing.T) {
	r := newRig(t)
	r.agent("a", shop(1))
	p := r.create(nil)
	path := "PATCH /probes/" + p.ID + "?if_revision="
	want[obj](r, 200, path+"1", obj{"when": "qty > 1"})
	if got := r.as(adminToken, path+"1", obj{"when": "qty > 2"}); got.status != 409 || got.Code != "conflict" {
		t.Errorf("got %d %s", got.status, got.body)
	}
	want[obj](r, 422, path+"0", obj{"when": "qty > 2"})
	if now := want[probes.Probe](r, 200, "GET /probes/"+p.ID, nil); now.When != "qty > 1" || now.Revision != 2 {
		t.Errorf("got %+v", now)
	}
}

func TestAListSumsUpWhatAPatternSkips(t *testing.T) {
	r := newRig(t)
	a := r.newAgent("a", shop(1))
	a.Answer = func(*wire.Request) (reply wire.Reply) {
		for i := range 800 {
			reply.Skipped = append(reply.Skipped, probes.Skipped{Function: fmt.Sprint("f", i), Code: probes.BadExpression})
		}
		return reply
	}
	a.connect()
	p := r.create(obj{"function": nil, "function_pattern": "Cart"})
	listed := list[probes.Probe](r, "/probes")[0]
	if len(p.Skipped) != 800 || len(listed.Skipped) != 1 || listed.SkippedCounts[probes.BadExpression] != 800 {
		t.Errorf("%d are skipped; the list has %v and %v", len(p.Skipped), listed.Skipped, listed.SkippedCounts)
	}
}
