package cli

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// refuse makes a system call fail for this thread and its children. The thread ends with the test.
func refuse(t *testing.T, call uint32, errno syscall.Errno) {
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(program))); errno != 0 {
		t.Fatal(errno)
	}
}

func TestDoctorNamesWhatRefusesBPF(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		call  uint32
		errno syscall.Errno
		says  string
	}{
		{unix.SYS_BPF, unix.EPERM, "a seccomp filter refuses bpf(2)"},
		{unix.SYS_BPF, unix.ENOSYS, "a seccomp filter refuses bpf(2)"},
		{unix.SYS_PERF_EVENT_OPEN, unix.EPERM, "a seccomp filter refuses perf_event_open(2)"},
	} {
		t.Run(fmt.Sprint(c.call, c.errno), func(t *testing.T) {
			r := rig.Empty(t)
			rig.Binary(t)
			refuse(t, c.call, c.errno)
			out, _ := run(r, 1, "doctor", "--perf-events")
			contains(t, out, c.says)
		})
	}

	r := rig.Empty(t)
	cmd := r.Borescope("doctor")
	root := []syscall.SysProcIDMap{{Size: 1}}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: root, GidMappings: root}
	doctor := r.Run(cmd)
	doctor.Wait()
	contains(t, doctor.Stdout(), "failed  uprobes     this is a user namespace")
}

func TestGoOutsideTheExecutableIsSaidNotToBeRead(t *testing.T) {
	t.Parallel()
	const unread = "Go in a plugin or a shared library is not read"
	r := rig.New(t)
	library := fixture.Build(t, rig.Source("library"), fixture.Flags("-buildmode=c-shared"), fixture.Env("CGO_ENABLED=1"))
	rig.CopyFile(t, "/bin/cat", r.Path("bin", "cat"))
	r.Run(exec.Command(r.Path("bin", "cat")))
	cmd := exec.Command(r.Path("bin", "cat"))
	cmd.Env = []string{"LD_PRELOAD=" + library}
	host := r.Run(cmd)
	unprobeable := rig.Eventually(t, "the program in C to be listed", func() []probes.Process {
		return rig.List[probes.Agent](r, "/agents")[0].Unprobeable
	}, func(all []probes.Process) bool { return len(all) > 0 })
	if len(unprobeable) != 1 || unprobeable[0].PID != host.PID {
		t.Errorf("listed are %+v", unprobeable)
	}
	_, stderr := run(r, 1, "probe", "add", "--pid", fmt.Sprint(host.PID), "main.Greet")
	contains(t, stderr, library, unread)
	_, stderr = run(r, 1, "trace", "--pid", fmt.Sprint(host.PID), "main.Greet")
	contains(t, stderr, library, unread)
	out, _ := run(r, 1, "doctor", "--pid", fmt.Sprint(host.PID))
	contains(t, out, library, unread)

	loader := r.Start("loader", fixture.Env("CGO_ENABLED=1"))
	contains(t, r.Refusal(loader.Spec(rig.JSON{"file": "french/main.go", "line": 10})).Detail, unread)
	for typed, suggested := range map[string]string{"french.Greet": "", "main.Greeet": "main.Greet"} {
		refusal := r.Refusal(loader.Spec(rig.JSON{"function": typed}))
		if contains(t, refusal.Detail, unread); strings.Join(refusal.Suggestions, " ") != suggested {
			t.Errorf("for %s it suggests %q", typed, refusal.Suggestions)
		}
	}
}
