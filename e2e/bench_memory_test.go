package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// manifestLimit is the agent's in deploy/kubernetes.
const manifestLimit = 1 << 30

// mapBytes is the kernel's memory for a process's BPF maps, which counts against its container's limit.
func mapBytes(b *testing.B, pid int) (total uint64) {
	files, err := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	rig.Must(b, err)
	for _, file := range files {
		text, _ := os.ReadFile(file) // it may have been closed
		if _, rest, ok := strings.Cut(string(text), "memlock:"); ok && strings.Contains(string(text), "map_type:") {
			var size uint64
			_, err := fmt.Sscan(rest, &size)
			rig.Must(b, err)
			total += size
		}
	}
	return total
}

// BenchmarkAgentMemory fills an agent's stores at once, in 20 processes: with
// blocked calls that wait in the agent and in the kernel, with large records,
// and with records that decode to large snapshots, while its server is away.
func BenchmarkAgentMemory(b *testing.B) {
	r := rig.New(b)
	all, _ := crowd(r, 20, rig.JSON{"function": "main.block", "limits": lavish})
	for _, spec := range []rig.JSON{
		{"function": "main.block"}, {"function": "main.block", "when": "failed()"}, {"function": "main.bulky"}, {"function": "main.intricate"},
	} {
		spec["limits"] = lavish
		for range 2 { // since one probe alone gets only a part of each store
			probe := r.Create(all[0].Spec(spec))
			for _, p := range all {
				probe.Instance(p.PID, probes.Active)
			}
		}
	}
	r.Server.Kill()
	for range 15 {
		for _, p := range all {
			p.Ask("block 100")
			p.Ask("bulky 40")
			p.Ask("intricate 10")
			r.AgentMetrics() // a pause, so that the ring is not what drops them
		}
	}
	metrics, total := r.AgentMetrics(), mapBytes(b, r.Agent.PID)
	b.ReportMetric(float64(total>>20), "maps-MiB")
	for _, pid := range family(b, r.Agent.PID) {
		process, err := procfs.NewProc(pid)
		rig.Must(b, err)
		status, err := process.NewStatus()
		rig.Must(b, err)
		total += status.VmHWM
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(metrics["borescope_agent_backlog_bytes"]/(1<<20), "backlog-MiB")
	b.ReportMetric(float64(total>>20), "peak-MiB")
	b.ReportMetric(float64(total)/manifestLimit, "of-limit")
}
