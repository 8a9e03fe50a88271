package registry

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/borescope/borescope/probes"
)

// placement rations a probe over the fleet. It is stored, so that all servers
// tell their agents the same.
type placement struct {
	PIDs   map[string][]int `json:"pids,omitempty"`   // by host, for limits.instances
	Shares int              `json:"shares,omitempty"` // that limits.fleet_rate is divided into
}

func (rec *Record) rationed() bool { return rec.Limits.Instances > 0 || rec.Limits.FleetRate > 0 }

// placeAllEvery catches what no change of processes announces: an instance
// that failed, or an agent that did not come back.
const placeAllEvery = 3 * time.Second

func (r *Registry) place(ctx context.Context) {
	var version uint64
	var last time.Time
	r.unplaced.Run(ctx, 10*time.Millisecond, 500*time.Millisecond, func(ids map[string]struct{}) {
		if now := r.fleet.Version(); now != version || time.Since(last) > placeAllEvery {
			version, last = now, time.Now()
			for id, rec := range r.All() {
				if rec.rationed() {
					ids[id] = struct{}{}
				}
			}
		}
		for id := range ids {
			if rec := r.Get(id); rec != nil && r.stopped(rec) == "" {
				// A failure is the store's, which the API reports. The next round tries again.
				_ = r.placements.Update(ctx, id, func(old *placement) (*placement, error) { return r.ration(rec, old), nil })
			}
		}
	})
}

func (r *Registry) ration(rec *Record, old *placement) *placement {
	matching := slices.DeleteFunc(r.fleet.Matching(rec.Target), func(p probes.Process) bool { return p.Unavailable != nil })
	now, n := &placement{}, len(matching)
	if rec.Limits.Instances > 0 {
		var held map[string][]int
		if old != nil {
			held = old.PIDs
		}
		now.PIDs, n = r.choose(rec, held, matching), min(n, rec.Limits.Instances)
	}
	if rec.Limits.FleetRate > 0 {
		now.Shares = roundUp(n)
	}
	if reflect.DeepEqual(now, old) {
		return old
	}
	return now
}

// roundUp adds at most an eighth, so that one more process in a large fleet
// does not send a new rate to every agent.
func roundUp(n int) int {
	step := 1 << max(0, bits.Len(uint(n))-4)
	return (n + step - 1) / step * step
}

// choose keeps the processes that have the probe, and makes up the number at random.
func (r *Registry) choose(rec *Record, held map[string][]int, matching []probes.Process) map[string][]int {
	var chosen map[string][]int
	room := rec.Limits.Instances
	take := func(host string, pid int) {
		// One where it failed stays chosen, to show why, and takes no room.
		i, _ := r.fleet.Instance(host, rec.ID, pid)
		if i.State != probes.Failed || i.Revision != rec.Revision {
			if room == 0 {
				return
			}
			room--
		}
		if chosen == nil {
			chosen = map[string][]int{}
		}
		chosen[host] = append(chosen[host], pid)
	}
	for host, pids := range held {
		if r.fleet.Expected(host) {
			for _, pid := range pids {
				take(host, pid)
			}
		}
	}
	var others []probes.Process
	for _, p := range matching {
		if !slices.Contains(held[p.Host], p.PID) {
			others = append(others, p)
		} else if !slices.Contains(chosen[p.Host], p.PID) {
			take(p.Host, p.PID)
		}
	}
	for _, i := range rand.Perm(len(others)) {
		if room == 0 {
			break
		}
		take(others[i].Host, others[i].PID)
	}
	for _, pids := range chosen {
		slices.Sort(pids)
	}
	return chosen
}
