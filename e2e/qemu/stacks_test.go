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
	m.addWithFixtures("../../internal/look", "-variants=default stripped+pie go1.27+stripped", "-looks=5")
	m.boot()
}
