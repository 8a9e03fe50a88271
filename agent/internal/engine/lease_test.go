package engine

import (
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func TestDeadlockedEngineLosesItsTrapsAndRecovers(t *testing.T) {
	r := newLeakRig(t)
	lab := exec.Command(r.exe)
	_, err := lab.StdinPipe()
	must(t, err)
	must(t, lab.Start())
	defer func() {
		_ = lab.Process.Kill()
		_ = lab.Wait()
	}()
	spec := probes.Spec{Target: probes.Target{Service: "lab"}, Function: "main.step", Limits: probes.DefaultLimits()}
	r.e.Apply(wire.Desired{Set: []wire.Probe{{ID: "a", Revision: 1, Spec: spec}}})
	armed := func(t Totals) bool { return t.ArmedInstances == 1 }
	r.await("the probe", armed)

	run := r.e.records.running()[0]
	for name, lock := range map[string]sync.Locker{"the engine": &r.e.mu, "a run": &run.mu} {
		before := r.e.Lapses()
		lock.Lock()
		for deadline := time.Now().Add(time.Minute); run.kernel.Lapsed().IsZero(); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				lock.Unlock()
				t.Fatalf("the lease holds while %s is locked", name)
			}
		}
		lock.Unlock()
		r.await("the probe to come back", func(t Totals) bool { return armed(t) && r.e.Lapses() > before })
	}
}
