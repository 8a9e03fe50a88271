package qemu

import "testing"

func TestFollowingOnTheOldestKernel(t *testing.T) {
	if !*all {
		t.Skip("it runs with -all")
	}
	for arch := range emulators {
		t.Run(arch, func(t *testing.T) {
			m := newMachine(t, arch)
			// The listings hold values that are proven only in amd64's code.
			tests := map[string]string{"amd64": "AreWhatTheSourceDoes", "arm64": "ConditionChooses|CallThatPanics"}[arch]
			m.addWithFixtures("../follow", "-test.run=FollowsOneTenant|"+tests)
			m.boot()
		})
	}
}
