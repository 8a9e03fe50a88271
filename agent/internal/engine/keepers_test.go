package engine

import (
	"bufio"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// keepingProgram has a keeper at one site and a hit at another. A hit counts as
// filtered if it recalls what the keeper saved, and otherwise as unevaluated.
func keepingProgram(keeper, hit vm.Site) vm.Program {
	var a vm.Asm
	a.Registers(vm.RegFirst, 255)
	keeper.Role, keeper.Start = vm.Keeper, a.PC()
	a.Set(vm.RegGoroutine, vm.Imm(1))
	a.Keep(0, vm.RegZero, vm.Imm(vm.TempAt))
	a.Exit()

	hit.Start = a.PC()
	missing := a.Label()
	a.Count(vm.CountHits, vm.RegZero)
	a.Set(vm.RegGoroutine, vm.Imm(1))
	a.Recall(0, vm.RegZero, vm.Imm(vm.TempAt), missing)
	a.Count(vm.CountFiltered, vm.RegZero)
	a.Exit()
	a.Bind(missing)
	a.Count(vm.CountUnevaluated, vm.RegZero)
	a.Exit()
	return vm.Program{Code: a.Code(), Sites: []vm.Site{keeper, hit}}
}

func TestHotKeepersAreDisarmedAndCostNoHit(t *testing.T) {
	r := newRig(t, governor.Budgets{Process: 1, Host: 25})
	lab := exec.Command(r.exe)
	input, err := lab.StdinPipe()
	must(t, err)
	output, err := lab.StdoutPipe()
	must(t, err)
	must(t, lab.Start())
	defer func() { _, _ = lab.Process.Kill(), lab.Wait() }()
	answers := bufio.NewScanner(output)
	ask := func(command string) {
		_, err := fmt.Fprintln(input, command)
		must(t, err)
		answers.Scan()
	}
	r.await("the process", func(t Totals) bool { return t.Processes == 1 })

	// A plan is cached while it is held, so the probe gets the one that is changed here.
	r.e.mu.Lock()
	build := r.e.processes[lab.Process.Pid].file.Build
	r.e.mu.Unlock()
	planned := func(function string) (wire.Probe, *plan.Plan) {
		spec := probes.Spec{Target: probes.Target{Service: "lab"}, Function: function, At: probes.AtEntry, Limits: probes.DefaultLimits()}
		probe := wire.Probe{ID: function, Revision: 1, Spec: spec}
		p, err := build.Plan(&probe)
		must(t, err)
		t.Cleanup(p.Release)
		return probe, p.Plan
	}
	_, hot := planned("main.step")
	probe, rare := planned("main.descend")
	traps := plan.Traps{Emulated: time.Microsecond, Stepped: time.Microsecond}
	alone := rare.Cost(traps).MissNS
	rare.Program = keepingProgram(hot.Program.Sites[0], rare.Program.Sites[0])
	if foretold := rare.Cost(traps).MissNS; foretold != 2*alone {
		t.Errorf("one trap is foretold to cost %d ns, and two %d", alone, foretold)
	}
	r.e.Apply(wire.Desired{Set: []wire.Probe{probe}})
	r.await("the probe", func(t Totals) bool { return t.Instances[probes.Active] == 1 })

	var hits uint64
	// recalls runs the keeper so many times and then the hit, and reports whether that had its value.
	recalls := func(keeps int) bool {
		before := r.e.Totals().Counts.Filtered
		ask(fmt.Sprint("step ", keeps))
		ask("descend 0")
		hits += 8 // one on each of its threads
		r.await("the hit", func(t Totals) bool { return t.Counts.Filtered+t.Counts.Unevaluated == hits })
		return r.e.Totals().Counts.Filtered > before
	}
	if !recalls(1) {
		t.Error("the first hit lacks its value")
	}
	r.await("a hit without its value", func(Totals) bool { return !recalls(1_000_000) })
	r.await("the keepers to be back", func(Totals) bool { return recalls(1) })
	if total := r.e.Totals(); total.Armed != total.Active || total.CPU < 15*time.Millisecond {
		t.Errorf("the hits' site must stay armed, and the keepers be charged: %+v", total.Tally)
	}
}
