package governor

import (
	"math/rand/v2"
	"testing"
	"time"
)

// A load makes so many calls at once, at each multiple of a period, from its first second to its eleventh.
type load struct {
	calls  int
	period time.Duration
}

// sample plays loads to Gaps as an agent would, and returns the bounds on all calls and their true number.
func sample(seed uint64, loads ...load) (Bounds, float64) {
	const (
		tick, trap, capture = 10 * time.Microsecond, time.Microsecond, 10 * time.Microsecond
		window              = 5 * ms
	)
	random := rand.New(rand.NewPCG(seed, 0))
	var gaps Gaps
	var survey, tail Survey
	var truth, hits, backlog int
	var silence, rest time.Duration
	mode, allowance := Armed, 4*window
	for at := tick; at < 13*time.Second; at += tick {
		for _, l := range loads {
			if at%l.period == 0 && at > time.Second && at <= 11*time.Second {
				truth, backlog = truth+l.calls, backlog+l.calls
			}
		}
		switch mode {
		case Surveying:
			n := min(backlog, int(tick/trap))
			if silence += tick; n > 0 {
				silence = 0
			}
			backlog -= n
			survey = Survey{survey.Calls + uint64(n), survey.Length + tick, max(survey.Silence, silence), survey.Busy + time.Duration(n)*trap}
			gaps.Pass(tick)
			if survey.Busy >= window/3 || survey.Length >= 100*ms {
				gaps.Survey(survey, false)
				mode, allowance, tail = Armed, window*2/3, Survey{}
			}
		case Armed:
			n := min(backlog, 1)
			if tail.Calls >= 200 {
				tail = Survey{}
			}
			backlog, hits, tail.Calls, tail.Length = backlog-n, hits+n, tail.Calls+uint64(n), tail.Length+tick
			gaps.Spend(time.Duration(n) * capture)
			if allowance -= time.Duration(n) * capture; allowance <= 0 {
				gaps.Close(tail.Calls, tail.Length)
				mode, rest = Disarmed, turn/2+time.Duration(random.Int64N(int64(turn)))
			}
		default:
			backlog = 0
			gaps.Pass(tick)
			if rest -= tick; rest <= 0 {
				mode, survey, silence = Surveying, Survey{}, 0
			}
		}
	}
	b := gaps.Bounds()
	b.add(Bounds{AtLeast: float64(hits), AtMost: float64(hits)})
	return b, float64(truth)
}

func TestBoundsHoldTheTruthAndAreTightUnderSteadyLoad(t *testing.T) {
	for _, c := range []struct {
		loads  []load
		steady bool
	}{
		{[]load{{2, ms}}, true},
		{[]load{{20, ms}}, true},
		{[]load{{100, ms}}, true},
		{[]load{{1, 50 * time.Microsecond}}, true},
		{[]load{{900, ms}}, false}, // more than the traps let through
		{[]load{{1000, 10 * ms}}, false},
		{[]load{{1000, 50 * ms}}, false},
		{[]load{{2000, 100 * ms}}, false},
		{[]load{{10_000, 100 * ms}}, false},
		{[]load{{100_000, time.Second}}, false},
		{[]load{{1, 2 * ms}, {100_000, time.Second}}, false},
	} {
		for seed := range uint64(5) {
			b, truth := sample(seed, c.loads...)
			if b.AtLeast > truth || !b.Unbounded && b.AtMost < truth || c.steady && (b.Unbounded || b.AtMost > 1.5*b.AtLeast) {
				t.Errorf("%v, seed %d: %+v, and there were %v", c.loads, seed, b, truth)
			}
		}
	}
}

func TestBoundsNeverFall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var gaps Gaps
	var last Bounds
	for range 5000 {
		if random.IntN(3) > 0 {
			gaps.Pass(time.Duration(random.Int64N(int64(turn))))
		} else {
			gaps.Survey(Survey{Calls: 100 * random.Uint64N(12), Length: 50 * ms, Silence: time.Duration(random.IntN(25)) * ms}, false)
		}
		b := gaps.Bounds()
		if b.AtLeast < last.AtLeast || b.AtMost < last.AtMost || b.AtMost < b.AtLeast {
			t.Fatalf("%+v after %+v", b, last)
		}
		last = b
	}
}
