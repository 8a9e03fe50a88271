package api

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/server/internal/registry"
	"github.com/borescope/borescope/server/internal/validate"
)

// dryRun refuses unknown parameters, so that a misspelt one cannot place a real probe.
func (c *call) dryRun(others ...string) (bool, error) {
	known := append([]string{"dry_run"}, others...)
	for name := range c.r.URL.Query() {
		if !slices.Contains(known, name) {
			return false, problem.Invalid(name, "%.40q is not a parameter; this route takes %s", name, strings.Join(known, " and "))
		}
	}
	return c.flag("dry_run", false)
}

func (a *API) createProbe(c *call) error {
	dry, err := c.dryRun()
	if err != nil {
		return err
	}
	rec := &registry.Record{Spec: probes.Spec{Limits: probes.DefaultLimits()}, Revision: 1, Owner: c.caller.Name}
	body, err := c.body(&rec.Spec)
	if err == nil && rec.On != "" { // which has other defaults
		rec.Limits = probes.DefaultLimitsOn(rec.On)
		err = decode(body, &rec.Spec)
	}
	if err != nil {
		return err
	}
	ttl, err := validate.Tidy(&rec.Spec)
	if err != nil {
		return err
	}
	if err := c.caller.Permit(&rec.Target); err != nil {
		return err
	}
	if err := a.Validator.Check(c.ctx, rec, c.caller.Sees); err != nil {
		return err
	}
	rec.CreatedAt = time.Now().UTC()
	rec.ExpiresAt = rec.CreatedAt.Add(ttl)
	if dry {
		return c.reply(http.StatusOK, a.show(c, rec))
	}
	if err := a.Registry.Create(c.ctx, rec); err != nil {
		return err
	}
	a.auditProbe(c, "probe.create", rec)
	c.w.Header().Set("Location", "/api/v1/probes/"+rec.ID)
	return c.reply(http.StatusCreated, a.show(c, rec))
}

func (a *API) auditProbe(c *call, action string, rec *registry.Record) {
	spec, _ := json.Marshal(rec.Spec) // it came as JSON
	a.Access.Audit(c.ctx, c.caller, action, rec.ID, string(spec))
}

// probe returns a probe, if the caller may know of it.
func (a *API) probe(c *call, id string) (*registry.Record, error) {
	rec := a.Registry.Get(strings.ToLower(id))
	if rec == nil || !c.caller.Covers(&rec.Target) {
		return nil, registry.Missing(id)
	}
	return rec, nil
}

func (a *API) show(c *call, rec *registry.Record) probes.Probe {
	return a.Registry.Probe(rec, c.caller.May(probes.RoleProber))
}

func (a *API) getProbe(c *call) error {
	rec, err := a.probe(c, c.param("id"))
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, a.show(c, rec))
}

func (a *API) listProbes(c *call) error {
	service, state := c.query("service"), probes.State(strings.ToLower(c.query("state")))
	namespace := access.KubernetesName(c.query("namespace"))
	var all []*registry.Record
	for _, rec := range a.Registry.All() {
		named := (service == "" || service == rec.Target.Service) && (namespace == "" || namespace == rec.Target.Namespace)
		if c.caller.Covers(&rec.Target) && named && (state == "" || state == a.Registry.State(rec)) {
			all = append(all, rec)
		}
	}
	page, next, err := cut(c, all, func(rec *registry.Record) string { return newestKey(rec.CreatedAt, rec.ID) })
	if err != nil {
		return err
	}
	shown := make([]probes.Probe, len(page))
	for i, rec := range page {
		shown[i] = a.show(c, rec)
		shown[i].Skipped = firstOfEachCode(rec.Skipped)
	}
	return replyPage(c, shown, next)
}

// firstOfEachCode keeps a list small, where each pattern may skip thousands of functions.
func firstOfEachCode(all []probes.Skipped) []probes.Skipped {
	first := []probes.Skipped{}
	for _, skipped := range all {
		if !slices.ContainsFunc(first, func(s probes.Skipped) bool { return s.Code == skipped.Code }) {
			first = append(first, skipped)
		}
	}
	return first
}

func (a *API) deleteProbe(c *call) error {
	rec, err := a.probe(c, c.param("id"))
	if err != nil {
		return err
	}
	if err := a.Registry.Delete(c.ctx, rec.ID); err != nil {
		return err
	}
	a.auditProbe(c, "probe.delete", rec)
	return c.done()
}

func (a *API) listInstances(c *call) error {
	rec, err := a.probe(c, c.param("id"))
	if err != nil {
		return err
	}
	return replyList(c, a.Registry.Instances(rec), func(i probes.Instance) string { return placeKey(i.Host, i.PID) })
}
