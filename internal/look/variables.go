package look

import (
	"errors"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// planned is the program for one call's variables, or why there is none.
type planned struct {
	program *plan.Outside
	why     *probes.Note
}

var (
	stripped    = note(probes.NoDebugInfo, "the build is stripped of its debug info")
	notAtCall   = note(probes.Unreadable, "it has yet to start, or a signal stopped it, so its variables are not in its frame")
	late        = note(probes.Timeout, "there was no time left to read its variables; narrow the look to a function or a process")
	runtimesOwn = note(probes.UnsafeABI, "it is the runtime's own code, or in assembly")
)

// prepare returns a plan for each call that a shape shows. Planning is slow, so it comes before a goroutine is sighted.
func (p *Process) prepare(sh *shape, limits probes.Limits) (list []planned, err error) {
	for _, c := range sh.shown {
		if err := p.pace(); err != nil {
			return nil, err
		}
		list = append(list, p.plan(sh.frames[c.frame], c, limits))
	}
	return list, nil
}

// prepareOwn plans the program's own calls in a shape. If time runs out, it is better that libraries go without.
func (p *Process) prepareOwn(sh *shape, limits probes.Limits) error {
	for _, c := range sh.shown {
		if p.bin.Owns(gobin.PackageOf(c.Function)) {
			p.plan(sh.frames[c.frame], c, limits)
		}
	}
	return p.pace()
}

func (p *Process) plan(f frame, c call, limits probes.Limits) planned {
	switch pkg := gobin.PackageOf(c.Function); {
	case p.forbidden(pkg):
		return planned{why: plan.Forbidden(pkg)}
	case !p.bin.HasDWARF():
		return planned{why: &stripped}
	case f.fn.Unsafe() != "":
		return planned{why: &runtimesOwn}
	case !f.atCall || f.frameSize == uint64(p.bin.CPU.Pushed): // with no frame yet, it is checking the stack's size
		return planned{why: &notAtCall}
	}
	key := planKey{f.pc, c.index, limits}
	if program := p.options.Plans.get(key, p.sources); program != nil {
		return planned{program: program}
	}
	if why := p.unplanned[key]; why != nil {
		return planned{why: why}
	}
	if p.hurried() {
		return planned{why: &late}
	}
	p.sources.takeLacked()
	program, err := plan.Call(p.bin, f.pc, c.index, limits, p.options.Plan)
	if refusal, ok := errors.AsType[*probes.Refusal](err); ok {
		p.unplanned[key] = new(note(refusal.Code, "%s", refusal.Detail))
	} else if err != nil {
		p.unplanned[key] = new(note(probes.Unreadable, "%s", firstLine(err)))
	} else {
		p.options.Plans.put(key, keptPlan{program, p.sources.takeLacked()})
	}
	return planned{program, p.unplanned[key]}
}

// firstLine leaves out the stack of a fault in the planner.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// copied is the record of one call's variables, or why there is none.
type copied struct {
	planned
	data []byte
}

// copy runs a plan on the frame that has this stack pointer.
func (p *Process) copy(how planned, sp uint64, from vm.Memory) copied {
	if how.program == nil {
		return copied{planned: how}
	}
	data, err := p.run(how.program, sp, from)
	if err != nil {
		how.why = new(note(probes.Unreadable, "%v", err))
	}
	return copied{how, data}
}
