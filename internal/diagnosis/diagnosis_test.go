package diagnosis

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/borescope/borescope/probes"
)

func facts(state probes.State, counts probes.Counts) Facts {
	// The counts of earlier revisions must play no part.
	earlier := probes.Counts{Hits: 9000, Unevaluated: 3000, RateLimited: 3000, Dropped: 3000}
	return Facts{
		Spec:     &probes.Spec{When: "n > 1", Limits: probes.DefaultLimits()},
		Status:   &probes.Status{State: state, Counts: earlier, RevisionCounts: counts, Coverage: 0.01, LastUnevaluated: "c is nil"},
		Coverage: 1,
	}
}

func TestTheFirstThingInTheWayIsNamed(t *testing.T) {
	type counts = probes.Counts
	held := &probes.Instance{Host: "a", PID: 7, Reason: "a debugger holds it."}
	for _, c := range []struct {
		state   probes.State
		counts  counts
		with    func(*Facts)
		code    probes.Code
		trouble bool
		says    string
	}{
		{probes.Paused, counts{}, nil, "paused", false, "Resume it"},
		{probes.Expired, counts{}, nil, "expired", false, "Restart it"},
		{probes.Done, counts{Hits: 5, Stored: 5}, nil, "done", false, "limit of 1,000 snapshots"},
		{probes.Failed, counts{}, func(f *Facts) { f.Failure = held }, "failed", true, "process 7 on a: a debugger holds it."},
		{probes.Pending, counts{}, nil, "attaching", false, "being attached"},
		{probes.Pending, counts{}, func(f *Facts) { f.NoProcess = true }, "no_process", true, "No process matches"},
		{probes.Pending, counts{}, func(f *Facts) { f.NoProcess, f.Unidentified = true, 2 }, "no_process", true, "on 2 hosts"},
		{probes.Pending, counts{}, func(f *Facts) { f.NoProcess, f.Gone = true, []string{"b"} }, "agent_gone", true, "on b is not"},
		{probes.Active, counts{Hits: 5, Stored: 5}, func(f *Facts) { f.Gone = []string{"b", "c"} }, "agent_gone", true, "b and 1 other host"},
		{probes.Active, counts{Hits: 5, Stored: 5}, func(f *Facts) { f.Failure = held }, "partly_failed", true, "process 7"},
		{probes.Active, counts{}, func(f *Facts) { f.Edited = true }, "waiting", false, "last edited"},
		{probes.Active, counts{Hits: 3, Filtered: 2, Unevaluated: 1}, nil, "unevaluated", true, "on 1 hit: c is nil. Guard"},
		{probes.Active, counts{Hits: 9000, Filtered: 9000}, nil, "never_true", true, "false on all 9,000 hits"},
		{probes.Active, counts{Hits: 9, Filtered: 7}, nil, "undecided", false, "false on 7 hits. Still in a call, or on the way here: 2 hits"},
		{probes.Active, counts{Hits: 2}, nil, "undecided", false, "2 hits"},
		{probes.Active, counts{Hits: 9, Dropped: 4, Stored: 5}, nil, "dropped", true, "lost 4 snapshots"},
		{probes.Active, counts{Hits: 9, Filtered: 9}, func(f *Facts) { f.Coverage = 0.02 }, "sampled", true, "armed 2% of the time"},
		{probes.Active, counts{Hits: 9, Stored: 9}, func(f *Facts) { f.Coverage = 0.98 }, "sampled", false, "armed 98% of the time"},
		{probes.Active, counts{Hits: 9, RateLimited: 4, Stored: 5}, nil, "rate_limited", false, "4 hits came faster"},
		{probes.Active, counts{Hits: 100, RateLimited: 1, Stored: 99}, nil, probes.Fine, false, "Nearly every"},
		{probes.Active, counts{Hits: 9, Filtered: 4, Stored: 5}, nil, probes.Fine, false, "Every hit that meets the condition is stored."},
	} {
		f := facts(c.state, c.counts)
		if c.with != nil {
			c.with(&f)
		}
		if got := Of(f).For(true); got.Code != c.code || got.Trouble != c.trouble || !strings.Contains(got.Text, c.says) {
			t.Errorf("%s with %+v: got %+v, want %s and %q", c.state, c.counts, got, c.code, c.says)
		}
	}
}

func TestAViewerIsNotToldToChangeTheProbe(t *testing.T) {
	if got := Of(facts(probes.Paused, probes.Counts{})).For(false).Text; got != "It is paused. A prober can resume it to capture again." {
		t.Error(got)
	}
}

func TestNoSentenceClaimsMoreThanTheCountsShow(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	some := func() uint64 { return []uint64{0, 0, 0, 1, 7, 5000}[rng.IntN(6)] }
	for range 5000 {
		c := probes.Counts{Filtered: some(), Unevaluated: some(), RateLimited: some(), Dropped: some(), Stored: some()}
		c.Hits = c.Filtered + c.Unevaluated + c.RateLimited + c.Dropped + c.Stored + some()
		text := Of(facts(probes.Active, c)).For(true).Text
		for claim, holds := range map[string]bool{
			"has been false":    c.Filtered == c.Hits && c.Hits > 0,
			"Every hit":         c.Unevaluated+c.RateLimited+c.Dropped == 0 && c.Stored > 0,
			"Nearly every":      c.Stored > 5*(c.RateLimited+c.Dropped),
			"is a sample":       c.RateLimited > 0,
			"could not be read": c.Unevaluated > 0,
			"has lost":          c.Dropped > 0,
			"has not run":       c.Hits == 0,
		} {
			if strings.Contains(text, claim) && !holds {
				t.Fatalf("%+v: %s", c, text)
			}
		}
	}
}
