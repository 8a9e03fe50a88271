package plan

import (
	"path"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/plan/reach"
	"github.com/borescope/borescope/internal/plan/statements"
	"github.com/borescope/borescope/probes"
)

// A recording must say what it cannot see, so that a line without a step is one that did not run.

const (
	merged   = "the compiler has merged it with its neighbours, so no instruction runs exactly when it does"
	untraced = "it is inlined in a way that cannot be traced"
)

// noteUnseen lists what has no site, and tells each variable which lines can assign it unseen.
func (f *followed) noteUnseen(sites []*lineSite) {
	f.noteHiddenInLoops(sites)
	var own []int
	for _, u := range f.unseen {
		call := f.FunctionOf(u.Node)
		if u.Node >= 0 && u.Line == call.Line {
			continue // the start of an inlined call, which its first line shows as well
		}
		if file := f.file(call.File); file.err == nil {
			line := file.Line(u.Line)
			f.noteHidden(call.File, u.Line, slices.Concat(line.Assigns, line.Opens, line.Repeats))
		}
		if steps.IsRangeBody(call.Name) && call.File == f.Func.File {
			call = f.FunctionOf(-1)
		}
		described := f.describe(call, nil)
		described.Unseen[merged] = slices.Compact(slices.Sorted(slices.Values(append(described.Unseen[merged], u.Line))))
		if call.Name == f.Func.Name {
			own = append(own, u.Line)
		} else {
			f.describeCode(f.Func).Inlines[described] = true
		}
	}
	if f.isRoot && len(own) > 0 {
		f.warn(probes.LinesUnseen, "%s:%d is no step of a recording, since %s; each snapshot lists all such lines",
			path.Base(f.Func.File), slices.Min(own), merged)
	}
	if len(sites) > 0 {
		f.noteUntraced()
	}
}

// noteUntraced lists the inlined calls whose lines are wanted, and of which nothing is seen.
func (f *followed) noteUntraced() {
	for node, call := range f.Inlined {
		keys := f.inlinedAt(node)
		if !f.shown[keys[len(keys)-1]] && !steps.IsRangeBody(call.Name) && f.isWanted(node, false) {
			described := f.describe(call, nil)
			described.Unseen[untraced], f.describeCode(f.Func).Inlines[described] = nil, true
		}
	}
}

// noteHiddenInLoops is for what a loop's head assigns, and for a body that is a function of its own.
func (f *followed) noteHiddenInLoops(sites []*lineSite) {
	seen := map[gobin.Frame]bool{}
	for _, s := range sites {
		seen[gobin.Frame{File: s.Frames[0].File, Line: s.line}] = true
	}
	for _, s := range sites {
		name := s.Frames[0].File
		if s.step.Starts == nil {
			continue
		}
		file := f.file(name)
		f.noteHidden(name, s.line, file.Line(s.line).Repeats)
		body := file.LinesIn(s.line)
		lacking := slices.DeleteFunc(slices.Clone(body), func(line int) bool { return seen[gobin.Frame{File: name, Line: line}] })
		for _, line := range lacking {
			f.noteHidden(name, line, file.Line(line).Assigns)
		}
		isBody := func(fn *reach.Function) bool {
			return steps.IsRangeBody(fn.Func.Name) && fn.Func.Line == s.line && fn.LoopBody
		}
		if len(lacking) == len(body) && !slices.ContainsFunc(f.reach.Functions, isBody) {
			for _, line := range body {
				f.unseen = append(f.unseen, locate.Unseen{Node: s.Node, Line: line})
			}
		}
	}
}

func (f *followed) noteHidden(file string, line int, assigns []statements.Assignment) {
	for _, v := range f.order {
		changes := func(a statements.Assignment) bool {
			return a.Variable == v.assignedKey.Variable && (a.How != statements.Passed || v.Type != nil && f.calleeCanChange(v.Type))
		}
		if v.file == file && slices.ContainsFunc(assigns, changes) && !slices.Contains(v.Unseen, line) {
			v.Unseen = append(v.Unseen, line)
		}
	}
}
