package capture

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// call writes a call as "args -> results", or with how else it ended.
func call(s *probes.Snapshot) string {
	end := direct.RenderAll(s.Results)
	if s.Outcome != probes.Returned {
		end = string(s.Outcome)
	}
	if s.Panic != nil {
		end += " " + direct.Render(*s.Panic)
	}
	return direct.RenderAll(s.Args) + " -> " + end
}

func watches(s *probes.Snapshot) string { return direct.RenderAll(s.Watches) }

func settled(t *testing.T, target *direct.Target, p *direct.Probe, want bpf.Counters) {
	t.Helper()
	got := p.Counters()
	got.Traps, got.Spent, got.LastReason = 0, 0, 0
	if u := target.Runtime.Usage(); got != want || u.Calls != 0 || u.Chunks != 0 {
		t.Errorf("counters %+v, want %+v; the kernel holds %+v", got, want, u)
	}
}

func TestCallHasArgumentsResultsAndItsReturn(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "halve", When: "n == 3 || n == 8"})
	before := time.Now()
	target.Run("halve")
	same(t, each(p.Snapshots, call), []string{`n=3 label="n3" -> r0=0 r1=‹odd›`, `n=8 label="n8" -> r0=4 r1=nil`})
	settled(t, target, p, bpf.Counters{Hits: 10, Filtered: 8, Captured: 2})
	for i, marker := range []string{"halve fails", "halve succeeds"} {
		s := p.Snapshots[i]
		if want := fixture.Line(t, "testdata/zoo/calls.go", marker); s.ReturnLine != want {
			t.Errorf("returned at line %d, want %d", s.ReturnLine, want)
		}
		if s.Goroutine != 1 || s.DurationNS <= 0 || s.Time.Before(before.Add(-time.Second)) || s.Time.After(time.Now()) {
			t.Errorf("goroutine %d, duration %d, time %v", s.Goroutine, s.DurationNS, s.Time)
		}
		var stack []string
		for _, f := range s.Stack {
			stack = append(stack, f.Function)
		}
		if len(stack) != 5 || stack[0] != "main.halve" || !slices.Equal(stack[2:], []string{"main.main", "runtime.main", "runtime.goexit"}) {
			t.Errorf("stack %q", stack)
		}
	}
}

func TestCallsPairAcrossStackGrowthRecursionAndThreads(t *testing.T) {
	for name, when := range map[string]string{"sent at entry": "", "held until the return": "result(0) >= n"} {
		t.Run(name, func(t *testing.T) {
			target := zoo(t)
			p := target.Attach(probes.Spec{Function: "main.descend", When: when})
			target.Run("descend")
			settled(t, target, p, bpf.Counters{Hits: 8 * 201, Captured: 8 * 201})
			goroutines := map[uint64]int{}
			for _, s := range p.Snapshots {
				goroutines[s.Goroutine]++
				n, _ := strconv.Atoi(*s.Args[0].Value)
				if got, want := call(s), fmt.Sprintf("n=%d -> r0=%d", n, n*(n+1)/2); got != want || n < 130 && !s.StackTruncated || n > 140 && s.StackTruncated {
					t.Fatalf("got %s, want %s; stack of %d, truncated: %t", got, want, len(s.Stack), s.StackTruncated)
				}
			}
			if len(goroutines) != 8 {
				t.Errorf("by goroutine: %v", goroutines)
			}
		})
	}
}

func TestArgumentsInRegistersAndOnTheStack(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{FunctionPattern: `^main\.(nothing|many|blank)$`})
	target.Run("signatures")
	same(t, each(p.Snapshots, call), []string{" -> ", `a=1 b=2 c=3 d=4 e=5 f=6 g=7 h=-8 s="s" list=[9 10] k=11 last=-12 -> x=[10 -12] y="s!"`, "p0=13 last=14 -> r0=14"})
}

func TestArgumentsAreAsTheyWereAtEntry(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{
		Function: "main.rename", When: `result(0) && p.N == 1 && strings.HasPrefix(result(1), name)`,
		Watch: []string{"p.N", "len(result(1)) - len(name)", "counter"},
	})
	target.Run("rename")
	same(t, each(p.Snapshots, call), []string{`p=&{N:1 Next:nil} name="b" -> r0=true r1="b?"`})
	same(t, each(p.Snapshots, watches), []string{"p.N=1 len(result(1)) - len(name)=1 counter=41"})
}

func TestSuccessesUseNoTokens(t *testing.T) {
	target := zoo(t)
	limits := probes.DefaultLimits()
	limits.Rate, limits.Burst = 1e-3, 1
	p := target.Attach(probes.Spec{Function: "main.halve", When: "failed()", Limits: limits})
	target.Run("one failure")
	same(t, each(p.Snapshots, call), []string{`n=30001 label="" -> r0=0 r1=‹odd›`})
	settled(t, target, p, bpf.Counters{Hits: 20000, Filtered: 19999, Captured: 1})
}

func TestSlowCallsOnly(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "main.nap", When: "duration() > 250*time.Millisecond", Log: "slept {d} {{sic}}"})
	target.Run("nap")
	same(t, each(p.Snapshots, func(s *probes.Snapshot) string { return s.Message + direct.RenderAll(s.Args) }), []string{"slept 300ms {sic}"})
}

func TestPanicsEndTheCallsThatTheyUnwind(t *testing.T) {
	for name, when := range map[string]string{"sent": "", "held": "panicked() || duration() > 0"} {
		t.Run(name, func(t *testing.T) {
			target := zoo(t)
			p := target.Attach(probes.Spec{FunctionPattern: `^main\.(explode|survive|load)$`, When: when})
			target.Run("panic")
			same(t, each(p.Snapshots, call), []string{
				"n=0 -> panicked ‹boom: odd›", "n=1 -> panicked ‹boom: odd›", "n=2 -> panicked ‹boom: odd›", "n=2 -> result=-1",
				"p=nil -> panicked ‹runtime error: invalid memory address or nil pointer dereference›",
			})
			settled(t, target, p, bpf.Counters{Hits: 5, Captured: 5})
			target.Run("crash")
			same(t, each(p.Snapshots, call), []string{"n=0 -> panicked ‹boom: odd›"})
		})
	}
}

func TestCallsThatNeverReturnLeaveNothing(t *testing.T) {
	target := zoo(t)
	sent := target.Attach(probes.Spec{FunctionPattern: `^main\.(leave|wait)$`})
	held := target.Attach(probes.Spec{FunctionPattern: `^main\.(leave|wait)$`, When: "panicked()"})
	outcome := func(s *probes.Snapshot) string { return s.Function + " " + string(s.Outcome) }
	target.Run("goexit")
	same(t, each(sent.Snapshots, outcome), []string{"main.leave unfinished"})
	target.Run("wait")
	if err := target.Runtime.Expire(time.Hour); err != nil || sent.Counters().Open != 1 {
		t.Fatalf("a young call was expired: %v", err)
	}
	if err := target.Runtime.Expire(0); err != nil {
		t.Fatal(err)
	}
	target.Collect()
	same(t, each(sent.Snapshots, outcome), []string{"main.wait unfinished"})
	settled(t, target, sent, bpf.Counters{Hits: 2, Captured: 2})
	settled(t, target, held, bpf.Counters{Hits: 2, Unevaluated: 2})
}

func TestFloatsComeFromTheFrameOrSayWhyNot(t *testing.T) {
	target := zoo(t)
	calls := target.Attach(probes.Spec{FunctionPattern: `^main\.(spilled|spilledLater|unspilled|reloaded)$`})
	entries := target.Attach(probes.Spec{Function: "main.spilled", At: probes.AtEntry, When: "price > 1"})
	target.Run("floats")
	// Which floats reach the frame is up to the compiler, but each is right or says so.
	right := []string{"price=2.5 n=3 -> r0=110", "price=0.5 n=4 -> r0=22.5", "price=0.25 n=&0 -> ", "a=2 b=3 -> r0=6", "n=3 -> r0=0.75"}
	got := each(calls.Snapshots, call)
	spillsToCaller := fixture.GoMinor() > 21 // before, an argument is spilled to a slot that is gone by the return
	for i := range min(len(got), len(right)) {
		words, rightWords := strings.Split(got[i], " "), strings.Split(right[i], " ")
		for j, word := range words {
			if name, hidden := strings.CutSuffix(word, "<float_register>"); hidden && (name != "price=" || i == 2 && !spillsToCaller) {
				words[j] = rightWords[j]
			}
		}
		got[i] = strings.Join(words, " ")
	}
	same(t, got, right)
	same(t, each(entries.Snapshots, func(s *probes.Snapshot) string { return direct.RenderAll(s.Args) }), []string{"price=2.5 n=3"})
	if spillsToCaller {
		late := target.Attach(probes.Spec{Function: "main.spilledLater", When: "price == 0.25", Log: "{price}"})
		target.Run("floats")
		same(t, each(late.Snapshots, func(s *probes.Snapshot) string { return s.Message }), []string{"0.25"})
	}
}

func TestOneHugeArgumentCrowdsOutNothing(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "main.crowd", Watch: []string{"big[99][9]"}})
	target.Run("crowd")
	s := p.Snapshots[0]
	same(t, []string{direct.RenderAll(s.Args[1:]), direct.Render(s.Watches[0])},
		[]string{`small=&{base:{ID:1} point:&{X:2 Y:3} Name:"small"} after=["a" "b"]`, `"` + strings.Repeat("x", 250) + `"`})
	if big := direct.Render(s.Args[0]); !strings.HasPrefix(big, `&[["xxx`) || !strings.Contains(big, "<size_limit>") || strings.Contains(big, "<unreadable>") {
		t.Errorf("big = %.100s … %s", big, big[max(0, len(big)-100):])
	}
}

func TestACallsTimeAndDurationSpanWhatItDid(t *testing.T) {
	for name, when := range map[string]string{"sent at entry": "", "held until the return": "now > 0"} {
		t.Run(name, func(t *testing.T) {
			target := zoo(t)
			p := target.Attach(probes.Spec{Function: "main.stamp", When: when})
			target.Run("stamp")
			if len(p.Snapshots) != 5 {
				t.Fatalf("%d snapshots", len(p.Snapshots))
			}
			for _, s := range p.Snapshots {
				const slack = 2000 // between two processes' readings of the clock
				now, err := strconv.ParseInt(strings.TrimPrefix(direct.RenderAll(s.Results), "now="), 10, 64)
				if in := now - s.Time.UnixNano(); err != nil || in < -slack || in > s.DurationNS+slack {
					t.Errorf("it read the clock %d ns into a call of %d ns (%v)", in, s.DurationNS, err)
				}
			}
		})
	}
}
