// Package valuepath names the parts of captured values as Go would, and finds a part by that name.
package valuepath

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

// Part is a field, an element or a map's entry.
type Part struct {
	Step  string // what follows the whole's path: .Name, [2] or ["key"]
	Value *probes.Value
}

// Held looks through pointers and interfaces, as a selector does.
func Held(v *probes.Value) *probes.Value {
	for (v.Kind == "ptr" || v.Kind == "interface") && len(v.Children) == 1 {
		v = &v.Children[0]
	}
	return v
}

const keyBytes = 200

// Parts lists what was captured of a value's contents.
func Parts(v *probes.Value) (parts []Part) {
	v = Held(v)
	for i := range v.Children {
		child := &v.Children[i]
		step := "[" + strconv.Itoa(i) + "]"
		if child.Key != nil {
			step = "[" + render.Line(child.Key, keyBytes) + "]"
		} else if child.Name != "" {
			step = "." + child.Name
		}
		parts = append(parts, Part{step, child})
	}
	return parts
}

// Find returns the value at a path such as order.Items[2].SKU. Its error is a *probes.Refusal.
func Find(variables []probes.Value, path string) (*probes.Value, error) {
	path = strings.TrimSpace(path)
	parts := make([]Part, len(variables))
	for i := range variables {
		parts[i] = Part{variables[i].Name, &variables[i]}
	}
	var found *probes.Value
	for walked := ""; ; parts = Parts(found) {
		next, ok := longest(parts, path[len(walked):])
		if !ok {
			return nil, missing(found, parts, walked, path)
		}
		if found, walked = next.Value, walked+next.Step; walked == path {
			return found, nil
		}
	}
}

// longest picks the step with which a path goes on. A watch's name may itself be a path. Of
// two variables with one name, the later is the inner one.
func longest(parts []Part, path string) (best Part, ok bool) {
	for _, part := range parts {
		rest, fits := strings.CutPrefix(path, part.Step)
		ends := rest == "" || rest[0] == '.' || rest[0] == '['
		if fits && ends && part.Step != "" && len(part.Step) >= len(best.Step) {
			best, ok = part, true
		}
	}
	return best, ok
}

const maxSuggestions = 20

func missing(whole *probes.Value, parts []Part, walked, path string) error {
	r := &probes.Refusal{Code: probes.NotFound, Field: "path", Detail: fmt.Sprintf("there is no %.200s", path)}
	if whole != nil {
		switch held := Held(whole); {
		case held.Unavailable != nil:
			r.Code = held.Unavailable.Code
			r.Detail = fmt.Sprintf("%s was not captured whole: %s", walked, held.Unavailable.Reason)
		case held.Nil:
			r.Detail = walked + " is nil"
		case held.Truncated:
			r.Detail = fmt.Sprintf("%.200s is not in the part of %s that was captured; capture again with it as a watch", path, walked)
		}
	}
	for _, part := range parts {
		if len(r.Suggestions) < maxSuggestions && !slices.Contains(r.Suggestions, walked+part.Step) {
			r.Suggestions = append(r.Suggestions, walked+part.Step)
		}
	}
	return r
}

// Variables lists all the values of a snapshot's innermost frame.
func Variables(s *probes.Snapshot) []probes.Value {
	return slices.Concat(s.Args, s.Locals, s.Results, s.Watches, Named("error", s.Error), Named("panic", s.Panic))
}

// Named lists a value that has no name of its own under one, if it is there.
func Named(name string, v *probes.Value) []probes.Value {
	if v == nil {
		return nil
	}
	named := *v
	named.Name = name
	return []probes.Value{named}
}
