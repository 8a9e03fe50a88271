package qemu

import "testing"

func TestFailuresOnTheOldestKernel(t *testing.T) {
	if !*all {
		t.Skip("it runs with -all")
	}
	for arch := range emulators {
		t.Run(arch, func(t *testing.T) {
			m := newMachine(t, arch)
			m.addWithFixtures("../failures", "-test.skip=ThroughC") // a fixture is built here without cgo
			m.boot()
		})
	}
}
