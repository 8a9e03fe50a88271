package follow

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/oneline"
	"github.com/borescope/borescope/probes"
)

func orders(t *testing.T) *direct.Target {
	return direct.Open(t, fixture.Build(t, "testdata/orders")).Start(t)
}

// listing writes steps as the text of their lines, with what each assigned, and calls under them.
func listing(t *testing.T, steps []probes.Step, indent string) string {
	text, err := os.ReadFile("testdata/orders/main.go")
	rig.Must(t, err)
	code := strings.Split(string(text), "\n")
	var b strings.Builder
	for _, s := range steps {
		if s.Skipped != nil {
			fmt.Fprintf(&b, "%s(%d rounds of %d steps)\n", indent, s.Skipped.Rounds, s.Skipped.Steps)
		}
		c := s.Call
		if c == nil {
			b.WriteString(strings.TrimRight(indent+strings.TrimSpace(code[s.Line-1])+" | "+oneline.Values(s.Changed), " |") + "\n")
			continue
		}
		end := oneline.Values(c.Results)
		if c.Outcome != probes.Returned {
			end = string(c.Outcome)
		} else if c.Inlined {
			end = "inlined"
		}
		args := slices.DeleteFunc(slices.Clone(c.Args), func(v probes.Value) bool { return v.Name == "wg" })
		mark := map[bool]string{false: ">", true: "> go"}[c.Go]
		head := fmt.Sprintf("%s%s %s(%s) %s", indent, mark, strings.TrimPrefix(c.Function, "main."), oneline.Values(args), end)
		b.WriteString(strings.TrimRight(head, " ") + "\n" + listing(t, c.Steps, indent+"  "))
	}
	return b.String()
}

func only(t *testing.T, p *direct.Probe) *probes.Snapshot {
	t.Helper()
	if len(p.Snapshots) != 1 {
		t.Fatalf("%d recordings, want one; %+v", len(p.Snapshots), p.Counters())
	}
	return p.Snapshots[0]
}

func TestRecordingsAreWhatTheSourceDoes(t *testing.T) {
	target := orders(t)
	for _, c := range []struct {
		command string
		record  probes.Record
		want    string
	}{
		{"total 2", probes.Record{Lines: true, Calls: 2}, `
sum := 0 | sum=0
for i := 0; i < n; i++ { | i=0
if i == 500 {
sum += price(i) | sum=1
> price(n=0) r0=1
  cents := double(n) | cents=0
  > double(n=0) r0=0
  return cents + 1
for i := 0; i < n; i++ { | i=1
if i == 500 {
sum += price(i) | sum=4
> price(n=1) r0=3
  cents := double(n) | cents=2
  > double(n=1) r0=2
  return cents + 1
return sum`},
		{"total 2", probes.Record{Calls: 1}, `
> price(n=0) r0=1
> price(n=1) r0=3`},
		{"parse -", probes.Record{Lines: true}, `
if text == "" {
return 0, errEmpty`},
		{"parse 21", probes.Record{Lines: true, Calls: 1}, `
if text == "" {
n, err := strconv.Atoi(text) | n=21 err=nil
> strconv.Atoi(s="21") r0=21 r1=nil
if err != nil {
return double(n), nil
> double(n=21) r0=42`},
		{"inlines 20", probes.DefaultRecord(), `
a := less(n) | a=15
> less(n=20) inlined
  keep(n)
  > keep(n=20)
  return n - 5
b := less(a) | b=10
> less(n=15) inlined
  keep(n)
  > keep(n=15)
  return n - 5
return a + b`},
		{"charge 0", probes.DefaultRecord(), `
fee := r.of(200) | fee=207
> flat.of(f={fee:7} cents=200) r0=207
  return f.fee + cents
return then(fee)
> double(n=207) r0=414`},
		{"charge 1", probes.DefaultRecord(), `
fee := r.of(200) | fee=100
> (*percent).of(p=&{share:50} cents=200) r0=100
  part := cents * p.share | part=10000
  return part / 100
return then(fee)
> double(n=100) r0=200`},
		{"guarded 4", probes.DefaultRecord(), `
defer func() {
n = divide(12, b) | n=3
> divide(a=12 b=4) r0=3
  defer keep(b)
  return a / b
  > keep(n=4)
return n, nil
> guarded.func1()
  if recover() != nil {`},
		{"guarded 0", probes.DefaultRecord(), `
defer func() {
n = divide(12, b)
> divide(a=12 b=0) panicked
  defer keep(b)
  return a / b
  > keep(n=0)
> guarded.func1()
  if recover() != nil {
  err = errEmpty | err=‹empty›
  keep(0)
  > keep(n=0)`},
		{"unguarded 0", probes.Record{Lines: true, Calls: 1}, `
return divide(12, b)
> divide(a=12 b=0) panicked`},
		{"fanOut 5", probes.Record{Calls: 2}, `
> sync.(*WaitGroup).Add(delta=1)
> go work(n=5)
  > keep(n=5)
  > sync.(*WaitGroup).Add(delta=-1)
> sync.(*WaitGroup).Wait()
> go fanOut.func1()
  > double(n=5) r0=10`},
		{"factorial 4", probes.DefaultRecord(), `
if n <= 1 {
return n * factorial(n-1)
> factorial(n=3) r0=6
  if n <= 1 {
  return n * factorial(n-1)
  > factorial(n=2) r0=2`},
		{"sorted", probes.Record{Lines: true}, `
sort.Ints(list) | list=[1 2 3]
return list[0]`},
		{"login", probes.DefaultRecord(), `
n := digest(user) | n=3
> digest(data="ann") r0=3
  trimmed := strings.TrimSpace(data) | trimmed="ann"
  > strings.TrimSpace(s="ann") r0="ann"
  return len(trimmed)
n += digest(password) | n=10
> digest(data=<redacted>) r0=7
  trimmed := strings.TrimSpace(data) | trimmed=<redacted>
  > strings.TrimSpace(s=<redacted>) r0=<redacted>
  return len(trimmed)
return n`},
	} {
		function, _, _ := strings.Cut(c.command, " ")
		p := target.Attach(probes.Spec{Function: "main." + function, Record: &c.record})
		target.Run(c.command)
		s := only(t, p)
		if fixture.GoMinor() < 23 { // which does not say where a closure has what it captured
			c.want = strings.Replace(c.want, "errEmpty | err=‹empty›", "errEmpty | err=<optimized_out>", 1)
		}
		if got := listing(t, s.Steps, ""); got != c.want[1:]+"\n" || s.StepsTruncated {
			t.Errorf("%s, %+v: cut by %v, unseen %v; got:\n%s\nwant:%s", c.command, c.record, s.StepsCut, s.Unseen, got, c.want)
		}
		if marks := p.Counters().Marks; marks != 0 {
			t.Errorf("%s: %d goroutines are still followed", c.command, marks)
		}
		p.StopHits()
	}
}

func TestConditionChoosesTheCallByItsArgumentsOrItsEnd(t *testing.T) {
	target := orders(t)
	for when, want := range map[string]string{`text == "2"`: `text="2"`, "failed()": `text="x"`, "result(0) == 6": `text="3"`} {
		p := target.Attach(probes.Spec{Function: "main.parse", When: when, Record: &probes.Record{}})
		var got []*probes.Snapshot
		for _, text := range []string{"1", "2", "x", "3"} {
			target.Run("parse", text)
			got = append(got, p.Snapshots...)
		}
		if len(got) != 1 || oneline.Values(got[0].Args) != want || oneline.Values(got[0].Steps[2].Call.Args) != "s"+want[4:] {
			t.Errorf("when %s: %d recordings, want that of %s", when, len(got), want)
		}
		if c := p.Counters(); c.Hits != 4 || c.Filtered != 3 || c.Marks != 0 {
			t.Errorf("when %s: %+v", when, c)
		}
	}
}

func TestCallThatPanicsIsChosenAndItsCalleeHasTheValue(t *testing.T) {
	target := orders(t)
	p := target.Attach(probes.Spec{Function: "main.unguarded", When: "panicked()", Record: &probes.Record{}})
	target.Run("unguarded 1")
	target.Run("unguarded 0")
	s := only(t, p)
	if callee := s.Steps[1].Call; s.StepsTruncated || s.Outcome != probes.Panicked || !strings.Contains(oneline.Value(*callee.Panic), "divide by zero") {
		t.Errorf("%s, cut by %v; its callee: %+v", s.Outcome, s.StepsCut, callee)
	}
}

func TestConcurrentCallsNeverMix(t *testing.T) {
	target := orders(t)
	const calls = 30
	p := target.Attach(probes.Spec{Function: "main.slow", When: "duration() > 0", Record: &probes.Record{Lines: true, Calls: 3}})
	target.Run("together", calls)
	seen := map[string]bool{}
	for _, s := range p.Snapshots {
		ms := *s.Args[0].Value
		waited := s.Steps[3].Call
		if got := *waited.Args[0].Value; got != ms+"000000" || waited.Goroutine != s.Goroutine {
			t.Errorf("slow(%s) on goroutine %d waited %s on %d", ms, s.Goroutine, got, waited.Goroutine)
		}
		if got, want := listing(t, s.Steps[:2], ""), listing(t, p.Snapshots[0].Steps[:2], ""); got != want || s.StepsTruncated {
			t.Errorf("slow(%s) has other steps:\n%s\nthan the first:\n%s", ms, got, want)
		}
		seen[ms] = true
	}
	if len(seen) != calls {
		t.Errorf("%d calls were recorded, want %d", len(seen), calls)
	}
}

func TestTimesAreInOrderAndLeaveOutTheTraps(t *testing.T) {
	target := orders(t)
	p := target.Attach(probes.Spec{Function: "main.slow", Record: &probes.Record{}})
	began := time.Now()
	target.Run("slow 30")
	took, s := time.Since(began), only(t, p)
	var at int64
	for _, step := range s.Steps {
		if step.AtNS < at || step.AtNS > s.DurationNS {
			t.Errorf("line %d is at %d ns, after %d and in a call of %d", step.Line, step.AtNS, at, s.DurationNS)
		}
		if at = step.AtNS; step.Call != nil {
			at += step.Call.DurationNS
		}
	}
	if waited := time.Duration(s.Steps[3].Call.DurationNS); waited < 30*time.Millisecond || s.TrapsNS <= 0 || time.Duration(s.DurationNS+s.TrapsNS) > took {
		t.Errorf("it waited %v in a call of %d ns and %d of traps, all within %v", waited, s.DurationNS, s.TrapsNS, took)
	}
}

func TestWithoutSourceARecordingHasItsCallsAndSaysWhyNoLines(t *testing.T) {
	target := direct.Open(t, fixture.Build(t, "testdata/orders")).Start(t)
	target.Options.Source = nil
	p := target.Attach(probes.Spec{Function: "main.charge", Record: &probes.Record{}})
	target.Run("charge 1")
	s := only(t, p)
	got := listing(t, s.Steps[:1], "")
	if got != "> (*percent).of(p=&{share:50} cents=200) r0=100\n" || len(s.Unseen) == 0 || s.Unseen[0].Lines != nil || len(p.Plan.Warnings) != 1 {
		t.Errorf("got %s; unseen %v; warnings %v", got, s.Unseen, p.Plan.Warnings)
	}
}

func TestRecordingWithinAnotherCall(t *testing.T) {
	target := orders(t)
	p := target.Attach(probes.Spec{Function: "main.total", Record: &probes.Record{Calls: 1}, Within: &probes.Within{Function: "main.slow", When: "ms == 3"}})
	target.Run("together 6")
	if s := only(t, p); len(s.Steps) != 20 {
		t.Errorf("%d steps, want its 20 calls", len(s.Steps))
	}
}
