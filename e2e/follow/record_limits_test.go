package follow

import (
	"fmt"
	"testing"

	"github.com/borescope/borescope/internal/testutil/oneline"
	"github.com/borescope/borescope/probes"
)

func TestLongLoopKeepsItsEndsAndItsOddRoundAndCountsTheRest(t *testing.T) {
	target := orders(t)
	const rounds = 2000
	p := target.Attach(probes.Spec{Function: "main.total", Record: &probes.Record{Lines: true, Calls: 1}})
	calls := target.Attach(probes.Spec{Function: "main.total", Record: &probes.Record{Calls: 1}})
	target.Run("total", rounds)

	var kept []int
	next, steps := 1, 0
	for _, s := range only(t, p).Steps {
		if steps++; s.Skipped != nil {
			next, steps = next+s.Skipped.Rounds, steps+s.Skipped.Steps
		}
		if s.Round == 0 {
			continue
		}
		if got := oneline.Values(s.Changed); s.Round != next || got != fmt.Sprint("i=", next-1) {
			t.Fatalf("round %d has %s, and %d were counted before it", s.Round, got, next-1)
		}
		kept, next = append(kept, next), next+1
	}
	// Each round is three lines and a call, and the odd one has a line more.
	if want := 2 + 4*rounds + 1; next != rounds+1 || steps != want || len(kept) != 51 || kept[24] != 25 || kept[25] != 501 || kept[26] != rounds-24 {
		t.Errorf("%d rounds and %d steps, want %d; kept %v", next-1, steps, want, kept)
	}

	steps = 0
	for _, s := range only(t, calls).Steps {
		if steps++; s.Skipped != nil {
			steps += s.Skipped.Steps
		}
	}
	if s := only(t, calls); steps != rounds || len(s.Steps) > 60 || s.StepsTruncated {
		t.Errorf("without lines: %d calls, of which %d are kept", steps, len(s.Steps))
	}
}

func countSteps(steps []probes.Step) (n int) {
	for _, s := range steps {
		if n++; s.Call != nil {
			n += countSteps(s.Call.Steps)
		}
	}
	return n
}

func TestRecordingPastItsLimitSaysWhereItWasCut(t *testing.T) {
	target := orders(t)
	p := target.Attach(probes.Spec{Function: "main.wide", Record: &probes.Record{Calls: 8}})
	target.Run("wide 7")
	s := only(t, p)
	if !s.StepsTruncated || s.StepsCut.Code != probes.StepLimit || countSteps(s.Steps) != 5000 || oneline.Values(s.Results) != "r0=16384" {
		t.Fatalf("cut by %v after %d steps, with %s", s.StepsCut, countSteps(s.Steps), oneline.Values(s.Results))
	}
	if last := s.Steps[len(s.Steps)-1].Call; !last.StepsTruncated || last.Steps[0].Call.StepsTruncated {
		t.Errorf("the calls that lack their ends are not those that say so")
	}
}
