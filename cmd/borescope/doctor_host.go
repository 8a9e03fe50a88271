//go:build linux

package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/agent"
)

const mendCapabilities = `Run it with sudo, or as borescope-agent.service, which has the capabilities.
In a container, add BPF, PERFMON, SYS_PTRACE and DAC_READ_SEARCH, and share the host's PID namespace.`

func (f *findings) checkHost(perfEvents bool) {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only for a bad pointer
	release := unix.ByteSliceToString(name.Release[:])
	kernel := fmt.Sprintf("Linux %s on %s", release, runtime.GOARCH)
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err == nil && major*1000+minor < 6001 {
		// Distributions bring features back to older kernels, so trying decides.
		f.warn("kernel", kernel+" is older than 6.1", "If uprobes fail below, upgrade the kernel.")
	} else {
		f.ok("kernel", kernel)
	}
	if _, err := os.Readlink("/proc/self/exe"); err != nil {
		f.fail("/proc", err.Error(), "Mount it: mount -t proc proc /proc")
		return
	}
	if !f.checkPrivileges() {
		return
	}
	config := agent.Config{PerfEvents: perfEvents}
	emulated, stepped, err := config.TryKernel()
	switch {
	case err == nil:
		f.ok("uprobes", fmt.Sprintf("they fire; a trap costs %.1f µs at most entries, and %.1f µs at a return", emulated.Seconds()*1e6, stepped.Seconds()*1e6))
	case strings.Contains(err.Error(), "needs CAP_SYS_ADMIN"):
		f.fail("uprobes", err.Error(), `Upgrade to Linux 6.10 or later, or add CAP_SYS_ADMIN. For the package's agent:
ln -s /usr/share/borescope/perf-events.conf /etc/systemd/system/borescope-agent.service.d/`)
	case lockedDown():
		f.fail("uprobes", err.Error(), "The kernel is locked down for confidentiality, which restricts BPF. Boot it with lockdown=integrity.")
	default:
		f.fail("uprobes", err.Error(), "Run on the host itself, not in a sandbox such as gVisor or a rootless container, with a distribution's kernel from 6.1 on.")
	}
}

func lockedDown() bool {
	mode, _ := os.ReadFile("/sys/kernel/security/lockdown") // absent where there is no such thing
	return strings.Contains(string(mode), "[confidentiality]")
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
