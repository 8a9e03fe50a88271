package e2e

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// lossShows checks that some of the hits so far were dropped, and that the next is not.
func lossShows(t *testing.T, probe *rig.Probe, hits int, hit func()) {
	t.Helper()
	before := probe.Counts(hits)
	if before.Dropped == 0 || before.Stored == 0 || before.Dropped+before.Stored != before.Hits {
		t.Fatalf("%+v", before)
	}
	hit()
	equal(t, "stored afterwards", probe.Counts(hits+1).Stored, before.Stored+1)
}

func TestFullSpoolShowsAsDropped(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "--spool-bytes", "1000")
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.Unlimited})
	r.Server.Kill()
	lab.Ask("step 3000")
	rig.Until(t, "drops", func() bool { return r.AgentMetrics()[`borescope_agent_misses_total{reason="dropped"}`] > 0 })
	r.StartServer()
	probe.Counts(3000)
	rig.Until(t, "the spool to empty", func() bool { return r.AgentMetrics()["borescope_agent_spool_bytes"] == 0 })
	lossShows(t, probe, 3000, func() { lab.Ask("step 1") })
}

func TestFullDiskIsReportedAndSnapshotsStillArrive(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	r.StartServer()
	data := r.Path("agent")
	script := `mkdir "$0" && mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"`
	r.Agent = r.Run(r.Command("unshare", append([]string{"--mount", "sh", "-c", script, data, rig.Binary(t)}, r.AgentArgs()...)...))
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.Unlimited})

	ballast := fmt.Sprintf("/proc/%d/root%s/ballast", r.Agent.PID, data)
	if err := os.WriteFile(ballast, make([]byte, 16<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	problem := func() string { return rig.List[probes.Agent](r, "/agents")[0].Problem }
	lab.Ask("step 100")
	equal(t, "stored", probe.Counts(100).Stored, 100)
	rig.Eventually(t, "the problem to be reported", problem, func(s string) bool { return strings.Contains(s, "no space left") })

	rig.Must(t, os.Remove(ballast))
	lab.Ask("step 1")
	rig.Eventually(t, "the problem to pass", problem, func(s string) bool { return s == "" })
	eachStepOnce(t, probe, 101)
}

func TestMalformedExecutableFailsAlone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// The program must still run, so what is ruined is the debug info.
	exe := r.Install("lab")
	file, err := elf.Open(exe)
	rig.Must(t, err)
	info := file.Section(".debug_info")
	rig.Must(t, file.Close())
	data, err := os.ReadFile(exe)
	rig.Must(t, err)
	copy(data[info.Offset+64:], bytes.Repeat([]byte{0xa5}, int(info.FileSize)-64))
	rig.Must(t, os.WriteFile(r.Path("ruined"), data, 0o644))
	rig.CopyFile(t, r.Path("ruined"), r.Path("bin", "ruined"))
	ruined, whole := r.StartCommand(exec.Command(r.Path("bin", "ruined"))), r.Start("lab")

	status, reply := r.Do(http.MethodPost, "/probes", ruined.Spec(rig.JSON{"function": "main.step", "when": "n > 0"}))
	if status != http.StatusUnprocessableEntity {
		t.Errorf("a condition on the ruined build: %d %s", status, reply)
	}
	probe := whole.Probe(rig.JSON{"function": "main.step"})
	equal(t, "n", whole.Ask("step 1"), rig.Text(t, probe.Snapshots(1)[0], "n"))
	equal(t, "the ruined program", ruined.Ask("step 1"), "1")
}
