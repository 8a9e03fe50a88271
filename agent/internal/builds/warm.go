package builds

import (
	"slices"
	"sync"
)

// A reading is warm while its catalog and debug info are in memory, where they take a
// fifth to two fifths of the executable's size. So the sizes of the warm ones are bounded.
// Small builds have a bound of their own, so that they never wait for a huge one.
const (
	maxWarmSmall, maxWarmLarge = 192 << 20, 512 << 20
	minWeight                  = 8 << 20
)

// A warmSet is guarded by the cache.
type warmSet struct {
	limit    int64
	readings []*reading // the least recently used first
	changed  *sync.Cond
}

func (c *Cache) warmSetOf(r *reading) *warmSet {
	if r.build.size >= largeFile {
		return &c.warmLarge
	}
	return &c.warmSmall
}

// admits is true for a build of any size that would be alone.
func (w *warmSet) admits(r *reading) bool {
	if len(w.readings) == 0 || slices.Contains(w.readings, r) {
		return true
	}
	weight := max(r.build.size, minWeight)
	for _, other := range w.readings {
		weight += max(other.build.size, minWeight)
	}
	return weight <= w.limit
}

func (w *warmSet) remove(r *reading) {
	w.readings = slices.DeleteFunc(w.readings, func(other *reading) bool { return other == r })
	w.changed.Broadcast()
}

// warm makes room for a reading that is about to be used. It cools those that
// are not in use, and waits for those that are.
func (r *reading) warm() (done func()) {
	c := r.build.cache
	w := c.warmSetOf(r)
	c.mu.Lock()
	for !w.admits(r) {
		if i := slices.IndexFunc(w.readings, func(other *reading) bool { return other.users == 0 }); i >= 0 {
			unused := w.readings[i]
			w.remove(unused)
			c.mu.Unlock()
			unused.cool()
			c.mu.Lock()
		} else {
			w.changed.Wait()
		}
	}
	w.remove(r)
	w.readings = append(w.readings, r)
	r.users++
	c.mu.Unlock()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		r.users--
		w.changed.Broadcast()
	}
}

// cool lets go of what can be read again. Plans stay valid.
func (r *reading) cool() {
	r.indexing.Lock()
	r.catalog = nil
	r.indexing.Unlock()
	r.frames.Clear()
	r.bin.Release()
}
