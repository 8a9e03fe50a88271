package server_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func TestAProbeKeepsToItsNumberOfInstances(t *testing.T) {
	r := newRig(t)
	agents := map[string]*agent{}
	for _, name := range []string{"a", "b", "c"} {
		agents[name] = r.agent(name, shop(1), shop(2))
	}
	p := r.create(obj{"limits": obj{"instances": 3}})
	awaitActive := func(n, of int) (active []probes.Instance) {
		eventually(t, fmt.Sprint(n, " of ", of, " are active"), func() bool {
			active = nil
			waiting := 0
			for _, i := range list[probes.Instance](r, "/probes/"+p.ID+"/instances") {
				if i.State == probes.Active {
					active = append(active, i)
				} else if i.Code == "instance_limit" {
					waiting++
				}
			}
			return len(active) == n && waiting == of-n
		})
		return active
	}
	before := awaitActive(3, 6)
	agents[before[0].Host].SetProcesses(shop(3 - before[0].PID))
	if after := awaitActive(3, 5); !slices.Contains(after, before[1]) || !slices.Contains(after, before[2]) {
		t.Errorf("when one process exited, %v became %v", before, after)
	}
	r.patch(p.ID, obj{"limits": obj{"instances": 1}})
	awaitActive(1, 5)
	r.patch(p.ID, obj{"limits": obj{"instances": nil}})
	awaitActive(5, 5)
}

func TestProcessesThatAHostHasNoRoomForSayWhy(t *testing.T) {
	r := newRig(t)
	a := r.newAgent("a", shop(1), shop(2), shop(3))
	a.EditReport = func(report *wire.Report) {
		if len(report.Instances) > 0 {
			report.Instances = report.Instances[:2]
			others := &report.Instances[1]
			others.PID, others.State, others.Code = wire.OtherProcesses, probes.Failed, "host_full"
		}
	}
	a.connect()
	p := r.create(obj{})
	eventually(t, "one is active and two have no room", func() bool {
		got := map[int]string{}
		for _, i := range list[probes.Instance](r, "/probes/"+p.ID+"/instances") {
			got[i.PID] = string(i.State) + " " + string(i.Code)
		}
		return fmt.Sprint(got) == "map[1:active  2:failed host_full 3:failed host_full]"
	})
}

func TestAFleetRateIsSharedOutAndEnforced(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1), shop(2))
	p := r.create(obj{"limits": obj{"rate": 100, "burst": 3, "fleet_rate": 0.008}})
	a.awaitProbe(p.ID, func(p wire.Probe) bool { return p.Limits.Rate == 0.004 })
	r.agent("b", shop(1), shop(2))
	a.awaitProbe(p.ID, func(p wire.Probe) bool { return p.Limits.Rate == 0.002 && p.Revision == 1 })
	a.emit(p.ID, 1, 10)
	r.await(p.ID, "the excess is counted", func(p probes.Probe) bool { return p.Counts == probes.Counts{Hits: 10, RateLimited: 7, Stored: 3} })
}
