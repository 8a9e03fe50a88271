package engine

import (
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func TestInstancesAreBoundedSharedAndGivenBack(t *testing.T) {
	const processes, many = 40, 510
	r := newLeakRig(t)
	for range processes {
		lab := exec.Command(r.exe)
		_, err := lab.StdinPipe()
		must(t, err)
		must(t, lab.Start())
		defer func() {
			_ = lab.Process.Kill()
			_ = lab.Wait()
		}()
	}
	r.await("the processes", func(t Totals) bool { return t.Processes == processes })

	// None attaches, which would take minutes.
	spec := probes.Spec{Target: probes.Target{Service: "lab"}, Function: "main.absent", Limits: probes.DefaultLimits()}
	var desired wire.Desired
	for i := range many {
		desired.Set = append(desired.Set, wire.Probe{ID: fmt.Sprint(i), Revision: 1, Spec: spec})
	}
	last := desired.Set[many-1]
	ofLast := func() (own int, told bool) {
		all := r.e.Report(false).Instances
		if len(all) > 20_000 {
			t.Fatalf("there are %d instances", len(all))
		}
		for _, in := range all {
			if in.Probe == last.ID && in.PID == wire.OtherProcesses {
				told = in.Code == probes.HostFull
			} else if in.Probe == last.ID {
				own++
			}
		}
		return own, told
	}
	r.e.Apply(desired)
	if own, told := ofLast(); own == 0 || own == processes || !told {
		t.Errorf("the last probe has %d instances; told why: %v", own, told)
	}

	r.e.Apply(wire.Desired{Full: true, Set: []wire.Probe{last}})
	r.await("the last probe to reach every process", func(Totals) bool {
		own, told := ofLast()
		return own == processes && !told
	})
	last.Revision++
	r.e.Apply(wire.Desired{Set: []wire.Probe{last}})
	r.e.Apply(wire.Desired{Full: true})
	r.e.mu.Lock()
	defer r.e.mu.Unlock()
	if used := r.e.room.instances.Used(); used != 0 {
		t.Errorf("%d instances were not given back", used)
	}
}

func TestAProbeInManyProcessesHoldsUpNoOtherAttach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &Engine{attaching: make(chan struct{}, maxAttaching), tallies: map[string]*tally{}}
		var attaches sync.WaitGroup
		finish, order := make(chan struct{}), make(chan string, 101)
		for _, id := range append(slices.Repeat([]string{"wide"}, 100), "narrow") {
			tally := e.tallyOf(id)
			attaches.Go(func() {
				defer e.awaitAttaching(t.Context(), tally)()
				order <- id
				<-finish
			})
			synctest.Wait()
		}
		finish <- struct{}{}
		synctest.Wait()
		var begun []string
		for len(order) > 0 {
			begun = append(begun, <-order)
		}
		if len(begun) != maxAttaching+1 || begun[maxAttaching] != "narrow" {
			t.Errorf("once one attach has ended, these have begun: %v", begun)
		}
		close(finish)
		attaches.Wait()
	})
}
