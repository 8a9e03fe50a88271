package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// The browser's tests are Playwright's, in web/e2e. They start their own
// demo, server and agent from the binary that is built here.
func TestTheDashboardInChromium(t *testing.T) {
	rig.Empty(t) // skips without root
	playwright := exec.CommandContext(t.Context(), "npm", "run", "--silent", "e2e")
	playwright.Dir = filepath.Join(rig.Root(), "web")
	playwright.Env = append(os.Environ(), "BORESCOPE_BIN="+rig.Binary(t), "NO_COLOR=1")
	output, err := playwright.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fatalf("Playwright: %v (`make test` installs it and Chromium)", err)
	}
}
