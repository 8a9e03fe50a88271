//go:build libraries

package known

import (
	"cmp"
	"flag"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/internal/testutil/fixture"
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

func TestAnOpaqueMessageHidesItsSecretsAndAdmitsWhatIsNotDecoded(t *testing.T) {
	if libraries != "new" {
		return // the opaque API came with protobuf 1.36
	}
	target := start(t)
	spec := atEntry("main.received")
	spec.Watch = []string{"order.Lines[0].Name", "order.GetLines()[0].GetData()", "order.GetLater()", "order.HasLater()"}
	probe := target.Attach(spec)
	target.Run("lazy", *seed, 1)
	s := probe.Snapshots[0]
	wantParts(t, flat(s.Args[0]), `Lines:{{Name:"password" Data:<redacted>}}`, "Later:<unreadable>")
	if got, want := flat(probes.Value{Children: s.Watches}), `{order.Lines[0].Name:"password" `+
		`order.GetLines()[0].GetData():<redacted> order.GetLater():<unreadable> order.HasLater():true}`; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestAStrippedBuildKnowsTheCodesOfGRPC(t *testing.T) {
	flags := fixture.Flags("-tags=libraries,"+libraries, "-modfile="+libraries+".mod")
	target := direct.Open(t, fixture.Build(t, serviceDir, flags, fixture.Stripped())).Start(t)
	probe := target.Attach(probes.Spec{Function: "main.(*server).UnaryCall", Log: "{codes.Internal == 13} {codes.Unauthenticated == 16}"})
	target.Run("handler", *seed, 1)
	wantParts(t, strings.Join(messages(probe), ""), "true true")
}

func TestASpanIsFoundWhoeverStartedIt(t *testing.T) {
	target := start(t)
	probe := target.Attach(atEntry("main.traced"))
	for i, want := range run[string](t, target, "spans", *rounds) {
		if got := cmp.Or(probe.Snapshots[i].TraceID, strings.Repeat("0", len(want))); got != want {
			t.Fatalf("the trace is %s, want %s", got, want)
		}
	}
}

func TestSuggestionsForLibrariesAreAccepted(t *testing.T) {
	wantSuggestionsAccepted(t, start(t),
		mistake{"onID", `«id» == "00010203-0405-4607-8809-0a0b0c0d0eff"`, written},
		mistake{"onID", `id.String() == «"000102030405460788090A0B0C0D0EFF"»`, written},
		mistake{"onID", `«trace.SpanFromContext(ctx)».TraceID().String() != "4bf92f3577b34da6a3ce929d0e0e4736"`, written},
		mistake{"onCall", `len(metadata.ValueFromIncomingContext(ctx, «"X-Tenant"»)) > 0`, written},
		mistake{"onCall", `len(«metadata.FromIncomingContext(ctx)») > 0`, written},
		mistake{"onCall", `«md.Get("x-tenant")» == "acme"`, written},
		mistake{"onCall", `«status.FromError(err)» == codes.Internal`, written},
	)
}

func TestAnIDsTextIsALogsAndAMetricsLabel(t *testing.T) {
	target := start(t)
	logged := target.Attach(probes.Spec{Function: "main.onID", At: probes.AtEntry, When: "id.String() == text", Log: "{id.String()} {text}"})
	counted := target.Attach(probes.Spec{Function: "main.onID", At: probes.AtEntry, Metric: &probes.Metric{By: "id.String()"}})
	target.Run("conditions", *seed, 20)
	if len(logged.Snapshots) == 0 {
		t.Error("nothing was logged")
	}
	for _, message := range messages(logged) {
		id, text, _ := strings.Cut(message, " ")
		if id != text || !strings.Contains(asJSON(t, counted.Aggregated()), text) {
			t.Errorf("the ID %s is logged as %s, and counted in %v", text, id, counted.Aggregated())
		}
	}
}
