package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/errflow"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// errorScope is the code in which a probe on errors looks for births.
type errorScope struct {
	*compiler
	cat       *catalog.Catalog
	named     map[string]bool // the probe's functions; nil for the build's own module
	name, pkg string          // for messages, and the package that expressions are in
	errorType *gobin.Type
	leaky     map[*gobin.Func]bool // may return an error that it has not seen
}

// An errorFlow is what one function does with errors.
type errorFlow struct {
	fn *gobin.Func
	errflow.Flow
	err error
}

func (c *compiler) newErrorScope(cat *catalog.Catalog, place *catalog.Resolved) (*errorScope, error) {
	errorType, err := c.Binary.LookupType("error")
	if err != nil || !c.Binary.HasDWARF() {
		return nil, refuse(probes.NoDebugInfo, "only debug info says which results are errors, and %s", noDebugInfo.Reason)
	}
	s := &errorScope{compiler: c, cat: cat, name: "the build's own module", pkg: "main", errorType: errorType}
	if len(place.Functions) > 0 {
		s.named, s.name = map[string]bool{}, "what the pattern matches"
		for _, f := range place.Functions {
			s.named[f.Name] = true
		}
	}
	if place.Function != "" {
		s.name, s.pkg = place.Function, gobin.PackageOf(place.Function)
	}
	return s, nil
}

// own reports whether a function is the user's: of their module, or named by the probe.
// A forbidden package gets no traps, so it counts as a library, and its errors are born where they come out.
func (s *errorScope) own(symbol string) bool {
	name := gobin.BaseName(symbol)
	return (s.named[name] || s.cat.Owns(name)) && !s.Redact.Package(gobin.PackageOf(name))
}

// functions returns those that may have code of the scope, their own or inlined.
func (s *errorScope) functions() (list []*gobin.Func, err error) {
	inlining := map[*gobin.Func]bool{}
	for name := range s.named {
		if f := s.cat.Function(name); f != nil && f.InlinedCalls > 0 {
			hosts, err := s.Binary.FuncsInlining(name)
			if err != nil {
				return nil, err
			}
			for _, host := range hosts {
				inlining[host] = true
			}
		}
	}
	for fn := range s.Binary.Funcs() {
		name := gobin.BaseName(fn.Name)
		initialises := strings.HasSuffix(name, ".init") // the package's variables, among them its sentinels
		if (s.named[name] || s.named == nil && s.cat.Owns(name) || inlining[fn]) && fn.Unsafe() == "" && !initialises {
			list = append(list, fn)
		}
	}
	return list, nil
}

// origins returns what the scope's functions do with errors. It is not all if the plan's patience ran out.
func (s *errorScope) origins() (flows []errorFlow, all bool, err error) {
	progress := new(errorFlows)
	if s.named == nil && s.modules != nil {
		progress = s.modules.of(s.Binary)
	}
	flows, all, err = progress.advance(s)
	for _, f := range flows {
		if f.err != nil {
			s.Skipped = append(s.Skipped, probes.Skipped{
				Function: gobin.BaseName(f.fn.Name), Code: probes.UnsafeABI, Reason: firstLine(f.err),
			})
		}
	}
	s.findLeaks(flows)
	return flows, all, err
}

func analyseErrors(analyser *errflow.Analyser, fn *gobin.Func) (f errorFlow) {
	defer survive(&f.err)
	f.fn = fn
	f.Flow, f.err = analyser.Origins(fn)
	return f
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// findLeaks marks the functions that return a library's result untested, and those that so return theirs.
func (s *errorScope) findLeaks(flows []errorFlow) {
	s.leaky = map[*gobin.Func]bool{}
	forwarders := map[*gobin.Func][]*gobin.Func{}
	var work []*gobin.Func
	for _, f := range flows {
		if f.Leaks || f.err != nil {
			work = append(work, f.fn)
		}
		for _, callee := range f.Forwards {
			forwarders[callee] = append(forwarders[callee], f.fn)
		}
	}
	for ; len(work) > 0; work = work[1:] {
		if fn := work[0]; !s.leaky[fn] {
			s.leaky[fn], work = true, append(work, forwarders[fn]...)
		}
	}
}

// wants reports whether an origin gets sites.
func (s *errorScope) wants(o *errflow.Origin) bool {
	name := gobin.BaseName(o.Frames[0].Function)
	if s.named != nil && !s.named[name] || s.Redact.Package(gobin.PackageOf(name)) {
		return false
	}
	return o.Backs == nil || slices.ContainsFunc(o.Backs, func(fn *gobin.Func) bool { return s.leaky[fn] })
}

// skip notes that a function is left out for a refusal, and returns any other error.
func (c *compiler) skip(function string, err error) error {
	r, refused := errors.AsType[*probes.Refusal](err)
	if !refused || r.Code == probes.Invalid {
		return err
	}
	c.Skipped = append(c.Skipped, probes.Skipped{Function: function, Code: r.Code, Reason: r.Detail})
	return nil
}
