package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// Sees says whether someone may know of a service in a namespace. Only one who sees everything sees "" in "".
type Sees func(service, namespace string) bool

// Everything is the Sees of someone with no limits.
func Everything(_, _ string) bool { return true }

// Agents lists the connected agents, in no order. It lists and counts only what concerns the processes that are seen.
func (f *Fleet) Agents(sees Sees) []probes.Agent {
	f.mu.RLock()
	defer f.mu.RUnlock()
	agents := make([]probes.Agent, 0, len(f.hosts))
	for _, h := range f.hosts {
		a := h.agent
		a.Connected = true
		for _, p := range h.processes {
			switch {
			case !sees(p.Service, p.Namespace):
			case p.Unavailable != nil:
				a.Unprobeable = append(a.Unprobeable, p)
			default:
				a.Processes++
			}
		}
		for key := range h.instances {
			if p := h.processes[key.pid]; sees(p.Service, p.Namespace) {
				a.Instances++
			}
		}
		if sees("", "") || a.Processes+len(a.Unprobeable) > 0 {
			slices.SortFunc(a.Unprobeable, ByPlace)
			agents = append(agents, a)
		}
	}
	return agents
}

// Indexing lists the hosts of a target whose agents are still reading a build.
func (f *Fleet) Indexing(t *probes.Target) []string {
	return f.hostsWhere(t, func(h probes.Health) bool { return h.Indexing > 0 })
}

// Unidentified lists the hosts of a target that have a process which their agent cannot read or name.
func (f *Fleet) Unidentified(t *probes.Target) []string {
	return f.hostsWhere(t, func(h probes.Health) bool { return h.Unidentified > 0 })
}

func (f *Fleet) hostsWhere(t *probes.Target, holds func(probes.Health) bool) (hosts []string) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for name, h := range f.hosts {
		if holds(h.agent.Health) && t.MatchesAgent(&h.agent) {
			hosts = append(hosts, name)
		}
	}
	slices.Sort(hosts)
	return hosts
}

// ByPlace orders processes by host and pid.
func ByPlace(a, b probes.Process) int {
	return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.PID, b.PID))
}

// Matching lists the processes of a target, in no order, with those that are Unavailable.
func (f *Fleet) Matching(t probes.Target) (list []probes.Process) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, h := range f.hosts {
		if !t.MatchesAgent(&h.agent) {
			continue
		}
		for _, p := range h.processes {
			if t.Matches(&p) {
				list = append(list, p)
			}
		}
	}
	return list
}

// Runs reports whether a host has a process of a build.
func (f *Fleet) Runs(h *Host, build string) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, p := range h.processes {
		if p.Build == build {
			return true
		}
	}
	return false
}

// EachLocal calls fn for the processes of this server's own agents that can
// be probed. fn must not call the Fleet.
func (f *Fleet) EachLocal(fn func(session string, p *probes.Process)) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	var p probes.Process
	for _, h := range f.hosts {
		if h.server != "" {
			continue
		}
		for _, p = range h.processes {
			if p.Unavailable == nil {
				fn(h.session, &p)
			}
		}
	}
}

// Running lists the hosts that run a build, those with its debug info first.
func (f *Fleet) Running(build string) []string {
	f.mu.RLock()
	defer f.mu.RUnlock()
	with, without := map[string]bool{}, map[string]bool{}
	for name, h := range f.hosts {
		for _, p := range h.processes {
			if p.Build == build && p.Unavailable == nil {
				if p.DebugInfo {
					with[name] = true
				} else {
					without[name] = true
				}
				break
			}
		}
	}
	return slices.AppendSeq(slices.Collect(maps.Keys(with)), maps.Keys(without))
}

// Locate finds an agent's connection. server is empty if this one holds it,
// and session if none does.
func (f *Fleet) Locate(name string) (session, server string) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if h := f.hosts[name]; h != nil {
		return h.session, h.server
	}
	return "", ""
}

// Instance returns what an agent last said of a probe in a process.
func (f *Fleet) Instance(host, probe string, pid int) (i wire.Instance, ok bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if h := f.hosts[host]; h != nil {
		if shared, ok := h.instances[slotOf(wire.InstanceKey{Probe: probe, PID: pid})]; ok {
			i = shared.Value()
			i.PID = pid
			return i, true
		}
	}
	return i, false
}

// State sums up the instances of one revision of a probe.
func (f *Fleet) State(probe string, revision int) probes.State {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, state := range []probes.State{probes.Active, probes.Pending, probes.Failed} {
		if f.standing[standing{probe, revision, state}] > 0 {
			return state
		}
	}
	return probes.Pending
}

// Fails reports whether one revision of a probe has failed in any process.
func (f *Fleet) Fails(probe string, revision int) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.standing[standing{probe, revision, probes.Failed}] > 0
}
