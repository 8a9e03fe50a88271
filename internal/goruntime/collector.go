package goruntime

import (
	"slices"
	"time"

	"github.com/borescope/borescope/internal/gobin"
)

// Collector says where a build's runtime records its collections, in runtime.memstats.
type Collector struct {
	Addr  uint64 // at link time
	Bytes int64
	// Count is the offset of a uint32 that rises as each collection ends its marking,
	// before anything that it found dead can be used again.
	Count int64

	ends, lastWall, lastMonotonic int64
}

// keptEnds is the length of the ring of the times at which collections ended.
const keptEnds = 256

// ReadCollector returns nil for a stripped build.
func ReadCollector(bin *gobin.Binary) *Collector {
	addr, t, ok := bin.Global("runtime", "memstats")
	if !ok {
		return nil
	}
	stats := &runtimeStruct{Type: t, ok: true}
	c := &Collector{
		Addr: addr, Count: stats.offset("numgc"), ends: stats.offset("pause_end"),
		lastWall: stats.offset("last_gc_unix"), lastMonotonic: stats.offset("last_gc_nanotime"),
	}
	c.Bytes = max(c.Count, c.ends+WordBytes*keptEnds, c.lastWall, c.lastMonotonic) + WordBytes
	if !stats.ok || c.Bytes > 1<<20 {
		return nil
	}
	return c
}

// Collections are the times at which the last collections ended, in order, by the process's monotonic clock.
type Collections []int64

// ParseCollections reads the bytes at Addr.
func (c *Collector) ParseCollections(b []byte) Collections {
	count := int64(le.Uint32(b[c.Count:]))
	wallToMonotonic := int64(le.Uint64(b[c.lastMonotonic:]) - le.Uint64(b[c.lastWall:]))
	var ends Collections
	for i := max(count-keptEnds, 0); i < count; i++ {
		ends = append(ends, int64(le.Uint64(b[c.ends+WordBytes*(i%keptEnds):]))+wallToMonotonic)
	}
	if !slices.IsSorted(ends) { // the wall clock has been set back
		return ends[len(ends)-1:]
	}
	return ends
}

// longestPause is above the time from when a collection stops marking to when it ends.
const longestPause = int64(time.Second)

// WaitingSince returns a time by which a goroutine had begun to wait, given its G.WaitSince.
//
// That field is no such time, though Go's own dump prints it as one. The first
// collection that finds the goroutine waiting sets it, to when the collection
// before stopped marking, and the wait began somewhere between the two. So the
// answer is the end of the second collection that ended after it.
func (ends Collections) WaitingSince(waitSince int64) (since int64, ok bool) {
	// The two clocks are read a moment apart, so a time in the ring may be off by
	// that much. Erring to a later collection only understates the wait.
	before, _ := slices.BinarySearch(ends, waitSince)
	if waitSince == 0 || before+1 >= len(ends) {
		return 0, false
	}
	if before > 0 && ends[before]-waitSince > longestPause {
		return ends[len(ends)-1], true // the wall clock has been set, and only the last end is sure
	}
	return ends[before+1], true
}
