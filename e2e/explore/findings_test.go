package explore

import (
	"strconv"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// Timers run their functions on each thread's system stack, and all of those
// have the same goroutine ID.
func TestCallsOnSystemStacksPair(t *testing.T) {
	target := direct.Open(t, fixture.Build(t, "testdata/timers")).Start(t)
	p := target.Attach(probes.Spec{Function: "time.sendTime"})
	fired := target.Run()[0]
	returned := 0
	for _, s := range p.Snapshots {
		if s.Outcome == probes.Returned && s.Goroutine == 0 {
			returned++
		}
	}
	if strconv.Itoa(returned) != fired {
		t.Errorf("%s timers fired, and %d calls returned: %+v", fired, returned, p.Counters())
	}
}
