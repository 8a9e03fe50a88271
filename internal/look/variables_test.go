package look_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/look"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/probes"
)

func frameOf(t *testing.T, answer *probes.Goroutines, function, state string) probes.Frame {
	t.Helper()
	stack := groupIn(t, answer, function, state).Examples[0].Stack
	return stack[slices.IndexFunc(stack, func(f probes.Frame) bool { return f.Function == function })]
}

func TestAnExamplesFramesHaveTheirVariables(t *testing.T) {
	t.Parallel()
	eachVariant(t, func(t *testing.T, s *subject) {
		answer := s.goroutines("", 1)
		f := frameOf(t, answer, "main.deliver", "chan send")
		if !s.bin.HasDWARF() {
			if f.Variables != nil || f.Unavailable.Code != probes.NoDebugInfo || len(answer.Warnings) == 0 {
				t.Errorf("got %+v, and the warnings %v", f, answer.Warnings)
			}
			return
		}
		got := []string{
			text(find(f.Variables, "j", "Customer")), text(find(f.Variables, "attempt")),
			text(find(f.Variables, "note")), text(find(f.Variables, "token")),
		}
		if want := "eve, 3, attempt for eve, <redacted>"; strings.Join(got, ", ") != want {
			t.Errorf("got %q, and want %s", got, want)
		}
		relayed := frameOf(t, answer, "main.relay", "chan receive").Variables
		if got := text(find(relayed, "text")) + " " + text(find(relayed, "to")); got != "<redacted> eu" {
			t.Errorf("a secret and a region were passed as %s", got)
		}
		// Each of a recursion's frames has its own.
		var depths []string
		for _, f := range groupIn(t, answer, "main.recurse", "chan receive").Examples[0].Stack[1:6] {
			depths = append(depths, text(find(f.Variables, "n")))
		}
		if got := strings.Join(depths, " "); got != "1 2 3 4 5" {
			t.Errorf("the depths are %s", got)
		}
		if all, err := json.Marshal(answer); err != nil || strings.Contains(string(all), "correct horse") {
			t.Errorf("the answer has a secret: %v", err)
		}
	})
}

func TestAPlanIsKeptUntilSourceThatItLackedComes(t *testing.T) {
	t.Parallel()
	s := parked(t, "default")
	note := func() string {
		return text(find(frameOf(t, s.goroutines("deliver", 1), "main.deliver", "chan send").Variables, "note"))
	}
	files := s.options.Plan.Source
	s.options.Plans, s.options.Plan.Source = new(look.Plans), source.Func(func(string) ([]byte, error) { return nil, os.ErrNotExist })
	without := note()
	s.options.Plan.Source = files
	with := note()
	s.options.Hurry = time.Now() // so that nothing more is planned
	if again := note(); without == with || with != "attempt for eve" || again != with {
		t.Errorf("without source it is %s, with it %s, and then %s", without, with, again)
	}
}

func TestAFrameSaysWhyItHasNoVariables(t *testing.T) {
	t.Parallel()
	s := parked(t, "default")
	why := func(function, state string) probes.Code {
		f := frameOf(t, s.goroutines(function, 1), function, state)
		if f.Unavailable == nil || f.Variables != nil {
			t.Fatalf("got %+v", f)
		}
		return f.Unavailable.Code
	}
	if got := why("main.fault", "chan receive"); got != probes.Unreadable {
		t.Errorf("stopped by a signal: %s", got)
	}
	s.options.Hurry = time.Now()
	if got := why("main.deliver", "chan send"); got != probes.Timeout {
		t.Errorf("with no time left: %s", got)
	}
	s.options.Hurry, s.options.Plan.Redact = time.Time{}, redact.New(nil, []string{"main"})
	if got := why("main.deliver", "chan send"); got != probes.Redacted {
		t.Errorf("in a forbidden package: %s", got)
	}
	for _, w := range s.goroutines("", 0).Waits {
		if w.Name != "" {
			t.Errorf("a forbidden package has named %s", w.Name)
		}
	}
}
