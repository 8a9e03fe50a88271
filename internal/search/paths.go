package search

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/borescope/borescope/probes"
)

// A node is a value under its path. Pointers and interfaces are stepped through, as a Go selector does.
// The dashboard spells paths the same way, in web/src/read/nodes.ts.
type node struct {
	path   string
	value  *probes.Value
	unseen bool // it can be compared, but a plain word does not find it
}

// inner is the one value that a pointer or an interface leads to, if that was captured.
func inner(v *probes.Value) *probes.Value {
	if (v.Kind == "ptr" || v.Kind == "interface") && len(v.Children) > 0 {
		return &v.Children[0]
	}
	return nil
}

func texts(v *probes.Value) (all []string) {
	if v.Display != "" {
		all = append(all, v.Display)
	}
	if v.Value != nil {
		all = append(all, *v.Value)
	}
	return all
}

func variables(s *probes.Snapshot) (nodes []node) {
	if s.Error != nil {
		nodes = appendNodes(nodes, "error", s.Error)
	}
	if s.Panic != nil {
		nodes = appendNodes(nodes, "panic", s.Panic)
	}
	for _, group := range [][]probes.Value{s.Watches, s.Locals, s.Args, s.Results} {
		nodes = appendVariables(nodes, group)
	}
	return nodes
}

// further are the values of other frames and other moments: the callers' variables, and a recording's.
func further(s *probes.Snapshot) (nodes []node) {
	for _, frame := range s.Stack {
		nodes = appendVariables(nodes, frame.Variables)
	}
	return appendSteps(nodes, s.Steps)
}

func appendSteps(nodes []node, steps []probes.Step) []node {
	for _, step := range steps {
		nodes = appendVariables(nodes, step.Changed)
		if call := step.Call; call != nil {
			nodes = appendVariables(nodes, call.Args)
			nodes = appendVariables(nodes, call.Results)
			if call.Panic != nil {
				nodes = appendNodes(nodes, "panic", call.Panic)
			}
			nodes = appendSteps(nodes, call.Steps)
		}
	}
	return nodes
}

func appendVariables(nodes []node, variables []probes.Value) []node {
	for i := range variables {
		v := &variables[i]
		nodes = appendNodes(nodes, v.Name, v)
		if v.Initial != nil {
			nodes = appendNodes(nodes, "initial("+v.Name+")", v.Initial)
		}
	}
	return nodes
}

func appendNodes(nodes []node, path string, v *probes.Value) []node {
	nodes = append(nodes, node{path: path, value: v})
	for i := range v.Chain {
		nodes = appendNodes(nodes, path+".wraps["+strconv.Itoa(i)+"]", &v.Chain[i])
	}
	for inner(v) != nil {
		v = inner(v)
	}
	for i := range v.Children {
		nodes = appendNodes(nodes, path+step(v, i), &v.Children[i])
	}
	return nodes
}

func step(parent *probes.Value, i int) string {
	child := &parent.Children[i]
	key := child.Key
	if parent.Synthetic && key != nil && len(key.Children) == 1 && (key.Kind == "interface" || key.Kind == "ptr") {
		key = &key.Children[0] // as a context and a sync.Map have
	}
	switch {
	case parent.Kind == "struct" && key == nil:
		return "." + child.Name
	case key == nil:
		return "[" + strconv.Itoa(i) + "]"
	case key.Value == nil || key.Truncated:
	case key.Kind == "string":
		quoted, _ := jsontext.AppendQuote(nil, *key.Value) // as JavaScript quotes. It came as JSON, so it is UTF-8
		return "[" + string(quoted) + "]"
	case key.Kind == "bool" || strings.HasPrefix(key.Kind, "int") || strings.HasPrefix(key.Kind, "uint"):
		return "[" + *key.Value + "]"
	}
	return "[#" + strconv.Itoa(i) + "]"
}

// facts are what a snapshot says besides its variables. A variable of the same name hides one.
func facts(s *probes.Snapshot) (nodes []node) {
	add := func(name, kind, text string, unseen bool) {
		if text != "" {
			nodes = append(nodes, node{name, &probes.Value{Kind: kind, Value: &text}, unseen})
		}
	}
	add("message", "string", s.Message, false)
	add("host", "string", s.Host, false)
	add("outcome", "string", string(s.Outcome), false)
	add("trace_id", "string", s.TraceID, false)
	add("goroutine", "uint64", strconv.FormatUint(s.Goroutine, 10), false)
	add("function", "string", s.Function, true)
	add("pid", "int", strconv.Itoa(s.PID), true)
	add("revision", "int", strconv.Itoa(s.Revision), true)
	add("failed()", "bool", failed(s), true)
	if s.Outcome == probes.Returned || s.Outcome == probes.Panicked {
		add("panicked()", "bool", strconv.FormatBool(s.Outcome == probes.Panicked), true)
	}
	if s.DurationNS > 0 && s.Outcome != probes.Unfinished {
		add("duration()", "int64", strconv.FormatInt(s.DurationNS, 10), true)
	}
	return nodes
}

// failed says whether a call's last result is a non-nil error, as it does in a condition. It is empty if that is not known.
func failed(s *probes.Snapshot) string {
	switch {
	case s.Outcome == probes.Panicked:
		return "false"
	case s.Outcome != probes.Returned || s.Results == nil: // a probe with a log captures no results
		return ""
	case len(s.Results) == 0:
		return "false"
	}
	last := s.Results[len(s.Results)-1]
	switch {
	case last.Nil:
		return "false"
	case (last.Type == "error" || last.IsError) && (last.Unavailable == nil || last.Unavailable.Code == probes.DepthLimit):
		return "true"
	case last.Type == "" || last.IsError || namedLikeError.MatchString(last.Type):
		return ""
	}
	return "false"
}

// A snapshot that an earlier release stored has no IsError, so a result of such a type may or may not be an error.
var namedLikeError = regexp.MustCompile(`(?i)err(or)?$`)
