package wire

import (
	"reflect"
	"slices"
	"time"

	"github.com/borescope/borescope/probes"
)

// StatusSpacing is the least time between an agent's statuses. One that sends
// them faster is read more slowly, batches and all.
const StatusSpacing = 10 * time.Millisecond

// Status is what changed on a host. The first on a connection is Full, even
// if it is empty. A Differ makes them. Send one at once when a process or an
// instance comes, goes or changes state, and about once a second for counts.
type Status struct {
	Full bool `json:"full,omitempty"` // replaces the host's processes and instances

	Processes []probes.Process `json:"processes,omitempty"` // new or changed, by PID; the server sets Host
	Exited    []int            `json:"exited,omitempty"`
	Instances []Instance       `json:"instances,omitempty"` // new or changed
	Detached  []InstanceKey    `json:"detached,omitempty"`
	Tallies   []probes.Tally   `json:"tallies,omitempty"` // new or changed

	Health *probes.Health `json:"health,omitempty"`
}

// InstanceKey names an instance on one host.
type InstanceKey struct {
	Probe string `json:"probe"`
	PID   int    `json:"pid"`
}

// Instance is a probe in one process.
type Instance struct {
	InstanceKey
	Revision int          `json:"revision"`
	State    probes.State `json:"state"` // pending, active or failed
	Armed    bool         `json:"armed,omitempty"`
	Code     probes.Code  `json:"code,omitempty"`
	Reason   string       `json:"reason,omitempty"`
}

// Report is all that an agent has to say of itself at one moment.
type Report struct {
	// Processes are those whose build is indexed, or known to be beyond probing.
	Processes []probes.Process
	Instances []Instance

	// Tallies should stay until their probe has been gone, and the agent
	// connected, for a few minutes, so that the last counts are sure to arrive.
	Tallies []probes.Tally
	Health  probes.Health
}

// Differ turns reports into changes. Each connection starts with a zero Differ.
type Differ struct {
	started   bool
	processes map[int]probes.Process
	instances map[InstanceKey]Instance
	tallies   map[string]probes.Tally
	health    probes.Health
}

// Next returns what changed since the last report, or nil if nothing did. The
// report's values must not be changed afterwards.
func (d *Differ) Next(r Report) *Status {
	s := &Status{Full: !d.started}
	d.started = true
	s.Processes, s.Exited = diff(&d.processes, r.Processes, func(p probes.Process) int { return p.PID })
	s.Instances, s.Detached = diff(&d.instances, r.Instances, func(i Instance) InstanceKey { return i.InstanceKey })
	key := func(t probes.Tally) string { return t.Probe + "/" + t.ID }
	tallies := slices.Clone(r.Tallies)
	for i, t := range tallies {
		if last, ok := d.tallies[key(t)]; ok && onlyAged(last, t) {
			tallies[i] = last
		}
	}
	s.Tallies, _ = diff(&d.tallies, tallies, key)
	if s.Full || r.Health != d.health {
		d.health, s.Health = r.Health, &r.Health
	}
	if s.Health == nil && len(s.Processes)+len(s.Exited)+len(s.Instances)+len(s.Detached)+len(s.Tallies) == 0 {
		return nil
	}
	return s
}

// quietFor is how long a probe may go unreported while nothing but time passes.
const quietFor = 30 * time.Second

// onlyAged reports whether a tally has done no more than grow a little older.
// Such news waits, so that what is sent follows what happens and not the number
// of probes: ever longer if it was armed throughout, and otherwise until its
// coverage may be off by a tenth.
func onlyAged(last, now probes.Tally) bool {
	aged, patience := now.Active-last.Active, min(quietFor, last.Active/10)
	switch armed := now.Armed - last.Armed; {
	case (aged-armed).Abs() <= time.Millisecond && last.Active > 0:
		patience = max(quietFor, last.Active/10)
	case armed != 0:
		return false
	default:
		now.Unseen.AtMost = last.Unseen.AtMost // it grows with the rest
	}
	now.Active, now.Armed = last.Active, last.Armed
	return aged < patience && reflect.DeepEqual(last, now)
}

func diff[K comparable, V any](last *map[K]V, now []V, key func(V) K) (changed []V, gone []K) {
	next := make(map[K]V, len(now))
	for _, v := range now {
		k := key(v)
		next[k] = v
		if old, ok := (*last)[k]; !ok || !reflect.DeepEqual(old, v) {
			changed = append(changed, v)
		}
	}
	for k := range *last {
		if _, ok := next[k]; !ok {
			gone = append(gone, k)
		}
	}
	*last = next
	return changed, gone
}
