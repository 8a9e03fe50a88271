package render

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/probes"
)

// Goroutines returns the groups, and then what is waited on. With variables, each group's examples follow it.
func (s Style) Goroutines(all *probes.Goroutines, variables bool) string {
	var b strings.Builder
	several := len(all.Processes) > 1
	numbers := map[string]int{}
	for i := range all.Items {
		g := &all.Items[i]
		numbers[g.ID] = i + 1
		s.group(&b, g, i+1, several, variables)
	}
	for i := range all.Waits {
		s.wait(&b, &all.Waits[i], numbers, several)
	}
	if len(all.Waits) > 0 {
		b.WriteString("\n")
	}
	b.WriteString(s.Paint(Dim, GoroutineCounts(all)) + "\n")
	return b.String()
}

// GoroutineCounts accounts for every goroutine in a sentence.
func GoroutineCounts(all *probes.Goroutines) string {
	listed := all.Total - all.Unmatched - all.Moved - all.Omitted
	text := Count(listed, "goroutine") + " in " + Count(len(all.Items), "group")
	if n := len(all.Processes); n > 1 {
		text += fmt.Sprintf(", across %d processes", n)
	}
	for _, left := range []struct {
		count int
		why   string
	}{
		{all.Unmatched, "not matched by the pattern"},
		{all.Moved, "left out for never standing still"},
		{all.Omitted, "in groups that there was no room for"},
	} {
		if left.count > 0 {
			text += fmt.Sprintf("; %d %s", left.count, left.why)
		}
	}
	return text + "."
}

// atLeast rounds down, so that it stays true.
func atLeast(ns int64) string {
	return "at least " + time.Duration(ns).Truncate(time.Second).String()
}

func (s Style) group(b *strings.Builder, g *probes.GoroutineGroup, number int, several, variables bool) {
	heading := s.Paint(Dim, fmt.Sprintf("#%d ", number)) + s.Paint(Bold, Count(g.Count, "goroutine")) + "  " + s.Paint(Yellow, g.State)
	if len(g.WaitsOn) > 0 {
		heading += " on " + s.Paint(Cyan, strings.Join(g.WaitsOn, ", "))
	}
	switch {
	case g.WaitedNS < int64(time.Second):
	case g.Count == 1:
		heading += "  for " + atLeast(g.WaitedNS)
	default:
		heading += "  the longest for " + atLeast(g.WaitedNS)
	}
	b.WriteString(heading + "\n")
	if !variables || len(g.Examples) == 0 {
		s.stack(b, "  ", g.Stack, false)
	}
	for i := range g.Examples {
		if e := &g.Examples[i]; variables {
			b.WriteString("  " + s.Paint(Green, example(e, several)) + "\n")
			s.stack(b, "    ", e.Stack, true)
		}
	}
	for _, line := range groupNotes(g, several) {
		b.WriteString("  " + s.Paint(Dim, line) + "\n")
	}
	b.WriteString("\n")
}

func groupNotes(g *probes.GoroutineGroup, several bool) (lines []string) {
	if g.StackTruncated {
		lines = append(lines, "and frames that were not read")
	}
	if g.State == "running" {
		lines = append(lines, "a stack cannot be read while it runs")
	}
	if f := g.CreatedBy; f != nil {
		lines = append(lines, "started by "+short(f.Function)+" "+at(f.File, f.Line))
	}
	var labels, places []string
	for _, l := range g.Labels {
		labels = append(labels, fmt.Sprintf("%s=%s (%d)", l.Key, l.Value, l.Count))
	}
	if g.LabelsTruncated {
		labels = append(labels, "…")
	}
	if len(labels) > 0 {
		lines = append(lines, "labels "+strings.Join(labels, ", "))
	}
	for _, p := range g.Processes {
		places = append(places, fmt.Sprintf("%s (%d)", process(p.ProcessID), p.Count))
	}
	if several {
		lines = append(lines, "in "+some(places, namedProcesses))
	}
	return lines
}

func example(e *probes.Goroutine, several bool) string {
	text := fmt.Sprintf("goroutine %d", e.Goroutine)
	if several {
		text += " in " + process(e.ProcessID)
	}
	if e.Parent != 0 {
		text += fmt.Sprintf(", started by goroutine %d", e.Parent)
	}
	if e.WaitedNS >= int64(time.Second) {
		text += ", waiting for " + atLeast(e.WaitedNS)
	}
	for _, key := range slices.Sorted(maps.Keys(e.Labels)) {
		text += ", " + key + "=" + e.Labels[key]
	}
	return text
}

// plumbing matches the functions that only carry out a wait, whose variables are shown with Stack alone.
var plumbing = regexp.MustCompile(`^(runtime\.|sync\.|time\.Sleep$|syscall\.|internal/)`)

func (s Style) stack(b *strings.Builder, margin string, frames []probes.Frame, variables bool) {
	for _, f := range frames {
		if s.Stack {
			b.WriteString(margin + Text(f.Function) + " " + s.Paint(Dim, fmt.Sprintf("%s:%d", f.File, f.Line)) + "\n")
		} else {
			b.WriteString(margin + Text(short(f.Function)) + " " + s.Paint(Dim, at(f.File, f.Line)) + "\n")
		}
		if !variables || !s.Stack && plumbing.MatchString(f.Function) {
			continue
		}
		s.values(b, margin+"    ", f.Variables...)
		if f.Unavailable != nil && f.Unavailable.Code != probes.NoDebugInfo { // which a warning says once
			b.WriteString(margin + "    " + s.Paint(Dim, f.Unavailable.Reason) + "\n")
		}
	}
}

func (s Style) wait(b *strings.Builder, w *probes.Wait, numbers map[string]int, several bool) {
	what := string(w.Kind) + " at " + w.Address
	if w.Name != "" {
		what = s.Paint(Cyan, w.Name) + s.Paint(Dim, " ("+what+")")
	} else {
		what = "the " + Text(what)
	}
	if several {
		what += " in " + Text(process(w.ProcessID))
	}
	var groups []string
	for _, g := range w.Groups {
		if n := numbers[g.Group]; n != 0 {
			groups = append(groups, fmt.Sprint("#", n))
		}
	}
	b.WriteString(s.Paint(Bold, fmt.Sprintf("%d waiting", w.Count)) + " on " + what + "  " + s.Paint(Dim, strings.Join(groups, " ")) + "\n")
	for _, h := range w.PossibleHolders {
		who := fmt.Sprintf("goroutine %d", h.Goroutine)
		if h.Count > 1 {
			who += fmt.Sprintf(" or %d more", h.Count-1)
		}
		if n := numbers[h.Group]; n != 0 {
			who += fmt.Sprintf(" (#%d)", n)
		}
		hue, sign := Dim, "which only refers to it"
		if h.Locking {
			hue, sign = Red, "after a Lock"
		}
		if h.Waiting {
			sign += "; it may be waiting for itself"
		}
		where := short(h.Frame.Function) + " " + at(h.Frame.File, h.Frame.Line)
		b.WriteString("  " + s.Paint(hue, fmt.Sprintf("possible holder: %s, in %s at %s, %s", who, h.State, where, sign)) + "\n")
	}
}
