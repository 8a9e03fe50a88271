// Package simagent speaks the agent protocol for processes that do not exist.
// It is the load generator's agent, and lets the server be tested with a fleet.
package simagent

import (
	"crypto/rand"
	"maps"
	"slices"
	"sync"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// Agent is one host. Set its fields before Run; its methods are safe for concurrent use.
type Agent struct {
	Hello    wire.Hello
	Servers  []wire.Endpoint
	Catalogs map[string][]byte // packed, by build

	// Answer, if set, replies to requests other than for a catalog.
	Answer func(*wire.Request) wire.Reply
	// OnProbe, if set, is told of each probe as it arrives.
	OnProbe func(wire.Probe)
	// EditReport, if set, changes each report before it is sent.
	EditReport func(*wire.Report)

	mu        sync.Mutex
	wake      chan struct{}
	conn      *wire.Conn // once it has its probes
	err       error
	processes []probes.Process
	desired   map[string]wire.Probe
	tallies   map[string]probes.Tally
	spool     string
	seq       uint64
	unacked   []wire.Batch
}

// New returns an agent with a key and a spool of its own.
func New(name string, servers ...wire.Endpoint) *Agent {
	return &Agent{
		Hello: wire.Hello{Name: name, Key: rand.Text()}, Servers: servers, spool: rand.Text(),
		wake: make(chan struct{}, 1), desired: map[string]wire.Probe{}, tallies: map[string]probes.Tally{},
	}
}

func (a *Agent) change(fn func()) {
	a.mu.Lock()
	fn()
	a.mu.Unlock()
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// SetProcesses says what runs on the host.
func (a *Agent) SetProcesses(list ...probes.Process) { a.change(func() { a.processes = list }) }

// Count changes a probe's tally.
func (a *Agent) Count(probe string, fn func(*probes.Tally)) {
	a.change(func() {
		t, ok := a.tallies[probe]
		if !ok {
			t = probes.Tally{Probe: probe, ID: rand.Text()}
		}
		fn(&t)
		a.tallies[probe] = t
	})
}

// Emit counts snapshots as hits, and spools them as one batch.
func (a *Agent) Emit(snapshots ...probes.Snapshot) (err error) {
	var data []byte
	for i := range snapshots {
		if data, err = wire.AppendSnapshot(data, &snapshots[i]); err != nil {
			return err
		}
		a.Count(snapshots[i].Probe, func(t *probes.Tally) { t.Counts.Hits++ })
	}
	a.Spool(data)
	return nil
}

// Spool queues a batch's data for delivery.
func (a *Agent) Spool(data []byte) {
	a.change(func() {
		a.seq++
		a.unacked = append(a.unacked, wire.Batch{Spool: a.spool, Seq: a.seq, Data: data})
	})
}

// Unacked counts the batches that are still spooled.
func (a *Agent) Unacked() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.unacked)
}

// Probes returns the probes that the server wants run.
func (a *Agent) Probes() map[string]wire.Probe {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.desired)
}

// Connected reports whether the agent has its probes from a live connection,
// and why the last one ended.
func (a *Agent) Connected() (bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.conn != nil, a.err
}

// Disconnect drops the connection, which Run then makes again.
func (a *Agent) Disconnect() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.conn != nil {
		a.conn.Close()
		a.conn = nil
	}
}

func (a *Agent) report() wire.Report {
	r := wire.Report{Processes: a.processes, Tallies: slices.Collect(maps.Values(a.tallies))}
	for _, probe := range a.desired {
		for _, p := range a.processes {
			if probe.Wants(&p) && p.Unavailable == nil {
				r.Instances = append(r.Instances, wire.Instance{
					InstanceKey: wire.InstanceKey{Probe: probe.ID, PID: p.PID}, Revision: probe.Revision, State: probes.Active, Armed: true,
				})
			}
		}
	}
	if a.EditReport != nil {
		a.EditReport(&r)
	}
	return r
}
