package backlog

import (
	"testing"
	"time"
)

func same(record []byte) []byte { return record }

// spend offers each source a record every millisecond for a minute, decodes what the budget
// allows at its source's cost, and returns the time charged to each probe.
func spend(budget float64, costs map[string]time.Duration) map[string]time.Duration {
	now := time.Unix(0, 0)
	b, spent := New[int](budget, now), map[string]time.Duration{}
	var sources []*Source[int]
	for probe := range costs {
		sources = append(sources, &Source[int]{Probe: probe})
	}
	record := make([]byte, 1000)
	for end := now.Add(time.Minute); now.Before(end); now = now.Add(time.Millisecond) {
		for _, s := range sources {
			b.Add(s, record)
		}
		for job, _ := b.Next(now); job.Source != nil; job, _ = b.Next(now) {
			b.Charge(job, costs[job.Probe])
			spent[job.Probe] += costs[job.Probe]
		}
	}
	return spent
}

func TestHeavyProbesShareWhatALightOneLeavesOfTheBudget(t *testing.T) {
	spent := spend(10, map[string]time.Duration{"light": 10 * time.Microsecond, "heavy": time.Millisecond, "heavier": 20 * time.Millisecond})
	if spent["light"] != 600*time.Millisecond {
		t.Errorf("the light probe was served for %v of 600ms", spent["light"])
	}
	// A tenth of a minute and of the two seconds that it starts with, less the light probe's, in halves.
	for _, probe := range []string{"heavy", "heavier"} {
		if (spent[probe] - 2800*time.Millisecond).Abs() > 300*time.Millisecond {
			t.Errorf("%s had %v", probe, spent[probe])
		}
	}
}

func TestOpenCallsAreBoundedAndEachGetsItsEnd(t *testing.T) {
	now := time.Unix(0, 0)
	b, record := New[int](0, now), make([]byte, 32<<10)
	var busy []*Source[int]
	opened := 0
	for range 20 {
		s := &Source[int]{Probe: "blocked"}
		busy = append(busy, s)
		for call := uint64(0); b.Open(s, call, record, now); call++ {
			opened++
		}
	}
	if held := b.Bytes(); held < MaxBytes/2 || held > MaxBytes*6/10 {
		t.Errorf("one probe holds %d of %d bytes", held, MaxBytes)
	}
	if !b.Open(&Source[int]{Probe: "blocked"}, 0, nil, now) || !b.Add(&Source[int]{Probe: "other"}, record) {
		t.Error("a quiet process or another probe is refused")
	}
	for _, s := range busy {
		for _, call := range s.OpenBefore(now.Add(1)) {
			b.End(s, call, record[:8:8], same)
		}
	}
	ended := 0
	for job, _ := b.Next(now); job.Source != nil; job, _ = b.Next(now) {
		if job.End != nil {
			ended++
		}
	}
	if ended != opened || b.Bytes() != 0 {
		t.Errorf("%d of %d calls ended, and %d bytes are left", ended, opened, b.Bytes())
	}
}
