// Package fleet knows which agents are connected, to this server or to
// another, and what runs on their hosts.
package fleet

import (
	"cmp"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
	"unique"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/store"
)

// Fleet is safe for concurrent use.
type Fleet struct {
	// Set these before the mirror is loaded. They must not block or call the Fleet.
	OnInstance  func(probe string)
	OnProcesses func()

	log      *slog.Logger
	self     string // empty unless servers share the store
	presence *mirror.Table[presence]
	servers  *mirror.Table[struct{}]
	unshared *mirror.Dirty
	started  time.Time
	version  atomic.Uint64

	sightings *mirror.Table[sighting]
	unsighted *mirror.Dirty

	mu       sync.RWMutex
	hosts    map[string]*Host
	standing map[standing]int
	gone     map[string]*sighting
}

// Host is one connection of an agent.
type Host struct {
	agent     probes.Agent
	session   string
	server    string              // that holds it, if another does
	evict     func(reason string) // if this one does
	processes map[int]probes.Process
	ended     map[podSighting]time.Time // when a process of each service last did
	instances map[slot]unique.Handle[wire.Instance]
}

// slot is a probe in a process. Its instance is kept without the pid: across a
// fleet nearly all of a probe's are then the same, and share one value.
type slot struct {
	probe unique.Handle[string]
	pid   int
}

func slotOf(key wire.InstanceKey) slot { return slot{unique.Make(key.Probe), key.PID} }

// Session tells this connection from the agent's others.
func (h *Host) Session() string { return h.session }

type standing struct {
	probe    string
	revision int
	state    probes.State
}

// New adds its tables to m.
func New(m *mirror.Mirror) *Fleet {
	f := &Fleet{
		log: m.Log, unshared: mirror.NewDirty(), unsighted: mirror.NewDirty(), started: time.Now(),
		hosts: map[string]*Host{}, standing: map[standing]int{}, gone: map[string]*sighting{},
	}
	f.sightings = mirror.NewTable(m, "sightings", f.sighted)
	if peers := m.Store.Peers(); peers != nil {
		f.self = peers.Self()
		f.presence = mirror.NewTable(m, "presence", func(_ string, old, now *presence) { f.refresh(cmp.Or(now, old).Agent.Name) })
		f.servers = mirror.NewTable(m, store.Servers, f.serverChanged)
	}
	return f
}

// Join adds an agent that has connected to this server, in place of any
// connection that it had. evict is how a later one ends this one.
func (f *Fleet) Join(agent probes.Agent, first *wire.Status, evict func(reason string)) (*Host, error) {
	h := &Host{agent: agent, session: mirror.NewID(), evict: evict}
	f.mu.Lock()
	f.replace(agent.Name, h)
	f.mu.Unlock()
	return h, f.Apply(h, first)
}

// Leave removes a connection that has ended.
func (f *Fleet) Leave(h *Host) {
	f.mu.Lock()
	h.evict = func(string) {}
	if f.hosts[h.agent.Name] == h {
		f.replace(h.agent.Name, nil)
	}
	f.mu.Unlock()
	f.share(h.agent.Name)
}

func (f *Fleet) replace(name string, h *Host) {
	if old := f.hosts[name]; old != nil {
		if h == nil {
			f.gone[name] = old.sighting()
			// The server that held it saw its last processes, and this one may not have.
			if old.server == "" || f.servers.Get(old.server) == nil {
				f.unsighted.Mark(name)
			}
		}
		f.clear(old)
		delete(f.hosts, name)
		if old.evict != nil {
			old.evict("this agent has connected again; two agents must not share a data folder and a name")
		}
	}
	if h != nil {
		f.clear(h)
		f.hosts[name] = h
		delete(f.gone, name)
	}
}

func (f *Fleet) clear(h *Host) {
	for key := range h.instances {
		f.detach(h, key)
	}
	h.processes, h.instances = map[int]probes.Process{}, map[slot]unique.Handle[wire.Instance]{}
	f.processesChanged()
}

func (f *Fleet) processesChanged() {
	f.version.Add(1)
	f.OnProcesses()
}

func (f *Fleet) detach(h *Host, key slot) {
	if i, ok := h.instances[key]; ok {
		f.count(i.Value(), -1)
		delete(h.instances, key)
	}
}

func (f *Fleet) count(i wire.Instance, n int) {
	key := standing{i.Probe, i.Revision, i.State}
	if f.standing[key] += n; f.standing[key] == 0 {
		delete(f.standing, key)
	}
	f.OnInstance(i.Probe)
}

// Version changes whenever a process comes, goes or changes.
func (f *Fleet) Version() uint64 { return f.version.Load() }

// grace is how long an agent that has gone is expected back.
const grace = 15 * time.Second

// Expected reports whether a host that is not connected may only be reconnecting.
func (f *Fleet) Expected(name string) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	justGone := f.gone[name] != nil && time.Since(f.gone[name].Agent.LastSeen) < grace
	return f.hosts[name] == nil && (justGone || time.Since(f.started) < grace)
}
