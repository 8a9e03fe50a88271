package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/plan/reach"
	"github.com/borescope/borescope/internal/plan/statements"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A lineSite is where a line starts, or an inlined call.
type lineSite struct {
	*locate.Site
	inst int
	line int
	view *view
	step *capture.Step
}

// findLines returns the sites of the lines and the inlined calls that can be steps, in the order in which they run.
func (f *followed) findLines() (list []*lineSite) {
	if f.Level >= max(f.Record.Calls, 1) {
		return nil
	}
	sites, unseen, err := f.locator.Sites(f.Func)
	if err != nil {
		if f.Lines && !f.Func.Wrapper {
			f.describeCode(f.Func).Unseen[err.Error()] = nil
			if f.isRoot {
				f.warn(probes.LinesUnseen, "only calls are recorded, and no lines: %v", err)
			}
		}
		return nil
	}
	for _, s := range f.withOneLiners(sites) {
		if s.Entry && s.Node < 0 || !f.isWanted(s.Node, s.Entry) {
			continue
		}
		v, err := f.viewAt(s, f.arch.SP, nil)
		if err != nil {
			unseen = append(unseen, locate.Unseen{Node: s.Node, Line: s.Frames[0].Line})
			continue
		}
		inst, _ := f.instAt(s.PC)
		list = append(list, &lineSite{Site: s, inst: inst, line: s.Frames[0].Line, view: v})
		if keys := f.inlinedAt(s.Node); len(keys) > 0 && !steps.IsRangeBody(s.Function) {
			f.shown[keys[len(keys)-1]] = true
		}
	}
	f.unseen = slices.DeleteFunc(unseen, func(u locate.Unseen) bool { return !f.isWanted(u.Node, false) })
	return list
}

// withOneLiners adds the line of a function that has its first statement there. It has no site but the function's start.
func (f *followed) withOneLiners(sites []*locate.Site) (all []*locate.Site) {
	if !slices.ContainsFunc(sites, func(s *locate.Site) bool { return s.Entry && s.Node < 0 }) {
		entry, _ := f.locator.Entry(f.Func) // it is followed, so it has one
		sites = slices.Insert(sites, 0, entry)
	}
	for _, s := range sites {
		all = append(all, s)
		if at := s.Frames[0]; s.Entry && f.isWanted(s.Node, false) && f.file(at.File).err == nil && f.file(at.File).Line(at.Line).Declares {
			line := *s
			line.Entry = false
			all = append(all, &line)
		}
	}
	return all
}

// isWanted reports whether the lines of a node, or with entry its start, can be shallow enough to be steps.
// What a library has inlined in its own inlined functions is not.
func (f *followed) isWanted(node int32, entry bool) bool {
	var inlined []*capture.Inlined
	for _, key := range f.inlinedAt(node) {
		inlined = append(inlined, f.inlined[key])
	}
	function := f.FunctionOf(node)
	isOwn := func(call gobin.InlinedCall) bool { return f.reach.Own(gobin.PackageOf(call.Name)) }
	switch depth := f.Level + depthOf(inlined); {
	case f.Redact.Package(gobin.PackageOf(function.Name)) || function.Wrapper || f.isIterator(node):
		return false
	case entry && node >= 0:
		return depth <= f.Record.Calls && !steps.IsRangeBody(function.Name) &&
			(isOwn(function) || isOwn(f.FunctionOf(f.Node[function.At])))
	default:
		return f.Lines && depth < max(f.Record.Calls, 1) && isOwn(function)
	}
}

// isIterator reports whether the body of a range-over-func loop is inlined in a node. The
// loop is then shown as any other, without the iterator that would come between its rounds.
func (f *followed) isIterator(node int32) bool {
	if f.iterators == nil {
		f.iterators = map[int32]bool{}
		for _, body := range f.Inlined {
			for outer := f.Node[body.At]; steps.IsRangeBody(body.Name) && outer >= 0; outer = f.Node[f.Inlined[outer].At] {
				if name := f.Inlined[outer].Name; steps.IsRangeBody(name) || reach.IsLoopBody(body.Name, name) {
					break
				}
				f.iterators[outer] = true
			}
		}
	}
	return f.iterators[node]
}

// addLines describes each site's step, and adds it to its instruction.
func (f *followed) addLines(sites []*lineSite) {
	f.noteFetched(sites)
	for _, s := range sites {
		if s.Entry {
			s.step = f.stepAt(capture.StepInlined, s.Node, s.line)
		} else {
			s.step = f.stepAt(capture.StepLine, s.Node, s.line)
			f.describeLine(s, sites)
		}
		f.events[s.inst] = append(f.events[s.inst], func() error { return f.writeLine(s) })
	}
	f.noteUnseen(sites)
}

// describeLine adds to a step what the source says of its line.
func (f *followed) describeLine(s *lineSite, all []*lineSite) {
	file := f.file(f.FunctionOf(s.Node).File)
	if file.err != nil {
		return
	}
	line, step := file.Line(s.line), s.step
	step.Assigns, step.Opens = f.assignments(s, line.Assigns, all), f.assignments(s, line.Opens, all)
	for _, loop := range line.Loops {
		step.Loops = append(step.Loops, f.loop(loop))
	}
	if line.Starts != nil {
		step.Starts = f.loop(*line.Starts)
	}
	// Where the body of a loop over a function is not inlined, each of its rounds is a call.
	if line.Heads != nil && (!steps.IsRangeBody(f.Func.Name) || f.Func.Line != line.Heads.Line) {
		step.Heads = f.loop(*line.Heads)
	}
}

func (f *followed) loop(l statements.Loop) *capture.Loop {
	if f.loops[l] == nil {
		f.loops[l] = &capture.Loop{Line: l.Line, EndLine: l.EndLine}
	}
	return f.loops[l]
}

func (f *followed) writeLine(s *lineSite) error {
	a, skip := f.a, f.a.Label()
	defer a.Bind(skip)
	defer a.Scope()()
	limit := max(f.Record.Calls, 1)
	if s.Entry {
		limit = f.Record.Calls + 1
	}
	a.JumpIf(vm.OpNotBelow, regLevel, vm.Imm(max(limit-depthOf(s.step.Inlined), 0)), skip)
	s.view.reading.guard(skip)
	if s.Entry {
		f.send(s.step, func(w *recordWriter) { w.list(s.view, capture.Args) })
		return nil
	}
	f.owe(s.step.Opens)
	f.send(s.step, func(w *recordWriter) { f.show(w, s.step, s) })
	f.owe(s.step.Assigns)
	return nil
}
