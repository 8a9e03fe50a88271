package install

import (
	"regexp"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// A Go program that crashes exits with status 2, as one does that was used wrongly.
func TestTheUnitsRestartAfterACrash(t *testing.T) {
	exempts := regexp.MustCompile(`(?m)^(RestartPreventExitStatus|SuccessExitStatus)=.*\b(2|INVALIDARGUMENT)\b`)
	for _, name := range []string{"borescope-agent.service", "borescope-server.service"} {
		unit := read(t, rig.Root(), "deploy/systemd", name)
		contains(t, unit, "\nRestart=on-failure\n", "\nStartLimitIntervalSec=0\n")
		if line := exempts.FindString(unit); line != "" {
			t.Errorf("%s has %s", name, line)
		}
	}
}
