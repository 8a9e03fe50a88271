package qemu

import (
	"flag"
	"testing"
)

var stacks = flag.Bool("stacks", false, "read goroutines and package variables on arm64")

func TestStacksOnArm64(t *testing.T) {
	if !*stacks {
		t.Skip("`make stacks` runs it")
	}
	m := newMachine(t, "arm64")
	// The machine has no dynamic loader, which a position-independent build needs.
	m.addWithFixtures("../../internal/look", "-variants=default stripped go1.27+stripped", "-looks=5")
	m.boot()
}
