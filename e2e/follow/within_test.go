// Package follow tests the probes that follow a call: `within` and `record`.
package follow

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

func tenants(t *testing.T) *direct.Target {
	return direct.Open(t, fixture.Build(t, "testdata/tenants")).Start(t)
}

var ofAcme = &probes.Within{Function: "main.serve", When: `r.Header["X-Tenant"][0] == "acme"`}

func messages(p *direct.Probe) map[string]int {
	counts := map[string]int{}
	for _, s := range p.Snapshots {
		counts[s.Message]++
	}
	return counts
}

func TestWithinFollowsOneTenantAmongOthersAndNothingAfterIt(t *testing.T) {
	target := tenants(t)
	const log, rounds = "{whose} {how}", 100
	line := fixture.Line(t, "testdata/tenants/main.go", "counted")
	all := map[string]*direct.Probe{
		"a call":   target.Attach(probes.Spec{Function: "main.query", Log: log, Within: ofAcme}),
		"an entry": target.Attach(probes.Spec{Function: "main.query", At: probes.AtEntry, Log: log, Within: ofAcme}),
		"a line":   target.Attach(probes.Spec{File: "tenants/main.go", Line: line, Log: "hit", Within: ofAcme}),
	}
	// Goroutines that have ended are used again, so each way also runs after every other.
	for _, how := range strings.Fields("direct grandchild late nested panic exit channel direct") {
		target.Run(how, "acme,zeta", rounds)
		for kind, p := range all {
			want := map[string]int{"acme " + how: rounds}
			if kind == "a line" {
				want = map[string]int{"hit": rounds}
			}
			if how == "channel" {
				clear(want)
			}
			if got := messages(p); !maps.Equal(got, want) {
				t.Errorf("%s, %s: got %v, want %v", kind, how, got, want)
			}
		}
	}
	for kind, p := range all {
		if c := p.Counters(); c.Hits != c.Captured+c.Filtered {
			t.Errorf("%s: %+v", kind, c)
		}
		rig.Until(t, "the last goroutines to end", func() bool { return p.Counters().Marks == 0 })
	}
}

func TestWithinLimitsAMetric(t *testing.T) {
	target := tenants(t)
	p := target.Attach(probes.Spec{Function: "main.query", Metric: &probes.Metric{Name: "q", By: "whose", Value: "duration()"}, Within: ofAcme})
	target.Run("grandchild", "acme,zeta", 30)
	if series := p.Aggregated(); len(series) != 1 || series[0].By != "acme" || series[0].Count != 30 {
		t.Errorf("got %+v", series)
	}
}

func TestHitsUnderAConditionThatCannotBeReadAreUnevaluated(t *testing.T) {
	target := tenants(t)
	p := target.Attach(probes.Spec{Function: "main.query", Within: &probes.Within{Function: "main.serve", When: `a.plan == "gold"`}})
	target.Run("grandchild", "acme,zeta,stranger", 5)
	c := p.Counters()
	if reason := p.Plan.Reason(c.LastReason); c.Captured != 5 || c.Unevaluated != 5 || c.Filtered != 20 || !strings.Contains(reason, "nil") {
		t.Errorf("%+v, because %q", c, reason)
	}
}

func TestACallIsNotWithinItself(t *testing.T) {
	target := tenants(t)
	p := target.Attach(probes.Spec{Function: "main.serve", Log: "{how}", Within: &probes.Within{Function: "main.serve"}})
	target.Run("nested", "acme", 3)
	if got := messages(p); !maps.Equal(got, map[string]int{"nothing": 3}) {
		t.Errorf("got %v", got)
	}
}

func TestDisarmingForgetsWhichGoroutinesWereWithin(t *testing.T) {
	target := tenants(t)
	p := target.Attach(probes.Spec{Function: "main.query", Log: "{whose} {how}", Within: &probes.Within{Function: "main.serve"}})
	target.Run("stay", "acme", 1)
	if marks := p.Counters().Marks; marks != 1 {
		t.Fatalf("%d goroutines are followed, want the one that stays", marks)
	}
	p.Disarm()
	if usage := target.Runtime.Usage(); usage.Marks != 0 || p.Counters().Marks != 0 {
		t.Errorf("left: %+v", usage)
	}
}

func TestWithinIsRefusedByItsOwnFields(t *testing.T) {
	build := direct.Open(t, fixture.Build(t, "testdata/tenants"))
	for within, want := range map[probes.Within]string{
		{Function: "main.serv"}:                      "not_found within.function",
		{Function: "main.request"}:                   "inlined within.function",
		{Function: "main.serve", When: "tenant > 1"}: "bad_expression within.when",
		{Function: "main.serve", When: "failed()"}:   "bad_expression within.when",
	} {
		_, err := build.Compile(probes.Spec{Function: "main.query", Within: &within})
		if r, ok := errors.AsType[*probes.Refusal](err); !ok || fmt.Sprint(r.Code, " ", r.Field) != want {
			t.Errorf("%+v: got %#v, want %s", within, err, want)
		}
	}
}
