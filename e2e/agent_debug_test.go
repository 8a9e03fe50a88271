package e2e

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// strippedLab installs a stripped lab, and returns it with its debug file and its GNU build ID.
func strippedLab(r *rig.Rig) (exe, debug, id string) {
	t := r.T
	exe, debug = r.Install("lab", fixture.LDFlags("-B", "gobuildid")), r.Path("lab.debug")
	file, err := elf.Open(exe)
	rig.Must(t, err)
	defer file.Close()
	note, err := file.Section(".note.gnu.build-id").Data()
	rig.Must(t, err)
	rig.Must(t, exec.Command("objcopy", "--only-keep-debug", exe, debug).Run())
	rig.Must(t, exec.Command("objcopy", "--strip-all", exe, r.Path("stripped")).Run())
	rig.CopyFile(t, r.Path("stripped"), exe)
	return exe, debug, hex.EncodeToString(note[16:])
}

// gainsValues checks that a probe works without debug info, and shows its variables once supply has run.
func gainsValues(t *testing.T, r *rig.Rig, exe string, supply func(lab *rig.Program)) {
	lab := r.StartCommand(exec.Command(exe))
	equal(t, "debug info", lab.Listed.DebugInfo, false)
	probe := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.Unlimited})
	named := func(s probes.Snapshot) bool { return len(s.Args) > 0 && s.Args[0].Name == "n" }
	lab.Ask("step 1")
	equal(t, "a named argument before", named(probe.Snapshots(1)[0]), false)

	supply(lab)
	rig.Until(t, "a named argument", func() bool {
		lab.Ask("step 1")
		return slices.ContainsFunc(probe.Snapshots(1), named)
	})
	n := lab.Ask("step 1")
	rig.Until(t, "the value", func() bool {
		return slices.ContainsFunc(probe.Snapshots(1), func(s probes.Snapshot) bool { return named(s) && rig.Text(t, s, "n") == n })
	})
	rig.Until(t, "the process to show its debug info", func() bool { return r.Processes()[0].DebugInfo })
	awaitSum(probe)
}

func TestActiveProbeGainsValuesFromAnUploadedDebugFile(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	exe, debug, _ := strippedLab(r)
	gainsValues(t, r, exe, func(lab *rig.Program) {
		put := func(path string) (int, []byte) {
			data, err := os.ReadFile(path)
			rig.Must(t, err)
			return r.Do(http.MethodPut, "/builds/"+lab.Listed.Build+"/debug", bytes.NewReader(data))
		}
		status, _ := put(fixture.Build(t, rig.Source("lab"), fixture.Flags("-tags=next")))
		equal(t, "status for another build's file", status, http.StatusUnprocessableEntity)
		if status, reply := put(debug); status/100 != 2 {
			t.Fatalf("%d %s", status, reply)
		}
	})
	// An agent that starts afresh is offered the file again.
	r.Agent.Kill()
	rig.Until(t, "the agent to be missed", func() bool { return len(r.Processes()) == 0 })
	r.StartAgent()
	rig.Eventually(t, "debug info", r.Processes, func(all []probes.Process) bool { return len(all) == 1 && all[0].DebugInfo })
}

func TestActiveProbeGainsValuesFromTheDebugDir(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	r.StartServer()
	r.StartAgent("--debug-dir", r.Path("debug"))
	exe, debug, id := strippedLab(r)
	gainsValues(t, r, exe, func(*rig.Program) {
		path := r.Path("debug", ".build-id", id[:2], id[2:]+".debug")
		rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		rig.Must(t, os.Rename(debug, path))
	})
}

func TestActiveProbeGainsValuesFromDebuginfod(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	exe, debug, id := strippedLab(r)
	ready := make(chan struct{})
	routes := http.NewServeMux()
	routes.HandleFunc("/buildid/"+id+"/debuginfo", func(w http.ResponseWriter, req *http.Request) {
		select {
		case <-ready:
			http.ServeFile(w, req, debug)
		case <-req.Context().Done():
		}
	})
	debuginfod := httptest.NewServer(routes)
	t.Cleanup(debuginfod.Close)
	r.StartServer()
	cmd := r.Borescope(r.AgentArgs()...)
	cmd.Env = append(cmd.Env, "DEBUGINFOD_URLS="+debuginfod.URL)
	r.Agent = r.Run(cmd)
	gainsValues(t, r, exe, func(*rig.Program) { close(ready) })
}

func TestAStalledDebuginfodHoldsUpNeitherTheNextNorTrace(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	exe, debug, _ := strippedLab(r)
	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }))
	working := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { http.ServeFile(w, req, debug) }))
	t.Cleanup(stalled.Close)
	t.Cleanup(working.Close)
	lab := r.Run(exec.Command(exe))
	for urls, flags := range map[string][]string{stalled.URL: nil, stalled.URL + " " + working.URL: {"--when", "n > 0"}} {
		cmd := r.Borescope(append([]string{"trace", "--pid", strconv.Itoa(lab.PID), "main.step"}, flags...)...)
		cmd.Env = append(cmd.Env, "DEBUGINFOD_URLS="+urls)
		trace := r.Run(cmd)
		trace.Logged("(attached) to process")
		trace.Stop()
	}
}
