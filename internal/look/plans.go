package look

import (
	"maps"
	"slices"
	"sync"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/probes"
)

// Plans keeps the programs for frames' variables from look to look, as each takes milliseconds to
// make, and the list of package variables. It serves one build, under one set of rules. The zero
// value is ready, and is safe for concurrent use.
type Plans struct {
	mu      sync.Mutex
	kept    map[planKey]keptPlan
	insns   int
	globals *globals
}

type planKey struct {
	returnPC uint64
	index    int
	limits   probes.Limits
}

type keptPlan struct {
	program *plan.Outside
	lacked  []string // the source files that it was made without
}

// maxKeptInsns bounds the memory of Plans, which then starts afresh.
const maxKeptInsns = 2 << 20

// Clear lets go of them all.
func (p *Plans) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kept, p.insns, p.globals = nil, 0, nil
}

// globals are a build's package variables.
type globals struct {
	all []gobin.GlobalName // by address
	own []global           // the program's
}

type global struct {
	gobin.GlobalName
	t    *gobin.Type
	path string
}

func resolve(bin *gobin.Binary, name gobin.GlobalName) (global, bool) {
	_, t, ok := bin.Global(name.Package, name.Name)
	return global{name, t, bin.Qualified(name)}, ok
}

func (p *Plans) globalsOf(bin *gobin.Binary) *globals {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.globals == nil {
		p.globals = &globals{all: bin.Globals()}
		for _, name := range p.globals.all {
			if !bin.Owns(name.Package) {
				continue
			}
			if g, ok := resolve(bin, name); ok {
				p.globals.own = append(p.globals.own, g)
			}
		}
	}
	return p.globals
}

// get returns nil if there is none, or if a file that it lacked has come since.
func (p *Plans) get(key planKey, files source.Files) *plan.Outside {
	p.mu.Lock()
	kept := p.kept[key]
	p.mu.Unlock()
	if slices.ContainsFunc(kept.lacked, func(name string) bool {
		_, err := files.File(name)
		return err == nil
	}) {
		return nil
	}
	return kept.program
}

func (p *Plans) put(key planKey, kept keptPlan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.kept == nil || p.insns > maxKeptInsns {
		p.kept, p.insns = map[planKey]keptPlan{}, 0
	}
	p.kept[key] = kept
	p.insns += len(kept.program.Code)
}

// sources is a build's source during one look, in which a file that is missing is asked for once.
type sources struct {
	source.Files
	missing map[string]error
	lacked  map[string]bool // since takeLacked
}

func newSources(files source.Files) *sources {
	return &sources{Files: files, missing: map[string]error{}, lacked: map[string]bool{}}
}

// File implements source.Files.
func (s *sources) File(name string) (text []byte, err error) {
	if err = s.missing[name]; err == nil {
		text, err = s.Files.File(name)
	}
	if err != nil {
		s.missing[name], s.lacked[name] = err, true
	}
	return text, err
}

// takeLacked returns the missing files that have been asked for since it was last called.
func (s *sources) takeLacked() []string {
	defer clear(s.lacked)
	return slices.Collect(maps.Keys(s.lacked))
}
