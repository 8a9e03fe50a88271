//go:build slow

package qemu

import (
	"path/filepath"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

func TestAgentOnOldestKernelWithAClockThatJumps(t *testing.T) {
	for arch := range emulators {
		t.Run(arch, func(t *testing.T) {
			m := newMachine(t, arch)
			m.build("borescope", "build", "-ldflags=-s", "../../cmd/borescope")
			lab := fixture.Build(t, rig.Source("lab"), fixture.Arch(arch), fixture.Env("CGO_ENABLED=0"))
			rig.CopyFile(t, lab, filepath.Join(m.root, "lab"))
			m.build("clock.test", "test", "-c", "-tags=guest", "./clock")
			m.commands = append(m.commands, command{"/", []string{"/clock.test", "-test.v"}, []string{"BORESCOPE_BIN=/borescope", "CI=true"}})
			m.boot()
		})
	}
}
