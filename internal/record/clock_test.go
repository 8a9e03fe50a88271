package record

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestHitsKeepTheirDistanceOnTheRealClock(t *testing.T) {
	var mono unix.Timespec
	before := time.Now()
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &mono); err != nil {
		t.Fatal(err)
	}
	after := time.Now()
	first := hostClock.wall(uint64(mono.Nano())).UTC()
	if first.Before(before.Add(-time.Millisecond)) || first.After(after.Add(time.Millisecond)) {
		t.Errorf("a hit between %v and %v is at %v", before, after, first)
	}
	for apart := range time.Duration(10_000) {
		if got := hostClock.wall(uint64(mono.Nano() + int64(apart))).UTC().Sub(first); got != apart {
			t.Fatalf("hits that are %v apart are shown %v apart", apart, got)
		}
	}
}

func TestOnlySettingTheClockMovesAHit(t *testing.T) {
	const hit = 5 * time.Second
	ahead, reads := 500_000*time.Hour, 0
	c := clock{read: func() reading {
		r := reading{time.Unix(0, int64(ahead+time.Minute)), int64(ahead) - 100, int64(ahead) + 100}
		switch reads++; reads % 3 { // preempted before the time of day is read, or after
		case 1:
			r.most += int64(30 * time.Millisecond)
		case 2:
			r.least -= int64(30 * time.Millisecond)
		}
		return r
	}}
	for _, step := range []time.Duration{0, time.Hour, -24 * time.Hour, time.Second} {
		ahead += step
		for range 6 {
			if got, want := c.wall(uint64(hit)), time.Unix(0, int64(ahead+hit)); !got.Equal(want) {
				t.Fatalf("after a step of %v the hit is at %v, want %v", step, got, want)
			}
		}
	}
}
