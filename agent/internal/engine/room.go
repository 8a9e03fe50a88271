package engine

import (
	"context"
	"fmt"

	"github.com/borescope/borescope/agent/internal/fair"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// An instance takes about 12 KiB in the agent and its watchdog, and there can
// be one for each probe in each process. So probes share a bounded number.
const maxInstances = 20_000

// room is guarded by the engine.
type room struct {
	instances *fair.Pool
	crowded   map[string]bool // the probes that lack an instance somewhere
}

func newRoom() room {
	return room{instances: fair.NewPool(maxInstances, 16), crowded: map[string]bool{}}
}

// admit reports whether a probe may have an instance in one more process.
func (r *room) admit(probe string) bool {
	admitted := r.instances.Admits(probe)
	if !admitted {
		r.crowded[probe] = true
	}
	return admitted
}

// fillRoom gives what has come free to the probes that wanted more. The engine is locked.
func (e *Engine) fillRoom() {
	for id := range e.room.crowded {
		p := e.probes[id]
		if p != nil && !e.room.instances.Admits(id) {
			continue
		}
		delete(e.room.crowded, id)
		e.changed.raise()
		if p == nil {
			continue
		}
		for process := range e.services[p.key()] {
			e.reconcile(p, process)
		}
	}
}

// crowdedOut returns one instance for each probe that lacks any, to stand for them all. The engine is locked.
func (e *Engine) crowdedOut() (list []wire.Instance) {
	for id := range e.room.crowded {
		if p := e.probes[id]; p != nil {
			list = append(list, wire.Instance{
				InstanceKey: wire.InstanceKey{Probe: id, PID: wire.OtherProcesses},
				Revision:    p.Revision, State: probes.Failed, Code: probes.HostFull,
				Reason: fmt.Sprintf(
					"the probe has its share of the host's %d instances; remove other probes, or set limits.instances", maxInstances),
			})
		}
	}
	return list
}

// awaitAttaching takes a slot to attach in, or returns nil if ctx ends first. Only a few of a
// probe's instances stand in the host's line at once, so thousands of them hold up no other probe.
func (e *Engine) awaitAttaching(ctx context.Context, t *tally) (leave func()) {
	select {
	case t.attaching <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	select {
	case e.attaching <- struct{}{}:
		return func() {
			<-e.attaching
			<-t.attaching
		}
	case <-ctx.Done():
		<-t.attaching
		return nil
	}
}
