package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"time"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Options are what the agent adds to a probe.
type Options struct {
	// Anchor is that of the plan that the probe was first accepted on. A line
	// probe is refused if its function has since moved or changed.
	Anchor string
	// Redact is the default rules if nil.
	Redact *redact.Rules
	// Display has the user's own entries for the table of known types.
	Display []*goruntime.Known
	// PlainSites traps each RET itself, so that a test can compare the two ways.
	PlainSites bool
	// Memo, if set, carries work over between plans that are made one after another.
	Memo *Memo
	// Source is the build's source, or nil if there is none.
	Source source.Files
	// Modules, if set, spares a probe on all errors the analysis that another has had.
	Modules *Modules
	// Deadline, if set, ends that analysis early. The plan then warns, and is good only as a check.
	Deadline time.Time
	// Later, if set, runs the planning that is left until a hit has shown which frames it has.
	Later func(plan func())
}

// maxInsns bounds a program, and so the kernel memory that it takes.
const maxInsns = 8 << 20

type compiler struct {
	*Plan
	spec  probes.Spec
	exprs *expr.Probe
	arch  *arch.Registers

	a      *vm.Asm
	walker *walk.Walker
	eval   *eval.Compiler
	shared

	functions   map[*gobin.Func]int // in Plan.Functions
	labels      map[*gobin.Type]int // a metric's, in Plan.Captures, from 1
	calls       bool                // some site opens calls
	outer       *outerCalls         // nil without `within`
	recorder    *recorder           // nil unless the probe records
	source      source.Files
	followers   []follower
	closureOf   *gobin.Func // the last closure asked about
	closure     gobin.Closure
	plainSites  bool
	memo        *Memo
	locator     *locate.Locator
	matched     int // how many functions the place names
	keeperSlots int // how many keepers have been written
	origins     origins
	assignments map[string]*assignments // by file

	group    *int // of the sites that are being written, unless that is their function's
	modules  *Modules
	deadline time.Time
	dumper   dumper
	cgo      *cgoFrames
	// Of a probe on failures.
	undecided    []string // functions that may be sampled
	unwinders    *unwinders
	unseenPanics []unseenPanic
}

// Compile plans a probe. Its error is a *probes.Refusal, unless the planner or
// the binary is at fault.
func Compile(bin *gobin.Binary, cat *catalog.Catalog, spec probes.Spec, o Options) (_ *Plan, err error) {
	defer survive(&err)
	c, err := newCompiler(bin, spec, o)
	if err != nil {
		return nil, err
	}
	c.eval.Source = parsedPackages(cat, o.Source)
	if refusal := spec.CheckRecord(); refusal != nil {
		return nil, refusal
	}
	place, refusal := cat.Resolve(spec)
	if refusal != nil {
		return nil, refusal
	}
	c.Warnings, c.Skipped = append(c.Warnings, place.Warnings...), append(c.Skipped, place.Skipped...)
	if err := c.resolveWithin(cat); err != nil {
		return nil, err
	}
	switch {
	case spec.On == probes.OnError:
		err = c.births(cat, place)
	case spec.On == probes.OnPanic:
		err = c.panics()
	case spec.Record != nil:
		err = c.attempt(func() error { return c.record(place.Functions[0]) })
	case spec.Line == 0:
		err = c.methods(place.Functions)
	default:
		err = c.line(place.File, place.Line, o.Anchor)
	}
	if err == nil {
		err = c.finishFailures()
	}
	if err == nil {
		err = c.finishFollowing()
	}
	if err != nil {
		return nil, err
	}
	if c.calls || c.followers != nil {
		c.unwinding()
	}
	c.finishDump()
	c.finishShared()
	c.eval.Finish()
	c.walker.Finish()
	c.Program.Code = c.a.Code()
	c.Frames = (&framePlanner{bin: bin, limits: c.Limits, options: o}).plan
	// Every answer above came from the file, which must still be the build.
	return c.Plan, bin.Err()
}

// survive turns a panic into an error. The binary is untrusted, and a fault in
// planning one probe must not end the agent.
func survive(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("the planner failed: %v\n%s", r, debug.Stack())
	}
}

func newCompiler(bin *gobin.Binary, spec probes.Spec, o Options) (*compiler, error) {
	exprs, refusal := expr.ParseProbe(spec)
	if refusal != nil {
		return nil, refusal
	}
	rules := o.Redact
	if rules == nil {
		rules = redact.New(nil, nil)
	}
	limits, most := cmp.Or(spec.Limits, probes.DefaultLimits()), probes.MaxLimits()
	limits.Depth = min(max(limits.Depth, 0), most.Depth)
	limits.Items = min(max(limits.Items, 0), most.Items)
	limits.String = min(max(limits.String, 0), most.String)
	limits.Frames = min(max(limits.Frames, 0), most.Frames)
	c := &compiler{
		Plan: &Plan{Schema: capture.Schema{Binary: bin, Redact: rules, Limits: limits}},
		spec: spec, exprs: exprs, arch: &bin.CPU.Regs, a: new(vm.Asm), plainSites: o.PlainSites, modules: o.Modules, deadline: o.Deadline,
		functions: map[*gobin.Func]int{}, memo: cmp.Or(o.Memo, new(Memo)), labels: map[*gobin.Type]int{},
	}
	c.source, c.assignments = o.Source, map[string]*assignments{}
	c.locator = c.memo.locate(bin, o.Source)
	c.walker = walk.New(c.a, bin, limits, rules, o.Display...)
	c.Runtime = c.walker.Runtime
	c.eval = &eval.Compiler{A: c.a, Bin: bin, Runtime: c.Runtime, Redact: rules, Reasons: &c.Reasons, When: exprs.When}
	c.shared = newShared(c.a)
	for _, w := range exprs.Watches {
		c.Watches = append(c.Watches, w.String())
	}
	if exprs.Log != nil {
		c.Template = exprs.Log.Text
	}
	if bin.Untested {
		c.warn(probes.Untested, "this build is from %s, which is newer than any Go that this agent was tested with", bin.GoVersion)
	}
	if !bin.HasDWARF() {
		c.warn(probes.NoDebugInfo, "%s", noDebugInfo.Reason)
	}
	return c, nil
}

func (c *compiler) warn(code probes.Code, format string, args ...any) {
	c.Warnings = append(c.Warnings, probes.Note{Code: code, Reason: fmt.Sprintf(format, args...)})
}

func refuse(code probes.Code, format string, args ...any) *probes.Refusal {
	return &probes.Refusal{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// attempt runs write, and undoes what it wrote if it fails.
func (c *compiler) attempt(write func() error) error {
	pc, sites, captures, functions, calls := c.a.PC(), len(c.Program.Sites), len(c.Captures), len(c.Functions), c.calls
	groups, unseenPanics := len(c.Groups), len(c.unseenPanics)
	err := write()
	if err == nil && c.a.PC() > maxInsns {
		err = refuse(probes.Invalid, "the probe's program would pass %d instructions; narrow the pattern or lower limits.depth", maxInsns)
	}
	if unsafe, ok := errors.AsType[*gobin.UnsafeError](err); ok {
		err = refuse(probes.UnsafeABI, "%v", unsafe)
	}
	if err != nil {
		c.a.Rewind(pc)
		c.Groups, c.unseenPanics = c.Groups[:groups], c.unseenPanics[:unseenPanics]
		c.Program.Sites, c.Captures, c.Functions, c.calls = c.Program.Sites[:sites], c.Captures[:captures], c.Functions[:functions], calls
		maps.DeleteFunc(c.labels, func(_ *gobin.Type, number int) bool { return number > captures })
	}
	return err
}

// all writes every copy of one place. An expression may fit some copies only:
// the others then count their hits as unevaluated, with the reason.
func (c *compiler) all(copies []point) error {
	var misfit error
	misfits := 0
	for _, p := range copies {
		if c.Redact.Package(p.pkg()) {
			return refuse(probes.Redacted, "this host's agent forbids probes in package %s", p.pkg())
		}
		err := c.attempt(func() error { return c.write(p) })
		if r, ok := errors.AsType[*probes.Refusal](err); ok && r.Code == probes.BadExpression {
			misfit, misfits = cmp.Or(misfit, err), misfits+1
			err = c.unevaluable(p, r.Detail)
		}
		if err != nil {
			return err
		}
	}
	if misfits == len(copies) {
		return misfit
	}
	if misfits > 0 {
		c.warn(probes.BadExpression, "hits in %d of the %d copies of %s are unevaluated: %v",
			misfits, len(copies), gobin.PrintName(copies[0].Function), misfit)
	}
	return nil
}
