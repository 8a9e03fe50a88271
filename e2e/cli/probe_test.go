package cli

import (
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func add(r *rig.Rig, args ...string) string {
	r.T.Helper()
	id, _ := run(r, 0, append([]string{"probe", "add", "--service", "lab"}, args...)...)
	return strings.TrimSpace(id)
}

func TestAProbeFromAddToRemove(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	out, _ := run(r, 0, "ps")
	contains(t, out, "lab", fmt.Sprint(lab.PID))

	id := add(r, " MAIN.step(0x1, ...) ", "--when", "n > 2", "--watch", "n+100", "--rate", "50", "--ttl", "10m")
	now := func() probes.Probe { return rig.Get[probes.Probe](r, "/probes/"+id) }
	out, _ = run(r, 0, "probe", "show", strings.ToUpper(id[:6]))
	contains(t, out, "main.step", "n > 2", "active", "has not run")

	// It is attached by the time that add returns.
	lab.Ask("step 3")
	out, _ = run(r, 0, "tail", r.URL+"/probes/"+id, "--count", "1")
	contains(t, out, "n+100 int = 103", "→ r0 int = 7", fmt.Sprint("host/", lab.PID))

	run(r, 0, "probe", "edit", id, "--when", "", "--depth", "0")
	if p := now(); p.When != "" || p.Limits.Depth != 0 || p.Limits.Rate != 50 || p.TTL != "10m" || !slices.Equal(p.Watch, []string{"n+100"}) {
		t.Errorf("after the edit: %+v", p.Spec)
	}
	run(r, 0, "probe", "pause", id)
	lab.AwaitNoTraps()
	if out, _ = run(r, 0, "probe", "list", "--state", "Paused", "-q"); out != id+"\n" {
		t.Errorf("paused: %q", out)
	}
	out, _ = run(r, 0, "probe", "resume", id, "--json")
	if p := decode[probes.Probe](t, out); p.State != probes.Active {
		t.Errorf("resumed, it is %s", p.State)
	}
	out, _ = run(r, 0, "__complete", "probe", "rm", id[:1])
	contains(t, out, id+"\tmain.step in lab")

	run(r, 1, "probe", "rm", id, "nosuch")
	now()
	run(r, 0, "probe", "rm", id)
	if out, _ = run(r, 0, "probe", "list", "--json"); out != "[]\n" {
		t.Errorf("at the end: %q", out)
	}
}

func TestShowPrintsAMetricProbesSeries(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	id := add(r, "main.step", "--metric", "steps", "--value", "n", "--by", "n > 3")
	lab.Ask("step 9")
	show := func() string {
		out, _ := run(r, 0, "probe", "show", id)
		return strings.Join(strings.Fields(out), " ")
	}
	rig.Eventually(t, "the series", show, func(out string) bool {
		return strings.Contains(out, "9 hits: 9 counted") && strings.HasSuffix(out, "MAX true 6 6.5 ≤8 ≤16 ≤16 false 3 2 ≤2 ≤4 ≤4")
	})
	_, stderr := run(r, 1, "tail", id)
	contains(t, stderr, "probe show "+id)
}

func TestMistakesNameTheirCause(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Start("lab")
	add(r, "main.step")
	for _, c := range []struct {
		args   string
		status int
		says   string
	}{
		{"probe add Cart.Add", 2, "--service"},
		{"probe add --service lab", 2, "name a place"},
		{"probe add --service lab Cart.Add --when qty > 3", 2, "quotes"},
		{"probe add --service lab main.clamp", 1, "try cart.go:"},
		{"probe add --service lab Cart.Add --when qyt>3", 1, "did you mean qty"},
		{"probe rm .", 2, "not a probe's ID"},
		{"probe lst", 2, "list"},
		{"tail --no-follow", 2, "ID"},
	} {
		stdout, stderr := run(r, c.status, strings.Fields(c.args)...)
		if contains(t, stderr, c.says); stdout != "" {
			t.Errorf("%s printed data: %q", c.args, stdout)
		}
	}
	run(r, 2, "probe", "rm", "")
	for _, link := range []string{"/", "/#code=ABC", "/probes/abc?tab=1", "/api/v1"} {
		cmd := r.Borescope("ps", "--server", r.URL+link)
		cmd.Env = append(cmd.Env, "BORESCOPE_TOKEN=\ufeff"+rig.AdminToken+"\r")
		if c := r.Run(cmd); c.Wait() != 0 {
			t.Errorf("with %s: %s", link, c.Stderr())
		}
	}
	gone := httptest.NewServer(nil)
	gone.Close()
	run(r, 0, "token", "add", "spare", "--server", gone.URL+", "+r.URL)
	run(r, 0, "ps", "--server", r.URL, "--server", gone.URL)
	r.Server.Stop()
	for _, command := range []string{"ps", "tail", "token list", "token add a", "token rm a", "backup " + r.Path("backup")} {
		_, stderr := run(r, 1, strings.Fields(command)...)
		contains(t, stderr, "cannot reach the server at "+r.URL)
	}
}

func TestTailOutlivesTheServerAndEndsWithItsProbe(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	id := add(r, "main.step", "--snapshots", "2")
	lab.Ask("step 1")
	tail := start(r, "tail", id, "--json")
	next := func(want string) {
		t.Helper()
		if got := rig.Text(t, decode[probes.Snapshot](t, tail.Line()), "n"); got != want {
			t.Errorf("n is %s, want %s", got, want)
		}
	}
	next("1")
	r.Server.Stop()
	tail.Logged("Lost the server")
	r.StartServer()
	tail.Logged("Connected again")
	lab.Ask("step 1")
	next("2")
	if status := tail.Wait(); status != 0 {
		t.Errorf("status %d", status)
	}
	contains(t, tail.Stderr(), "2 stored", "--snapshots")
	_, stderr := run(r, 0, "probe", "resume", id)
	contains(t, stderr, "is done", "--snapshots")
}

func TestTailPrintsOnceWhatWasStoredWhileItWasAway(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.JSON{"rate": 1000, "burst": 1000}})
	tails := []*rig.Child{start(r, "tail", probe.ID, "--last", "0", "--json"), start(r, "tail", "--json")}
	before := 0
	rig.Until(t, "both follow", func() bool {
		lab.Ask("step 1")
		before++
		probe.Snapshots(before)
		return tails[0].Stdout() != "" && tails[1].Stdout() != ""
	})
	r.Server.Stop()
	for _, tail := range tails {
		tail.Logged("Lost the server")
		tail.Signal(syscall.SIGSTOP)
	}
	lab.Ask("step 3")
	r.StartServer()
	probe.Snapshots(before + 3)
	for _, tail := range tails {
		tail.Signal(syscall.SIGCONT)
		tail.Logged("Connected again")
	}
	lab.Ask("step 2")
	all := probe.Snapshots(before + 5)
	for _, tail := range tails {
		first := decode[probes.Snapshot](t, tail.Line()).ID
		for _, want := range all[1+slices.IndexFunc(all, func(s probes.Snapshot) bool { return s.ID == first }):] {
			if got := decode[probes.Snapshot](t, tail.Line()).ID; got != want.ID {
				t.Fatalf("got %s, want %s", got, want.ID)
			}
		}
	}
}

func TestNoCommandPrintsATargetsControlCharacters(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	id := add(r, "main.say", "--log", "said {text}\x1b[2J", "--watch", "text")
	tail := start(r, "tail", id)
	lab.Ask(`say "\x1b]0;title\a\u009b2J\x7f\u202e\rEND"`)
	contains(t, tail.Line(), "END")
	tail.Signal(syscall.SIGINT)
	tail.Wait()
	all := tail.Stdout() + tail.Stderr()
	for _, args := range [][]string{{"tail", id, "--no-follow", "--json"}, {"probe", "show", id}, {"probe", "list"}, {"probe", "list", "--json"}} {
		stdout, stderr := run(r, 0, args...)
		all += stdout + stderr
	}
	if strings.ContainsAny(all, "\x1b\a\u009b\x7f\u202e\r") {
		t.Errorf("%q", all)
	}
}

func TestApplyReadsStandardInputAsTheDashboardCopiesIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Start("lab")
	const spec = `{"target":{"service":"lab"},"function":"main.say","when":"text != \"#: é\""}`
	shell := r.Run(r.Command("sh", "-c", `printf %s "$1" | "$0" probe apply --server "$2" -f -`, rig.Binary(t), spec, r.URL))
	if p := rig.Get[probes.Probe](r, "/probes/"+shell.Line()); p.When != `text != "#: é"` {
		t.Errorf("the condition became %s", p.When)
	}
}

func TestApplyAddsAllOrNoneAndOnlyOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Start("lab")
	apply := func(status int, text string) (string, string) {
		t.Helper()
		rig.Must(t, os.WriteFile(r.Path("probes.yaml"), []byte(text), 0o600))
		return run(r, status, "probe", "apply", "-f", r.Path("probes.yaml"))
	}
	const good = "\ufeff# on call\r\n- target: {service: lab}\r\n  function: Cart.Add\r\n  limits: {rate: \"7\"}\r\n"
	_, stderr := apply(1, good+"- {target: {service: lab}, function: clamp}\r\n- {target: {service: lab}, function: nosuch}\r\n")
	contains(t, stderr, "probes.yaml, line 5", "(inlined)", "line 6", "(not_found)", "nothing was added")
	_, stderr = apply(1, good+"  watch:\r\n  - qty\r\n  - nosuch\r\n")
	contains(t, stderr, "probes.yaml, line 7", "(bad_expression)")
	if all := rig.List[probes.Probe](r, "/probes"); len(all) != 0 {
		t.Fatalf("added %+v", all)
	}
	first, _ := apply(0, good)
	again, _ := apply(0, good)
	saved, _ := run(r, 0, "probe", "list", "--json")
	restored, _ := apply(0, saved)
	all := rig.List[probes.Probe](r, "/probes")
	if len(all) != 1 || all[0].ID+"\n" != first || again != first || restored != first || all[0].Limits.Rate != 7 || all[0].Limits.Depth != 3 {
		t.Errorf("printed %q, %q and %q for %+v", first, again, restored, all)
	}
}
