//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/loaded"
)

func (f *findings) checkProcess(pid int) {
	proc := fmt.Sprintf("/proc/%d/", pid)
	status, err := os.ReadFile(proc + "status")
	if err != nil {
		f.fail("process", fmt.Sprintf("there is no process %d here", pid),
			"Find its pid with pidof or ps on the host: "+
				"a pid inside a container is another number. In a container, share the host's PID namespace.")
		return
	}
	field := func(name string) int {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":\t")
		text, _, _ := strings.Cut(rest, "\n")
		n, _ := strconv.Atoi(text) // 0 if the kernel has no such field
		return n
	}
	if group := field("Tgid"); group != pid {
		f.fail("process", fmt.Sprintf("%d is a thread of process %d", pid, group), fmt.Sprintf("Use --pid %d.", group))
		return
	}
	exe, err := openProcess(proc)
	switch {
	case errors.Is(err, fs.ErrPermission):
		f.fail("process", err.Error(), "Another user's process takes root, or CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH. "+
			"Landlock, AppArmor, SELinux or a kernel.yama.ptrace_scope of 3 can refuse it even then.")
		return
	case err != nil:
		f.fail("process", fmt.Sprintf("process %d runs no executable: it has ended, or is the kernel's", pid),
			"Find the program's pid with pidof or ps.")
		return
	}
	defer func() { _ = exe.Close() }()
	path, _ := os.Readlink(proc + "exe") // it has just been opened
	f.ok("process", fmt.Sprintf("%d runs %s", pid, path))
	if tracer := field("TracerPid"); tracer != 0 {
		f.fail("debugger", fmt.Sprintf("process %d holds it by ptrace", tracer), "Detach that first: a uprobe would erase its breakpoints.")
	}
	f.checkExecutable(exe, loaded.Unread(pid))
}

// openProcess opens what an agent would, and returns the executable.
func openProcess(proc string) (*os.File, error) {
	for _, name := range []string{"mem", "environ"} {
		file, err := os.Open(proc + name)
		if err != nil {
			return nil, err
		}
		_ = file.Close()
	}
	return os.Open(proc + "exe")
}

const mendLibraries = "To probe that code, link it into a Go executable."

// checkExecutable also says what unread does: that there is Go outside the executable.
func (f *findings) checkExecutable(exe *os.File, unread string) {
	b, err := gobin.Open(exe, gobin.Options{})
	switch {
	case err != nil && unread != "":
		f.fail("executable", unread, mendLibraries)
		return
	case errors.Is(err, gobin.ErrNotGo):
		f.fail("executable", "it is not a Go program",
			"If it is a script or a supervisor, use the pid of its child. A packed executable, as by UPX, must be unpacked.")
		return
	case err != nil:
		f.fail("executable", err.Error(), "Rebuild it with a current Go, for amd64 or arm64.")
		return
	}
	defer func() { _ = b.Close() }()
	detail := fmt.Sprintf("%s, %d functions, build %s", b.GoVersion, b.NumFuncs(), b.Hash)
	if b.Untested {
		f.warn("executable", detail+"; this borescope is older than that Go", "Upgrade borescope if values come as unavailable.")
	} else {
		f.ok("executable", detail)
	}
	if unread != "" {
		f.warn("libraries", unread, mendLibraries)
	}
	if b.HasDWARF() {
		f.ok("debug info", "it is in the executable")
	} else {
		f.warn("debug info", "the executable is stripped: functions, stacks and timings work, and variables have no names",
			"Build it with go build and without -ldflags '-s -w', "+
				"or supply its unstripped twin with --debug-dir or borescope upload-debug.")
	}
}
