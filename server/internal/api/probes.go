package api

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/server/internal/registry"
	"github.com/borescope/borescope/server/internal/validate"
)

// dryRun refuses other parameters, so that a misspelt one cannot place a real probe.
func (c *call) dryRun() (bool, error) {
	for name := range c.r.URL.Query() {
		if name != "dry_run" {
			return false, problem.Invalid(name, "%.40q is not a parameter; the only one is dry_run", name)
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
	if _, err := c.body(&rec.Spec); err != nil {
		return err
	}
	ttl, err := validate.Tidy(&rec.Spec)
	if err != nil {
		return err
	}
	if !c.caller.Sees(rec.Target.Service) {
		return problem.Forbidden("this token's probes must have a target.service among: %s", strings.Join(c.caller.Services, ", "))
	}
	if err := a.Validator.Check(c.ctx, rec, c.caller.Sees); err != nil {
		return err
	}
	rec.CreatedAt = time.Now().UTC()
	rec.ExpiresAt = rec.CreatedAt.Add(ttl)
	if dry {
		return c.reply(http.StatusOK, a.Registry.Probe(rec))
	}
	if err := a.Registry.Create(c.ctx, rec); err != nil {
		return err
	}
	a.auditProbe(c, "probe.create", rec)
	c.w.Header().Set("Location", "/api/v1/probes/"+rec.ID)
	return c.reply(http.StatusCreated, a.Registry.Probe(rec))
}

func (a *API) auditProbe(c *call, action string, rec *registry.Record) {
	spec, _ := json.Marshal(rec.Spec) // it came as JSON
	a.Access.Audit(c.ctx, c.caller, action, rec.ID, string(spec))
}

// probe returns a probe, if the caller may know of it.
func (a *API) probe(c *call, id string) (*registry.Record, error) {
	rec := a.Registry.Get(strings.ToLower(id))
	if rec == nil || !c.caller.Sees(rec.Target.Service) {
		return nil, registry.Missing(id)
	}
	return rec, nil
}

func (a *API) getProbe(c *call) error {
	rec, err := a.probe(c, c.param("id"))
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, a.Registry.Probe(rec))
}

func (a *API) listProbes(c *call) error {
	service, state := c.query("service"), probes.State(strings.ToLower(c.query("state")))
	var all []*registry.Record
	for _, rec := range a.Registry.All() {
		if c.caller.Sees(rec.Target.Service) && (service == "" || service == rec.Target.Service) && (state == "" || state == a.Registry.State(rec)) {
			all = append(all, rec)
		}
	}
	page, next, err := cut(c, all, func(rec *registry.Record) string { return newestKey(rec.CreatedAt, rec.ID) })
	if err != nil {
		return err
	}
	shown := make([]probes.Probe, len(page))
	for i, rec := range page {
		shown[i] = a.Registry.Probe(rec)
	}
	return replyPage(c, shown, next)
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
