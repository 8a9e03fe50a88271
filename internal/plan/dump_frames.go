package plan

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"weak"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/errflow"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// maxFramePlans bounds those that one probe keeps. Past it they are all planned again.
const maxFramePlans = 2048

var mixed = probes.Note{Code: probes.Unproven, Reason: "the compiler has mixed this call's code with another's here"}

// framePlanner plans the variables of the frames that a probe's dumps turn out to have. See capture.Dump.
type framePlanner struct {
	bin     *gobin.Binary
	limits  probes.Limits
	options Options

	mu    sync.Mutex
	plans map[capture.FrameAt]*capture.FramePlan
	// The analyses are large, and are wanted again mostly for the next frames of the same stack.
	memo weak.Pointer[Memo]
}

func (f *framePlanner) plan(at capture.FrameAt) *capture.FramePlan {
	f.mu.Lock()
	defer f.mu.Unlock()
	if planned := f.plans[at]; planned != nil {
		return planned
	}
	if f.plans == nil || len(f.plans) == maxFramePlans {
		f.plans = map[capture.FrameAt]*capture.FramePlan{}
	}
	options := f.options
	options.Memo = cmp.Or(f.memo.Value(), new(Memo))
	f.memo = weak.Make(options.Memo)
	var planned *capture.FramePlan
	err := errors.New("the executable could not be read")
	if plan := func() { planned, err = planFrame(f.bin, f.limits, options, at) }; options.Later != nil {
		options.Later(plan)
	} else {
		plan()
	}
	if err != nil {
		planned = &capture.FramePlan{Missing: probes.Note{Code: probes.Unproven, Reason: firstLine(err)}}
	}
	f.plans[at] = planned
	return planned
}

// planFrame writes code that sends the roots of each call in a frame. It follows no pointer: the dump has what they lead to.
func planFrame(bin *gobin.Binary, limits probes.Limits, o Options, at capture.FrameAt) (_ *capture.FramePlan, err error) {
	defer survive(&err)
	if !bin.HasDWARF() {
		return &capture.FramePlan{Missing: noDebugInfo}, nil
	}
	c, err := newCompiler(bin, probes.Spec{Limits: limits}, o)
	if err != nil {
		return nil, err
	}
	pc := at.PC
	if at.AtCall {
		pc--
	}
	fn := bin.FuncAt(pc)
	if why := fn.Unsafe(); why != "" {
		return &capture.FramePlan{Missing: probes.Note{Code: probes.UnsafeABI, Reason: gobin.PrintName(fn.Name) + " " + why}}, nil
	}
	planned := &capture.FramePlan{Schema: &c.Schema, Missing: mixed}
	c.a.Registers(regTemps, walk.FirstRegister-1)
	c.a.Do(vm.OpSub, vm.RegBias, c.arch.PC, vm.Imm(at.PC))
	if at.Arguments {
		err = c.frameArguments(fn, at)
	} else {
		err = c.frameVariables(at, &planned.Missing)
	}
	c.a.Exit()
	c.eval.Finish()
	c.walker.Finish()
	planned.Code = c.a.Code()
	return planned, err
}

func (c *compiler) frameVariables(at capture.FrameAt, missing *probes.Note) (err error) {
	pc := at.PC
	if at.AtCall {
		insts := c.body(c.Binary.FuncAt(pc - 1)).Insts
		next, _ := arch.Search(insts, pc)
		pc = insts[next-1].PC
	}
	var sites, passed []*locate.Site
	if at.Line > 0 {
		sites, passed, err = c.sitesOfBirth(pc, at.Line)
	} else {
		sites, err = c.locator.At(pc, at.Registers)
	}
	if err != nil {
		return err
	}
	for i, site := range slices.Concat(passed, sites) {
		if pkg := gobin.PackageOf(site.Function); c.Redact.Package(pkg) {
			*missing = probes.Note{Code: probes.Redacted, Reason: "this host's agent forbids probes in package " + pkg}
			continue
		}
		v, err := c.viewAt(site, c.arch.SP, nil)
		if err != nil {
			return err
		}
		if i < len(passed) {
			v.lists, v.unknown = map[capture.Group][]eval.Variable{capture.Args: nil}, map[capture.Group]probes.Note{capture.Args: mixed}
		}
		if err := c.sendRoots(v, site.Frames); err != nil {
			return err
		}
	}
	return nil
}

// frameArguments sends what is left of the values that a frame's function was called with.
func (c *compiler) frameArguments(fn *gobin.Func, at capture.FrameAt) error {
	entry, err := c.locator.Entry(fn)
	if err != nil {
		return err
	}
	p := point{*entry, atEntry}
	v, err := c.view(p)
	if err != nil || v.signature == nil {
		return err
	}
	start, err := errflow.ArgumentsAt(c.Binary, fn, v.signature, at.PC, at.AtCall)
	if err != nil {
		return err
	}
	c.placeArguments(v, fn, start)
	v.lists = map[capture.Group][]eval.Variable{capture.Args: v.scope.Variables[:v.scope.Arguments]}
	return c.sendRoots(v, p.Frames)
}

func (c *compiler) sendRoots(v *view, frames []gobin.Frame) error {
	r := &recordWriter{c, capture.Block{Frames: frames}}
	if err := r.roots(v, false); err != nil {
		return err
	}
	r.begin()
	c.a.Emit(vm.KindWhole)
	return nil
}
