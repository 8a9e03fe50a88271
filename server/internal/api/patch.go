package api

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strconv"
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
	dry, err := c.dryRun("if_revision")
	if err != nil {
		return err
	}
	expected, err := c.expectedRevision()
	if err != nil {
		return err
	}
	// Reading the patch as a spec finds unknown fields, even those that are null.
	patch, err := c.body(&probes.Spec{})
	if err != nil {
		return err
	}
	edit := func(rec *registry.Record) error {
		if expected != 0 && expected != rec.Revision {
			return problem.New(http.StatusConflict, probes.Conflict,
				"the probe is at revision %d, not %d, so it was not changed; read it again", rec.Revision, expected)
		}
		return a.applyPatch(c, rec, patch)
	}
	if dry {
		rec = new(*rec)
		err = edit(rec)
	} else if rec, err = a.Registry.Edit(c.ctx, rec.ID, edit); err == nil {
		a.auditProbe(c, "probe.update", rec)
	}
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, a.show(c, rec))
}

// expectedRevision is the revision that an edit was made from, or 0 if any will do.
func (c *call) expectedRevision() (int, error) {
	if !c.r.URL.Query().Has("if_revision") {
		return 0, nil
	}
	revision, err := strconv.Atoi(c.query("if_revision"))
	if err != nil || revision < 1 {
		return 0, problem.Invalid("if_revision", "if_revision is %.40q; it must be a number from 1", c.query("if_revision"))
	}
	return revision, nil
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
	rec.Spec = probes.Spec{Limits: probes.DefaultLimitsOn(was.On)}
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
	if len(now.Target.PodLabels) == 0 {
		now.Target.PodLabels = nil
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
	case was.On != now.On:
		return "on"
	case !reflect.DeepEqual(was.Metric, now.Metric): // its totals would mix two things
		return "metric"
	}
	return ""
}
