package bpf

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/features"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// HostError is what keeps probes from working on this host, and how to mend it.
type HostError struct{ Cause, Mend string }

func (e *HostError) Error() string { return e.Cause + ": " + e.Mend }

func checkHost() error {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return fmt.Errorf("probes work on amd64 and arm64, and this is %s", runtime.GOARCH)
	}
	var missing []string
	if !capable(unix.CAP_BPF) {
		missing = append(missing, "CAP_BPF")
	}
	if !capable(unix.CAP_PERFMON) {
		missing = append(missing, "CAP_PERFMON")
	}
	if len(missing) > 0 && !capable(unix.CAP_SYS_ADMIN) {
		return &HostError{"attaching probes needs " + strings.Join(missing, " and "), "run as root, or grant that"}
	}
	return nil
}

// ErrPerfEvents is part of the error when all that is missing is the capability that perf events need.
var ErrPerfEvents = errors.New("probes attach through perf events, which needs CAP_SYS_ADMIN")

// checkPerfEvents comes after the interpreter has loaded, or it would ask for a capability that cannot help.
func checkPerfEvents() error {
	if !capable(unix.CAP_SYS_ADMIN) {
		return fmt.Errorf("on Linux %s %w: run as root, or grant that", release(), ErrPerfEvents)
	}
	// The kernel itself would answer that there is nothing at address 0.
	_, _, errno := unix.Syscall6(unix.SYS_PERF_EVENT_OPEN, 0, 0, 0, 0, 0, 0)
	if errno != unix.EFAULT && errno != unix.EACCES && filtered() {
		return &HostError{"a seccomp filter refuses perf_event_open(2), through which probes attach here", "allow that in the filter"}
	}
	return nil
}

func capable(capability int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}

func release() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only for a bad pointer
	return unix.ByteSliceToString(name.Release[:])
}

// explainLoad finds out why the interpreter did not load, by trying ever more of what it needs. A kernel's
// version says little: RHEL 9 calls itself 5.14, and has the BPF of a much later one.
func explainLoad(err error) error {
	for _, check := range []func() *HostError{checkUserNamespace, checkSystemCall, checkFeatures} {
		if cause := check(); cause != nil {
			return cause
		}
	}
	_, rejected := errors.AsType[*ebpf.VerifierError](err) // which also comes as EACCES
	switch {
	case errors.Is(err, unix.ENOMEM):
		return &HostError{"there is too little memory for the kernel's maps", "raise the memory limit of the container or the unit"}
	case !rejected && denied(err):
		return refusedByPolicy(err)
	}
	return fmt.Errorf("this kernel, %s, has the features that probes need, but did not load the interpreter: %w", release(), err)
}

func checkUserNamespace() *HostError {
	const initial = 0xEFFFFFFD // PROC_USER_INIT_INO
	var namespace unix.Stat_t
	if unix.Stat("/proc/self/ns/user", &namespace) != nil || namespace.Ino == initial {
		return nil
	}
	return &HostError{
		"this is a user namespace, as in a rootless container, where capabilities do not count for BPF",
		"run it in the host's user namespace",
	}
}

func checkSystemCall() *HostError {
	const noSuchCommand = 1 << 30
	_, _, errno := unix.Syscall(unix.SYS_BPF, noSuchCommand, 0, 0)
	switch {
	case errno == unix.EINVAL: // it reached the kernel's own code
		return nil
	case filtered():
		return &HostError{
			"a seccomp filter refuses bpf(2)",
			"allow that in the filter. The default of an older container runtime allows it only with CAP_SYS_ADMIN: " +
				"upgrade the runtime, or run the container with seccomp unconfined",
		}
	case errno == unix.ENOSYS:
		return &HostError{"Linux " + release() + " has no bpf(2)", "use a kernel with CONFIG_BPF_SYSCALL, and no sandbox such as gVisor"}
	}
	return refusedByPolicy(errno)
}

func filtered() bool {
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	return err == nil && mode == unix.SECCOMP_MODE_FILTER
}

func denied(err error) bool { return errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) }

func refusedByPolicy(err error) *HostError {
	errno, _ := errors.AsType[unix.Errno](err)
	return &HostError{
		fmt.Sprintf("the kernel refuses BPF although borescope has the capabilities (%v)", errno),
		"see whether SELinux, AppArmor or another security module denies it, in the audit log",
	}
}

func checkFeatures() *HostError {
	switch err := tryProgram(0); {
	case denied(err):
		return refusedByPolicy(err)
	case err != nil:
		return &HostError{
			"Linux " + release() + " cannot run BPF at a uprobe", "use a kernel with CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS",
		}
	}
	var missing []string
	if errors.Is(tryProgram(unix.BPF_F_SLEEPABLE), unix.EINVAL) {
		missing = append(missing, "sleepable uprobes")
	}
	if errors.Is(features.HaveProgramHelper(ebpf.Kprobe, asm.FnLoop), ebpf.ErrNotSupported) {
		missing = append(missing, "bpf_loop")
	}
	if len(missing) == 0 {
		return nil
	}
	return &HostError{
		fmt.Sprintf("Linux %s is too old, for it lacks %s", release(), strings.Join(missing, " and ")),
		"upgrade to Linux 6.1 or later; no capability or setting makes up for it",
	}
}

func emptyProgram() *ebpf.ProgramSpec {
	return &ebpf.ProgramSpec{Type: ebpf.Kprobe, Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()}, License: "MIT"}
}

func tryProgram(flags uint32) error {
	spec := emptyProgram()
	spec.Flags = flags
	prog, err := ebpf.NewProgram(spec)
	if err != nil {
		return err
	}
	return prog.Close()
}

// haveUprobeMulti reports whether uprobe_multi is there and filters by process.
// Until Linux 6.10 and its backports it matched one thread only. The commit
// that mended that also made a negative pid EINVAL, where it was ESRCH or, for
// a path that is no regular file, EBADF.
func haveUprobeMulti() bool {
	spec := emptyProgram()
	spec.AttachType = ebpf.AttachTraceUprobeMulti
	prog, err := ebpf.NewProgram(spec)
	if err != nil {
		return false
	}
	defer prog.Close()
	root, err := link.OpenExecutable("/")
	if err != nil {
		return false
	}
	refusal := func(pid uint32) error {
		l, err := root.UprobeMulti(nil, prog, &link.UprobeMultiOptions{Addresses: []uint64{1}, PID: pid})
		if err == nil {
			_ = l.Close()
		}
		return err
	}
	return errors.Is(refusal(0), unix.EBADF) && errors.Is(refusal(^uint32(0)), unix.EINVAL)
}
