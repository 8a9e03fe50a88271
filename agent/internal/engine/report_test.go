package engine

import (
	"testing"
	"time"

	"github.com/borescope/borescope/probes"
)

func TestTallyIsReportedAgainOnlyWhenMoreThanTimeHasPassed(t *testing.T) {
	const s = time.Second
	subject := tally{instances: map[*instance]struct{}{nil: {}}}
	for _, step := range []struct {
		what              string
		active, armed     time.Duration
		hits              uint64
		wantActiveSeconds int
	}{
		{"the first", 1 * s, 1 * s, 0, 1},
		{"nothing new", 2 * s, 2 * s, 0, 1},
		{"a hit", 3 * s, 3 * s, 1, 3},
		{"disarmed for a while", 5 * s, 4 * s, 1, 5},
		{"nothing new", 20 * s, 19 * s, 1, 5},
		{"a long silence", 40 * s, 39 * s, 1, 40},
	} {
		total := probes.Tally{Active: step.active, Armed: step.armed, Counts: probes.Counts{Hits: step.hits}}
		if got := subject.quieten(total, time.Unix(0, 0).Add(step.active)); int(got.Active/s) != step.wantActiveSeconds {
			t.Errorf("%s: got %+v", step.what, got)
		}
	}
}
