package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

func labLine(t testing.TB, file, marker string) int {
	return fixture.Line(t, rig.Source("lab/"+file), marker)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func hashOf(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	rig.Must(t, err)
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

func TestSnapshotsHoldWhatTheProgramPrints(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	equal(t, "build", lab.Listed.Build, hashOf(t, fmt.Sprintf("/proc/%d/exe", lab.PID)))
	equal(t, "debug info", lab.Listed.DebugInfo, true)
	lab.UploadSource()

	call := lab.Probe(rig.JSON{"function": "Cart.Add"})
	entry := lab.Probe(rig.JSON{"function": "main.(*Cart).Add", "at": "entry", "log": "{qty} of {item.SKU}"})
	line := lab.Probe(rig.JSON{"file": `lab\cart.go`, "line": labLine(t, "cart.go", "before recording")})
	equal(t, "the function in full", call.Function, "main.(*Cart).Add")
	began := time.Now()
	printed := strings.Split(lab.Ask("add 4"), ",")
	ended := time.Now()

	calls, entries, lines := call.Snapshots(4), entry.Snapshots(4), line.Snapshots(4)
	for i, text := range printed {
		var owner, before, sku, cents, qty, cost, after string
		_, err := fmt.Sscan(text, &owner, &before, &sku, &cents, &qty, &cost, &after)
		rig.Must(t, err)
		s := calls[i]
		equal(t, "the call", rig.Text(t, s, "c.owner.Name", "c.total", "item.SKU", "item.Cents", "qty", "r0", "r1"),
			strings.Join([]string{owner, before, sku, cents, qty, after, "nil"}, " "))
		equal(t, "the entry", entries[i].Message, qty+" of "+sku)
		equal(t, "the line", rig.Text(t, lines[i], "cost", "c.total"), cost+" "+before)

		equal(t, "where", fmt.Sprint(s.Host, s.Service, s.PID, s.Build, s.Probe), fmt.Sprint("host", "lab", lab.PID, lab.Listed.Build, call.ID))
		equal(t, "outcome", s.Outcome, probes.Returned)
		equal(t, "return line", s.ReturnLine, labLine(t, "cart.go", "added"))
		equal(t, "goroutine", s.Goroutine, 1)
		equal(t, "caller", fmt.Sprint(s.Stack[1].Function, s.Stack[1].Line), fmt.Sprint("main.addItems", labLine(t, "cart.go", "the caller")))
		const slack = 50 * time.Millisecond
		if s.DurationNS <= 0 || s.Time.Before(began.Add(-slack)) || s.Time.Add(time.Duration(s.DurationNS)).After(ended.Add(slack)) {
			t.Errorf("a call between %v and %v began at %v and took %d ns", began, ended, s.Time, s.DurationNS)
		}
	}
}

func TestPatternProbesWhatItCanAndListsTheRest(t *testing.T) {
	t.Parallel()
	lab := rig.New(t).Start("lab")
	probe := lab.Probe(rig.JSON{"function_pattern": `^(main\.(step|twice|clamp)|runtime\.memmove)$`})
	var skipped []string
	for _, s := range probe.Skipped {
		skipped = append(skipped, s.Function+" "+string(s.Code))
	}
	slices.Sort(skipped)
	equal(t, "skipped", strings.Join(skipped, ", "), "main.clamp inlined, runtime.memmove unsafe_abi")
	lab.Ask("step 1")
	var seen []string
	for _, s := range probe.Snapshots(2) {
		seen = append(seen, s.Function+" "+rig.Text(t, s, "n", "r0"))
	}
	slices.Sort(seen)
	equal(t, "snapshots", strings.Join(seen, ", "), "main.step 1 3, main.twice 1 2")
}

func TestStreamCarriesSnapshotsLive(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step"})
	ws, resp, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(r.URL, "http")+"/api/v1/stream?probe="+probe.ID,
		http.Header{"Authorization": {"Bearer " + rig.AdminToken}})
	rig.Must(t, err)
	defer resp.Body.Close()
	defer ws.Close()
	rig.Must(t, ws.SetReadDeadline(time.Now().Add(rig.Patience)))
	var frame struct {
		Type     string
		Snapshot probes.Snapshot
	}
	rig.Must(t, ws.ReadJSON(&frame))
	equal(t, "the first frame", frame.Type, "ready")
	want := lab.Ask("step 1")
	for frame.Type != "snapshot" {
		rig.Must(t, ws.ReadJSON(&frame))
	}
	equal(t, "n", rig.Text(t, frame.Snapshot, "n"), want)
}

func TestAgentIntroducesItself(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "--label", " zone = eu ")
	lab := r.Start("lab")
	agents := rig.List[probes.Agent](r, "/agents")
	equal(t, "agents", fmt.Sprint(len(agents), agents[0].Name, agents[0].Labels, agents[0].Arch), fmt.Sprint(1, "host", map[string]string{"zone": "eu"}, runtime.GOARCH))
	lab.Probe(rig.JSON{"function": "main.step", "target": rig.JSON{"labels": rig.JSON{"zone": "eu"}}})
	equal(t, "another zone", r.Refusal(rig.JSON{"function": "main.step", "target": rig.JSON{"labels": rig.JSON{"zone": "us"}}}).Code, probes.NoTarget)
}

func TestAgentAttachesThroughPerfEvents(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "--perf-events")
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.descend", "limits": rig.Unlimited})
	lab.Ask("descend 2")
	equal(t, "stored, from 8 threads", probe.Counts(24).Stored, 24)
	r.Agent.Kill()
	lab.AwaitNoTraps()
}
