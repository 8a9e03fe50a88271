// Package oneline writes captured values tersely, for tests to compare.
package oneline

import (
	"fmt"
	"strings"

	"github.com/borescope/borescope/probes"
)

// Value writes a value on one line, for comparison with what a test expects:
// 7, "text", nil, &{a:1}, [1 2 …9], map["k":1], (T)5 for an interface, and
// <code> for what is unavailable. A display stands in for all else, in ‹›.
func Value(v probes.Value) string {
	var parts []string
	for _, child := range v.Children {
		switch part := Value(child); {
		case child.Key != nil:
			parts = append(parts, Value(*child.Key)+":"+part)
		case child.Name != "":
			parts = append(parts, child.Name+":"+part)
		default:
			parts = append(parts, part)
		}
	}
	cut := ""
	if v.Truncated {
		cut = "…"
		if v.Len != nil {
			cut += fmt.Sprint(*v.Len)
		}
	}
	inner := strings.TrimSpace(strings.Join(parts, " ") + " " + cut)
	switch {
	case v.Display != "":
		return "‹" + v.Display + "›"
	case v.Unavailable != nil && v.Value == nil:
		return "<" + string(v.Unavailable.Code) + ">"
	case v.Nil:
		return "nil"
	case v.Cycle:
		return "cycle"
	case v.Base64 != "":
		return "base64:" + v.Base64 + cut
	case v.Value != nil && (v.Kind == "string" || v.Kind == "slice"):
		return fmt.Sprintf("%q", *v.Value) + cut
	case v.Value != nil:
		return *v.Value
	case v.Kind == "chan":
		return fmt.Sprintf("chan(%d/%d closed:%t)", *v.Len, *v.Cap, *v.Closed)
	case v.Kind == "interface":
		return "(" + v.Children[0].Type + ")" + inner
	}
	around := map[string][2]string{
		"ptr": {"&"}, "struct": {"{", "}"}, "map": {"map[", "]"}, "slice": {"[", "]"}, "array": {"[", "]"}, "unsafe.Pointer": {"address"},
	}[v.Kind]
	return around[0] + inner + around[1]
}

// Values writes variables as name=value, with spaces between.
func Values(values []probes.Value) string {
	var parts []string
	for _, v := range values {
		parts = append(parts, v.Name+"="+Value(v))
	}
	return strings.Join(parts, " ")
}
