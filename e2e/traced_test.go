package e2e

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// foreignUprobe attaches an empty uprobe to a function's first instruction, as other tools do.
func foreignUprobe(t *testing.T, pid int, function string) (detach func()) {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.Kprobe, License: "MIT", Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	})
	rig.Must(t, err)
	defer program.Close()
	exe, err := link.OpenExecutable(fmt.Sprintf("/proc/%d/exe", pid))
	rig.Must(t, err)
	uprobe, err := exe.Uprobe(function, program, &link.UprobeOptions{PID: pid})
	rig.Must(t, err)
	detach = func() { _ = uprobe.Close() }
	t.Cleanup(detach)
	return detach
}

func TestForeignUprobeIsRefusedSkippedOrShared(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	foreignUprobe(t, lab.PID, "main.step")

	refusal := r.Refusal(lab.Spec(rig.JSON{"function": "main.step"}))
	equal(t, "code", refusal.Code, probes.AlreadyTraced)
	contains(t, refusal.Detail, "main.step", fmt.Sprint(lab.PID))

	pattern := lab.Probe(rig.JSON{"function_pattern": `^main\.(step|twice)$`})
	equal(t, "skipped", fmt.Sprint(len(pattern.Skipped), pattern.Skipped[0].Function, pattern.Skipped[0].Code), fmt.Sprint(1, "main.step", probes.AlreadyTraced))
	shared := lab.Probe(rig.JSON{"function": "main.step", "allow": []string{"already_traced"}})
	// The traps of our own probes are not foreign.
	ours := lab.Probe(rig.JSON{"function": "main.twice"})
	lab.Ask("step 2")
	for _, probe := range []*rig.Probe{pattern, shared, ours} {
		equal(t, "stored", probe.Counts(2).Stored, 2)
	}
	equal(t, "the pattern's function", pattern.Snapshots(2)[0].Function, "main.twice")
}

func TestTracedProcessFailsAloneUntilTheOtherToolLeaves(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	exe := r.Install("lab")
	free, taken := r.StartCommand(exec.Command(exe)), r.StartCommand(exec.Command(exe))
	detach := foreignUprobe(t, taken.PID, "main.step")
	probe := free.Probe(rig.JSON{"function": "main.step"})
	equal(t, "code", probe.Instance(taken.PID, probes.Failed).Code, probes.AlreadyTraced)
	detach()
	probe.Instance(taken.PID, probes.Active)
	taken.Ask("step 1")
	equal(t, "pid", probe.Snapshots(1)[0].PID, taken.PID)
}

func TestPtracedProcessIsNeverShared(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	debugger := r.Run(exec.Command("strace", "-f", "-e", "trace=none", "-p", fmt.Sprint(lab.PID)))
	debugger.Logged("attached")
	for _, allow := range [][]string{{}, {"already_traced"}} {
		refusal := r.Refusal(lab.Spec(rig.JSON{"function": "main.step", "allow": allow}))
		equal(t, "code", refusal.Code, probes.AlreadyTraced)
		contains(t, refusal.Detail, "ptrace")
	}
	equal(t, "traps", lab.Traps(), 0)
	debugger.Kill()
	lab.Probe(rig.JSON{"function": "main.step"})
}
