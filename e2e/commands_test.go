package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func startTrace(r *rig.Rig, pid int, args ...string) *rig.Child {
	trace := r.Run(r.Borescope(append([]string{"trace", "--pid", fmt.Sprint(pid)}, args...)...))
	trace.Logged("attached to process")
	return trace
}

func TestTracePrintsJSONUntilItsCount(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	lab := r.Run(exec.Command(r.Install("lab")))
	trace := startTrace(r, lab.PID, "main.step", "--when", "n > 2", "--count", "2", "--json")
	lab.Ask("step 6")
	equal(t, "status", trace.Wait(), 0)
	var got []string
	for line := range strings.Lines(trace.Stdout()) {
		var s probes.Snapshot
		rig.Must(t, json.Unmarshal([]byte(line), &s))
		got = append(got, rig.Text(t, s, "n", "r0"))
	}
	equal(t, "snapshots", strings.Join(got, ", "), "3 7, 4 9")
	equal(t, "traps", r.Traps(lab.PID), 0)
}

func TestTraceEscapesTheTargetsTextAndSumsUp(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	lab := r.Run(exec.Command(r.Install("lab")))
	trace := startTrace(r, lab.PID, "main.say", "--when", "len(text) > 1", "--log", "said {text}", "--watch", "text")
	lab.Ask(`say "a"`)
	lab.Ask(`say "\x1b[2Jgone\nforged"`)
	contains(t, trace.Line(), "main.say", "gone", "forged")
	trace.Signal(syscall.SIGINT)
	equal(t, "status", trace.Wait(), 0)
	equal(t, "a raw escape", strings.Contains(trace.Stdout(), "\x1b[2J"), false)
	contains(t, trace.Stderr(), "2 hits: 1 shown, 1 filtered")
}

func TestTraceEndsWithItsProcess(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	lab := r.Run(exec.Command(r.Install("lab")))
	trace := startTrace(r, lab.PID, "Cart.Add")
	sku := strings.Fields(lab.Ask("add 1"))[2]
	lab.Kill()
	equal(t, "status", trace.Wait(), 0)
	contains(t, trace.Stdout(), `SKU: "`+sku+`"`)
	contains(t, trace.Stderr(), "has ended")

	for pid, want := range map[int]string{lab.PID: "no process with pid", r.Run(exec.Command("cat")).PID: "not a running Go program"} {
		_, stderr, status := r.Output("trace", "--pid", fmt.Sprint(pid), "Cart.Add")
		equal(t, "status", status, 1)
		contains(t, stderr, want)
	}
}

func TestLocalStartsAProgramAsTheSudoUserWithoutTokens(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	cmd := r.Borescope("local", "--listen", "127.0.0.1:0", "--data", r.Path("data"), "--", r.Install("lab"))
	cmd.Env = append(cmd.Env, "SUDO_UID=65534", "SUDO_GID=65534", "BORESCOPE_SERVICE=shop")
	local := r.Run(cmd)
	r.URL = local.Logged(`listening.* url=(\S+)`)
	equal(t, "the admin's token", local.Ask("env BORESCOPE_TOKEN"), `65534 ""`)
	equal(t, "the agent's token", local.Ask("env BORESCOPE_AGENT_TOKEN"), `65534 ""`)

	shop := r.Await(local, pidOf(local))
	equal(t, "service", shop.Listed.Service, "shop")
	probe := shop.Probe(rig.JSON{"function": "main.step"})
	equal(t, "n", shop.Ask("step 1"), rig.Text(t, probe.Snapshots(1)[0], "n"))
	local.Stop()
	equal(t, "the program, afterwards", syscall.Kill(shop.Listed.PID, 0), error(syscall.ESRCH))
}

// pidOf asks a lab for its pid as the host sees it.
func pidOf(lab *rig.Child) (pid int) {
	_, _ = fmt.Sscan(lab.Ask("pid"), &pid)
	return pid
}
