package qemu

import (
	"flag"
	"fmt"
	"testing"
)

var all = flag.Bool("all", false, "run all of the interpreter's and the capture tests, and more of the property tests")

// Linux 6.1 has no uprobe_multi, so this also tests the perf-event fallback.
func TestOldestKernel(t *testing.T) {
	// Each test puts the interpreter through the verifier, which is slow under emulation.
	interpreter, capture := []string{"-test.run=Arithmetic"}, []string{"-test.run=Threads"}
	property := []string{"-test.run=RandomSignatures", "-signatures=12"}
	if *all {
		interpreter, capture, property = nil, nil, []string{"-test.run=^Test", "-signatures=150", "-endings=40", "-expressions=60"}
	}
	for arch := range emulators {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, arch)
			m.add("../../bpf", "/", nil, interpreter...)
			m.addWithFixtures("../capture", capture...)
			m.addWithFixtures("../property", property...)
			m.boot()
		})
	}
}

var functions = flag.Int("functions", 0, "how many generated functions to hold to their source on arm64")

func TestLinesOnArm64(t *testing.T) {
	if *functions == 0 {
		t.Skip("`make truth-generated` runs it")
	}
	m := newMachine(t, "arm64")
	m.addWithFixtures("../truth", "-test.run=TestGeneratedFunctions", "-repeats=1", fmt.Sprint("-functions=", *functions))
	m.boot()
}
