package rootless_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/oneline"
	"github.com/borescope/borescope/internal/testutil/rootless"
	"github.com/borescope/borescope/probes"
)

// builtEnv names the fixture, for a user who may not be able to build it.
const builtEnv = "BORESCOPE_TEST_BUSY"

func TestEveryHitIsSeenOnceAndTheProgramRunsAsEver(t *testing.T) {
	path := os.Getenv(builtEnv)
	if path == "" {
		path = fixture.Build(t, "testdata/busy")
	}
	checkBusy(t, path)
}

func TestPositionIndependentProgram(t *testing.T) {
	checkBusy(t, fixture.Build(t, "testdata/busy", fixture.Variant("pie")))
}

func checkBusy(t *testing.T, path string) {
	build := rootless.Open(t, path)
	build.Stdin = "echoed"
	var plans []*plan.Plan
	for _, function := range []string{"main.work", "main.deref", "main.quit"} {
		planned, err := build.Compile(probes.Spec{Function: function})
		fixture.Must(t, err)
		plans = append(plans, planned)
	}
	results := build.RunPlans(t, plans)

	var got []string
	for _, r := range results {
		for _, s := range r.Snapshots {
			got = append(got, fmt.Sprint(oneline.Values(s.Args), " ", s.Outcome, " ", oneline.Values(s.Results)))
		}
	}
	want := []string{"p=nil panicked ", "status=3 unfinished "}
	for worker := range 4 {
		for n := range 50 {
			want = append(want, fmt.Sprintf("worker=%d n=%d returned r0=%d", worker, n, worker*1000+n))
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got %d calls, want %d:\n%s", len(got), len(want), strings.Join(got, "\n"))
	}
	if r := results[0]; r.Output != "true\nechoed" || r.Status.ExitStatus() != 3 {
		t.Errorf("the program printed %q and ended with %#x", r.Output, r.Status)
	}
}

// CI runs as root, so it would not otherwise notice a need for privilege.
func TestRunsAsAnUnprivilegedUser(t *testing.T) {
	const nobody = 65534
	dir, err := os.MkdirTemp("", "rootless") // others cannot enter t.TempDir
	fixture.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for name, from := range map[string]string{"test": "/proc/self/exe", "busy": fixture.Build(t, "testdata/busy")} {
		data, err := os.ReadFile(from)
		fixture.Must(t, cmp.Or(err, os.WriteFile(filepath.Join(dir, name), data, 0o755)))
	}

	cmd := exec.Command(filepath.Join(dir, "test"), "-test.v", "-test.run=^TestEveryHit")
	cmd.Dir = dir
	cmd.Env = []string{builtEnv + "=" + filepath.Join(dir, "busy"), "TMPDIR=" + dir}
	if os.Geteuid() == 0 {
		fixture.Must(t, os.Chown(dir, nobody, nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: TestEveryHit") {
		t.Errorf("%v\n%s", err, output)
	}
}
