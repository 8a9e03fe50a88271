package look_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// summary has a wait's kind, its count, and the line and certainty of each possible holder.
func summary(w probes.Wait) string {
	text := fmt.Sprint(w.Kind, " ", w.Count)
	for _, h := range w.PossibleHolders {
		text += fmt.Sprintf(", %s:%d %v", path.Base(h.Frame.File), h.Frame.Line, h.Locking)
	}
	return text
}

func TestWaitersAreBroughtTogetherWithPossibleHolders(t *testing.T) {
	t.Parallel()
	line := func(marker string) int { return fixture.Line(t, "testdata/parked/locks.go", marker) }
	eachVariant(t, func(t *testing.T, s *subject) {
		waits := s.goroutines("", 1).Waits
		for name, want := range map[string]string{
			"a.mu":                    fmt.Sprintf("mutex 3, locks.go:%d true", line("holds a.mu")),
			"registry.guard":          fmt.Sprintf("rwmutex 3, locks.go:%d true", line("holds registry.guard")),
			"left":                    fmt.Sprintf("mutex 1, locks.go:%d true", line("holds first")),
			"right":                   fmt.Sprintf("mutex 1, locks.go:%d true", line("holds first")),
			"v.door":                  fmt.Sprintf("mutex 1, locks.go:%d true", line("holds v.door")),
			"v.lid":                   fmt.Sprintf("mutex 1, locks.go:%d true", line("holds v.lid")),
			"cache.shards[150].Mutex": "mutex 1",
			"byTenant[tenant]":        "mutex 1",
			"batch":                   "waitgroup 2",
			"ready":                   "cond 2",
			"p.jobs":                  "channel 4",
			"p.quit":                  "channel 4",
			"never":                   "channel 1", // and more digits
		} {
			if !slices.ContainsFunc(waits, func(w probes.Wait) bool {
				return (w.Name == name || !s.bin.HasDWARF()) && strings.HasPrefix(summary(w), want)
			}) {
				t.Errorf("nothing is named %q and is %q", name, want)
			}
		}
		for _, w := range waits {
			for _, h := range w.PossibleHolders {
				if h.Locking && strings.HasSuffix(h.Frame.Function, ".idle") || strings.HasSuffix(h.Frame.Function, ".read") {
					t.Errorf("%s cannot hold %s", h.Frame.Function, w.Name)
				}
			}
			if t.Failed() {
				t.Log(w.Name, summary(w))
			}
		}
	})
}

func TestTheSourceNamesWhatNoVariableLeadsTo(t *testing.T) {
	t.Parallel()
	eachVariant(t, func(t *testing.T, s *subject) {
		answer := s.goroutines("", 1)
		for function, want := range map[string]string{"main.deliver": "[out]", "main.(*account).withdraw": "[a.audit]"} {
			if got := fmt.Sprint(groupIn(t, answer, function, "chan send").WaitsOn); got != want {
				t.Errorf("%s waits on %s, and want %s", function, got, want)
			}
		}
		// Each has its own name for one channel.
		for function, want := range map[string]string{"main.(*vault).enter": "[stay]", "main.(*vault).peek": "[linger]"} {
			if got := fmt.Sprint(groupIn(t, answer, function, "chan receive").WaitsOn); got != want {
				t.Errorf("%s waits on %s, and want %s", function, got, want)
			}
		}
		addresses := map[string]string{}
		for _, channel := range groupIn(t, answer, "main.choose", "select").Examples[0].WaitsOn {
			addresses[channel.Name] = channel.Address
		}
		got := strings.Join([]string{addresses["a"], addresses["b"], addresses["c"], addresses["d"]}, " ")
		if want := strings.TrimSpace(s.tell("channels")); got != want || len(addresses) != 4 {
			t.Errorf("the select waits on %v, and want %s", addresses, want)
		}
	})
}

func TestLabelsAreCountedAndRedacted(t *testing.T) {
	t.Parallel()
	eachVariant(t, func(t *testing.T, s *subject) {
		g := groupIn(t, s.goroutines("", 1), "main.tenant", "chan receive")
		want := "[{password [redacted] 3} {tenant acme 2} {tenant initech 1}]"
		if got := fmt.Sprint(g.Labels); got != want || g.LabelsTruncated {
			t.Errorf("got %s, and want %s", got, want)
		}
		if got := g.Examples[0].Labels; got["password"] != "[redacted]" || got["tenant"] == "" {
			t.Errorf("the example has %v", got)
		}
	})
}

// The runtime dates a wait from the collection before it began.
func TestAWaitIsNeverOverstated(t *testing.T) {
	t.Parallel()
	s := parked(t, "default")
	waited := func() time.Duration {
		return time.Duration(groupIn(t, s.goroutines("latecomer", 1), "main.latecomer", "select (no cases)").WaitedNS)
	}
	s.tell("collect")
	time.Sleep(200 * time.Millisecond) // what the runtime would add
	before := time.Now()
	s.tell("late")
	if got := waited(); got != 0 {
		t.Errorf("no collection has seen it, and it has waited %v", got)
	}
	s.tell("collect")
	seen := time.Now()
	time.Sleep(20 * time.Millisecond)
	least := time.Since(seen) - time.Millisecond // by which the process's two clocks may disagree
	if got := waited(); got < least || got > time.Since(before) {
		t.Errorf("it has waited %v, and want from %v to %v", got, least, time.Since(before))
	}
}

func TestAGoroutineThatWaitsForItsOwnLockIsAPossibleHolder(t *testing.T) {
	t.Parallel()
	eachVariant(t, func(t *testing.T, s *subject) {
		var waiting []string
		for _, w := range s.goroutines("", 1).Waits {
			for _, h := range w.PossibleHolders {
				if h.Waiting {
					waiting = append(waiting, fmt.Sprint(h.Frame.Line, " ", h.Locking, " ", h.Count))
				}
			}
		}
		want := fmt.Sprint(fixture.Line(t, "testdata/parked/locks.go", "holds book.mu"), " true 1")
		if !slices.Equal(waiting, []string{want}) {
			t.Errorf("those that may wait for themselves are %q, and want only %q", waiting, want)
		}
	})
}
