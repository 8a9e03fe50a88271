package server_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func TestAnAgentCannotTakeAnothersName(t *testing.T) {
	r := newRig(t)
	try := func(token, name, key string) error {
		conn, err := wire.Endpoint{URL: r.url, Token: token}.Dial(t.Context(), wire.Hello{Name: name, Key: key})
		if err == nil {
			defer conn.Close()
			must(t, conn.Send(wire.Message{Status: &wire.Status{Full: true}}))
			err = until(conn, func(m wire.Message) bool { return m.Desired != nil })
		}
		return err
	}
	refused := func(err error, says string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	gone := func() {
		eventually(t, "no agent is listed", func() bool { return len(list[obj](r, "/agents?connected=true")) == 0 })
	}
	tokenFor := func(host string) string { return r.token(probes.NewToken{Role: "agent", Host: host}).Secret }

	first := r.dial("a")
	must(t, until(first, func(m wire.Message) bool { return m.Desired != nil }))
	refused(try(agentToken, "a", "another key"), "another agent is connected")
	refused(try(tokenFor("c"), "b", "key"), `for the host "c"`)
	refused(try(agentToken, "c", "key"), "is kept for the token") // though c has never connected
	refused(try(adminToken, "b", "key"), "403")
	refused(try(agentToken, "b\x1b[2J", "key"), "printable")

	must(t, try(agentToken, "a", "key")) // itself, back before its old connection has timed out
	refused(until(first, nil), "connected again")
	gone()
	refused(try(tokenFor(""), "a", "another key"), "belongs to an agent with the token")
	must(t, try(agentToken, "a", "a new data folder"))
	gone()
	var replaced []string
	for _, e := range list[probes.Event](r, "/audit") {
		if e.Action == "agent.replace" {
			replaced = append(replaced, e.Actor+" "+e.Object)
		}
	}
	if fmt.Sprint(replaced) != "[agent a]" {
		t.Errorf("the audit log has these replacements: %q", replaced)
	}

	// With a token of its own, a host keeps its name from the shared one, and takes it back.
	bound := tokenFor("a")
	refused(try(agentToken, "a", "another key"), "is kept for the token")
	must(t, try(agentToken, "a", "a new data folder")) // it has not been given its token yet
	must(t, try(bound, "a", "a new machine"))
	gone()
	refused(try(agentToken, "a", "a new data folder"), "belongs to an agent with the token")
	squatter := r.dial("d")
	must(t, until(squatter, func(m wire.Message) bool { return m.Desired != nil }))
	must(t, try(tokenFor("d"), "d", "the real d"))
	refused(until(squatter, nil), "connected again")
}

// item is one snapshot of a batch, with any JSON.
func item(probe, text string) []byte {
	data := append(binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixNano())), byte(len(probe)))
	return append(binary.BigEndian.AppendUint32(data, uint32(len(text))), probe+text...)
}

func TestAnAgentSpeaksOnlyForItsOwnHost(t *testing.T) {
	r := newRig(t)
	r.agent("a", shop(1))
	posing := shop(1)
	posing.Host = "a"
	b := r.agent("b", posing)
	shared, foreign := r.create(nil), r.create(obj{"target": obj{"host": "a"}})
	b.emit(foreign.ID, 1, 1)
	b.emit("deleted", 1, 1)
	for _, text := range []string{`{"host":"a","probe":"x","id":"x","pid":5}`, `{"pid":1}],"next":"x"}`, `{}`, `[1]`, "{\"message\":\"\xff\"}"} {
		b.Spool(item(shared.ID, text))
	}
	b.drain()
	got, err := r.Snapshots(t.Context(), shared.ID, 0)
	if err != nil || len(got) != 1 || got[0].Host != "b" || got[0].Probe != shared.ID || got[0].ID == "x" {
		t.Errorf("got %+v, %v", got, err)
	}
	r.await(shared.ID, "the malformed are counted", func(p probes.Probe) bool { return p.Counts == probes.Counts{Hits: 5, Dropped: 4, Stored: 1} })
	if p, _ := r.Probe(t.Context(), foreign.ID); p.Counts != (probes.Counts{}) || len(list[obj](r, "/processes?host=a")) != 1 {
		t.Errorf("b spoke for a: %+v", p.Counts)
	}
}

func TestABatchWhoseAcknowledgementWasLostIsStoredOnce(t *testing.T) {
	r := newRig(t)
	r.agent("a", shop(1))
	p := r.create(nil)
	for range 3 {
		conn := r.dial("b")
		must(t, conn.Send(wire.Message{Batch: &wire.Batch{Spool: "s", Seq: 1, Data: item(p.ID, `{"pid":1}`)}}))
		must(t, until(conn, func(m wire.Message) bool { return m.Ack != nil && m.Ack.Seq == 1 }))
		r.stop()
		r.start()
	}
	if got, err := r.Snapshots(t.Context(), p.ID, 0); err != nil || len(got) != 1 {
		t.Errorf("%d snapshots: %v", len(got), err)
	}
}

func TestAnAgentPastALimitIsToldWhich(t *testing.T) {
	r := newRig(t)
	var processes []probes.Process
	for pid := range 10_001 {
		processes = append(processes, probes.Process{PID: pid, Unavailable: &probes.Note{}})
	}
	var instances []wire.Instance
	for pid := range 200_001 {
		instances = append(instances, wire.Instance{InstanceKey: wire.InstanceKey{PID: pid}})
	}
	labels := map[string]string{}
	for i := range 65 {
		labels[fmt.Sprint(i)] = ""
	}
	if _, err := r.endpoint().Dial(t.Context(), wire.Hello{Name: "a", Key: "k", Labels: labels}); err == nil || !strings.Contains(err.Error(), "64 labels") {
		t.Errorf("got %v", err)
	}
	i := 0
	for says, m := range map[string]wire.Message{
		"200000 instances":  {Status: &wire.Status{Instances: instances}},
		"10000 processes":   {Status: &wire.Status{Processes: processes}},
		"not a SHA-256":     {Status: &wire.Status{Processes: []probes.Process{{Build: "../x"}}}},
		"over the limit of": {Batch: &wire.Batch{Data: make([]byte, wire.BatchSize+wire.MaxSnapshot+1025)}},
		"10001 snapshots":   {Batch: &wire.Batch{Data: make([]byte, 13*10_001)}},
		"ends inside":       {Batch: &wire.Batch{Data: item("p", "{}")[:14]}},
	} {
		i++
		conn := r.dial(fmt.Sprint("h", i))
		must(t, conn.Send(m))
		if err := until(conn, nil); !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	eventually(t, "they are all gone", func() bool { return len(list[obj](r, "/agents?connected=true")) == 0 })
}
