package validate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/near"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/server/internal/registry"
)

const maxSuggestions = 10

// noTarget refuses a probe that has no process to go in, unless it may wait for one.
func (v *Validator) noTarget(rec *registry.Record, unprobeable []probes.Process, sees fleet.Sees) error {
	t := &rec.Target
	// An edit of a probe whose processes have gone for now is checked by each agent as they return.
	if editing := rec.ID != ""; editing || t.PID == 0 && rec.Allows(probes.NoTarget) {
		rec.Verdict = registry.Verdict{Anchor: rec.Anchor, Unresolved: true, Warnings: []probes.Note{{
			Code: probes.NoTarget, Reason: "no process has " + describe(t) + " yet, so the probe has not been checked against a build",
		}}}
		return nil
	}
	return v.whyNone(t, unprobeable, sees, `, or allow "no_target" to wait for one`)
}

// NoTarget says why a look has no process to read.
func (v *Validator) NoTarget(t *probes.Target, sees fleet.Sees) error {
	unprobeable := slices.DeleteFunc(v.Fleet.Matching(*t), func(p probes.Process) bool {
		return p.Unavailable == nil || !sees(p.Service, p.Namespace)
	})
	return v.whyNone(t, unprobeable, sees, "")
}

// whyNone refuses a target that no process fits. orElse is what its user can do but mend it.
func (v *Validator) whyNone(t *probes.Target, unprobeable []probes.Process, sees fleet.Sees, orElse string) error {
	if len(unprobeable) > 0 {
		p := unprobeable[0]
		return &probes.Refusal{
			Code: p.Unavailable.Code, Field: "target",
			Detail: fmt.Sprintf("process %d on %s cannot be probed: %s", p.PID, p.Host, p.Unavailable.Reason),
		}
	}
	refusal := &probes.Refusal{Code: probes.NoTarget, Field: "target", Detail: "no process that an agent has selected has " + describe(t)}
	seen := slices.DeleteFunc(v.Fleet.Matching(probes.Target{}), func(p probes.Process) bool {
		return p.Unavailable != nil || !sees(p.Service, p.Namespace)
	})
	switch indexing := v.Fleet.Indexing(t); {
	case len(indexing) > 0:
		refusal.Detail += "; the agent on " + indexing[0] + " is still reading a build, so try again shortly"
	case len(v.Fleet.Agents(fleet.Everything)) == 0:
		refusal.Detail += "; no agent is connected"
	case len(v.Fleet.Unidentified(t)) > 0:
		refusal.Detail += "; an agent has processes that it cannot read or that Kubernetes has not named, and `borescope ps` says why"
	case namesPods(t) && !slices.ContainsFunc(seen, func(p probes.Process) bool { return p.Pod != "" }):
		refusal.Detail += "; none is in a pod that is known, so check that the agents have --kubernetes, and no problem in `borescope ps`"
	case t.PID != 0:
		refusal.Detail += "; check that it runs, and that its agent's --select matches it"
	default:
		refusal.Detail += "; check the agents' --select" + orElse
	}
	refusal.Suggestions = suggest(t, seen)
	return refusal
}

func namesPods(t *probes.Target) bool {
	return t.Namespace+t.Workload+t.Pod != "" || len(t.PodLabels) > 0
}

// A part is a field of a target that is a name.
type part struct {
	field, typed string
	of           func(*probes.Process) string
}

// parts are in the order in which a mistake is looked for.
func parts(t *probes.Target) []part {
	return []part{
		{"host", t.Host, func(p *probes.Process) string { return p.Host }},
		{"namespace", t.Namespace, func(p *probes.Process) string { return p.Namespace }},
		{"workload", t.Workload, func(p *probes.Process) string { return p.Workload }},
		{"pod", t.Pod, func(p *probes.Process) string { return p.Pod }},
		{"build", t.Build, func(p *probes.Process) string { return p.Build[:min(len(p.Build), max(len(t.Build), minBuild))] }},
		{"service", t.Service, func(p *probes.Process) string { return p.Service }},
	}
}

// suggest lists what might have been meant by the first name that no process has, or else other services.
func suggest(t *probes.Target, seen []probes.Process) []string {
	var typed string
	var names map[string]bool
	for _, part := range parts(t) {
		if part.typed == "" && part.field != "service" {
			continue
		}
		typed, names = part.typed, map[string]bool{}
		for i := range seen {
			names[part.of(&seen[i])] = true
		}
		if !names[typed] {
			break
		}
	}
	delete(names, typed)
	delete(names, "")
	list := near.Names(typed, maps.Keys(names), maxSuggestions)
	if len(list) == 0 {
		list = slices.Sorted(maps.Keys(names))
	}
	return list[:min(len(list), maxSuggestions)]
}

func describe(t *probes.Target) string {
	var words []string
	for _, part := range slices.Backward(parts(t)) {
		if part.typed != "" {
			words = append(words, fmt.Sprintf("%s %q", part.field, part.typed))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		words = append(words, fmt.Sprintf("label %q", key+"="+t.Labels[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(t.PodLabels)) {
		words = append(words, fmt.Sprintf("pod label %q", key+"="+t.PodLabels[key]))
	}
	if t.PID != 0 {
		words = append(words, fmt.Sprintf("pid %d", t.PID))
	}
	return strings.Join(words, " and ")
}

var errStale = errors.New("the probe was edited meanwhile")

// Resolve gives probes that waited for their target a full place and a verdict
// once they are active, so that they then follow deploys like any other. It
// runs until ctx ends.
func (v *Validator) Resolve(ctx context.Context, r *registry.Registry) {
	for mirror.Sleep(ctx, time.Second) {
		for id, rec := range r.All() {
			if !rec.Unresolved || r.State(rec) != probes.Active {
				continue
			}
			checked := *rec
			if v.Check(ctx, &checked, func(_, _ string) bool { return false }) != nil || checked.Unresolved {
				continue
			}
			// After a failure it is still unresolved, and has another turn.
			_, _ = r.Edit(ctx, id, func(now *registry.Record) error {
				if now.Revision != rec.Revision || !now.Unresolved {
					return errStale
				}
				now.Function, now.File, now.Verdict = checked.Function, checked.File, checked.Verdict
				return nil
			})
		}
	}
}
