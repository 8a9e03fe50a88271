package qemu

import "testing"

func TestFollowingOnTheOldestKernel(t *testing.T) {
	if !*all {
		t.Skip("it runs with -all")
	}
	for arch := range emulators {
		t.Run(arch, func(t *testing.T) {
			m := newMachine(t, arch)
			m.addWithFixtures("../follow", "-test.run=AreWhatTheSourceDoes|FollowsOneTenant")
			m.boot()
		})
	}
}
