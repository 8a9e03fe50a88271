// Package rig drives the built binary as a user would: a server and an agent
// as separate processes, and programs to probe.
//
//	r := rig.New(t)
//	lab := r.Start("lab")                                // e2e/testdata/lab, listed by the server
//	probe := lab.Probe(rig.JSON{"function": "Cart.Add"}) // armed
//	reply := lab.Ask("add 3")                            // a line in, a line out
//	snapshots := probe.Snapshots(3)                      // oldest first
//
// Every method waits for what it promises, and fails the test if that does not
// come. All that a rig starts ends with the test, whose failure prints the logs.
package rig

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/borescope/borescope/probes"
)

// The tokens that a rig's server starts with.
const (
	AdminToken = "e2e-admin-token-0123456789abcdef"
	AgentToken = "e2e-agent-token-0123456789abcdef"
)

// Patience bounds every wait. Only an emulated machine needs more.
var Patience = 60 * time.Second

// Rig is one test's server, agent and folder.
type Rig struct {
	T   testing.TB
	Dir string // readable by any user; the agent selects the executables in Dir/bin
	URL string

	Server, Agent *Child
	Client        *http.Client
}

// New starts a server and an agent. The agent never disarms, unless its flags say otherwise.
func New(t testing.TB, agentFlags ...string) *Rig {
	t.Helper()
	r := Empty(t)
	r.StartServer()
	r.StartAgent(agentFlags...)
	return r
}

// Empty returns a rig with nothing running. It skips the test without root, except in CI.
func Empty(t testing.TB) *Rig {
	t.Helper()
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		t.Skip("attaching uprobes needs root")
	}
	dir, err := os.MkdirTemp("", "borescope-e2e-")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	Must(t, cmp.Or(os.Chmod(dir, 0o755), os.Mkdir(filepath.Join(dir, "bin"), 0o755)))
	r := &Rig{T: t, Dir: dir, Client: &http.Client{Timeout: Patience, Transport: &http.Transport{}}}
	t.Cleanup(r.Client.CloseIdleConnections)
	return r
}

// Path returns a path in the rig's folder.
func (r *Rig) Path(elements ...string) string {
	return filepath.Join(append([]string{r.Dir}, elements...)...)
}

// StartServer starts the server, or starts it again at the same address and on the same data.
func (r *Rig) StartServer(flags ...string) {
	r.T.Helper()
	listen := "127.0.0.1:0"
	if address := hostOf(r.URL); address != "" {
		listen = address
	}
	r.Server = r.Run(
		r.Borescope(slices.Concat([]string{"server", "--listen", listen, "--data", r.Path("server"), "--request-rate", "1e6"}, flags)...))
	r.URL = r.Server.Logged(`listening.* url=(\S+)`)
}

// AgentArgs are the arguments with which StartAgent runs borescope.
func (r *Rig) AgentArgs(flags ...string) []string {
	return slices.Concat([]string{
		"agent", "--server", r.URL, "--name", "host", "--data", r.Path("agent"), "--select", "exe=" + r.Path("bin", "*"),
		"--cpu-budget", "0", "--agent-metrics", "127.0.0.1:0",
	}, flags)
}

// StartAgent starts the agent, or starts it again on the same data, and waits for it to connect.
func (r *Rig) StartAgent(flags ...string) {
	r.T.Helper()
	r.Agent = r.Run(r.Borescope(r.AgentArgs(flags...)...))
	r.Agent.Logged(`msg=connected`)
}

// Processes returns what the server lists.
func (r *Rig) Processes() []probes.Process {
	r.T.Helper()
	return List[probes.Process](r, "/processes")
}

// Must fails the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually returns the first value from get that satisfies ok. A failure shows the last one.
func Eventually[T any](t testing.TB, what string, get func() T, ok func(T) bool) T {
	t.Helper()
	pause := time.Millisecond
	for deadline := time.Now().Add(Patience); ; pause = min(2*pause, 50*time.Millisecond) {
		v := get()
		if ok(v) {
			return v
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s; last saw %.2000s", what, fmt.Sprintf("%+v", v))
		}
		time.Sleep(pause)
	}
}

// Until waits for a condition.
func Until(t testing.TB, what string, condition func() bool) {
	t.Helper()
	Eventually(t, what, condition, func(ok bool) bool { return ok })
}
