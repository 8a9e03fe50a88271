//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/agent"
	"github.com/borescope/borescope/bpf"
)

const mendCapabilities = `Run it with sudo, or as borescope-agent.service, which has the capabilities.
In a container, add BPF, PERFMON, SYS_PTRACE and DAC_READ_SEARCH, and share the host's PID namespace.`

const mendPerfEvents = `Upgrade to Linux 6.10 or later, or add CAP_SYS_ADMIN. For the package's agent:
sudo install -D -m 644 -t /etc/systemd/system/borescope-agent.service.d /usr/share/borescope/perf-events.conf
sudo systemctl daemon-reload && sudo systemctl restart borescope-agent`

func (f *findings) checkHost(perfEvents bool) {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only for a bad pointer
	// Its version is no verdict, since distributions bring features back to older kernels. Trying decides.
	f.ok("kernel", fmt.Sprintf("Linux %s on %s", unix.ByteSliceToString(name.Release[:]), runtime.GOARCH))
	if _, err := os.Readlink("/proc/self/exe"); err != nil {
		f.fail("/proc", err.Error(), "Mount it: mount -t proc proc /proc")
		return
	}
	if !f.checkPrivileges() {
		return
	}
	config := agent.Config{PerfEvents: perfEvents}
	emulated, stepped, err := config.TryKernel()
	host, known := errors.AsType[*bpf.HostError](err)
	switch {
	case err == nil:
		f.ok("uprobes",
			fmt.Sprintf("they fire; a trap costs %.1f µs at most entries, and %.1f µs at a return",
				emulated.Seconds()*1e6, stepped.Seconds()*1e6))
	case errors.Is(err, bpf.ErrPerfEvents):
		f.fail("uprobes", err.Error(), mendPerfEvents)
	case known:
		f.fail("uprobes", host.Cause, strings.ToUpper(host.Mend[:1])+host.Mend[1:]+".")
	default:
		f.fail("uprobes", err.Error(), "The kernel needs CONFIG_BPF_JIT and CONFIG_UPROBE_EVENTS, as a distribution's has.")
	}
}

// checkPrivileges reports whether there are enough to try the kernel.
func (f *findings) checkPrivileges() bool {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // on failure, none
	has := func(c int) bool { return sets[c/32].Effective&(1<<(c%32)) != 0 }
	lacking := func(needs map[string]bool) string {
		var names []string
		for _, name := range []string{"CAP_BPF", "CAP_PERFMON", "CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH"} {
			if held, needed := needs[name]; needed && !held {
				names = append(names, name)
			}
		}
		return strings.Join(names, " and ")
	}
	admin := has(unix.CAP_SYS_ADMIN)
	attach := lacking(map[string]bool{"CAP_BPF": admin || has(unix.CAP_BPF), "CAP_PERFMON": admin || has(unix.CAP_PERFMON)})
	read := lacking(map[string]bool{
		"CAP_SYS_PTRACE": has(unix.CAP_SYS_PTRACE), "CAP_DAC_READ_SEARCH": has(unix.CAP_DAC_READ_SEARCH) || has(unix.CAP_DAC_OVERRIDE),
	})
	user := fmt.Sprintf("user %d", os.Geteuid())
	switch {
	case attach != "":
		f.fail("privileges", user+" lacks "+attach+", and cannot attach probes", mendCapabilities)
	case read != "":
		f.warn("privileges", user+" lacks "+read+", and can probe only its own processes", mendCapabilities)
	default:
		f.ok("privileges", user+" may attach probes, and read any process")
	}
	return attach == ""
}
