package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// The tests are in e2e/peers, and use the protocols' own clients.
func TestTheDemoThroughMCPAndDAP(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	r.URL = r.Run(r.Borescope("demo", "--listen", "127.0.0.1:0", "--data", r.Path("data"))).Logged(`listening.* url=(\S+)`)
	shop := rig.Eventually(t, "the shop", r.Processes, func(all []probes.Process) bool { return len(all) == 1 })[0]
	for _, protocol := range []string{"mcp", "dap"} {
		t.Run(protocol, func(t *testing.T) {
			node := r.Command("node", "--test-reporter=spec", protocol+".test.js")
			node.Dir = filepath.Join(rig.Root(), "e2e", "peers")
			node.Env = append(node.Env, "BORESCOPE_BIN="+rig.Binary(t), "BORESCOPE_SERVER="+r.URL, fmt.Sprint("SHOP_PID=", shop.PID))
			output, err := node.CombinedOutput()
			if t.Logf("%s", output); err != nil {
				t.Fatalf("node: %v (`make test` installs the clients)", err)
			}
		})
	}
}
