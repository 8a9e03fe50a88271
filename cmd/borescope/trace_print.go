package main

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/borescope/borescope/probes"
)

// printSnapshot writes a heading, and then the message or else a tree of values.
func printSnapshot(w io.Writer, s *probes.Snapshot) error {
	heading := fmt.Sprintf("%s %s %s:%d", s.Time.Local().Format("15:04:05.000"), s.Function, path.Base(s.File), s.Line)
	if s.Goroutine != 0 {
		heading += fmt.Sprintf(" goroutine %d", s.Goroutine)
	}
	if s.Outcome != "" {
		heading += " " + string(s.Outcome)
	}
	if s.ReturnLine != 0 {
		heading += fmt.Sprintf(" at line %d", s.ReturnLine)
	}
	if s.DurationNS != 0 {
		heading += " after " + time.Duration(s.DurationNS).String()
	}
	if s.Message != "" {
		heading += ": " + s.Message
	}
	var b strings.Builder
	b.WriteString(printable(heading) + "\n")
	for _, v := range slices.Concat(s.Watches, s.Args, s.Locals) {
		writeValue(&b, 1, v.Name, &v)
	}
	for _, v := range s.Results {
		writeValue(&b, 1, "=> "+v.Name, &v)
	}
	if s.Panic != nil {
		writeValue(&b, 1, "panic", s.Panic)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func writeValue(b *strings.Builder, depth int, label string, v *probes.Value) {
	// A pointer or an interface and what it holds make one line.
	typ := v.Type
	for (v.Kind == "ptr" || v.Kind == "interface") && len(v.Children) == 1 && v.Display == "" {
		if v.Kind == "interface" {
			typ += "(" + v.Children[0].Type + ")"
		}
		v = &v.Children[0]
	}
	line := label + " " + typ
	if text := valueText(v); text != "" {
		line += " = " + text
	}
	if v.Truncated && v.Len != nil {
		line += fmt.Sprintf(" (cut short: its length is %d)", *v.Len)
	}
	b.WriteString(strings.Repeat("  ", depth) + printable(line) + "\n")
	if v.Display != "" {
		return
	}
	for i, child := range v.Children {
		label := cmp.Or(child.Name, fmt.Sprintf("[%d]", i))
		if child.Key != nil {
			label = "[" + cmp.Or(valueText(child.Key), child.Key.Type) + "]"
		}
		writeValue(b, depth+1, label, &child)
	}
}

func valueText(v *probes.Value) string {
	switch {
	case v.Unavailable != nil:
		return "<" + v.Unavailable.Reason + ">"
	case v.Nil:
		return "nil"
	case v.Cycle:
		return "<a cycle to " + v.Address + ">"
	case v.Display != "":
		return v.Display
	case v.Value != nil && (v.Kind == "string" || v.Kind == "slice" || v.Kind == "array"):
		return strconv.Quote(*v.Value)
	case v.Value != nil:
		return *v.Value
	case v.Base64 != "":
		return "base64 " + v.Base64
	case v.Len != nil && len(v.Children) == 0:
		return fmt.Sprintf("len %d", *v.Len)
	}
	return ""
}

// summarize says what became of every hit.
func summarize(s *probes.Status) string {
	c := s.Counts
	text := fmt.Sprintf("%d hits: %d shown, %d filtered, %d unevaluated, %d rate-limited, %d dropped; armed %.3g%% of the time",
		c.Hits, c.Stored, c.Filtered, c.Unevaluated, c.RateLimited, c.Dropped, 100*s.Coverage)
	if s.LastUnevaluated != "" {
		text += "\nthe condition could not be read: " + printable(s.LastUnevaluated)
	}
	return text
}
