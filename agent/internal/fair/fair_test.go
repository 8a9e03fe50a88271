package fair

import (
	"fmt"
	"testing"
)

func fill(p *Pool, probe string) int64 {
	for p.Admits(probe) {
		p.Add(probe, 1)
	}
	return p.Held(probe)
}

func TestGreedyProbesOneAfterAnotherLeaveRoom(t *testing.T) {
	const size = 1 << 20
	p := NewPool(size, 2)
	if first := fill(p, "first"); first < size/2-1 || first > size/2+1 {
		t.Errorf("a probe that is alone got %d of %d", first, size)
	}
	for i := range 100 {
		fill(p, fmt.Sprint(i))
	}
	if last := fill(p, "last"); last < 40 || p.Used() > size {
		t.Errorf("the last probe got %d, and %d of %d are used", last, p.Used(), size)
	}
}

func TestWhatIsGivenBackCanBeTakenAgain(t *testing.T) {
	p := NewPool(1000, 16)
	held := fill(p, "a")
	if !p.Refusing() {
		t.Error("a probe at its share is not reported")
	}
	p.Add("a", -held)
	if p.Refusing() || p.Used() != 0 || fill(p, "b") != held {
		t.Errorf("%+v", p)
	}
}
