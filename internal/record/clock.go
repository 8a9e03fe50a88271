package record

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// hostClock serves every decoder, so that hits of different probes keep their order.
var hostClock = clock{read: readClocks}

// clock converts the kernel's monotonic time to the time of day. The two differ
// by a constant until someone sets the clock, but they cannot be read at once:
// a thread that is preempted between them is out by milliseconds, while one
// request's hits are microseconds apart. So one reading serves until a later
// one contradicts it.
type clock struct {
	read func() reading

	mu   sync.Mutex
	kept reading
}

// reading bounds how far the time of day is ahead of monotonic time, in nanoseconds.
type reading struct {
	now         time.Time
	least, most int64
}

func readClocks() reading {
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &before) // every Linux has this clock
	now := time.Now()
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &after)
	return reading{now, now.UnixNano() - after.Nano(), now.UnixNano() - before.Nano()}
}

// wall returns a time that also has Go's monotonic reading, so its age is right
// if the clock is set later.
func (c *clock) wall(monotonic uint64) time.Time {
	r := c.read()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kept.now.IsZero() || r.least > c.kept.most || r.most < c.kept.least {
		const tries = 8 // not all of which will be interrupted
		r = c.read()
		for range tries - 1 {
			if next := c.read(); next.most-next.least < r.most-r.least {
				r = next
			}
		}
		c.kept = r
	}
	ahead := c.kept.least + (c.kept.most-c.kept.least)/2
	return r.now.Add(time.Duration(int64(monotonic) + ahead - r.now.UnixNano()))
}
