package stuck

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, and want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
	if strings.Contains(text, "correct horse") || strings.Contains(text, "\x1b") {
		t.Errorf("a secret or a raw escape is in\n%s", text)
	}
}

func crowd(r *rig.Rig, path, region string) *exec.Cmd {
	cmd := r.Command(path)
	cmd.Env = append(cmd.Env, "REGION="+region)
	return cmd
}

var target = probes.Target{Service: "crowd"}

// parkedIn waits until so many goroutines wait in a function, and returns that look.
func parkedIn(r *rig.Rig, function string, count int) (probes.Goroutines, probes.GoroutineGroup) {
	var group probes.GoroutineGroup
	look := func() probes.Goroutines {
		return rig.Call[probes.Goroutines](r, http.StatusOK, "POST", "/goroutines", rig.JSON{"target": target})
	}
	return rig.Eventually(r.T, "goroutines to wait in "+function, look, func(all probes.Goroutines) bool {
		return slices.ContainsFunc(all.Items, func(g probes.GoroutineGroup) bool {
			group = g
			return g.Count == count && g.State != "runnable" &&
				slices.ContainsFunc(g.Stack, func(f probes.Frame) bool { return f.Function == function })
		})
	}), group
}

func TestAServiceIsLookedIntoThroughItsServer(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "--forbid", "os")
	path := r.Install("crowd")
	var replicas []*rig.Program
	for _, region := range []string{"eu", "us", "eu"} {
		replicas = append(replicas, r.StartCommand(crowd(r, path, region)))
		replicas[len(replicas)-1].Ask("spawn 8")
	}
	odd := replicas[1]

	t.Run("the odd replica stands out", func(t *testing.T) {
		body := rig.JSON{"target": target, "expressions": []string{"config", "config.Limits"}}
		e := rig.Call[probes.Evaluation](r, http.StatusOK, "POST", "/eval", body)
		groups := e.Answers[0].Groups
		if len(e.Items) != 3 || len(groups) != 2 || len(groups[1]) != 1 || e.Items[groups[1][0]].PID != odd.PID {
			t.Errorf("got %+v", e.Answers)
		}
		equal(t, "answers that differ in their addresses alone", len(e.Answers[1].Groups), 1)
		stdout, _, status := r.Output("eval", "--server", r.URL, "--service", "crowd", "config")
		equal(t, "status", status, 0)
		contains(t, stdout, "2 of 3 processes", fmt.Sprintf("1 of 3 processes: host/%d\n", odd.PID), `Region: "us"`, "redacted")
	})

	t.Run("groups span the processes", func(t *testing.T) {
		parkedIn(r, "main.(*ledger).post", 3)
		_, waiters := parkedIn(r, "main.(*ledger).balance", 6)
		equal(t, "what they wait on, with no source", fmt.Sprint(waiters.WaitsOn), "[initial(l).mu]")
		_, stderr, status := r.Output("upload-source", "--server", r.URL, path, "--source", rig.Source("crowd"))
		equal(t, stderr, status, 0)
		all, waiters := parkedIn(r, "main.(*ledger).balance", 6)
		equal(t, "processes", len(waiters.Processes), 3)
		equal(t, "examples", len(waiters.Examples), 1)
		equal(t, "what they wait on", fmt.Sprint(waiters.WaitsOn), "[l.mu]")
		equal(t, "labels", fmt.Sprint(waiters.Labels), "[{tenant \x1b[2Jacme 6}]")
		for _, w := range all.Waits[:3] {
			equal(t, "a wait", fmt.Sprint(w.Name, " ", w.Count), "l.mu 2")
			equal(t, "its likeliest holder", w.PossibleHolders[0].Frame.Line, fixture.Line(t, rig.Source("crowd/main.go"), "holds"))
		}
		stdout, _, status := r.Output("goroutines", "--server", r.URL, "--pid", fmt.Sprint(odd.PID), "post|balance")
		equal(t, "status", status, 0)
		contains(t, stdout, "2 waiting on l.mu", "possible holder: goroutine", `customer string = "Ada of us"`, "redacted", "3 goroutines in 2 groups")
		equal(t, "traps", odd.Traps(), 0)
	})

	t.Run("the host's rules hold", func(t *testing.T) {
		status, reply := r.Do("POST", "/eval", rig.JSON{"target": target, "expressions": []string{"1", "os.Args"}})
		equal(t, "status", status, http.StatusUnprocessableEntity)
		contains(t, string(reply), `"code":"redacted"`, `"field":"expressions[1]"`)
		_, reading := parkedIn(r, "os.(*File).Read", 3)
		for _, f := range reading.Examples[0].Stack {
			if strings.HasPrefix(f.Function, "os.") && (f.Variables != nil || f.Unavailable.Code != probes.Redacted) {
				t.Errorf("a forbidden frame is %+v", f)
			}
		}
		unselected := r.Run(crowd(r, fixture.Build(t, rig.Source("crowd")), "eu"))
		unselected.Ask("spawn 0")
		status, reply = r.Do("POST", "/goroutines", rig.JSON{"target": rig.JSON{"pid": unselected.PID}})
		equal(t, "status", status, http.StatusUnprocessableEntity)
		contains(t, string(reply), `"code":"no_target"`)
	})

	t.Run("a token's limits hold, and each look is audited", func(t *testing.T) {
		for name, want := range map[string]string{"crowd": "<nil>", "shop": "forbidden"} {
			token := rig.Call[probes.Token](r, http.StatusCreated, "POST", "/tokens", probes.NewToken{Name: name, Role: probes.RoleProber, Services: []string{name}})
			c := client.New(r.URL, token.Secret, nil)
			_, evalErr := c.Eval(t.Context(), probes.EvalRequest{Target: target, Expressions: []string{"config.Region"}, Limits: probes.DefaultLimits()})
			_, stacksErr := c.Goroutines(t.Context(), probes.GoroutinesRequest{Target: target, Limits: probes.DefaultLimits()})
			equal(t, name, code(evalErr)+" "+code(stacksErr), want+" "+want)
		}
		var events []string
		for _, e := range rig.List[probes.Event](r, "/audit") {
			if e.Actor == "crowd" || e.Actor == "shop" {
				events = append(events, fmt.Sprint(e.Actor, " ", e.Action, " ", strings.Contains(e.Detail, "config.Region")))
			}
		}
		equal(t, "events", strings.Join(events, ", "), "crowd process.goroutines false, crowd process.eval true")
	})

	t.Run("a process with no answer is named", func(t *testing.T) {
		stripped := r.StartCommand(crowd(r, r.Install("crowd", fixture.Stripped()), "eu"))
		stripped.Ask("spawn 8")
		e := rig.Call[probes.Evaluation](r, http.StatusOK, "POST", "/eval", rig.JSON{"target": target, "expressions": []string{"config"}})
		if len(e.Items) != 3 || len(e.Missing) != 1 || e.Missing[0].PID != stripped.PID || e.Missing[0].Code != probes.NoDebugInfo {
			t.Errorf("got %d items, and missing %+v", len(e.Items), e.Missing)
		}
		all, _ := parkedIn(r, "main.(*ledger).balance", 8)
		contains(t, fmt.Sprint(all.Warnings), "is stripped")
		few := rig.Call[probes.Goroutines](r, http.StatusOK, "POST", "/goroutines", rig.JSON{"target": target, "limits": rig.JSON{"instances": 1}})
		equal(t, "read and missing", fmt.Sprint(len(few.Processes), len(few.Missing)), "1 3")
	})

	t.Run("mistakes are refused by name", func(t *testing.T) {
		for body, want := range map[string]string{
			`/eval {"target":{"service":"crowd"}}`:                                           `"field":"expressions"`,
			`/eval {"target":{"service":"crowd"},"expressions":["confg"]}`:                   "did you mean config?",
			`/eval {"target":{"service":"crowds"},"expressions":["1"]}`:                      `"suggestions":["crowd"]`,
			`/eval {"expressions":["1"]}`:                                                    `"field":"target"`,
			`/eval {"target":{"service":"crowd"},"expressions":["1"],"limits":{"depth":99}}`: `"field":"limits.depth"`,
			`/goroutines {"target":{"service":"crowd"},"function_pattern":"("}`:              `"field":"function_pattern"`,
			`/goroutines {"target":{"service":"crowd"},"examples":11}`:                       `"field":"examples"`,
		} {
			route, text, _ := strings.Cut(body, " ")
			status, reply := r.Do("POST", route, json.RawMessage(text))
			equal(t, body, status, http.StatusUnprocessableEntity)
			contains(t, string(reply), want)
		}
	})
}

func code(err error) string {
	if e, ok := errors.AsType[*client.Error](err); ok {
		return string(e.Refusal.Code)
	}
	return fmt.Sprint(err)
}

func TestAProcessIsLookedIntoWithNoServer(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	subject := r.Run(crowd(r, r.Install("crowd"), "eu"))
	subject.Ask("spawn 8")
	run := func(args ...string) (stdout, stderr string, status int) {
		return r.Output(append(args, "--pid", fmt.Sprint(subject.PID))...)
	}
	stdout, _, _ := run("eval", "config.Region", "len(config.Limits)")
	equal(t, "values", stdout, "config.Region string = \"eu\"\nlen(config.Limits) int = 2\n")
	stdout, _, _ = run("eval", "config", "--json", "--redact", "region")
	if strings.Contains(stdout, `"eu"`) || !json.Valid([]byte(stdout)) {
		t.Errorf("with --redact region: %s", stdout)
	}
	display := r.Path("display.yaml")
	rig.Must(t, os.WriteFile(display, []byte("main.settings: 'in {Region}'\n"), 0o644))
	stdout, _, _ = run("eval", "config", "--display", display, "--brief", "--json")
	if !strings.Contains(stdout, "in eu") || strings.Contains(stdout, "children") {
		t.Errorf("with --display and --brief: %s", stdout)
	}
	stdout = rig.Eventually(t, "the goroutines to wait", func() string {
		stdout, _, _ := run("goroutines", "--variables")
		return stdout
	}, func(text string) bool {
		return strings.Contains(text, "2 goroutines  select on ctx.Done()") && !strings.Contains(text, "runn")
	})
	contains(t, stdout, "4 goroutines  chan receive on l.jobs", "started by main.(*ledger).spawn", `"Ada of eu"`, "10 goroutines in 5 groups")

	subject.Kill()
	_, stderr, status := run("goroutines")
	equal(t, "status", status, 1)
	contains(t, stderr, "no process with pid")
	subject = r.Run(exec.Command("cat"))
	subject.Ask("started")
	_, stderr, _ = run("eval", "config")
	contains(t, stderr, "not a running Go program")
}
