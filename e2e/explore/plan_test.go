package explore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// batch is how many functions share one plan, as under a pattern.
const batch = 200

// survey returns the functions that have code of their own, and those that
// are only ever inlined.
func (e *explorer) survey() (functions, inlined []catalog.Function) {
	for f := range e.Catalog.All() {
		e.found.add(work, "functions in the builds", 1)
		switch {
		case f.Probeable:
			functions = append(functions, f)
		case f.Code == probes.Inlined:
			inlined = append(inlined, f)
			e.found.add(skipped, "inlined: it has no code of its own", 1)
		default:
			e.skip(f.Name, f.Code, f.Reason)
		}
	}
	return functions, inlined
}

// particular matches what differs between two reasons of one kind.
var particular = regexp.MustCompile(`\S*[./(\[]\S+|0x[0-9a-f]+|\b\d+\b`)

// skip counts a refusal under its reason, without the names and the advice.
func (e *explorer) skip(place string, code probes.Code, reason string) {
	reason, _, _ = strings.Cut(strings.TrimPrefix(reason, place+" "), "; ")
	reason = strings.TrimPrefix(particular.ReplaceAllString(reason, "_"), "_ ")
	e.found.note(skipped, fmt.Sprintf("%s: %s", code, reason), place)
}

// failed accounts for a place that could not be planned.
func (e *explorer) failed(place string, err error) {
	if r, ok := errors.AsType[*probes.Refusal](err); ok {
		e.skip(place, r.Code, r.Detail)
	} else {
		e.found.note(faults, plannerFailure, fmt.Sprintf("%s: %v", place, err))
	}
}

func (e *explorer) planFunctions(functions []catalog.Function, inlined bool) (all []*probe) {
	for some := range slices.Chunk(functions, batch) {
		all = append(all, e.planBatch(some, inlined)...)
	}
	return all
}

// planBatch plans a pattern that matches just these functions. Whatever the
// pattern leaves out is planned alone, as someone who wanted it would.
func (e *explorer) planBatch(functions []catalog.Function, inlined bool) (all []*probe) {
	spec, what := probes.Spec{FunctionPattern: ".", Limits: probes.DefaultLimits()}, "functions"
	if inlined {
		spec.Allow, what = []probes.Code{probes.Inlined}, "inlined functions"
	}
	alone := functions
	if p, err := plan.Compile(e.Binary, catalog.New(e.Catalog.Info, e.Catalog.Files, functions), spec, e.Options); err == nil {
		planned := map[string]bool{}
		for _, c := range p.Captures {
			if len(c.Frames) > 0 {
				planned[gobin.BaseName(c.Frames[0].Function)] = true
			}
		}
		alone = slices.DeleteFunc(slices.Clone(functions), func(f catalog.Function) bool { return planned[f.Name] })
		e.found.add(work, what+" probed", len(functions)-len(alone))
		all = split(p, what)
	} else if _, refused := errors.AsType[*probes.Refusal](err); !refused {
		e.failed("a pattern from "+functions[0].Name, err)
	}
	for _, f := range alone {
		one := probes.Spec{Function: f.Name, Allow: spec.Allow}
		p, err := e.Compile(one)
		if one.At = probes.AtEntry; err != nil {
			if entry, again := e.Compile(one); again == nil {
				e.found.note(work, "functions probed at entry only", f.Name)
				p, err = entry, nil
			}
		}
		if err != nil {
			e.failed(f.Name, err)
			continue
		}
		e.found.add(work, what+" probed", 1)
		all = append(all, &probe{place: f.Name, what: what, plan: p})
	}
	return all
}

// split makes a probe for each function that a plan has sites in, so that a
// hot one can be disarmed while the rare ones stay.
func split(p *plan.Plan, what string) (all []*probe) {
	seen := map[string]bool{}
	for _, f := range p.Functions {
		if seen[f.Name] {
			continue
		}
		seen[f.Name] = true
		all = append(all, &probe{place: f.Name, what: what, plan: p, skip: func(s vm.Site) bool {
			return s.Function >= 0 && p.Functions[s.Function].Name != f.Name
		}})
	}
	return all
}

type line struct {
	file   string
	number int
}

// sampleLines chooses n lines of the functions that have run. The subject's own
// package gets up to two thirds of them, since every subject has the others.
func (e *explorer) sampleLines(n int) []line {
	own, others := e.linesThatMayRun()
	own = sample(e.random, own, n*2/3)
	return append(own, sample(e.random, others, n-len(own))...)
}

func (e *explorer) planLines(places []line) (all []*probe) {
	for _, l := range places {
		place := fmt.Sprintf("%s:%d", l.file, l.number)
		p, err := e.Compile(probes.Spec{File: l.file, Line: l.number})
		if err != nil {
			e.failed(place, err)
			continue
		}
		e.found.add(work, "lines probed", 1)
		all = append(all, &probe{place: place, what: "lines", plan: p})
	}
	return all
}

// linesThatMayRun takes lines from the instructions, not from the planner, so
// that a line which it wrongly refuses shows in the report.
func (e *explorer) linesThatMayRun() (own, others []line) {
	seen := map[line]bool{}
	for _, name := range slices.Sorted(maps.Keys(e.hit)) {
		for _, fn := range e.Binary.FuncsNamed(name) {
			insts, _ := e.Binary.Decode(fn) // it was probed, so it decodes
			for _, in := range insts {
				frames := e.Binary.Frames(in.PC)
				if len(frames) == 0 || frames[0].File == "<autogenerated>" {
					continue
				}
				switch l := (line{frames[0].File, frames[0].Line}); {
				case seen[l]:
				case e.program.owns(l.file):
					own, seen[l] = append(own, l), true
				default:
					others, seen[l] = append(others, l), true
				}
			}
		}
	}
	return own, others
}

// planRecordings records n of the functions that have run. Every other is limited to calls within a test.
func (e *explorer) planRecordings(n int) (all []*probe) {
	ran := slices.DeleteFunc(slices.Sorted(maps.Keys(e.hit)), func(name string) bool { return len(e.Binary.FuncsNamed(name)) == 0 })
	for i, name := range sample(e.random, ran, n) {
		spec := probes.Spec{Function: name, Record: new(probes.DefaultRecord())}
		if i%2 == 1 {
			spec.Within = &probes.Within{Function: "testing.tRunner"}
		}
		p, err := e.Compile(spec)
		if err != nil {
			e.failed(name, err)
			continue
		}
		e.found.add(work, "functions recorded", 1)
		all = append(all, &probe{place: name, what: "recordings", plan: p})
	}
	return all
}

// planFailures plans a probe on every panic, and one on the errors of the subject's package and of its tests.
func (e *explorer) planFailures(s subject) (all []*probe) {
	own := "^" + regexp.QuoteMeta(cmp.Or(s.pkg, s.name)) + `(_test)?\.`
	for _, spec := range []probes.Spec{{On: probes.OnPanic}, {On: probes.OnError, FunctionPattern: own}} {
		spec.Limits = probes.DefaultLimitsOn(spec.On)
		place := "on " + string(spec.On)
		p, err := e.Compile(spec)
		if err != nil {
			e.failed(place, err)
			continue
		}
		for _, left := range p.Skipped {
			if strings.Contains(left.Reason, "the planner failed") || strings.Contains(left.Reason, "no instruction") {
				e.found.note(faults, plannerFailure, place+": "+left.Reason)
			}
		}
		all = append(all, &probe{place: place, what: "probes " + place, plan: p, lasts: true})
	}
	return all
}
