package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/borescope/borescope/probes"
)

// A recording is printed as the lines that ran, each with what it assigned, and callees under them:
//
//	     37  subtotal := 0                            subtotal = 0
//	     41  discount := coupon.Discount(subtotal)    discount = 60
//	2µs      ↳ shop.(*Coupon).Discount(c = &{…}, subtotal = 1200) → 60
//	         │   24  return subtotal * c.Amount / 100

const (
	timeColumns = 8
	// A line's time is shown from here on. Less is within the error of what is taken off for traps.
	leastShown = 20 * time.Microsecond
	leastRoom  = 60 // bytes for a value, however narrow the terminal
)

type listing struct {
	Style
	b        strings.Builder
	build    string
	files    map[string][]string
	hasLines bool
}

// steps returns the listing of a recording's steps.
func (s Style) steps(snap *probes.Snapshot) string {
	l := &listing{Style: s, build: snap.Build, files: map[string][]string{}}
	l.hasLines = slices.ContainsFunc(snap.Steps, func(step probes.Step) bool { return step.Call == nil })
	l.call(&probes.Call{File: snap.File, Steps: snap.Steps, DurationNS: snap.DurationNS}, 0, "")
	if cut := snap.StepsCut; cut != nil {
		l.row(0, "", l.Paint(Red, "cut here: "+cut.Reason))
	}
	for _, unseen := range snap.Unseen {
		which := "the lines"
		if len(unseen.Lines) > 0 {
			which = "line " + strings.Trim(strings.ReplaceAll(fmt.Sprint(unseen.Lines), " ", ", "), "[]")
		}
		l.row(0, "", l.Paint(Dim, fmt.Sprintf("%s of %s may have run unseen: %s", which, short(unseen.Function), unseen.Reason)))
	}
	return l.b.String()
}

func (l *listing) row(took time.Duration, rail, text string) {
	shown := ""
	if took > 0 {
		shown = duration(took)
	}
	padding := strings.Repeat(" ", max(timeColumns-utf8.RuneCountInString(shown), 0))
	l.b.WriteString(padding + l.Paint(Dim, shown+" "+rail) + text + "\n")
}

func (l *listing) call(c *probes.Call, began int64, rail string) {
	code := l.code(c)
	column := 0
	for _, text := range code {
		column = max(column, min(utf8.RuneCountInString(text), l.Width/2))
	}
	for i := range c.Steps {
		step := &c.Steps[i]
		if skipped := step.Skipped; skipped != nil {
			l.row(0, rail, l.Paint(Dim, "     … "+skippedText(skipped)))
		}
		if step.Call != nil {
			l.callee(step, rail+"     ")
			continue
		}
		took := time.Duration(lineEnd(c, i, began) - step.AtNS)
		if took < leastShown {
			took = 0
		}
		text := l.Paint(Dim, fmt.Sprintf("%4d ", step.Line)) + Text(code[step.Line])
		used := timeColumns + 1 + utf8.RuneCountInString(rail) + 5 + column + 2
		if notes := l.assigned(step, l.Width-used); notes != "" {
			text += strings.Repeat(" ", max(column-utf8.RuneCountInString(code[step.Line]), 0)+2) + notes
		}
		l.row(took, rail, text)
	}
}

// lineEnd returns when the line after one of a call's steps began, or the call ended.
func lineEnd(c *probes.Call, i int, began int64) int64 {
	for _, next := range c.Steps[i+1:] {
		if next.Skipped != nil {
			return 0
		}
		if next.Call == nil {
			return next.AtNS
		}
	}
	return began + c.DurationNS
}

func skippedText(s *probes.SkippedSteps) string {
	if s.Rounds == 0 {
		return Count(s.Steps, "step") + " left out"
	}
	return fmt.Sprintf("%s left out, of %s in all", Count(s.Rounds, "round"), Count(s.Steps, "step"))
}

// code returns the text of the lines that a call ran, without the indentation that they share.
func (l *listing) code(c *probes.Call) map[int]string {
	lines, known := l.files[c.File]
	if !known && l.Source != nil && len(c.Steps) > 0 {
		lines = strings.Split(l.Source(l.build, c.File), "\n")
		l.files[c.File] = lines
	}
	code, shared := map[int]string{}, -1
	for _, step := range c.Steps {
		if step.Call == nil && 0 < step.Line && step.Line <= len(lines) {
			text := strings.TrimRight(strings.ReplaceAll(lines[step.Line-1], "\t", "  "), " \r")
			if indent := len(text) - len(strings.TrimLeft(text, " ")); shared < 0 || indent < shared {
				shared = indent
			}
			code[step.Line] = text
		}
	}
	for line, text := range code {
		code[line] = text[shared:]
	}
	return code
}

func (l *listing) assigned(step *probes.Step, room int) string {
	var notes []string
	if step.Round > 0 {
		notes = append(notes, l.Paint(Dim, "round "+strconv.Itoa(step.Round)))
	}
	if len(step.Changed) > 0 {
		notes = append(notes, l.values(step.Changed, true, room))
	}
	return strings.Join(notes, "  ")
}

func (l *listing) values(values []probes.Value, named bool, room int) string {
	var parts []string
	for i := range values {
		v := &values[i]
		text := line(v, max(room/len(values), leastRoom))
		if named && v.Name != "..." {
			text = l.Paint(Cyan, v.Name) + " = " + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

func (l *listing) callee(step *probes.Step, rail string) {
	c := step.Call
	room := l.Width - timeColumns - utf8.RuneCountInString(rail) - len(short(c.Function))
	text := "↳ "
	if c.Go {
		text += "go "
	}
	text += l.Paint(Bold, short(c.Function)) + "(" + l.values(c.Args, true, 2*room/3) + ")"
	switch {
	case c.Panic != nil:
		text += l.Paint(Red, " panicked: "+line(c.Panic, max(room, leastRoom)))
	case c.Outcome != probes.Returned:
		text += l.Paint(Red, " "+string(c.Outcome))
	case len(c.Results) > 0 && c.Results[0].Name != "...":
		text += " → " + l.values(c.Results, false, room/3)
	}
	var notes []string
	if !l.hasLines {
		notes = append(notes, fmt.Sprintf("at line %d", step.Line))
	}
	if len(c.Steps) > 0 {
		notes = append(notes, "in "+at(c.File, c.Line))
	}
	if c.Inlined {
		notes = append(notes, "inlined")
	}
	if c.Go && c.Goroutine != 0 {
		notes = append(notes, fmt.Sprintf("goroutine %d", c.Goroutine))
	}
	if len(notes) > 0 {
		text += "  " + l.Paint(Dim, strings.Join(notes, ", "))
	}
	l.row(time.Duration(c.DurationNS), rail, text)
	l.call(c, step.AtNS, rail+"│")
}
