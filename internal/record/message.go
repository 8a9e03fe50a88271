package record

import (
	"strings"

	"github.com/borescope/borescope/probes"
)

// briefBytes is roughly the most that one value adds to a message.
const briefBytes = 1024

// message fills in a log template.
func message(template []string, values []probes.Value) string {
	var out strings.Builder
	for i, text := range template {
		if out.WriteString(text); i >= len(values) {
			break
		}
		part := brief(values[i])
		if why := values[i].Unavailable; why != nil && why.Code != probes.Redacted && part == "<"+string(why.Code)+">" {
			part = "<" + string(why.Code) + ": " + why.Reason + ">" // a log has no other place for it
		}
		out.WriteString(part)
	}
	return out.String()
}

// brief writes a value on a line, much as fmt's %+v does.
func brief(v probes.Value) string {
	switch {
	case v.Value != nil && v.Truncated:
		return *v.Value + "…"
	case v.Value != nil && (v.Display == "" || v.Kind == "string" || v.Kind == "slice" && v.Display[0] == '"'):
		return *v.Value
	case v.Display != "":
		return v.Display
	case v.Nil:
		return "nil"
	case v.Unavailable != nil && v.Unavailable.Code == probes.DepthLimit && v.Kind == "ptr", v.Cycle:
		return v.Address
	case v.Unavailable != nil:
		return "<" + string(v.Unavailable.Code) + ">"
	case v.Base64 != "":
		return showBytes(&v)
	case len(v.Children) == 1 && (v.Kind == "interface" || v.Kind == "ptr" && v.Children[0].Display != ""):
		return brief(v.Children[0])
	case v.Kind == "ptr" && len(v.Children) == 1:
		return "&" + brief(v.Children[0])
	}
	brackets, composite := map[string][2]string{
		"struct": {"{", "}"}, "map": {"map[", "]"}, "slice": {"[", "]"}, "array": {"[", "]"},
	}[v.Kind]
	if !composite {
		return v.Address
	}
	var parts []string
	size := 0
	for _, child := range v.Children {
		if size > briefBytes {
			v.Truncated = true
			break
		}
		part := brief(child)
		if child.Key != nil {
			part = brief(*child.Key) + ":" + part
		} else if child.Name != "" {
			part = child.Name + ":" + part
		}
		parts, size = append(parts, part), size+len(part)+1
	}
	if v.Truncated {
		parts = append(parts, "…")
	}
	return brackets[0] + strings.Join(parts, " ") + brackets[1]
}
