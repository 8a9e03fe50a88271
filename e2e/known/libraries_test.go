//go:build libraries

package known

import (
	"flag"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

// With this tag, every test also has gRPC, protobuf and the others, which take a while to build.
func init() {
	flag.StringVar(&libraries, "libraries", "new", "the versions of other modules: old or new")
}

func TestAGRPCHandlersSnapshotIsSmallAndLegible(t *testing.T) {
	target := start(t)
	probe := target.Attach(probes.Spec{Function: "main.(*server).UnaryCall"})
	target.Run("handler", *seed, 1)
	s := probe.Snapshots[0]
	// An agent and the server add these.
	s.ID, s.Probe, s.Service, s.Host, s.PID = "k3xw7m2q-0000000001", "k3xw7m2q", "orders", "orders-7d9c5b6f4-x2x7q", 41210
	s.Build = target.Binary.Hash

	whole, brief := asJSON(t, s), asJSON(t, render.Brief(s))
	text := render.Style{Brief: true}.Snapshot(s, "")
	t.Logf("%d bytes whole, %d brief, and %d brief in a terminal:\n%s", len(whole), len(brief), len(text), text)
	if len(whole) >= 10_000 || len(brief) >= 2000 || strings.Contains(whole, "hunter2") {
		t.Errorf("the snapshot is too large, or has a secret:\n%s\n%s", whole, brief)
	}
	wantParts(t, flat(s.Args[0]), `cache:{"A-1":3}`)
	wantParts(t, text, `"tenant": "acme"`, "deadline: ", `"x-tenant": {"acme"}`, `ResponseSize: 42, Payload: &{Body: "hello"}`,
		`error("loading 42 bytes: rpc error: code = Internal desc = no database")`)
}
