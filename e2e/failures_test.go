package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// fail has testdata/failing make its calls, and returns how many of them failed and how many it made in a second.
func fail(t testing.TB, program *rig.Program, rate, calls, every int, flood bool) (failures int, reached float64) {
	t.Helper()
	var seconds float64
	_, err := fmt.Sscan(program.Ask("%d %d %d %v", rate, calls, every, flood), &failures, &seconds)
	rig.Must(t, err)
	return failures, float64(calls) / seconds
}

// withText counts a probe's snapshots whose error starts with a text.
func withText(r *rig.Rig, probe *rig.Probe, text string) (n int) {
	for _, s := range rig.List[probes.Snapshot](r, "/probes/"+probe.ID+"/snapshots") {
		failure := s.Error
		if len(s.Results) > 0 {
			failure = &s.Results[len(s.Results)-1]
		}
		if failure != nil && strings.HasPrefix(failure.Display, text) {
			n++
		}
	}
	return n
}

var roomyRate = rig.JSON{"rate": 20, "burst": 20}

func TestRareFailuresOfAHotFunctionAreAllCaught(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "--cpu-budget", "1")
	program := r.Start("failing")
	probe := program.Probe(rig.JSON{"function": "main.charge", "when": "failed()", "limits": roomyRate})
	failures, _ := fail(t, program, 100_000, 200_000, 20_000, false)

	status := probe.Await("every failure", func(p probes.Probe) bool { return p.Counts.Stored == uint64(failures) && rig.AddsUp(p.Counts) })
	equal(t, "coverage", status.Coverage, 1)
	equal(t, "most calls were not trapped", status.Counts.Hits < 100_000, true)
	equal(t, "the bound on calls holds", status.Calls.AtLeast <= 200_000, true)
	for _, s := range probe.Snapshots(failures) {
		equal(t, "the error", rig.Find(t, s, "r1").Display, "call "+rig.Text(t, s, "n")+" is declined")
	}
}

func TestAStatementThatPanicsBeforeItHasItsErrorLosesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	program := r.Start("failing")
	probe := program.Probe(rig.JSON{"on": "error", "limits": roomyRate})
	fail(t, program, 0, 5, 0, false)
	fail(t, program, 0, 0, 0, false)
	equal(t, "the counts", probe.Counts(2), probes.Counts{Hits: 2, Filtered: 1, Stored: 1})
}

func TestAHotPlaceIsSampledAloneAndNamed(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]rig.JSON{
		"errors":  {"on": "error"},
		"pattern": {"function_pattern": `^main\.(charge|read|audit)$`, "when": "failed()"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, "--cpu-budget", "1")
			program := r.Start("failing")
			spec["limits"] = roomyRate
			probe := program.Probe(spec)
			// On a loaded machine a split can take longer than its run may stay armed, so it comes first.
			rig.Until(t, "the flood to be sampled", func() bool {
				fail(t, program, 50_000, 20_000, 1<<30, true)
				sampled := probe.Now().Sampled
				return len(sampled) == 1 && strings.HasPrefix(sampled[0], "main.read at line")
			})
			equal(t, "the diagnosis names it", strings.Contains(probe.Now().Diagnosis.Text, "main.read at line"), true)

			failures, _ := fail(t, program, 50_000, 60_000, 15_000, true)
			for _, text := range []string{"call ", "the disk has gone", "cold"} {
				rig.Eventually(t, "every error with "+text, func() int { return withText(r, probe, text) }, func(n int) bool { return n == failures })
			}
		})
	}
}

func TestErrorsAreGroupedOverRESTAndInATerminal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	program := r.Start("failing")
	probe := program.Probe(rig.JSON{"on": " Error ", "limits": rig.JSON{"rate": 100, "burst": 100}})
	equal(t, "the default frames", probe.Now().Limits.Frames, 3)
	trace := r.Run(r.Borescope("trace", "--pid", fmt.Sprint(program.PID), "--errors", "--allow", "already_traced", "--count", "6"))
	trace.Logged("attached to process")
	fail(t, program, 1000, 30, 10, false)

	probe.Snapshots(6)
	groups := rig.List[probes.Group](r, "/probes/"+probe.ID+"/groups")
	var got []string
	for _, g := range groups {
		newest := rig.Call[probes.Snapshot](r, http.StatusOK, http.MethodGet, "/snapshots/"+g.Snapshot, nil)
		equal(t, "the function of a group's snapshot", newest.Function, g.Function)
		got = append(got, fmt.Sprint(g.Function, " ", g.Type, " ", g.Text, " ", g.Count, " ", g.Builds[0].Build == program.Listed.Build))
	}
	equal(t, "the groups", strings.Join(got, "; "), "main.audit *errors.errorString cold 3 true; main.charge *errors.errorString call 29 is declined 3 true")
	listed, _, _ := r.Output("probe", "groups", probe.ID, "--server", r.URL)
	equal(t, "trace's status", trace.Wait(), 0)
	for _, text := range []string{listed, trace.Stderr()} {
		equal(t, "a group in "+text, strings.Contains(text, "3  main.charge  main.go:"), true)
	}
	equal(t, "a caller in "+trace.Stdout(), strings.Contains(trace.Stdout(), "from main.main main.go:"), true)

	probe.Patch(rig.JSON{"limits": rig.JSON{"frames": 0}})
	probe.Patch(rig.JSON{"when": "error != io.EOF"})
	equal(t, "the frames that were asked for", probe.Now().Limits.Frames, 0)
	status, _ := r.Do(http.MethodPatch, "/probes/"+probe.ID, rig.JSON{"on": "panic"})
	equal(t, "an edit of on", status, http.StatusUnprocessableEntity)
	for _, wrong := range []rig.JSON{
		{"on": "errors"}, {"on": "panic", "function": "main.charge"}, {"on": "error", "file": "main.go", "line": 20},
		{"on": "error", "at": "entry"}, {"on": "error", "limits": rig.JSON{"frames": 17}},
	} {
		equal(t, fmt.Sprint(wrong), r.Refusal(program.Spec(wrong)).Code, probes.Invalid)
	}
}

// BenchmarkRareFailure has one call in 50,000 fail, at 200,000 calls a second, under default limits and budgets.
func BenchmarkRareFailure(b *testing.B) {
	for name, spec := range map[string]rig.JSON{"failed": {"function": "main.charge", "when": "failed()"}, "on-error": {"on": "error", "function": "main.charge"}} {
		b.Run(name, func(b *testing.B) {
			r := rig.New(b, "--cpu-budget", "1")
			program := r.Start("failing")
			probe := program.Probe(spec)
			failures, reached := fail(b, program, 200_000, 3_000_000, 50_000, false)
			probe.Patch(rig.JSON{"paused": true})
			awaitEmptyMaps(r)
			r.Agent.Stop()
			// Four failures a second are more than the default rate stores.
			c := probe.Await("the counts to add up", func(p probes.Probe) bool { return rig.AddsUp(p.Counts) }).Counts
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(failures), "failures")
			b.ReportMetric(float64(c.Stored+c.RateLimited), "caught")
			b.ReportMetric(reached, "calls/s")
		})
	}
}

// BenchmarkCatchingErrors saturates a net/http server that has no failures, under a probe on errors,
// beside an unprobed twin that is under load at the same time. Noise is the same with no probe.
func BenchmarkCatchingErrors(b *testing.B) {
	const span = 2 * time.Second
	r := rig.New(b, "--cpu-budget", "1")
	api := r.Start("api")
	clients, twin := dialPrices(b, api.Line()), dialPrices(b, r.Run(exec.Command(rig.Empty(b).Install("api"))).Line())
	besideTwin := func() float64 {
		var twinRate float64
		var both sync.WaitGroup
		both.Go(func() { twinRate, _ = load(b, twin, span) })
		rate, _ := load(b, clients, span)
		both.Wait()
		return 100 * rate / twinRate
	}
	var probed, noise, coverage, cost []float64
	for range 25 { // since the aim is finer than one round's noise
		probe := api.Probe(rig.JSON{"on": "error"})
		load(b, clients, span/2)
		before := probe.Now().CPUSeconds
		probed = append(probed, besideTwin())
		status := probe.Now()
		coverage, cost = append(coverage, status.Coverage), append(cost, 100*(status.CPUSeconds-before)/span.Seconds())
		probe.Delete()
		awaitEmptyMaps(r)
		noise = append(noise, besideTwin())
	}
	reportRounds(b, "%-of-throughput", probed)
	reportRounds(b, "noise-%-of-throughput", noise)
	reportRounds(b, "coverage", coverage)
	reportRounds(b, "traps-%-of-a-core", cost)
}

// Each of these is about the length of a real function, and two of three deal with errors.
var largeModuleBodies = []string{
	`n, err := strconv.Atoi(s)
if err != nil {
	return 0, fmt.Errorf("field %q of NAME: %w", s, err)
}
if n > NUMBER {
	return 0, errors.New("NAME is too large")
}
m, err := NEXT(s[1:], k+n)
if err != nil {
	return 0, err
}
return m + n, nil`,
	`if k < 0 {
	return 0, errNegative
}
parts := strings.Split(s, "NAME")
for i, part := range parts {
	m, err := NEXT(part, k-i)
	if err != nil {
		return 0, fmt.Errorf("part %d: %w", i, err)
	}
	k += m
}
return k, nil`,
	`for i := 0; i < len(s); i++ {
	if s[i] == byte(NUMBER&127) {
		k += strings.Count(s[i:], "NAME")
	}
	k = k*31 + int(s[i])
}
return k, nil`,
}

// largeModule writes a program of so many functions, which waits for its input to end.
func largeModule(b *testing.B, functions int) string {
	const perPackage = 250
	dir := filepath.Join(fixture.CacheDir(), "large-module")
	write := func(path, text string) {
		rig.Must(b, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		rig.Must(b, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o644))
	}
	var imports, tables []string
	for p := range functions / perPackage {
		source, names := fmt.Sprintf("package p%d\nimport (\"errors\"; \"fmt\"; \"strconv\"; \"strings\")\nvar errNegative = errors.New(\"negative\")\n", p), []string{}
		for i := range perPackage {
			name := fmt.Sprint("F", i)
			body := strings.NewReplacer("NAME", name, "NUMBER", fmt.Sprint(i), "NEXT", fmt.Sprint("F", (i+1)%perPackage)).Replace(largeModuleBodies[i%3])
			source, names = source+fmt.Sprintf("func %s(s string, k int) (int, error) {\n%s\n}\n", name, body), append(names, name)
		}
		write(fmt.Sprintf("p%d/p.go", p), source+"var All = []func(string, int) (int, error){"+strings.Join(names, ", ")+"}\n")
		imports, tables = append(imports, fmt.Sprintf(`"large/p%d"`, p)), append(tables, fmt.Sprintf("p%d.All", p))
	}
	write("go.mod", "module large\ngo 1.20\n")
	write("main.go", fmt.Sprintf("package main\nimport (\"fmt\"; %s)\nfunc main() { var s string; fmt.Scan(&s); fmt.Println(%s) }\n",
		strings.Join(imports, "; "), strings.Join(tables, ", ")))
	return fixture.Build(b, dir)
}

// BenchmarkCatchingErrorsInALargeModule times a probe from its request until it is active, on a build that
// is indexed: the first on an agent, and the next. Beside it is a pattern over the same 10,000 functions.
func BenchmarkCatchingErrorsInALargeModule(b *testing.B) {
	r := rig.New(b, "--cpu-budget", "1")
	path := r.Path("bin", "large")
	rig.CopyFile(b, largeModule(b, 10_000), path)
	program := r.StartCommand(exec.Command(path))
	timed := func(spec rig.JSON) float64 {
		rig.Call[rig.JSON](r, http.StatusOK, http.MethodPost, "/probes?dry_run=true", program.Spec(rig.JSON{"function": "p0.F0"}))
		began := time.Now()
		probe := program.Probe(spec)
		took := time.Since(began).Seconds()
		probe.Delete()
		awaitEmptyMaps(r)
		return took
	}
	var first, next []float64
	for range rounds {
		first = append(first, timed(rig.JSON{"on": "error"}))
		next = append(next, timed(rig.JSON{"on": "error"}))
		r.Agent.Stop()
		r.StartAgent("--cpu-budget", "1")
		r.Await(program.Child, program.PID)
	}
	pattern := timed(rig.JSON{"function_pattern": "^large/", "when": "failed()"})
	reportRounds(b, "first-s", first)
	reportRounds(b, "next-s", next)
	b.ReportMetric(pattern, "pattern-s")
	b.ReportMetric(slices.Max(first)/pattern, "worst/pattern")
}
