package engine

import (
	"time"

	"github.com/borescope/borescope/internal/wire"
)

// A probe is what is wanted of one, which never changes: an edit makes another.
type probe struct{ wire.Probe }

// Probes are filed under the narrowest part of their target and processes
// under each part, so that neither is ever compared with one that cannot match.
type key struct {
	pid     int
	service string
}

var anyProcess key

func (p *probe) key() key {
	if p.Target.PID != 0 {
		return key{pid: p.Target.PID}
	}
	return key{service: p.Target.Service}
}

func (p *process) keys() []key { return []key{{pid: p.PID}, {service: p.filedAs}, anyProcess} }

type index[T comparable] map[key]map[T]struct{}

func (x index[T]) add(k key, v T) {
	if x[k] == nil {
		x[k] = map[T]struct{}{}
	}
	x[k][v] = struct{}{}
}

func (x index[T]) remove(k key, v T) {
	if delete(x[k], v); len(x[k]) == 0 {
		delete(x, k)
	}
}

// Apply changes the set of probes that are wanted. It does not wait for them.
func (e *Engine) Apply(d wire.Desired) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.changed.raise()
	for _, id := range d.Removed {
		e.removeProbe(id)
	}
	wanted := make(map[string]bool, len(d.Set))
	for _, p := range d.Set {
		wanted[p.ID] = true
		e.setProbe(&probe{p})
	}
	if d.Full {
		for id := range e.probes {
			if !wanted[id] {
				e.removeProbe(id)
			}
		}
	}
}

// Expire removes the probes whose time is up. While there is a server, its
// clock decides instead.
func (e *Engine) Expire(now time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for id, p := range e.probes {
		if !p.ExpiresAt.IsZero() && now.After(p.ExpiresAt) {
			e.removeProbe(id)
		}
	}
}

func (e *Engine) setProbe(p *probe) {
	if old := e.probes[p.ID]; old != nil && old.key() != p.key() {
		e.removeProbe(p.ID)
	} else if old != nil {
		e.targets.remove(old.key(), old)
	}
	e.probes[p.ID] = p
	e.targets.add(p.key(), p)
	for process := range e.services[p.key()] {
		e.reconcile(p, process)
	}
}

func (e *Engine) removeProbe(id string) {
	p := e.probes[id]
	if p == nil {
		return
	}
	delete(e.probes, id)
	e.targets.remove(p.key(), p)
	for process := range e.services[p.key()] {
		if in := process.instances[id]; in != nil {
			e.removeInstance(in)
		}
	}
}

// reconcile gives a process the instance that it should have of a probe, if any.
func (e *Engine) reconcile(p *probe, process *process) {
	old := process.instances[p.ID]
	switch {
	case !process.wantedBy(&p.Probe):
		if old != nil {
			e.removeInstance(old)
		}
	case old == nil:
		if e.room.admit(p.ID) {
			e.room.instances.Add(p.ID, 1)
			e.startInstance(p, process)
		}
	case old.probe.Revision != p.Revision || old.probe.Limits != p.Limits || old.probe.Unknown != p.Unknown:
		e.startInstance(p, process)
	}
}

// renewInstance replaces an instance whose plan is stale, unless it has been replaced or removed.
func (e *Engine) renewInstance(in *instance) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if in.process.instances[in.probe.ID] == in {
		e.startInstance(in.probe, in.process)
	}
}

// removeInstance also ends those that it replaced, which may be waiting for calls to return.
func (e *Engine) removeInstance(in *instance) {
	delete(in.process.instances, in.probe.ID)
	e.room.instances.Add(in.probe.ID, -1)
	in.lineage.cancel()
}
