package goruntime

import (
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
)

// Heap says how to find the object that an address of the heap is in, as runtime.spanOf does.
// On Linux the arenas are one flat array of pointers, and each arena has a span for each of its pages.
type Heap struct {
	Arenas     uint64 // the address of the pointer to that array
	ArenaCount int64
	ArenaBase  uint64 // the address of the first arena
	Spans      int64  // in an arena
	Pages      int64  // how many

	// In a span. Size covers them all.
	Start, Limit, ElemSize, Class, State, Size int64

	// Collections is the address of a 32-bit count that rises before anything is freed, or 0.
	Collections uint64
}

// Constants of the heap, the same in every release.
const (
	PageShift  = 13
	SpanInUse  = 1
	SpanNoScan = 1 // the bit of a span's class that says that its objects have no pointers
)

// ReadHeap returns nil for a build that does not describe its heap.
func ReadHeap(bin *gobin.Binary) *Heap {
	addr, mheap, ok := bin.Global("runtime", "mheap_")
	at, arenas := Member(mheap, "arenas")
	if !ok || arenas == nil || arenas.Kind != reflect.Array || arenas.Len() != 1 {
		return nil
	}
	all := arenas.Elem().Elem()
	spansAt, spans := Member(all.Elem().Elem(), "spans")
	span := findStruct(bin, "runtime.mspan")
	if spans == nil {
		return nil
	}
	h := &Heap{
		Arenas: addr + uint64(at), ArenaCount: all.Len(), Spans: spansAt, Pages: spans.Len(),
		Start: span.offset("startAddr"), Limit: span.offset("limit"), ElemSize: span.offset("elemsize"),
		Class: span.offset("spanclass"), State: span.offset("state"),
	}
	h.Size = max(h.Start, h.Limit, h.ElemSize, h.Class, h.State) + WordBytes
	if bin.Arch == "amd64" { // whose addresses are sign-extended
		h.ArenaBase = 0xffff_8000_0000_0000
	}
	if addr, stats, ok := bin.Global("runtime", "memstats"); ok {
		if at, count := Member(stats, "numgc"); count != nil {
			h.Collections = addr + uint64(at)
		}
	}
	if !span.ok || h.Pages <= 0 {
		return nil
	}
	return h
}
