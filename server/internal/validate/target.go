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
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/server/internal/registry"
)

const maxSuggestions = 10

// noTarget refuses a probe that has no process to go in, unless it may wait for one.
func (v *Validator) noTarget(rec *registry.Record, unprobeable []probes.Process, sees func(string) bool) error {
	t := &rec.Target
	// An edit of a probe whose processes have gone for now is checked by each agent as they return.
	if editing := rec.ID != ""; editing || t.PID == 0 && rec.Allows(probes.NoTarget) {
		rec.Verdict = registry.Verdict{Anchor: rec.Anchor, Unresolved: true, Warnings: []probes.Note{{
			Code: probes.NoTarget, Reason: "no process has " + describe(t) + " yet, so the probe has not been checked against a build",
		}}}
		return nil
	}
	if len(unprobeable) > 0 {
		p := unprobeable[0]
		return &probes.Refusal{
			Code: p.Unavailable.Code, Field: "target", Detail: fmt.Sprintf("process %d on %s cannot be probed: %s", p.PID, p.Host, p.Unavailable.Reason),
		}
	}
	refusal := &probes.Refusal{Code: probes.NoTarget, Field: "target", Detail: "no process that an agent has selected has " + describe(t)}
	switch indexing := v.Fleet.Indexing(t); {
	case len(indexing) > 0:
		refusal.Detail += "; the agent on " + indexing[0] + " is still reading a build, so try again shortly"
	case len(v.Fleet.Agents(nil)) == 0:
		refusal.Detail += "; no agent is connected"
	case t.PID != 0:
		refusal.Detail += "; check that it runs, and that its agent's --select matches it"
	default:
		refusal.Detail += `; check the agents' --select, or allow "no_target" to wait for one`
	}
	refusal.Suggestions = v.suggest(t, sees)
	return refusal
}

// suggest lists the services, or else the hosts, that might have been meant.
func (v *Validator) suggest(t *probes.Target, sees func(string) bool) []string {
	services, hosts := map[string]bool{}, map[string]bool{}
	for _, p := range v.Fleet.Matching(probes.Target{}) {
		if p.Unavailable == nil && sees(p.Service) {
			services[p.Service], hosts[p.Host] = true, true
		}
	}
	typed, names := t.Service, services
	if t.Host != "" && !hosts[t.Host] {
		typed, names = t.Host, hosts
	}
	delete(names, typed)
	list := near.Names(typed, maps.Keys(names), maxSuggestions)
	if len(list) == 0 {
		list = slices.Sorted(maps.Keys(names))
	}
	return list[:min(len(list), maxSuggestions)]
}

func describe(t *probes.Target) string {
	var parts []string
	if t.Service != "" {
		parts = append(parts, fmt.Sprintf("service %q", t.Service))
	}
	if t.Host != "" {
		parts = append(parts, fmt.Sprintf("host %q", t.Host))
	}
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		parts = append(parts, fmt.Sprintf("label %q", key+"="+t.Labels[key]))
	}
	if t.PID != 0 {
		parts = append(parts, fmt.Sprintf("pid %d", t.PID))
	}
	return strings.Join(parts, " and ")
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
			if v.Check(ctx, &checked, func(string) bool { return false }) != nil || checked.Unresolved {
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
