// Package cli tests the commands that people type, through the built binary.
package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// run requires an exit status, and returns the output. A rig with a server is the command's.
func run(r *rig.Rig, status int, args ...string) (stdout, stderr string) {
	r.T.Helper()
	c := start(r, args...)
	if got := c.Wait(); got != status {
		r.T.Fatalf("%q exited with %d, want %d:\n%s%s", args, got, status, c.Stdout(), c.Stderr())
	}
	return c.Stdout(), c.Stderr()
}

func start(r *rig.Rig, args ...string) *rig.Child {
	r.T.Helper()
	cmd := r.Borescope(args...)
	cmd.Env = append(cmd.Env, "BORESCOPE_SERVER="+r.URL)
	return r.Run(cmd)
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func decode[T any](t testing.TB, text string) (v T) {
	t.Helper()
	rig.Must(t, json.Unmarshal([]byte(text), &v))
	return v
}
