package gather

import (
	"slices"

	"github.com/borescope/borescope/probes"
)

// What JSON adds to the text of a value and of a frame.
const (
	valueOverhead = 64
	frameOverhead = 56
)

// WeighValues returns about how many bytes of JSON some values are.
func WeighValues(values []probes.Value) (bytes int) {
	for i := range values {
		v := &values[i]
		bytes += valueOverhead + len(v.Name) + len(v.Type) + len(v.Base64) + len(v.Address) + len(v.Display)
		bytes += WeighValues(v.Children) + WeighValues(v.Chain)
		if v.Value != nil {
			bytes += len(*v.Value)
		}
		if v.Initial != nil {
			bytes += WeighValues([]probes.Value{*v.Initial})
		}
		if v.Key != nil {
			bytes += WeighValues([]probes.Value{*v.Key})
		}
		if v.Unavailable != nil {
			bytes += valueOverhead + len(v.Unavailable.Reason)
		}
	}
	return bytes
}

// WeighStack is WeighValues for frames and their variables.
func WeighStack(stack []probes.Frame) (bytes int) {
	for _, f := range stack {
		bytes += frameOverhead + len(f.Function) + len(f.File) + WeighValues(f.Variables)
		if f.Unavailable != nil {
			bytes += valueOverhead + len(f.Unavailable.Reason)
		}
	}
	return bytes
}

// NoRoom says why a part of an example is missing.
var NoRoom = probes.Note{Code: probes.SizeLimit, Reason: "the answer has no room for it; narrow the look to a function or a process"}

// Fit cuts the deepest levels off values until they weigh no more than bytes. It reports false if none is left to cut.
func Fit(values []probes.Value, bytes int) bool {
	for levels := depth(values) - 1; WeighValues(values) > bytes; levels-- {
		if levels < 1 {
			return false
		}
		cut(values, levels)
	}
	return true
}

func depth(values []probes.Value) (levels int) {
	for i := range values {
		levels = max(levels, 1+depth(values[i].Children))
		if initial := values[i].Initial; initial != nil {
			levels = max(levels, 1+depth(initial.Children))
		}
	}
	return levels
}

func cut(values []probes.Value, levels int) {
	for i := range values {
		if initial := values[i].Initial; initial != nil {
			one := []probes.Value{*initial}
			cut(one, levels)
			values[i].Initial = &one[0]
		}
		if v := &values[i]; levels > 1 {
			cut(v.Children, levels-1)
		} else if len(v.Children) > 0 {
			v.Children, v.Truncated, v.Unavailable = nil, false, &NoRoom
		}
	}
}

// dropVariables leaves an example its stack alone.
func dropVariables(g *probes.Goroutine) {
	g.Stack = slices.Clone(g.Stack)
	for i := range g.Stack {
		if f := &g.Stack[i]; len(f.Variables) > 0 {
			f.Variables, f.Unavailable = nil, &NoRoom
		}
	}
}
