package bpf

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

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
		return fmt.Errorf("attaching probes needs %s: run as root, or grant that", strings.Join(missing, " and "))
	}
	return nil
}

func checkPerfEvents() error {
	if !capable(unix.CAP_SYS_ADMIN) {
		return fmt.Errorf("on Linux %s probes attach through perf events, which needs CAP_SYS_ADMIN: run as root, or grant that", release())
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

// explainLoad goes by the version only once loading has failed, since
// distributions bring features back to older kernels.
func explainLoad(err error) error {
	var major, minor int
	if _, e := fmt.Sscanf(release(), "%d.%d", &major, &minor); e == nil && major*1000+minor < 6001 {
		return fmt.Errorf("probes need Linux 6.1 or later, and this is %s: %w", release(), err)
	}
	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("the kernel refused BPF; CAP_BPF and CAP_PERFMON count only in the host's user namespace, and a seccomp filter must allow bpf(2): %w", err)
	}
	return fmt.Errorf("Linux %s did not load the interpreter; it needs CONFIG_BPF_SYSCALL, CONFIG_BPF_JIT, CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS: %w", release(), err) //nolint:staticcheck // a name
}

// haveUprobeMulti reports whether uprobe_multi is there and filters by process.
// Until Linux 6.10 and its backports it matched one thread only. The commit
// that mended that also made a negative pid EINVAL, where it was ESRCH or, for
// a path that is no regular file, EBADF.
func haveUprobeMulti() bool {
	prog, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type:         ebpf.Kprobe,
		AttachType:   ebpf.AttachTraceUprobeMulti,
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
		License:      "MIT",
	})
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
