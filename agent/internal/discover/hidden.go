package discover

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// The kernel guards a process's exe, mem and environ as it guards ptrace, so a security module can refuse them even
// to root: Yama's ptrace_scope 3 refuses mem, and Landlock all three. Its cmdline, stat and cgroup stay readable.

// maxNamed is how many hidden processes a problem names.
const maxNamed = 5

// Problem says which processes cannot be read or named at present, and why. It is empty if there is none.
func (s *Scanner) Problem() string {
	problems := []string{s.hiddenProblem(), s.podProblem()}
	return strings.Join(slices.DeleteFunc(problems, func(text string) bool { return text == "" }), "; and ")
}

// Unidentified counts the processes that Problem is about.
func (s *Scanner) Unidentified() int {
	_, strays := s.longStrays()
	return len(s.hidden) + strays
}

func (s *Scanner) hiddenProblem() string {
	if len(s.hidden) == 0 {
		return ""
	}
	pids := slices.Sorted(maps.Keys(s.hidden))
	var names []string
	for _, pid := range pids[:min(len(pids), maxNamed)] {
		names = append(names, fmt.Sprintf("%d (%s)", pid, s.hidden[pid]))
	}
	subject := "process " + names[0]
	if len(pids) > 1 {
		subject = "processes " + strings.Join(names, ", ")
	}
	if more := len(pids) - len(names); more > 0 {
		subject += " and " + strconv.Itoa(more) + " more"
	}
	if !mayReadOthers() {
		return subject + " cannot be read: another user's needs root, or CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH; " +
			"for one of this user's, check kernel.yama.ptrace_scope and any Landlock sandbox"
	}
	return subject + " cannot be read, although borescope has the privileges: a security module refuses it. " +
		"Run borescope outside any Landlock sandbox, with kernel.yama.ptrace_scope below 3, and let AppArmor or SELinux allow it ptrace"
}

// hide notes a selected process that could not be read.
func (s *Scanner) hide(proc procfs.Proc) {
	// The files of a process that is exiting or in mid-exec are root's for a moment.
	if s.scans-s.others[proc.PID] <= 1 {
		return
	}
	// A kernel thread has no memory, and nor has a process that has exited.
	if stat, err := proc.Stat(); err == nil && stat.VSize > 0 {
		s.hidden[proc.PID] = strings.ToValidUTF8(stat.Comm, "?")
	}
}

// seemsSelected goes by what a process calls itself, for one whose executable's path is hidden.
func (s Selection) seemsSelected(proc procfs.Proc) bool {
	args, _ := proc.CmdLine()
	if len(s.exes) == 0 || len(args) == 0 {
		return false
	}
	if filepath.IsAbs(args[0]) && matchesAny(s.exes, args[0]) {
		return true
	}
	// It may have been started through a link or from any folder, so its name alone must do.
	comm, _ := proc.Comm()
	return matchesAny(s.names, "/"+filepath.Base(args[0]), "/"+comm) || s.anyName && !filepath.IsAbs(args[0])
}

func mayReadOthers() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	has := func(capability int) bool { return sets[0].Effective&(1<<capability) != 0 }
	return err == nil && has(unix.CAP_SYS_PTRACE) && (has(unix.CAP_DAC_READ_SEARCH) || has(unix.CAP_DAC_OVERRIDE))
}
