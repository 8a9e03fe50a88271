package qemu

import "testing"

// Linux 6.1 has no uprobe_multi, so this also tests the perf-event fallback.
func TestInterpreterOnOldestKernel(t *testing.T) {
	for arch := range emulators {
		t.Run(arch, func(t *testing.T) {
			m := newMachine(t, arch)
			m.build("bpf.test", "test", "-c", "../../bpf")
			m.run("/", nil, "/bpf.test")
		})
	}
}
