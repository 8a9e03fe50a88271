package cli

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func TestTraceIsBriefAndShowsAUsersTypes(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	lab := r.Run(exec.Command(r.Install("lab")))
	file := r.Path("display.yaml")
	args := []string{"trace", "--pid", fmt.Sprint(lab.PID), "main.greet", "--when", "o != nil", "--count", "1", "--display", file}

	rig.Must(t, os.WriteFile(file, []byte("main.Owner: {Name}\n"), 0o600))
	_, stderr := run(r, 2, args...)
	contains(t, stderr, "--display", "a template in quotes")

	rig.Must(t, os.WriteFile(file, []byte("main.Owner: 'owner {Name}'\n"), 0o600))
	trace := start(r, append(args, "--brief", "--json")...)
	trace.Logged("attached")
	lab.Ask("owner")
	if o := decode[probes.Snapshot](t, trace.Line()).Args[0]; o.Display != "owner Ada" || o.Children != nil {
		t.Errorf("the argument is %+v", o)
	}
}

func TestTailIsBrief(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	id := add(r, "main.login")
	lab.Ask("login")
	out, _ := run(r, 0, "tail", id, "--count", "1", "--brief")
	contains(t, out, `main.Account = {User: "ada", Password: <redacted>}`)
}
