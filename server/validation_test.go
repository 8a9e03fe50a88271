package server_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func TestAProbeGetsItsDefaultsAndItsPlaceInFull(t *testing.T) {
	r := newRig(t)
	a := r.newAgent("a", shop(1))
	a.Answer = func(*wire.Request) wire.Reply {
		return wire.Reply{Anchor: "anchor", Cost: &probes.Cost{MissNS: 900}, Warnings: []probes.Note{{Code: "w", Reason: "r"}}}
	}
	a.connect()
	p := r.create(obj{"limits": obj{"depth": 0, "cpu_budget": 5}})
	limits := probes.Limits{Rate: 1, Burst: 5, Snapshots: 1000, Depth: 0, Items: 100, String: 256, CPUBudget: 5}
	if p.Function != "main.(*Cart).Add" || p.At != "call" || p.Limits != limits || p.ExpiresAt.Sub(p.CreatedAt) != time.Hour ||
		p.Revision != 1 || p.Owner != "admin" || p.Cost.MissNS != 900 || len(p.Warnings) != 1 || p.Coverage != 1 {
		t.Errorf("got %+v", p)
	}
	line := want[probes.Probe](r, 201, "POST /probes", "\uFEFF"+`{"target":{"service":" shop "},"file":"shop\\cart.go ","line":41,"ttl":"2H"}`+"\r\n")
	if got := a.awaitProbe(line.ID, nil); got.File != cartFile || got.Anchor != "anchor" || got.At != "" {
		t.Errorf("the agent got %+v", got)
	}
	pattern := r.create(obj{"function": nil, "function_pattern": `^main\.`})
	if got := fmt.Sprint(pattern.Skipped); !strings.Contains(got, "main.clamp inlined") || !strings.Contains(got, "main.spin unsafe_abi") {
		t.Errorf("skipped: %s", got)
	}
	if dry := want[probes.Probe](r, 200, "POST /probes?dry_run=true", spec(nil)); dry.ID != "" || dry.Function != p.Function || len(list[obj](r, "/probes")) != 3 {
		t.Errorf("a dry run gave %+v, or left a probe", dry)
	}
}

func TestATTLIsReadAndKeptAsItWasTyped(t *testing.T) {
	r := newRig(t)
	r.newAgent("a", shop(1)).connect()
	if p := r.create(obj{"ttl": "2 Days"}); p.TTL != "2 Days" || p.ExpiresAt.Sub(p.CreatedAt) != 48*time.Hour {
		t.Errorf("got %+v", p)
	}
	if token := r.token(probes.NewToken{Role: probes.RoleViewer, TTL: "90d"}); token.ExpiresAt.Sub(token.CreatedAt) != 2160*time.Hour {
		t.Errorf("got %+v", token)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	r := newRig(t)
	ancient := probes.Process{PID: 2, Service: "ancient", Unavailable: &probes.Note{Code: probes.NoDebugInfo, Reason: "built by Go 1.12"}}
	a := r.newAgent("a", shop(1), ancient)
	a.Answer = func(req *wire.Request) wire.Reply {
		return wire.Reply{Refusal: &probes.Refusal{Code: probes.NoCodeOnLine, Detail: "from the agent", Suggestions: []string{"cart.go:42"}}}
	}
	a.connect()
	for _, c := range []struct {
		body             any
		status           int
		code, says, hint string
	}{
		{spec(obj{"function": "clamp"}), 422, "inlined", "main.clamp", "cart.go:41"},
		{spec(obj{"function": "spin"}), 422, "unsafe_abi", "assembly", ""},
		{spec(obj{"function": "Cart.Ad"}), 422, "not_found", "Cart.Ad", "main.(*Cart).Add"},
		{spec(obj{"function": "Total"}), 422, "ambiguous", "Total", "main.(*Order).Total"},
		{spec(obj{"function": nil, "file": "cart.go", "line": 3}), 422, "no_code_on_line", "from the agent", "cart.go:42"},
		{spec(obj{"target": obj{"service": "shpo"}}), 422, "no_target", `"shpo"`, "shop"},
		{spec(obj{"target": obj{"service": "shop", "labels": obj{"zone": "x"}}}), 422, "no_target", "zone=x", ""},
		{spec(obj{"target": obj{"pid": 99}, "allow": []string{"no_target"}}), 422, "no_target", "pid 99", ""},
		{spec(obj{"target": obj{"pid": 2}}), 422, "no_debug_info", "Go 1.12", ""},
		{spec(obj{"target": nil}), 422, "invalid", "at least one of", ""},
		{spec(obj{"function": nil}), 422, "invalid", "exactly one place", ""},
		{spec(obj{"file": "cart.go", "line": 1}), 422, "invalid", "exactly one place", ""},
		{spec(obj{"function": nil, "function_pattern": "("}), 422, "invalid", "RE2", ""},
		{spec(obj{"at": "exit"}), 422, "invalid", `"exit"`, ""},
		{spec(obj{"allow": []string{"unsafe_abi"}}), 422, "invalid", `"unsafe_abi"`, ""},
		{spec(obj{"ttl": "soon"}), 422, "invalid", `"soon"`, ""},
		{spec(obj{"ttl": "721h"}), 422, "invalid", "720h (30 days); you can extend", ""},
		{spec(obj{"ttl": "0 days"}), 422, "invalid", "more than zero", ""},
		{spec(obj{"limits": obj{"rate": 10_001}}), 422, "invalid", "limits.rate", ""},
		{spec(obj{"limits": obj{"snapshots": 1_000_001}}), 422, "invalid", "1000000", ""},
		{spec(obj{"limits": obj{"burst": 0}}), 422, "invalid", "limits.burst", ""},
		{spec(obj{"limits": obj{"rate": "5"}}), 422, "invalid", "limits.rate must be a number", ""},
		{spec(obj{"limits": obj{"rte": 5}}), 422, "invalid", `"rte"`, ""},
		{spec(obj{"watch": slices.Repeat([]string{"x"}, 33)}), 422, "bad_expression", "32", ""},
		{spec(obj{"when": "qty >"}), 422, "bad_expression", "", ""},
		{spec(obj{"when": strings.Repeat("!", 65) + "ok"}), 422, "bad_expression", "64", ""},
		{spec(obj{"when": strings.Repeat("x", 4097)}), 422, "bad_expression", "4096", ""},
		{spec(obj{"log": strings.Repeat("x", 256<<10)}), 413, "too_large", "262144", ""},
		{`{"target":`, 400, "malformed", "not JSON", ""},
		{`{} {}`, 400, "malformed", "not JSON", ""},
		{strings.Repeat("[", 20_000), 400, "malformed", "depth", ""},
		{`null`, 422, "invalid", "object", ""},
	} {
		for _, request := range []string{"POST /probes", "POST /probes?dry_run=true"} {
			got := r.as(adminToken, request, c.body)
			if got.status != c.status || string(got.Code) != c.code || !strings.Contains(got.Detail, c.says) || c.hint != "" && !slices.Contains(got.Suggestions, c.hint) {
				t.Errorf("%.100v: got %d %s", c.body, got.status, got.body)
			}
		}
	}
	want[obj](r, 422, "POST /probes?dryrun=true", spec(obj{"target": obj{"service": "x"}, "allow": []string{"no_target"}}))
	if left := list[obj](r, "/probes"); len(left) != 0 {
		t.Errorf("refusals left %v", left)
	}
}

func TestAProbeThatFitsSomeBuildsIsAcceptedWithAWarning(t *testing.T) {
	r := newRig(t)
	var compiles atomic.Int32
	for i, build := range []string{oldBuild, oldBuild, newBuild} {
		a := r.newAgent(fmt.Sprint("h", i), process(1, "shop", build))
		a.Answer = func(req *wire.Request) wire.Reply { compiles.Add(1); return wire.Reply{Anchor: req.Build} }
		a.connect()
	}
	p := r.create(obj{"function": "legacy"})
	if len(p.Warnings) != 1 || p.Warnings[0].Code != probes.NotFound || !strings.Contains(p.Warnings[0].Reason, "on h2") {
		t.Errorf("warnings: %v", p.Warnings)
	}
	compiles.Store(0)
	p = r.create(nil)
	if n := compiles.Load(); n != 2 {
		t.Errorf("%d dry compiles for two builds", n)
	}
	if got := r.agent("late").awaitProbe(p.ID, nil); got.Anchor != newBuild {
		t.Errorf("the anchor is that of %s, not of the newest build", got.Anchor)
	}
}

func TestAnotherAgentIsAskedWhenOneCannotAnswer(t *testing.T) {
	r := newRig(t)
	answering := func(name string, reply wire.Reply) {
		a := r.newAgent(name, shop(1))
		a.Answer = func(*wire.Request) wire.Reply { return reply }
		a.connect()
	}
	answering("a", wire.Reply{Error: "out of memory"})
	if got := r.as(adminToken, "POST /probes", spec(nil)); got.status != 503 || got.Code != "agent_unavailable" || !strings.Contains(got.Detail, "a: out of memory") {
		t.Errorf("got %s", got.body)
	}
	answering("b", wire.Reply{Refusal: &probes.Refusal{Code: probes.AlreadyTraced, Detail: "held"}})
	if got := r.as(adminToken, "POST /probes", spec(nil)); got.Code != probes.AlreadyTraced {
		t.Errorf("got %s", got.body)
	}
	answering("c", wire.Reply{})
	r.create(nil)
}

func TestAProbeWaitsForItsTargetAndIsThenResolved(t *testing.T) {
	r := newRig(t)
	p := r.create(obj{"allow": []string{"no_target"}})
	if p.State != probes.Pending || p.Function != "Cart.Add" || p.Warnings[0].Code != probes.NoTarget {
		t.Errorf("got %+v", p)
	}
	r.agent("a", shop(1))
	r.await(p.ID, "it is resolved", func(p probes.Probe) bool {
		return p.State == probes.Active && p.Function == "main.(*Cart).Add" && len(p.Warnings) == 0 && p.Revision == 1
	})
}
