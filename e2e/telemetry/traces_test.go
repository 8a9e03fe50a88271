package telemetry

import (
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// startTraced runs the program that uses the SDK, as a service of this name.
func startTraced(r *rig.Rig, service string) *rig.Program {
	r.T.Helper()
	rig.CopyFile(r.T, fixture.Build(r.T, "testdata/traced"), r.Path("bin", service))
	return r.StartCommand(exec.Command(r.Path("bin", service)))
}

func ids(s probes.Snapshot) string { return s.TraceID + " " + s.SpanID }

func TestSnapshotsHaveTheIDsThatTheSDKSees(t *testing.T) {
	t.Parallel()
	program := startTraced(rig.New(t), "front")
	for _, at := range []string{"call", "entry"} {
		probe := program.Probe(rig.JSON{"function": "main.work", "at": at, "limits": rig.Unlimited})
		kinds := strings.Fields("plain child unsampled remote noop deep none detached")
		want := map[string]string{}
		for _, kind := range kinds {
			if want[kind] = program.Ask("%s", kind); (want[kind] == " ") != (kind == "none" || kind == "detached") {
				t.Fatalf("for %s the SDK sees %q", kind, want[kind])
			}
		}
		for _, s := range probe.Snapshots(len(kinds)) {
			if kind := rig.Text(t, s, "how"); ids(s) != want[kind] {
				t.Errorf("%s, at %s: the snapshot has %q, and the SDK %q", kind, at, ids(s), want[kind])
			}
		}
		probe.Delete()
	}
}

func TestARequestIsLinedUpAcrossServices(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	front, back := startTraced(r, "front"), startTraced(r, "back")
	front.UploadSource()
	all := []*rig.Probe{
		front.Probe(rig.JSON{"function": "main.call"}),
		front.Probe(rig.JSON{"file": "traced/main.go", "line": fixture.Line(t, "testdata/traced/main.go", "the client's span")}),
		back.Probe(rig.JSON{"function": "main.handle"}),
	}
	address := back.Ask("serve")
	front.Ask("call %s", address)
	client, server, _ := strings.Cut(front.Ask("call %s", address), ",")
	for _, probe := range all {
		probe.Snapshots(2)
	}
	got := rig.List[probes.Snapshot](r, "/snapshots?trace_id="+strings.Fields(client)[0])
	if len(got) != 3 || got[0].Probe != all[0].ID || ids(got[1]) != client || ids(got[2]) != server || got[2].Service != "back" {
		t.Fatalf("for %s and %s, got %+v", client, server, got)
	}
	s := got[0]
	query := fmt.Sprintf("host=%s&pid=%d&goroutine=%d&within=1m&around=%s", s.Host, s.PID, s.Goroutine, url.QueryEscape(s.Time.Format(time.RFC3339Nano)))
	if got := rig.List[probes.Snapshot](r, "/snapshots?"+query); len(got) != 4 {
		t.Errorf("the goroutine has %d snapshots, and hit two probes twice", len(got))
	}
}
