package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/borescope/borescope/probes"
)

// Place is a probe's place, in a short form that can be typed back.
func Place(s *probes.Spec) string {
	switch {
	case s.FunctionPattern != "":
		return "/" + s.FunctionPattern + "/"
	case s.File != "":
		return at(s.File, s.Line)
	}
	return short(s.Function)
}

// Target is a probe's target in a few words.
func Target(t probes.Target) string {
	var words []string
	if t.Service != "" {
		words = append(words, t.Service)
	}
	if t.Host != "" {
		words = append(words, "host="+t.Host)
	}
	if t.PID != 0 {
		words = append(words, fmt.Sprintf("pid=%d", t.PID))
	}
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		words = append(words, key+"="+t.Labels[key])
	}
	return strings.Join(words, " ")
}

// Counts says what became of every hit. kept is the word for those that became snapshots.
func Counts(s *probes.Status, kept string) string {
	c := s.Counts
	text := fmt.Sprintf("%s: %d %s", Count(c.Hits, "hit"), c.Stored, kept)
	if s.Removed > 0 {
		text += fmt.Sprintf(" (%d since removed by retention)", s.Removed)
	}
	for _, part := range []struct {
		n    uint64
		word string
	}{{c.Filtered, "filtered"}, {c.Unevaluated, "unevaluated"}, {c.RateLimited, "rate-limited"}, {c.Dropped, "dropped"}} {
		if part.n > 0 {
			text += fmt.Sprintf(", %d %s", part.n, part.word)
		}
	}
	if sampled(s) {
		text += fmt.Sprintf("; armed %.2g%% of the time", 100*s.Coverage)
	}
	if s.Calls.AtLeast > c.Hits || sampled(s) {
		text += "; " + Calls(s.Calls)
	}
	return text
}

// Calls says how often a place ran, armed or not.
func Calls(c probes.Calls) string {
	switch {
	case c.AtMost == nil:
		return "at least " + Count(c.AtLeast, "call") + " in all"
	case *c.AtMost == c.AtLeast:
		return Count(c.AtLeast, "call") + " in all"
	}
	return fmt.Sprintf("%d to %d calls in all", c.AtLeast, *c.AtMost)
}

func sampled(s *probes.Status) bool { return s.Counts.Hits > 0 && s.Coverage < 0.95 }

// WhyCounts explains, in a sentence each, the things that kept hits from
// becoming snapshots, and names the flag that changes each.
func WhyCounts(s *probes.Status) (why []string) {
	c := s.Counts
	say := func(when bool, format string, args ...any) {
		if when {
			why = append(why, fmt.Sprintf(format, args...))
		}
	}
	say(c.Hits == 0, "This code has not run while the probe was attached. Send a request that reaches it, or probe its caller.")
	say(c.Filtered > 0 && c.Filtered+c.Unevaluated == c.Hits, "The condition was never true. Loosen --when, or leave it out to see the values.")
	say(c.Unevaluated > 0, "The condition could not be read on %s: %s. Guard it, as with a nil check.",
		Count(c.Unevaluated, "hit"), cmp.Or(strings.TrimSuffix(s.LastUnevaluated, "."), "a value was out of reach"))
	say(c.RateLimited > 0, "This is a sample. Keep the hits that matter with --when, or raise --rate.")
	say(c.Dropped > 0, "Snapshots were lost on the way. Lower --rate or --depth.")
	say(sampled(s), "The probe was disarmed at times to bound its cost, so a rare case can be missed. Raise --cpu-budget, or probe a quieter place.")
	return why
}

// Why says what is in the way of a probe's data, if anything is.
func Why(p *probes.Probe, instances []probes.Instance) (why []string) {
	switch p.State {
	case probes.Paused:
		return []string{"It is paused. Resume it with: borescope probe resume " + p.ID}
	case probes.Expired:
		return []string{"It has expired, and its snapshots are kept. Restart it with: borescope probe edit " + p.ID + " --ttl 1h"}
	case probes.Done:
		return []string{"It has stored all its snapshots. For more, raise them with: borescope probe edit " + p.ID + " --snapshots N"}
	default:
	}
	if i := slices.IndexFunc(instances, func(in probes.Instance) bool { return in.State == probes.Failed }); i >= 0 {
		why = append(why, fmt.Sprintf("It failed in process %d on %s: %s (%s)", instances[i].PID, instances[i].Host, instances[i].Reason, instances[i].Code))
	}
	switch {
	case p.State == probes.Active:
		return append(why, WhyCounts(&p.Status)...)
	case len(instances) == 0:
		return []string{"No process matches " + Target(p.Target) + ". It attaches when one starts; borescope ps lists those that agents see."}
	case p.State == probes.Pending:
		return append(why, "It is being attached.")
	}
	return why
}
