package cli

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/e2e/internal/manual"
	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

func TestTraceSaysWhyThereWasNoData(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	lab := r.Run(exec.Command(r.Install("lab")))
	pid := fmt.Sprint(lab.PID)
	_, stderr := run(r, 0, "trace", "--pid", pid, "main.greet", "--for", "10ms")
	contains(t, stderr, "0 hits", "has not run")

	trace := start(r, "trace", "--pid", pid, "main.greet", "--when", `o.Name == "Eve"`)
	trace.Logged("attached")
	lab.Ask("owner")
	trace.Signal(syscall.SIGINT)
	if status := trace.Wait(); status != 0 || trace.Stdout() != "" {
		t.Errorf("status %d, with %q", status, trace.Stdout())
	}
	contains(t, trace.Stderr(), "3 hits: 0 shown, 2 filtered, 1 unevaluated", "could not be read on 1 hit")
	if strings.Contains(trace.Stderr(), "has been false") {
		t.Errorf("a condition that could not be read is called false: %s", trace.Stderr())
	}
}

func TestTraceOnATerminalHasColourAndLiveCounts(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	lab := r.Run(exec.Command(r.Install("lab")))
	cmd := r.Command("script", "-qec", fmt.Sprintf("exec %q trace --pid %d main.step --when 'n > 1'", rig.Binary(t), lab.PID), "/dev/null")
	cmd.Env = append(cmd.Env, "TERM=xterm", "NO_COLOR=", "SHELL=/bin/sh")
	terminal := r.Run(cmd)
	await := func(text string) {
		rig.Eventually(t, text, terminal.Stdout, func(screen string) bool { return strings.Contains(screen, text) })
	}
	await("0 hits: 0 shown (Ctrl-C to stop)")
	lab.Ask("step 2")
	await("2 hits: 1 shown, 1 filtered (Ctrl-C to stop)")
	await("\x1b[1mmain.step\x1b[0m")
	terminal.Tell("\x03")
	await("\r\x1b[K2 hits: 1 shown, 1 filtered\r\n")
}

func TestDoctorSaysWhatIsWrongAndHowToMendIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab, stripped := r.Start("lab"), r.Start("lab", fixture.Stripped())
	out, _ := run(r, 0, "doctor", "--pid", fmt.Sprint(lab.PID), "--json")
	var checks []string
	for _, found := range decode[[]struct{ Check, Status string }](t, out) {
		if found.Status == "ok" {
			checks = append(checks, found.Check)
		}
	}
	contains(t, strings.Join(checks, ","), "privileges,uprobes,process,executable,debug info,server,agents")

	out, _ = run(r, 0, "doctor", "--pid", fmt.Sprint(stripped.PID))
	contains(t, out, "warning debug info", "-s -w")
	out, _ = run(r, 1, "doctor", "--pid", fmt.Sprint(r.Run(exec.Command("cat")).PID))
	contains(t, out, "not a Go program")

	rig.CopyFile(t, rig.Binary(t), r.Path("borescope"))
	for says, caps := range map[string][]uintptr{"lacks CAP_BPF and CAP_PERFMON": nil, "lacks CAP_SYS_PTRACE": {unix.CAP_BPF, unix.CAP_PERFMON}} {
		cmd := r.Command(r.Path("borescope"), "doctor", "--pid", fmt.Sprint(lab.PID))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}, AmbientCaps: caps}
		doctor := r.Run(cmd)
		if status := doctor.Wait(); status != 1 {
			t.Errorf("status %d", status)
		}
		contains(t, doctor.Stdout(), says, "sudo", "failed  process", "permission denied")
	}
}

func TestTheManualsExamplesRun(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	demo := r.Run(r.Borescope("demo", "--listen", "127.0.0.1:0", "--data", r.Path("data")))
	r.URL = demo.Logged(`listening.* url=(\S+)`)
	rig.Until(t, "the shop to be listed", func() bool { return len(r.Processes()) > 0 })
	rig.Must(t, os.WriteFile(r.Path("probes.yaml"), []byte(manual.Blocks(t, "commands.md", "yaml")[0]), 0o600))

	prelude := fmt.Sprintf("sudo() { \"$@\"; }; pgrep() { echo %d; }; borescope() { %q \"$@\"; }\n", r.Processes()[0].PID, rig.Binary(t))
	for _, block := range manual.Blocks(t, "commands.md", "sh") {
		cmd := r.Command("bash", "-euxo", "pipefail", "-c", prelude+block)
		cmd.Dir, cmd.Env = r.Dir, append(cmd.Env, "BORESCOPE_SERVER="+r.URL)
		if shell := r.Run(cmd); shell.Wait() != 0 || shell.Stdout() == "" {
			t.Fatalf("this failed:\n%s", block)
		}
	}
	out, _ := run(r, 0, "probe", "list", "-q")
	if len(strings.Fields(out)) != 2 {
		t.Errorf("the file's two probes became %q", out)
	}
	demo.Stop()
}
