package api

import (
	"encoding/json"
	"net/http"
	"reflect"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/server/internal/registry"
	"github.com/borescope/borescope/server/internal/validate"
)

func (a *API) patchProbe(c *call) error {
	rec, err := a.probe(c, c.param("id"))
	if err != nil {
		return err
	}
	dry, err := c.dryRun()
	if err != nil {
		return err
	}
	// Reading the patch as a spec finds unknown fields, even those that are null.
	patch, err := c.body(&probes.Spec{})
	if err != nil {
		return err
	}
	edit := func(rec *registry.Record) error { return a.applyPatch(c, rec, patch) }
	if dry {
		rec = new(*rec)
		err = edit(rec)
	} else if rec, err = a.Registry.Edit(c.ctx, rec.ID, edit); err == nil {
		a.auditProbe(c, "probe.update", rec)
	}
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, a.Registry.Probe(rec))
}

func (a *API) applyPatch(c *call, rec *registry.Record, patch []byte) error {
	was := rec.Spec
	text, err := json.Marshal(was)
	if err != nil {
		return err
	}
	if text, err = jsonpatch.MergePatch(text, patch); err != nil {
		return problem.Invalid("", "the body is not a JSON Merge Patch: %v", err)
	}
	rec.Spec = probes.Spec{Limits: probes.DefaultLimits()}
	if err := decode(text, &rec.Spec); err != nil {
		return err
	}
	if field := moved(&was, &rec.Spec); field != "" {
		return problem.Invalid(field, "a probe's %s cannot change; make a new probe", field)
	}
	ttl, err := validate.Tidy(&rec.Spec)
	if err != nil {
		return err
	}
	// Pausing and extending need no agent, so they work when most needed.
	if was.TTL, was.Paused = rec.TTL, rec.Paused; !reflect.DeepEqual(was, rec.Spec) {
		rec.Revision++
		if err := a.Validator.Check(c.ctx, rec, c.caller.Sees); err != nil {
			return err
		}
	}
	var named struct{ TTL json.RawMessage }
	if json.Unmarshal(patch, &named) == nil && named.TTL != nil {
		rec.ExpiresAt = time.Now().UTC().Add(ttl)
	}
	return nil
}

// moved names the part of the target, the place or the metric that differs, if any does.
func moved(was, now *probes.Spec) string {
	if len(now.Target.Labels) == 0 {
		now.Target.Labels = nil
	}
	switch {
	case !reflect.DeepEqual(was.Target, now.Target):
		return "target"
	case was.Function != now.Function:
		return "function"
	case was.File != now.File:
		return "file"
	case was.Line != now.Line:
		return "line"
	case was.FunctionPattern != now.FunctionPattern:
		return "function_pattern"
	case !reflect.DeepEqual(was.Metric, now.Metric): // its totals would mix two things
		return "metric"
	}
	return ""
}
