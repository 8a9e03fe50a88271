package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/reach"
	"github.com/borescope/borescope/internal/plan/statements"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A recording is a call probe whose entry also marks the goroutine. While it is
// marked, each line, call and return of the functions that package reach chooses
// sends a step. Every other goroutine passes those sites at the cost of the trap.
//
// All that happens at one instruction is one site, since sites on the same
// instruction run in no fixed order.

// maxRecordingSites bounds the time that arming holds up the target.
const maxRecordingSites = 10_000

type recorder struct {
	*compiler
	probes.Record
	reach *reach.Set
	roots []*gobin.Func

	resume, suspend, stamp vm.Label // routines: see recording_mark.go

	described map[string]*capture.Function // by symbol
	syntax    map[string]parsedFile        // by name
	callSites int
}

type parsedFile struct {
	*statements.File
	err error
}

// record writes a recording of a function.
func (c *compiler) record(f catalog.Function) error {
	r := &recorder{
		compiler: c, Record: cmp.Or(*c.spec.Record, probes.DefaultRecord()),
		resume: c.a.Label(), suspend: c.a.Label(), stamp: c.a.Label(),
		described: map[string]*capture.Function{}, syntax: map[string]parsedFile{},
	}
	if err := r.findRoots(f); err != nil {
		return err
	}
	c.Recording = &capture.Recording{Lines: r.Lines, Calls: r.Calls, Callers: map[uint64]*capture.Step{}}
	c.recorder, c.followers = r, append(c.followers, r)
	r.reach = reach.Find(c.Binary, r.roots, reach.Options{Depth: r.Calls, CanFollow: r.canFollow, Methods: r.methodsOn})
	for _, fn := range r.reach.Functions {
		if err := r.writeFunction(fn); err != nil {
			return err
		}
		if len(c.Program.Sites) > maxRecordingSites {
			return refuse(probes.Invalid, "the recording would need over %d traps; record fewer levels of calls", maxRecordingSites)
		}
	}
	r.writePanics()
	r.writeRoutines()
	return nil
}

func (r *recorder) findRoots(f catalog.Function) error {
	copies, err := r.entries(f)
	if err != nil {
		return err
	}
	for _, p := range copies {
		switch {
		case r.Redact.Package(p.pkg()):
			return refuse(probes.Redacted, "this host's agent forbids probes in package %s", p.pkg())
		case !r.canFollow(p.Func):
			return refuse(probes.UnsafeABI,
				"%s ends in a jump to another function, so its return cannot be seen; record that function", f.Name)
		}
		r.roots = append(r.roots, p.Func)
	}
	if len(r.roots) > reach.MaxFunctions/2 {
		return refuse(probes.Invalid, "%s has %d instantiations, and at most %d can be recorded; record a function that calls it",
			f.Name, len(r.roots), reach.MaxFunctions/2)
	}
	return nil
}

func (r *recorder) canFollow(fn *gobin.Func) bool {
	if fn.Unsafe() != "" || r.Redact.Package(fn.Package()) {
		return false
	}
	_, noEntry := r.locator.Entry(fn)
	exits, err := r.exits(fn, 0)
	return noEntry == nil && err == nil && !slices.ContainsFunc(exits, func(e exit) bool { return e.fn != fn })
}

// file returns the syntax of a file of the build, or why there is none.
func (r *recorder) file(name string) parsedFile {
	f, known := r.syntax[name]
	if !known {
		f.File, f.err = r.parse(name)
		r.syntax[name] = f
	}
	return f
}

func (r *recorder) parse(name string) (*statements.File, error) {
	if r.source == nil || !strings.HasSuffix(name, ".go") {
		return nil, errors.New("there is no source")
	}
	text, err := r.source.File(name)
	if err != nil {
		return nil, err
	}
	if kept := r.memo.statements[name]; kept != nil {
		return kept, nil
	}
	parsed, err := statements.Parse(name, text)
	if err == nil {
		r.memo.keepStatements(name, parsed)
	}
	return parsed, err
}

func (r *recorder) methodsOn(file string, line int) ([]string, bool) {
	if f := r.file(file); f.err == nil {
		return f.Methods(line), true
	}
	return nil, false
}

// describe returns a function as steps name it.
func (r *recorder) describe(call gobin.InlinedCall, code *gobin.Func) *capture.Function {
	f := r.described[call.Name]
	if f == nil {
		f = &capture.Function{
			Frame:    gobin.Frame{Function: call.Name, File: call.File, Line: call.Line, Wrapper: call.Wrapper},
			LoopBody: reach.IsLoopBody(call.Name, r.roots[0].Name), Unseen: map[string][]int{},
			Inlines: map[*capture.Function]bool{},
		}
		r.described[call.Name] = f
	}
	if code != nil {
		f.Entry = code.Entry
	}
	return f
}

func (r *recorder) describeCode(fn *gobin.Func) *capture.Function {
	return r.describe(gobin.InlinedCall{Name: fn.Name, File: fn.File, Line: fn.Line, Wrapper: fn.Wrapper}, fn)
}

// A followed function, while its sites are written.
type followed struct {
	*recorder
	*reach.Function
	call   *callWriter
	isRoot bool

	events  map[int][]func() error // by instruction, in the order in which they happen there
	inlined map[inlinedKey]*capture.Inlined
	shown   map[inlinedKey]bool // the inlined calls whose start or whose lines are seen

	unseen    []locate.Unseen
	iterators map[int32]bool // see isIterator
	loops     map[statements.Loop]*capture.Loop

	assigned map[assignedKey]*assigned
	order    []*assigned
	bits     map[*capture.Variable]int

	// Each is nil until it is asked for: see recording_secrets.go.
	fetching map[sourceLine]bool
	secret   *bool
	fetched  map[string]bool
}

func (f *followed) instAt(pc uint64) (int, bool) { return arch.Search(f.Insts, pc) }

func (r *recorder) writeFunction(fn *reach.Function) error {
	f := &followed{
		recorder: r, Function: fn, isRoot: slices.Contains(r.roots, fn.Func),
		events: map[int][]func() error{}, inlined: map[inlinedKey]*capture.Inlined{}, shown: map[inlinedKey]bool{},
		loops: map[statements.Loop]*capture.Loop{}, assigned: map[assignedKey]*assigned{}, bits: map[*capture.Variable]int{},
		fetched: map[string]bool{},
	}
	site, err := r.locator.Entry(fn.Func)
	if err != nil {
		return err
	}
	lines := f.findLines()
	entry := point{*site, atCall}
	// No line may come before it. It has only been moved past instructions that leave the arguments as they are.
	entry = r.moveForFloats(entry)
	for _, line := range lines {
		entry.PC = min(entry.PC, line.PC)
	}
	f.call = &callWriter{compiler: r.compiler, point: entry}
	if f.call.entry, err = r.view(entry); err != nil {
		return err
	}
	f.addLines(lines)
	f.addCalls()
	f.addReturns()

	// The site that chooses a call comes first, since its returns need to know what it has kept.
	entryAt, _ := arch.Search(fn.Insts, entry.PC)
	entered := r.a.Label()
	if f.isRoot {
		if err := f.beginRoot(entered); err != nil {
			return err
		}
	}
	for i := range fn.Insts {
		if i == entryAt || f.events[i] != nil {
			if err := f.writeSite(i, i == entryAt, entered); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeSite writes all that happens at an instruction. At the entry, entered is what follows the call's own step.
func (f *followed) writeSite(i int, isEntry bool, entered vm.Label) error {
	a, in := f.a, &f.Insts[i]
	endsRoot := f.isRoot && in.Flow == arch.Return
	if err := f.trap(f.Func, in.PC, vm.Return, false); err != nil {
		return err
	}
	// The recorded call must end even if its mark has gone missing.
	f.Program.Sites[len(f.Program.Sites)-1].Marked = !endsRoot
	unmarked := f.exit.done
	if endsRoot {
		unmarked = a.Label()
	}
	a.Set(regG, f.arch.G)
	a.Set(regCFA, f.arch.SP.Plus(f.cfa(f.Func, in.PC)))
	f.attend(unmarked)
	if isEntry {
		f.enter()
		a.Bind(entered)
	}
	for _, write := range f.events[i] {
		if err := write(); err != nil {
			return err
		}
	}
	if endsRoot {
		return f.endRoot(exit{f.Func, in.PC}, unmarked)
	}
	a.Call(regLink, f.suspend)
	a.Exit()
	return nil
}
