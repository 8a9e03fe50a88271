package mirror

import (
	"context"
	"sync"
	"time"
)

// Dirty is a set of keys that one goroutine has yet to deal with. Marking one
// never blocks, so it suits a table's callback.
type Dirty struct {
	mu   sync.Mutex
	keys map[string]struct{}
	wake chan struct{}
}

// NewDirty returns an empty set.
func NewDirty() *Dirty { return &Dirty{keys: map[string]struct{}{}, wake: make(chan struct{}, 1)} }

// Mark adds a key.
func (d *Dirty) Mark(key string) {
	d.mu.Lock()
	d.keys[key] = struct{}{}
	d.mu.Unlock()
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// Take empties the set.
func (d *Dirty) Take() map[string]struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	keys := d.keys
	d.keys = map[string]struct{}{}
	return keys
}

// Run calls fn with the marked keys until ctx ends: at once, but with at least
// gap between calls, and with none once in each idle.
func (d *Dirty) Run(ctx context.Context, gap, idle time.Duration, fn func(keys map[string]struct{})) {
	for ended := (time.Time{}); ; ended = time.Now() {
		select {
		case <-ctx.Done():
			return
		case <-d.wake:
		case <-time.After(untilNext(idle)):
		}
		// Sleeping after each call would wake an idle server twice as often.
		if wait := gap - time.Since(ended); wait > 0 && !Sleep(ctx, wait) {
			return
		}
		fn(d.Take())
	}
}

// untilNext is the time to the next multiple of a period. Loops that wait for
// it wake together, and waking is most of what they cost.
func untilNext(period time.Duration) time.Duration {
	return period - time.Duration(time.Now().UnixNano())%period
}

// Sleep waits, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
