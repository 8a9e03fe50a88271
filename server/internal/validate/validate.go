// Package validate decides whether a probe can be placed: from the catalog of
// each build that its target runs, and then by a dry compile on one agent of each.
package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/builds"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/server/internal/hub"
	"github.com/borescope/borescope/server/internal/registry"
)

// Validator is safe for concurrent use.
type Validator struct {
	Fleet  *fleet.Fleet
	Builds *builds.Builds
	Hub    *hub.Hub
}

// trial is a probe's fate on one build.
type trial struct {
	build string
	hosts []string

	resolved *catalog.Resolved
	reply    *wire.Reply
	err      error
}

// Check fills in a tidy probe's verdict and its place in full, or says why it
// cannot be placed. sees says which processes a refusal may name.
func (v *Validator) Check(ctx context.Context, rec *registry.Record, sees fleet.Sees) error {
	matching := v.Fleet.Matching(rec.Target)
	trials := byBuild(matching)
	if len(trials) == 0 {
		return v.noTarget(rec, matching, sees)
	}
	ctx, cancel := context.WithTimeout(ctx, hub.AskTime)
	defer cancel()
	each(trials, func(t *trial) { t.err = v.resolve(ctx, t, rec.Spec) })
	if err := settlePlace(&rec.Spec, trials); err != nil {
		return err
	}
	each(trials, func(t *trial) {
		if t.err == nil {
			t.err = v.compile(ctx, t, rec)
		}
	})
	return conclude(rec, trials)
}

// byBuild groups processes, the most recently started build first: in a deploy, that is the one that will stay.
func byBuild(processes []probes.Process) (trials []*trial) {
	slices.SortFunc(processes, func(a, b probes.Process) int {
		return cmp.Or(b.StartedAt.Compare(a.StartedAt), fleet.ByPlace(a, b))
	})
	known := map[string]*trial{}
	for _, p := range processes {
		if p.Unavailable != nil {
			continue
		}
		t := known[p.Build]
		if t == nil {
			t = &trial{build: p.Build}
			known[p.Build], trials = t, append(trials, t)
		}
		if len(t.hosts) < 8 && !slices.Contains(t.hosts, p.Host) {
			t.hosts = append(t.hosts, p.Host)
		}
	}
	return trials
}

func each(trials []*trial, fn func(*trial)) {
	var g errgroup.Group
	g.SetLimit(8)
	for _, t := range trials {
		g.Go(func() error { fn(t); return nil })
	}
	_ = g.Wait() // each trial keeps its own error
}

func (v *Validator) resolve(ctx context.Context, t *trial, spec probes.Spec) error {
	c, err := v.Builds.Catalog(ctx, t.build)
	if err != nil {
		return err
	}
	var refusal *probes.Refusal
	if t.resolved, refusal = c.Resolve(spec); refusal != nil {
		return refusal
	}
	return nil
}

// settlePlace writes the place in full. A short name must mean one function in all builds.
func settlePlace(spec *probes.Spec, trials []*trial) error {
	var names, files []string
	for _, t := range trials {
		if refusal, ok := errors.AsType[*probes.Refusal](t.err); ok && refusal.Code == probes.Ambiguous {
			return refusal
		}
		if t.err == nil {
			names, files = append(names, t.resolved.Function), append(files, t.resolved.File)
		}
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) == 0 {
		return nil
	}
	switch {
	case spec.File != "":
		spec.File = files[0]
	case spec.Function != "" && len(names) > 1:
		return &probes.Refusal{
			Code: probes.Ambiguous, Field: "function", Suggestions: names,
			Detail: fmt.Sprintf("%s is a different function in each of the target's builds; give its full name", spec.Function),
		}
	case spec.Function != "":
		spec.Function = names[0]
	}
	return nil
}

func (v *Validator) compile(ctx context.Context, t *trial, rec *registry.Record) (err error) {
	probe := &wire.Probe{ID: rec.ID, Revision: rec.Revision, Spec: rec.Spec, Anchor: rec.Anchor}
	if t.reply, err = v.Hub.Ask(ctx, t.hosts, wire.Request{Build: t.build, Compile: probe}); err != nil {
		return err
	}
	if t.reply.Refusal != nil {
		return t.reply.Refusal
	}
	return nil
}

// conclude accepts a probe that fits any build.
func conclude(rec *registry.Record, trials []*trial) error {
	best := slices.MinFunc(trials, func(a, b *trial) int { return cmp.Compare(a.distance(), b.distance()) })
	if best.err != nil {
		return best.err
	}
	rec.Verdict = registry.Verdict{Cost: best.reply.Cost, Anchor: cmp.Or(rec.Anchor, best.reply.Anchor)}
	skipped := map[string]bool{}
	for _, t := range trials {
		if t.err != nil {
			code := probes.Unchecked
			if refusal, ok := errors.AsType[*probes.Refusal](t.err); ok {
				code = refusal.Code
			}
			warn(rec, probes.Note{Code: code, Reason: fmt.Sprintf("in the build %.12s, on %s: %v", t.build, t.hosts[0], t.err)})
			continue
		}
		for _, w := range slices.Concat(t.resolved.Warnings, t.reply.Warnings) {
			warn(rec, w)
		}
		for _, s := range slices.Concat(t.resolved.Skipped, t.reply.Skipped) {
			if !skipped[s.Function] && len(rec.Skipped) < catalog.MaxPatternMatches {
				skipped[s.Function], rec.Skipped = true, append(rec.Skipped, s)
			}
		}
	}
	return nil
}

// distance ranks trials by how near they came, since the nearest says the most.
func (t *trial) distance() int {
	refusal, refused := errors.AsType[*probes.Refusal](t.err)
	switch {
	case t.err == nil:
		return 0
	case !refused:
		return 1 // it might have fitted
	case t.reply != nil:
		return 2
	case refusal.Code != probes.NotFound:
		return 3
	}
	return 4
}

const maxWarnings = 100

func warn(rec *registry.Record, w probes.Note) {
	if len(rec.Warnings) < maxWarnings && !slices.Contains(rec.Warnings, w) {
		rec.Warnings = append(rec.Warnings, w)
	}
}
