package wire

import (
	"cmp"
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

// OtherProcesses, as an instance's pid, stands for those of the host in which its probe has none.
const OtherProcesses = 0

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
	tallies   map[tallyKey]*probes.Tally
	health    probes.Health
}

// Next returns what changed since the last report, or nil if nothing did. The
// report's values must not be changed afterwards.
func (d *Differ) Next(r Report) *Status {
	s := &Status{Full: !d.started}
	d.started = true
	s.Processes, s.Exited = diff(&d.processes, r.Processes, func(p probes.Process) int { return p.PID })
	s.Instances, s.Detached = diff(&d.instances, r.Instances, func(i Instance) InstanceKey { return i.InstanceKey })
	s.Tallies = d.changedTallies(r.Tallies)
	if s.Full || r.Health != d.health {
		d.health, s.Health = r.Health, &r.Health
	}
	if s.Health == nil && len(s.Processes)+len(s.Exited)+len(s.Instances)+len(s.Detached)+len(s.Tallies) == 0 {
		return nil
	}
	return s
}

const (
	// quietFor is how long a probe may go unreported while nothing but time passes.
	quietFor = 30 * time.Second
	// A status carries this many tallies that have only aged or, if that is more, one in agedShare of all.
	fewAged, agedShare = 4, 30
)

// changedTallies returns those with news, and the most overdue of those that have only aged.
func (d *Differ) changedTallies(all []probes.Tally) (changed []probes.Tally) {
	type agedTally struct {
		index   int
		overdue float64
	}
	var aged []agedTally
	told := make(map[tallyKey]*probes.Tally, len(all))
	tell := func(t probes.Tally) { told[keyOf(&t)], changed = &t, append(changed, t) }
	for i := range all {
		now := &all[i]
		last := d.tallies[keyOf(now)]
		if last == nil || !onlyAged(last, *now) {
			tell(*now)
			continue
		}
		told[keyOf(now)] = last
		if by := overdue(last, now); by >= 1 {
			aged = append(aged, agedTally{i, by})
		}
	}
	slices.SortFunc(aged, func(a, b agedTally) int { return cmp.Compare(b.overdue, a.overdue) })
	for _, a := range aged[:min(len(aged), max(fewAged, len(all)/agedShare))] {
		tell(all[a.index])
	}
	d.tallies = told
	return changed
}

type tallyKey struct{ probe, id string }

func keyOf(t *probes.Tally) tallyKey { return tallyKey{t.Probe, t.ID} }

func armedThroughout(last, now *probes.Tally) bool {
	return last.Active > 0 && (now.Active-last.Active-(now.Armed-last.Armed)).Abs() <= time.Millisecond
}

// onlyAged reports whether a tally has done no more than grow older, armed throughout or at rest.
// Such news waits, so that what is sent follows what happens and not the number of probes.
func onlyAged(last *probes.Tally, now probes.Tally) bool {
	if !armedThroughout(last, &now) {
		if now.Armed != last.Armed {
			return false
		}
		now.Unseen.AtMost = last.Unseen.AtMost // it grows with the rest
	}
	now.Active, now.Armed = last.Active, last.Armed
	now.RevisionActive, now.RevisionArmed = last.RevisionActive, last.RevisionArmed
	return reflect.DeepEqual(last, &now)
}

// overdue is how much a tally has aged, over how much it may: ever more if it
// was armed throughout, and otherwise until its coverage may be off by a tenth.
func overdue(last, now *probes.Tally) float64 {
	patience := min(quietFor, last.Active/10)
	if armedThroughout(last, now) {
		patience = max(quietFor, last.Active/10)
	}
	return float64(now.Active-last.Active) / float64(max(patience, 1))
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
