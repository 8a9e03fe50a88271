package rig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/borescope/borescope/internal/testutil/fixture"
)

// Root returns the folder of the project's go.mod.
var Root = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "borescope")); err == nil {
			break
		}
	}
	return dir
})

// The path is the same from run to run, so that go build can find it up to date.
var built = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("BORESCOPE_BIN"); path != "" {
		return path, nil
	}
	path := filepath.Join(fixture.CacheDir(), fmt.Sprintf("%.8x", sha256.Sum256([]byte(Root()))), "borescope")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/borescope")
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building borescope: %w\n%s", err, output)
	}
	return path, nil
})

// Binary returns borescope, built from this checkout unless BORESCOPE_BIN names another.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := built()
	Must(t, err)
	return path
}

// Borescope returns a command that has the rig's tokens, for Run or Output.
func (r *Rig) Borescope(args ...string) *exec.Cmd {
	r.T.Helper()
	return r.Command(Binary(r.T), args...)
}

// Command is Borescope for another program, such as one that wraps it.
func (r *Rig) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return slices.Contains([]string{"BORESCOPE", "SUDO", "DEBUGINFOD", "OTEL"}, strings.Split(pair, "_")[0])
	})
	cmd.Env = append(cmd.Env, "BORESCOPE_TOKEN="+AdminToken, "BORESCOPE_AGENT_TOKEN="+AgentToken, "XDG_CACHE_HOME="+r.Path("cache"))
	return cmd
}

// Output runs borescope to its end.
func (r *Rig) Output(args ...string) (stdout, stderr string, status int) {
	r.T.Helper()
	c := r.Run(r.Borescope(args...))
	status = c.Wait()
	return c.Stdout(), c.Stderr(), status
}

// CopyFile copies an executable. An existing one is overwritten under its inode.
func CopyFile(t testing.TB, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	Must(t, err)
	// A child forked now would hold the file open for writing, and make it "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(t, os.WriteFile(to, data, 0o755))
}
