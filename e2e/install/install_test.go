// Package install tests borescope as it is shipped, outside the checkout.
//
// By default one build serves every test: that of `go install`, which is then
// packaged. With BORESCOPE_DIST, the packages are those of `make dist`.
package install

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// do runs a command to its end, however long it takes, and returns its output.
func do(t testing.TB, dir string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func only(t testing.TB, pattern ...string) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(pattern...))
	if len(found) != 1 {
		t.Fatalf("%s matches %q", filepath.Join(pattern...), found)
	}
	return found[0]
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}

// goInstall installs the checkout's last commit from a clone, which it then removes.
func goInstall(r *rig.Rig) string {
	clone := r.Path("clone")
	// Under sudo, the checkout is another user's.
	rig.Must(r.T, os.WriteFile(r.Path("gitconfig"), []byte("[safe]\ndirectory = *\n"), 0o600))
	do(r.T, r.Dir, "env", "GIT_CONFIG_GLOBAL="+r.Path("gitconfig"), "git", "clone", "-q", "--depth=1", "file://"+rig.Root(), clone)
	do(r.T, clone, "env", "CGO_ENABLED=0", "GOBIN="+r.Path("gobin"), "go", "install", "-buildvcs=auto", "./cmd/borescope")
	commit := strings.TrimSpace(do(r.T, clone, "git", "rev-parse", "--short=12", "HEAD"))
	if tags := do(r.T, clone, "git", "tag", "--points-at=HEAD"); tags == "" {
		contains(r.T, do(r.T, "/", r.Path("gobin", "borescope"), "--version"), commit)
	}
	rig.Must(r.T, os.RemoveAll(clone))
	return r.Path("gobin", "borescope")
}

func TestAsShipped(t *testing.T) {
	shared := rig.Empty(t)
	installed := goInstall(shared)
	dist := os.Getenv("BORESCOPE_DIST")
	if dist == "" {
		dist = shared.Dir
		do(t, rig.Root(), "scripts/dist-package", installed, runtime.GOARCH, dist)
	}
	do(t, shared.Dir, "tar", "-xf", only(t, dist, "*_linux_"+runtime.GOARCH+".tar.gz"), "-C", shared.Path("bin"), "--strip-components=1")

	t.Run("go install", func(t *testing.T) { testLocal(rig.Empty(t), installed) })
	t.Run("deb", func(t *testing.T) { testPackage(rig.Empty(t), only(t, dist, "*_"+runtime.GOARCH+".deb")) })
	t.Run("kubernetes", func(t *testing.T) { testContainers(rig.Empty(t), shared.Path("bin", "borescope"), kubernetes(t)) })
	t.Run("compose", func(t *testing.T) { testContainers(rig.Empty(t), shared.Path("bin", "borescope"), compose(t)) })
}

func testLocal(r *rig.Rig, borescope string) {
	cmd := r.Command(borescope, "local", "--listen", "127.0.0.1:0", "--data", r.Path("data"), "--", r.Install("lab"))
	cmd.Dir = "/"
	local := r.Run(cmd)
	r.URL = local.Logged(`listening.* url=(\S+)`)
	mainJob(r, local, borescope)
	local.Stop()
}

// mainJob puts a probe on a lab from the command line, compares a snapshot with
// what the lab says of itself, and loads the dashboard.
func mainJob(r *rig.Rig, lab *rig.Child, borescope string, flags ...string) {
	t := r.T
	t.Helper()
	client := func(args ...string) string {
		t.Helper()
		c := r.Run(r.Command(borescope, append(append(args, "--server", r.URL), flags...)...))
		if status := c.Wait(); status != 0 {
			t.Fatalf("%q exited with %d", args, status)
		}
		return strings.TrimSpace(c.Stdout())
	}
	rig.Until(t, "the lab to be listed", func() bool { return len(r.Processes()) > 0 })
	id := client("probe", "add", "--service", "lab", "Cart.Add")
	rig.Until(t, "the probe to be active", func() bool { return rig.Get[probes.Probe](r, "/probes/"+id).State == probes.Active })
	said := strings.Fields(lab.Ask("add 1"))
	var s probes.Snapshot
	rig.Must(t, json.Unmarshal([]byte(client("tail", id, "--count", "1", "--json")), &s))
	if got, want := rig.Text(t, s, "c.owner.Name", "item.SKU", "qty", "r0"), fmt.Sprint(said[0], " ", said[2], " ", said[4], " ", said[6]); got != want {
		t.Errorf("the snapshot has %s, and the program says %s", got, want)
	}
	page, err := r.Client.Get(r.URL + "/probes/" + id)
	rig.Must(t, err)
	defer page.Body.Close()
	var html bytes.Buffer
	_, err = html.ReadFrom(page.Body)
	rig.Must(t, err)
	contains(t, html.String(), "/assets/index-")
}
