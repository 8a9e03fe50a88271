package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/probes"
)

func TestCallsAddUpOverHostsAndHaveNoUpperBoundIfOneHasNone(t *testing.T) {
	r := newRig(t)
	a, b := r.agent("a", shop(1)), r.agent("b", shop(1))
	p := r.create(obj{"metric": obj{"name": "adds"}})
	tell := func(host *agent, active time.Duration, unseen probes.Unseen) {
		host.Count(p.ID, func(t *probes.Tally) { t.Counts.Hits, t.Active, t.Armed, t.Unseen = 10, active, time.Second, unseen })
	}
	scrape := func() string { return string(r.as(adminToken, "GET /metrics", nil).body) }

	tell(a, time.Second, probes.Unseen{})
	tell(b, 2*time.Second, probes.Unseen{AtLeast: 80, AtMost: 100})
	r.await(p.ID, "both bounds", func(p probes.Probe) bool {
		return p.Calls.AtLeast == 100 && p.Calls.AtMost != nil && *p.Calls.AtMost == 120
	})
	labels := `{metric="adds",probe="` + p.ID + `",service="shop"} `
	for _, line := range []string{"calls_at_least_total" + labels + "100\n", "calls_at_most_total" + labels + "120\n"} {
		if text := scrape(); !strings.Contains(text, line) {
			t.Errorf("there is no %q in\n%s", line, text)
		}
	}

	tell(b, 3*time.Second, probes.Unseen{AtLeast: 85, AtMost: 100, Unbounded: true})
	r.await(p.ID, "a lower bound alone", func(p probes.Probe) bool { return p.Calls == probes.Calls{AtLeast: 105} })
	if strings.Contains(scrape(), "calls_at_most_total") {
		t.Error("Prometheus is still given an upper bound")
	}
}
