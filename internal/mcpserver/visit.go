package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/duration"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

// MaxWait is the longest that a tool waits for snapshots.
const MaxWait = 5 * time.Minute

const (
	// attachTime is how long a probe may take to be attached, as one on a large module does, before its wait begins.
	attachTime = 30 * time.Second
	// grace is how long a probe outlives both if nobody is left to end it.
	grace = 10 * time.Second
)

// A visit is a probe that is attached only while a tool waits.
type visit struct {
	spec   map[string]any // as the caller wrote it, for the server to judge
	limits map[string]any // within spec
	wait   time.Duration
}

func newVisit(arguments []byte, usualWait time.Duration) (*visit, error) {
	v := &visit{wait: usualWait}
	if err := decode(arguments, &v.spec); err != nil {
		return nil, err
	}
	if v.spec["limits"] == nil {
		v.spec["limits"] = map[string]any{}
	}
	var ok bool
	if v.limits, ok = v.spec["limits"].(map[string]any); !ok {
		return nil, invalid("limits", "limits must be an object")
	}
	if typed := v.take("wait"); typed != nil {
		text := fmt.Sprint(typed)
		if _, err := json.Number(text).Float64(); err == nil {
			text += "s"
		}
		var err error
		if v.wait, err = duration.Parse(text); err != nil || v.wait <= 0 || v.wait > MaxWait {
			return nil, invalid("wait", "wait is %.40q; it must be a duration such as 30s, up to %v", text, MaxWait)
		}
	}
	if v.spec["paused"] == true {
		return nil, invalid("paused", "a probe that is paused captures nothing")
	}
	v.spec["ttl"] = v.ttl().String()
	return v, nil
}

func (v *visit) ttl() time.Duration { return attachTime + v.wait + grace }

func invalid(field, format string, args ...any) error {
	return &probes.Refusal{Code: probes.Invalid, Field: field, Detail: fmt.Sprintf(format, args...)}
}

// take removes an argument that is not a probe's.
func (v *visit) take(name string) any {
	defer delete(v.spec, name)
	return v.spec[name]
}

func (v *visit) takeNumber(name string, usual, least, most int) (int, error) {
	typed := v.take(name)
	if typed == nil {
		return usual, nil
	}
	n, err := strconv.Atoi(fmt.Sprint(typed))
	if err != nil || n < least || n > most {
		return 0, invalid(name, "%s is %.40v; it must be from %d to %d", name, typed, least, most)
	}
	return n, nil
}

// run places the probe, waits until it has so many snapshots or its time is up, and calls report.
// A probe that found something is kept, detached, for open and the dashboard. Any other is removed.
func (v *visit) run(ctx context.Context, c *client.Client, snapshots int, a *answer, report func(*probes.Probe) error) (err error) {
	v.limits["snapshots"] = snapshots
	// A request that is given up may still place its probe, and only the answer says which.
	lasting := context.WithoutCancel(ctx)
	p, err := c.CreateProbe(lasting, v.spec, false)
	if err != nil {
		return err
	}
	id, keep := p.ID, false
	defer func() {
		if keep {
			return
		}
		ctx, cancel := context.WithTimeout(lasting, grace)
		defer cancel()
		if err := c.DeleteProbe(ctx, id); err != nil {
			a.say("The probe could not be removed (%v). It expires within %v.", err, v.ttl())
		}
	}()
	if p, err = v.await(ctx, c, p); err != nil {
		return err
	}
	found := p.Counts.Stored > 0 || p.Metric != nil && p.Counts.Hits > 0
	if found && p.State != probes.Done { // which has detached it
		if _, err := c.PatchRevision(ctx, id, 0, map[string]any{"paused": true}); err != nil {
			return err
		}
	}
	v.sumUp(&p, a)
	if !found {
		return nil
	}
	if err := report(&p); err != nil {
		return err
	}
	a.say("The probe is detached. Dashboard: %s/probes/%s", c.Server(), id)
	keep = true
	return nil
}

func (v *visit) await(ctx context.Context, c *client.Client, p probes.Probe) (_ probes.Probe, err error) {
	placed := time.Now()
	deadline := placed.Add(v.wait)
	for pause := 10 * time.Millisecond; err == nil; pause = min(pause*3/2, 250*time.Millisecond) {
		if p.Diagnosis.Code == probes.DiagnosisAttaching && time.Since(placed) < attachTime {
			deadline = time.Now().Add(v.wait)
		}
		if p.State != probes.Pending && p.State != probes.Active || time.Now().After(deadline) {
			break
		}
		select {
		case <-ctx.Done():
			return p, ctx.Err()
		case <-time.After(pause):
			p, err = c.Probe(ctx, p.ID)
		}
	}
	return p, err
}

func (v *visit) sumUp(p *probes.Probe, a *answer) {
	const fewNotes = 3
	a.say("%s in %s. %s.", render.Place(&p.Spec), render.Target(p.Target), render.Counts(&p.Status, "captured"))
	if p.State != probes.Done {
		a.say("After waiting up to %v: %s", v.wait, p.Diagnosis.Text)
	}
	var notes []string
	for _, warning := range p.Warnings {
		notes = append(notes, warning.Reason)
	}
	for _, skipped := range render.Skipped(p) {
		notes = append(notes, "it leaves out "+skipped)
	}
	for _, note := range notes[:min(len(notes), fewNotes)] {
		a.say("Warning: %s", note)
	}
	if len(notes) > fewNotes {
		a.say("Left out: %s.", render.Count(len(notes)-fewNotes, "more warning"))
	}
}
