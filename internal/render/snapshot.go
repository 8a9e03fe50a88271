package render

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/borescope/borescope/probes"
)

// Snapshot returns a snapshot as lines of text. from says where it was taken,
// or is empty. One with a message shows, of its variables, only the watches.
func (s Style) Snapshot(snap *probes.Snapshot, from string) string {
	p, whole := &painter{Style: s}, snap
	if s.Brief {
		snap = Brief(snap)
	}
	var b strings.Builder
	b.WriteString(s.heading(snap, from) + "\n")
	variables := func(mark string, values ...probes.Value) {
		for i := range values {
			p.variable(&b, mark, &values[i])
		}
	}
	if snap.Error != nil {
		variables("! ", *snap.Error)
	}
	variables("  ", snap.Watches...)
	if snap.Message == "" {
		variables("  ", snap.Args...)
		variables("  ", snap.Locals...)
	}
	if snap.Steps != nil {
		b.WriteString(s.steps(whole))
	}
	if snap.Message == "" {
		variables("→ ", snap.Results...)
	}
	if snap.Panic != nil {
		value := *snap.Panic
		value.Name = "panic"
		variables("! ", value)
	}
	framed := p.frames(&b, snap)
	for _, reason := range p.reasons {
		b.WriteString("  " + s.Paint(Dim, reason) + "\n")
	}
	if snap.Message == "" && framed == 0 || s.Stack {
		b.WriteString(s.callers(whole, framed))
	}
	if snap.Message == "" {
		b.WriteString("\n")
	}
	return b.String()
}

func (s Style) heading(snap *probes.Snapshot, from string) string {
	words := []string{s.Paint(Dim, snap.Time.Local().Format("15:04:05.000")), s.Paint(Cyan, from), s.Paint(Bold, short(snap.Function))}
	if snap.Line != 0 {
		words = append(words, s.Paint(Dim, at(snap.File, snap.Line)))
	}
	if snap.Message != "" {
		words = append(words, Text(snap.Message))
	}
	if snap.Message == "" || snap.Outcome != probes.Returned {
		words = append(words, s.outcome(snap))
	}
	if snap.Message == "" && snap.Goroutine != 0 {
		words = append(words, s.Paint(Dim, fmt.Sprintf("goroutine %d", snap.Goroutine)))
	}
	if snap.TraceID != "" {
		words = append(words, s.Paint(Dim, "trace "+snap.TraceID))
	}
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), "  ")
}

func (s Style) outcome(snap *probes.Snapshot) string {
	text, hue := string(snap.Outcome), Red
	if snap.Outcome == probes.Returned {
		hue = Plain
	}
	if snap.ReturnLine != 0 {
		text += fmt.Sprintf(" at line %d", snap.ReturnLine)
	}
	if snap.DurationNS != 0 {
		text += " after " + duration(time.Duration(snap.DurationNS))
	}
	switch {
	case snap.EntryUnseen:
		text += " (first seen as it failed)"
	case snap.Recovered != nil && *snap.Recovered:
		text += "recovered"
	case snap.Recovered != nil:
		text += "not recovered"
	}
	if snap.Repeats > 0 {
		text = strings.TrimSpace(fmt.Sprintf("%s (and %d more since the last)", text, snap.Repeats))
	}
	return s.Paint(hue, text)
}

// frames writes the callers whose variables the probe asks for, and returns how many they are.
func (p *painter) frames(b *strings.Builder, snap *probes.Snapshot) (count int) {
	for _, f := range snap.Stack[min(1, len(snap.Stack)):] {
		if f.Variables == nil && f.Unavailable == nil {
			break
		}
		count++
		b.WriteString("  " + p.Paint(Dim, "from ") + Text(frameName(f)) + "\n")
		if f.Unavailable != nil {
			b.WriteString("    " + p.Paint(Dim, "no variables: "+f.Unavailable.Reason) + "\n")
		}
		var own strings.Builder
		for i := range f.Variables {
			p.variable(&own, "  ", &f.Variables[i])
		}
		for line := range strings.Lines(own.String()) {
			b.WriteString("  " + line)
		}
	}
	return count
}

func frameName(f probes.Frame) string {
	if f.Unnamed {
		return strings.TrimSpace(f.Function + " " + f.Address)
	}
	return short(f.Function) + " " + at(f.File, f.Line)
}

func (p *painter) variable(b *strings.Builder, mark string, v *probes.Value) {
	// A whole variable has room for its reason beside it.
	own := painter{Style: p.Style}
	n := own.value(v)
	if p.Brief && v.Unavailable != nil && v.Display == "<"+string(v.Unavailable.Code)+">" {
		own.reasons = nil
		n = node{}.before(own.missing(v.Unavailable))
	}
	if p.Brief && v.Unavailable != nil && strings.HasPrefix(v.Display, "<"+string(v.Unavailable.Code)+", initially ") {
		n = p.leaf(Yellow, v.Display)
	}
	if v.Initial != nil && !p.Brief {
		n = own.value(v.Initial).after(n.head, n.tail, p.span(Dim, " initially "))
		if line := v.Initial.DeclaredAt; line != 0 {
			n = n.before(p.span(Dim, fmt.Sprint(" at line ", line)))
		}
	}
	if v.Unavailable != nil && len(v.Children) == 0 && len(own.reasons) == 1 && v.Initial == nil {
		n = n.before(p.span(Dim, " "+v.Unavailable.Reason))
	} else {
		for _, reason := range own.reasons {
			p.explain(reason)
		}
	}
	n = n.after(p.span(Cyan, v.Name), p.span(Dim, strings.TrimRight(" "+v.Type, " ")), p.span(Plain, " = "))
	b.WriteString(mark)
	n.fold(b, utf8.RuneCountInString(mark), p.Width)
	b.WriteString("\n")
	for _, wrapped := range v.Chain {
		b.WriteString("    " + p.Paint(Dim, "wraps ("+wrapped.Type+")"))
		if wrapped.Display != "" { // only its Error method knows the text of a program's own error
			b.WriteString(" " + p.Paint(Red, fmt.Sprintf("%q", wrapped.Display)))
		}
		b.WriteString("\n")
	}
}

const nearestCallers = 2

// callers lists those that come after the ones that are shown already.
func (s Style) callers(snap *probes.Snapshot, shown int) string {
	if len(snap.Stack) < 2+shown {
		return ""
	}
	frames := snap.Stack[1+shown:]
	var lines []string
	if !s.Stack {
		for _, f := range frames[:min(len(frames), nearestCallers)] {
			lines = append(lines, frameName(f))
		}
		return "  " + s.Paint(Dim, "from "+strings.Join(lines, " ← ")) + "\n"
	}
	for _, f := range frames {
		where := fmt.Sprintf(" %s:%d", f.File, f.Line)
		if f.Unnamed {
			where = strings.TrimRight(" "+f.Address, " ")
		}
		lines = append(lines, "  "+s.Paint(Dim, "from ")+Text(f.Function)+s.Paint(Dim, where)+"\n")
	}
	if snap.StackTruncated {
		lines = append(lines, "  "+s.Paint(Dim, "from frames that were not captured")+"\n")
	}
	return strings.Join(lines, "")
}

func at(file string, line int) string { return fmt.Sprintf("%s:%d", path.Base(file), line) }

// short leaves out all of a function's import path but its last element.
func short(function string) string {
	name, _, _ := strings.Cut(function, "[") // type arguments hold slashes too
	return function[strings.LastIndex(name, "/")+1:]
}
