package discover

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
)

// Process is one program in one pid: an exec ends it, as an exit does.
type Process struct {
	PID       int
	Path      string
	StartedAt time.Time

	// Exe is opened through /proc, so it is the file that runs, in whichever
	// mount namespace and even if it has been deleted.
	Exe *os.File

	// Memory stays bound to the address space that it was opened on.
	Memory *os.File

	// TextAddress lies in the executable's code.
	TextAddress uint64

	identity   atomic.Pointer[Identity]
	ownService string // as its environment names it

	stack              int64
	found              int // the scan that found it
	watched, forgotten atomic.Bool
}

// Watched says that the caller learns by other means when the process ends, so
// that scans need look at it only rarely.
func (p *Process) Watched() { p.watched.Store(true) }

// Forget makes the next scan report that the process has ended, without waiting
// for its turn. If its pid still runs a selected program, that begins anew.
func (p *Process) Forget() { p.forgotten.Store(true) }

// Alive reports whether the pid still runs this program. Once an address
// space is gone its mem file reads as empty, which covers an exit, an exec and
// a reused pid in one system call.
func (p *Process) Alive() bool {
	var b [1]byte
	_, err := p.Memory.ReadAt(b[:], p.stack)
	return !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrClosed)
}

// Close releases the process's files.
func (p *Process) Close() {
	_ = p.Exe.Close()
	_ = p.Memory.Close()
}

// errUnsettled means that a process is between its fork and the end of its exec.
var errUnsettled = errors.New("the process is still starting")

// pfForkNoExec is the kernel's PF_FORKNOEXEC. Go never runs on in a forked child.
const pfForkNoExec = 0x40

func procPath(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

func exePath(pid int) (string, error) {
	path, err := os.Readlink(procPath(pid, "exe"))
	return strings.TrimSuffix(path, " (deleted)"), err
}

func open(proc procfs.Proc, pods Pods) (*Process, error) {
	p := &Process{PID: proc.PID}
	// Memory comes first and Alive last, so all between is of one program.
	var err error
	if p.Memory, err = os.Open(procPath(p.PID, "mem")); err != nil {
		return nil, err
	}
	if err = p.describe(proc, pods); err == nil && !p.Alive() {
		err = errUnsettled
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Process) describe(proc procfs.Proc, pods Pods) error {
	stat, err := proc.Stat()
	if err != nil {
		return err
	}
	// An exec sets start_stack last, after it has laid out the environment.
	if stat.Flags&pfForkNoExec != 0 || stat.StartCode == 0 || stat.StartStack == 0 {
		return errUnsettled
	}
	p.TextAddress, p.stack = stat.StartCode, int64(stat.StartStack)
	if seconds, err := stat.StartTime(); err == nil {
		p.StartedAt = time.UnixMilli(int64(seconds * 1000)).UTC()
	}
	if p.Path, err = exePath(p.PID); err != nil {
		return err
	}
	if p.Exe, err = os.Open(procPath(p.PID, "exe")); err != nil {
		return err
	}
	environ, err := os.ReadFile(procPath(p.PID, "environ"))
	p.ownService = ownService(environ)
	p.identify(cgroupsOf(proc), pods)
	return err
}

func cgroupsOf(proc procfs.Proc) []string {
	cgroups, _ := proc.Cgroups() // a process that has gone is in none
	paths := make([]string, len(cgroups))
	for i, c := range cgroups {
		paths[i] = c.Path
	}
	return paths
}

// Runtimes name a container's cgroup after its ID, bare or as docker-ID.scope,
// cri-containerd-ID.scope and the like. The kubelet's systemd driver writes a
// pod's UID with underscores; a static pod's has no separators. Of nested pods
// the outermost counts, since what runs in one may name the cgroups below it.
var (
	containerID = regexp.MustCompile(`.*[/:-]([0-9a-f]{64})(?:\.scope)?(?:/|$)`)
	podUID      = regexp.MustCompile(`[/-]pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})`)
)

func containerOf(cgroups []string) (container, pod string) {
	for _, path := range cgroups {
		if m := containerID.FindStringSubmatch(path); m != nil {
			container = m[1]
		}
		if m := podUID.FindStringSubmatch(path); m != nil {
			pod = strings.ReplaceAll(m[1], "_", "-")
		}
	}
	return container, pod
}
