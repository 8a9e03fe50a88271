package rig

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/borescope/borescope/probes"
)

// Unlimited is limits under which every hit of a test becomes a snapshot.
var Unlimited = JSON{"rate": 10_000, "burst": 10_000, "snapshots": 1_000_000}

// Probe is a probe on the server, as it was when it was created.
type Probe struct {
	probes.Probe
	rig *Rig
}

// Create creates a probe, and waits for nothing more.
func (r *Rig) Create(spec JSON) *Probe {
	r.T.Helper()
	return &Probe{Call[probes.Probe](r, http.StatusCreated, http.MethodPost, "/probes", spec), r}
}

// Refusal returns why a probe is refused, and checks that a dry run says the same.
func (r *Rig) Refusal(spec JSON) probes.Refusal {
	r.T.Helper()
	dry := Call[probes.Refusal](r, http.StatusUnprocessableEntity, http.MethodPost, "/probes?dry_run=true", spec)
	refusal := Call[probes.Refusal](r, http.StatusUnprocessableEntity, http.MethodPost, "/probes", spec)
	if dry.Code != refusal.Code {
		r.T.Errorf("%v is refused as %s, but in a dry run as %s", spec, refusal.Code, dry.Code)
	}
	return refusal
}

func (p *Probe) path() string { return "/probes/" + p.ID }

// Now returns the probe as it stands.
func (p *Probe) Now() probes.Probe {
	p.rig.T.Helper()
	return Get[probes.Probe](p.rig, p.path())
}

// Patch edits the probe.
func (p *Probe) Patch(patch JSON) {
	p.rig.T.Helper()
	p.Probe = Call[probes.Probe](p.rig, http.StatusOK, http.MethodPatch, p.path(), patch)
}

// Delete removes the probe.
func (p *Probe) Delete() {
	p.rig.T.Helper()
	Call[any](p.rig, http.StatusNoContent, http.MethodDelete, p.path(), nil)
}

// Await waits for the probe to satisfy a condition.
func (p *Probe) Await(what string, ok func(probes.Probe) bool) probes.Probe {
	p.rig.T.Helper()
	var now probes.Probe
	Eventually(p.rig.T, what, func() probes.Status { // which is what a failure should show
		now = p.Now()
		return now.Status
	}, func(probes.Status) bool { return ok(now) })
	return now
}

// AwaitState waits for the probe to be in a state.
func (p *Probe) AwaitState(state probes.State) probes.Probe {
	p.rig.T.Helper()
	return p.Await("the probe to be "+string(state), func(now probes.Probe) bool { return now.State == state })
}

// Instances returns the probe's instances.
func (p *Probe) Instances() []probes.Instance {
	p.rig.T.Helper()
	return List[probes.Instance](p.rig, p.path()+"/instances")
}

// Instance waits for the probe to be in a state in one process.
func (p *Probe) Instance(pid int, state probes.State) probes.Instance {
	p.rig.T.Helper()
	is := func(i probes.Instance) bool { return i.PID == pid && i.State == state }
	all := Eventually(p.rig.T, fmt.Sprintf("the probe to be %s in process %d", state, pid), p.Instances, func(all []probes.Instance) bool {
		return slices.ContainsFunc(all, is)
	})
	return all[slices.IndexFunc(all, is)]
}

// AddsUp reports whether every hit is accounted for.
func AddsUp(c probes.Counts) bool {
	return c.Hits == c.Filtered+c.Unevaluated+c.RateLimited+c.Dropped+c.Stored
}

// Counts waits until exactly so many hits are counted and accounted for.
func (p *Probe) Counts(hits int) probes.Counts {
	p.rig.T.Helper()
	return p.Await(fmt.Sprintf("%d hits to be accounted for", hits), func(now probes.Probe) bool {
		return now.Counts.Hits == uint64(hits) && AddsUp(now.Counts)
	}).Counts
}

// Snapshots waits for at least n, and returns all that there are, oldest first.
func (p *Probe) Snapshots(n int) []probes.Snapshot {
	p.rig.T.Helper()
	p.Await(fmt.Sprintf("%d snapshots", n), func(now probes.Probe) bool { return now.Counts.Stored >= uint64(n) })
	all := List[probes.Snapshot](p.rig, p.path()+"/snapshots")
	slices.Reverse(all)
	return all
}

// Find returns the value at a path such as "c.items.0.SKU", among all a
// snapshot's variables. It looks through pointers and interfaces.
func Find(t testing.TB, s probes.Snapshot, path string) probes.Value {
	t.Helper()
	v := probes.Value{Children: slices.Concat(s.Args, s.Locals, s.Results, s.Watches)}
	for name := range strings.SplitSeq(path, ".") {
		for (v.Kind == "ptr" || v.Kind == "interface") && len(v.Children) == 1 {
			v = v.Children[0]
		}
		i, err := strconv.Atoi(name)
		if err != nil {
			i = slices.IndexFunc(v.Children, func(child probes.Value) bool { return child.Name == name })
		}
		if i < 0 || i >= len(v.Children) {
			t.Fatalf("%s: there is no %s in %+v", path, name, v)
		}
		v = v.Children[i]
	}
	return v
}

// Text returns the values at paths, with a space between them. A nil is "nil",
// and a value that is missing is its code in angle brackets.
func Text(t testing.TB, s probes.Snapshot, paths ...string) string {
	t.Helper()
	texts := make([]string, len(paths))
	for i, path := range paths {
		switch v := Find(t, s, path); {
		case v.Value != nil:
			texts[i] = *v.Value
		case v.Nil:
			texts[i] = "nil"
		case v.Unavailable != nil:
			texts[i] = "<" + string(v.Unavailable.Code) + ">"
		default:
			texts[i] = v.Display
		}
	}
	return strings.Join(texts, " ")
}
