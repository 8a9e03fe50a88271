package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// Answer answers a question about a running build, which may take seconds.
// The error is a *probes.Refusal if it is one for the user.
func (e *Engine) Answer(req *wire.Request) (reply wire.Reply, err error) {
	b, err := e.builds.Find(req.Build)
	if err != nil {
		return reply, err
	}
	if req.NewSource {
		b.SourceMayHaveCome()
		return reply, nil
	}
	if req.Catalog {
		e.countOpening(1)
		defer e.countOpening(-1)
		reply.Catalog, err = b.PackedCatalog()
		return reply, err
	}
	options := plan.Options{Redact: e.redact, Source: b.Source()}
	err = b.Use(func(bin *gobin.Binary, cat *catalog.Catalog) (err error) {
		switch {
		case req.Compile != nil:
			reply, err = e.dryRun(b, bin, cat, req.Compile)
		case req.Lines != "":
			reply.Lines, err = plan.Lines(bin, req.Lines, options)
		case req.Complete != nil:
			reply.Completions, err = complete(bin, cat, req.Complete, options)
		default:
			err = errors.New("this agent is too old to understand the request")
		}
		return err
	})
	return reply, err
}

// AdoptDebug gives a stripped build the debug file that fetch writes. The error
// is a *probes.Refusal if the file is not that build's.
func (e *Engine) AdoptDebug(build string, fetch func(io.Writer) error) error {
	b, err := e.builds.Find(build)
	if err != nil {
		return err
	}
	return b.DownloadDebug(fetch)
}

// AwaitDebuginfod waits until debuginfod has first been asked for a stripped build.
func (e *Engine) AwaitDebuginfod(ctx context.Context, build string) {
	if b, err := e.builds.Find(build); err == nil {
		select {
		case <-b.Asked():
		case <-ctx.Done():
		}
	}
}

func (e *Engine) countOpening(n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.opening += n
	e.changed.raise()
}

func (e *Engine) dryRun(b *builds.Build, bin *gobin.Binary, cat *catalog.Catalog, p *wire.Probe) (wire.Reply, error) {
	compiled, err := e.builds.Compile(bin, cat, p, b.Source())
	if err != nil {
		return wire.Reply{}, err
	}
	cost := compiled.Cost(e.traps)
	reply := wire.Reply{Warnings: compiled.Warnings, Skipped: compiled.Skipped, Cost: &cost, Anchor: compiled.Anchor}
	if most := max(e.budgets.Max, e.budgets.Process); e.budgets.Process != 0 && p.Limits.CPUBudget > most {
		reply.Warnings = append(reply.Warnings, budgetCapped(p.Limits.CPUBudget, most))
	}
	var refused error
	for _, process := range e.wanted(b, p) {
		skipped, err := checkTraced(process, &p.Spec, compiled)
		if err != nil {
			if e.alive(process) {
				refused = err
			}
			continue
		}
		for _, i := range slices.Sorted(maps.Keys(skipped)) {
			f := compiled.Functions[i]
			reply.Skipped = append(reply.Skipped, probes.Skipped{
				Function: f.Name, Code: probes.AlreadyTraced, Reason: tracedReason(f, process),
			})
		}
		return reply, nil
	}
	return reply, refused
}

func budgetCapped(asked, most float64) probes.Note {
	return probes.Note{
		Code:   probes.BudgetCapped,
		Reason: fmt.Sprintf("the probe asks for %v%% of a core, and gets the agent's --max-cpu-budget of %v%%", asked, most),
	}
}

// wanted returns the processes of a build that a probe would attach to. Any of
// them may end, and its files close, at any time.
func (e *Engine) wanted(b *builds.Build, p *wire.Probe) []*process {
	e.mu.Lock()
	defer e.mu.Unlock()
	var list []*process
	for process := range e.services[(&probe{*p}).key()] {
		if process.file.Build == b && process.wantedBy(p) {
			list = append(list, process)
		}
	}
	return list
}

func complete(bin *gobin.Binary, cat *catalog.Catalog, c *wire.Complete, o plan.Options) ([]probes.Variable, error) {
	of, partial := "", c.Expression
	if dot := strings.LastIndexByte(partial, '.'); dot >= 0 {
		of, partial = partial[:dot], partial[dot+1:]
	}
	partial = strings.ToLower(strings.TrimSpace(partial))
	var all []probes.Variable
	var err error
	if c.Packages {
		all, err = plan.PackageVariables(bin, of, o)
	} else {
		all, err = plan.Variables(bin, cat, c.Spec, of, o)
	}
	return slices.DeleteFunc(all, func(v probes.Variable) bool { return !strings.HasPrefix(strings.ToLower(v.Name), partial) }), err
}
