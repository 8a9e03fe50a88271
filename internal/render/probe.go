package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/borescope/borescope/probes"
)

// Place is a probe's place, in a short form that can be typed back.
func Place(s *probes.Spec) string {
	switch {
	case s.On != "" && s.Function+s.FunctionPattern == "":
		return "all " + string(s.On) + "s"
	case s.On != "":
		return string(s.On) + "s of " + Place(&probes.Spec{Function: s.Function, FunctionPattern: s.FunctionPattern})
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
	for _, part := range [][2]string{
		{"namespace", t.Namespace}, {"workload", t.Workload}, {"pod", t.Pod}, {"host", t.Host}, {"build", t.Build[:min(len(t.Build), 12)]},
	} {
		if part[1] != "" {
			words = append(words, part[0]+"="+part[1])
		}
	}
	if t.PID != 0 {
		words = append(words, fmt.Sprintf("pid=%d", t.PID))
	}
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		words = append(words, key+"="+t.Labels[key])
	}
	for _, key := range slices.Sorted(maps.Keys(t.PodLabels)) {
		words = append(words, "pod:"+key+"="+t.PodLabels[key])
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

// Why is a probe's diagnosis, with the command that carries out its advice, where one does.
func Why(p *probes.Probe) string {
	command := map[probes.Code]string{
		probes.DiagnosisPaused:    "borescope probe resume " + p.ID,
		probes.DiagnosisExpired:   "borescope probe edit " + p.ID + " --ttl 1h",
		probes.DiagnosisDone:      "borescope probe edit " + p.ID + " --snapshots N",
		probes.DiagnosisNoProcess: "borescope ps lists those that agents see",
	}[p.Diagnosis.Code]
	if command == "" {
		return p.Diagnosis.Text
	}
	return p.Diagnosis.Text + " (" + command + ")"
}

// Skipped sums up the functions that a pattern leaves out, in a line for each kind of reason.
func Skipped(p *probes.Probe) (lines []string) {
	for _, code := range slices.Sorted(maps.Keys(p.SkippedCounts)) {
		line := fmt.Sprintf("%s (%s)", Count(p.SkippedCounts[code], "function"), code)
		if i := slices.IndexFunc(p.Skipped, func(s probes.Skipped) bool { return s.Code == code }); i >= 0 {
			line += ", such as: " + p.Skipped[i].Reason
		}
		lines = append(lines, line)
	}
	return lines
}
