package fleet

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/manual"
	"github.com/borescope/borescope/e2e/internal/rig"
)

// runExamples runs a page's examples as one script, and matches what they print.
func runExamples(t *testing.T, r *rig.Rig, page, pattern string) {
	t.Helper()
	script := r.Command("bash", "-euo", "pipefail", "-c", strings.Join(manual.Blocks(t, page, "sh"), "\n"))
	script.Dir = r.Dir
	script.Env = append(script.Env, "BORESCOPE_SERVER="+r.URL, "PATH="+filepath.Dir(rig.Binary(t))+":"+os.Getenv("PATH"))
	if c := r.Run(script); c.Wait() != 0 || !regexp.MustCompile(pattern).MatchString(c.Stdout()) {
		t.Errorf("the examples of %s printed:\n%s\n%s", page, c.Stdout(), c.Stderr())
	}
}

func TestTheManualsExamplesWork(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	cmd := r.Command(r.Install("lab"))
	cmd.Env = append(cmd.Env, "BORESCOPE_SERVICE=shop")
	shop := r.StartCommand(cmd)
	background(t, func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			shop.Tell("add 3")
		}
	})
	runExamples(t, r, "api.md", `^main\.\(\*Cart\)\.Add\n({"name":"qty","value":"[4-9]"}\n){2}{"revision":2,"when":null}\n`+
		`{"status":422,"code":"not_found","try":"main\.\(\*Cart\)\.Add"}\n$`)
	runExamples(t, r, "security.md", `(?s)^bsc_\w+\nbsc_\w+\n.*on-call +prober +shop`)
	runExamples(t, r, "fleet.md", `borescope_server_agents 1\n`)
}
