package backlog

import (
	"testing"
	"time"
)

// work does so much in pieces of a millisecond, and returns how long that takes.
func work(b *Backlog[int], began time.Time, total time.Duration) time.Duration {
	now := began
	for range total / time.Millisecond {
		now = now.Add(time.Millisecond)
		for wait := b.Spend("look", time.Millisecond, now); wait > 0; wait = b.Spend("look", 0, now) {
			now = now.Add(wait)
		}
	}
	return now.Sub(began)
}

func TestOtherWorkIsHeldToTheBudget(t *testing.T) {
	began := time.Now()
	if took := work(New[int](25, began), began, 400*time.Millisecond); took != 400*time.Millisecond {
		t.Errorf("work that the savings cover took %v", took)
	}
	// Half a second is saved, and the rest comes at a quarter of a core.
	if took := work(New[int](25, began), began, 10*time.Second); took < 37*time.Second || took > 39*time.Second {
		t.Errorf("10 s of work took %v", took)
	}
	if took := work(New[int](0, began), began, 10*time.Second); took != 10*time.Second {
		t.Errorf("with no budget it took %v", took)
	}
}
