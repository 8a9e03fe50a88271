// Package goruntime holds what we know of the data of Go's runtime and
// libraries. It emits no bytecode and reads no process.
//
// A Layout says where one build's runtime keeps what a capture reads: in a
// goroutine, a type's descriptor, a map and a channel. The table of Known types
// says which types are copied, shown or evaluated in a way of their own. An entry
// says what to copy to a [Copier], when a probe is planned, and reads the copy
// through a [Cursor], when a record is decoded. Each known_*.go has one family.
package goruntime

import "github.com/borescope/borescope/internal/gobin"

// Layout holds the offsets at which a build's runtime keeps what a capture
// reads. They come from the build's own types, never from its Go version.
type Layout struct {
	gobin.RuntimeLayout
	// Known is the table of known types.
	Known *Types

	// Each is nil if the build does not describe it.
	Swiss   *SwissMap
	Old     *OldMap
	Chan    *Chan
	Parking *Parking
	Heap    *Heap
}

// The words of a string, a slice and an interface, which together are its header.
const (
	WordBytes = 8

	PointerAt = 0 // in a string and a slice
	LenAt     = 8
	CapAt     = 16

	TypeAt = 0 // in an interface: a descriptor, or an itab if it has methods
	DataAt = 8
)

// Chan is the start of runtime.hchan. Timer is 0 before Go 1.23.
type Chan struct {
	Size, Len, Cap, Closed, Timer int64
}

// ReadLayout finds the offsets in a build. A user's entries are added to the table.
func ReadLayout(bin *gobin.Binary, user ...*Known) *Layout {
	l := &Layout{
		RuntimeLayout: bin.RuntimeLayout(), Known: NewTypes(bin, user), Chan: readChan(bin), Parking: readParking(bin),
		Heap: ReadHeap(bin),
	}
	if l.SwissMaps {
		l.Swiss = readSwissMap(bin)
	} else {
		l.Old = readOldMap(bin)
	}
	return l
}

func readChan(bin *gobin.Binary) *Chan {
	hchan := findStruct(bin, "runtime.hchan")
	c := &Chan{Len: hchan.offset("qcount"), Cap: hchan.offset("dataqsiz"), Closed: hchan.offset("closed")}
	if !hchan.ok {
		return nil
	}
	c.Timer, _ = Member(hchan.Type, "timer")
	c.Size = max(c.Len, c.Cap, c.Closed, c.Timer) + WordBytes
	return c
}

// maxStructBytes is above the size of any struct of the runtime that is read whole.
const maxStructBytes = 1024

// A runtimeStruct looks up the fields of one struct, and remembers a miss.
type runtimeStruct struct {
	*gobin.Type
	ok bool
}

func findStruct(bin *gobin.Binary, name string) *runtimeStruct {
	t, err := bin.LookupType(name)
	if err != nil || t.Size > maxStructBytes {
		return &runtimeStruct{Type: new(gobin.Type)}
	}
	return &runtimeStruct{Type: t, ok: true}
}

func (s *runtimeStruct) offset(path ...string) int64 {
	if !s.ok {
		return 0
	}
	offset, t := Member(s.Type, path...)
	s.ok = t != nil
	return offset
}
