package goruntime

import "github.com/borescope/borescope/internal/gobin"

// Heap says how to find the object that an address of the heap is in, as runtime.spanOf does.
// On Linux the arenas are one flat array of pointers, and each arena has a span for each of its pages.
type Heap struct {
	Arenas    uint64 // the address of the pointer to that array
	ArenaBase uint64 // the address of the first arena
	Spans     int64  // in an arena

	// In a span. Size covers them all.
	Start, Limit, ElemSize, Class, State, Size int64

	// Collections is the address of a 32-bit count that rises before anything is freed, or 0.
	Collections uint64
}

// Constants of the heap, the same in every release.
const (
	PageShift  = 13
	ArenaShift = 26
	ArenaPages = 1 << (ArenaShift - PageShift)
	MaxArenas  = 1 << (48 - ArenaShift)

	SpanInUse  = 1
	SpanNoScan = 1 // the bit of a span's class that says that its objects have no pointers
)

// MaxSpanBytes is above any Heap.Size.
const MaxSpanBytes = 256

// ReadHeap returns nil for a build that does not describe its heap.
func ReadHeap(bin *gobin.Binary) *Heap {
	arenas, spans, found := arenasByName(bin)
	if !found {
		arenas, spans, found = arenasByCode(bin)
	}
	span := findStruct(bin, "runtime.mspan")
	h := &Heap{
		Arenas: arenas, Spans: spans,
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
	if !found || !span.ok || h.Size > MaxSpanBytes {
		return nil
	}
	return h
}

func arenasByName(bin *gobin.Binary) (arenas uint64, spans int64, found bool) {
	addr, heap, _ := bin.Global("runtime", "mheap_")
	arenasAt, table := Member(heap, "arenas")
	if table == nil {
		return 0, 0, false
	}
	arena, _ := bin.LookupType("runtime.heapArena") // nil if there is none
	spans, table = Member(arena, "spans")
	return addr + uint64(arenasAt), spans, table != nil && table.Len() == ArenaPages
}
