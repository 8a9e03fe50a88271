package engine

import (
	"context"
	"slices"
	"time"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/goruntime"
)

// Return sites cost every call, so a hot function cannot keep them until its slow
// calls end. But a slow call is mostly a goroutine that waits, and that can be
// watched from outside at no cost to the target: until the goroutine runs again,
// the call goes on. So the call is ended with a duration that it certainly had,
// and that is close to the true one if that wait was its last.
const (
	maxWatched = 256 // calls of one run; any more end with the age that they have
	// A call is looked at whenever it has grown older by one part in so many.
	watchShare = 16
	minWatch   = 2 * time.Millisecond
)

type overdueCall struct {
	bpf.HeldCall
	began, seen time.Time // it was still open when seen
	wait        goruntime.Wait
	waiting     bool
}

// watchOverdue takes over the held calls that are still open. It must come before
// the return sites go, since only they show that a wait is inside the call.
func (r *run) watchOverdue() {
	if !r.plan.Timed || r.kernel.Counters().Open == 0 {
		return
	}
	var calls []*overdueCall
	for _, held := range r.kernel.HeldCalls() {
		c := &overdueCall{HeldCall: held}
		if int(r.watched.Load())+len(calls) < maxWatched {
			c.wait, c.waiting = r.plan.Runtime.Parking.Wait(r.process.Memory, c.Witness)
		}
		if age, ok := r.kernel.Take(held); ok {
			c.seen = time.Now()
			c.began = c.seen.Add(-age)
			calls = append(calls, c)
		}
	}
	r.mu.Lock()
	r.meter.cutShort += uint64(len(calls))
	r.mu.Unlock()
	r.watched.Add(int64(len(calls)))
	r.watching.Go(func() { r.watch(r.ctx, calls) })
}

func (r *run) watch(ctx context.Context, calls []*overdueCall) {
	for {
		youngest := maxCall
		calls = slices.DeleteFunc(calls, func(c *overdueCall) bool {
			if r.goesOn(c) && ctx.Err() == nil {
				youngest = min(youngest, c.seen.Sub(c.began))
				return false
			}
			r.kernel.End(c.HeldCall, c.seen.Sub(c.began))
			r.giveUpRecording(c.Call)
			r.watched.Add(-1)
			return true
		})
		if len(calls) == 0 {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(minWatch, youngest/watchShare)):
		}
	}
}

// goesOn reports whether a call is certainly still open, and young enough to wait for.
func (r *run) goesOn(c *overdueCall) bool {
	if !c.waiting {
		return false
	}
	now := time.Now()
	wait, waiting := r.plan.Runtime.Parking.Wait(r.process.Memory, c.Witness)
	if !waiting || wait != c.wait || wait.Goroutine != c.Goroutine {
		return false
	}
	c.seen = now
	return now.Sub(c.began) < maxCall
}
