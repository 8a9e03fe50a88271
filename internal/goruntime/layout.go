// Package goruntime holds what we know of the data of Go's runtime and
// libraries: goroutines, maps, channels, and the types that are read in a way
// of their own. It emits no bytecode and reads no process.
package goruntime

import (
	"github.com/borescope/borescope/internal/gobin"
)

// Layout holds the offsets at which a build's runtime keeps what a capture
// reads. They come from the build's own types, never from its Go version.
type Layout struct {
	gobin.RuntimeLayout

	// Each is nil if the build does not describe it.
	Swiss *SwissMap
	Old   *OldMap
	Chan  *Chan
}

// SwissMap is internal/runtime/maps.Map and its table, from Go 1.24.
type SwissMap struct {
	Size, Used, Directory, DirectoryLen, Writing int64
	TableSize, Groups, GroupsMask                int64
}

// OldMap is runtime.hmap.
type OldMap struct {
	Size, Count, Flags, LogBuckets, Buckets, OldBuckets int64
}

// Chan is the start of runtime.hchan. Timer is 0 before Go 1.23.
type Chan struct {
	Size, Len, Cap, Closed, Timer int64
}

// Facts of the map implementations that no type records.
const (
	MapSlots = 8 // in a group or a bucket, after one control byte for each

	SwissEmpty     = 0x80 // set in the control byte of an empty or deleted slot
	SwissMaxGroups = 128  // in a table
	SwissMaxTables = 512  // the entries of a directory that are read

	OldMinHash      = 5 // control bytes below it mark empty and evacuated slots
	OldWriting      = 4 // flags
	OldSameSizeGrow = 8

	MapMaxInline = 128 // a larger key or element is stored as a pointer
)

// members looks up the fields of one runtime struct, and remembers a miss.
type members struct {
	t  *gobin.Type
	ok bool
}

func membersOf(bin *gobin.Binary, name string) *members {
	t, err := bin.LookupType(name)
	if err != nil || t.Size > 1024 {
		return &members{t: new(gobin.Type)}
	}
	return &members{t, true}
}

func (m *members) at(path ...string) int64 {
	if !m.ok {
		return 0
	}
	offset, t := Member(m.t, path...)
	m.ok = t != nil
	return offset
}

// ReadLayout finds the offsets in a build.
func ReadLayout(bin *gobin.Binary) *Layout {
	r := &Layout{RuntimeLayout: bin.RuntimeLayout()}
	if r.SwissMaps {
		m, t := membersOf(bin, "internal/runtime/maps.Map"), membersOf(bin, "internal/runtime/maps.table")
		s := &SwissMap{
			Size: m.t.Size, Used: m.at("used"), Directory: m.at("dirPtr"), DirectoryLen: m.at("dirLen"), Writing: m.at("writing"),
			TableSize: t.t.Size, Groups: t.at("groups", "data"), GroupsMask: t.at("groups", "lengthMask"),
		}
		if m.ok && t.ok {
			r.Swiss = s
		}
	} else {
		m := membersOf(bin, "runtime.hmap")
		o := &OldMap{Size: m.t.Size, Count: m.at("count"), Flags: m.at("flags"), LogBuckets: m.at("B"), Buckets: m.at("buckets"), OldBuckets: m.at("oldbuckets")}
		if m.ok {
			r.Old = o
		}
	}
	m := membersOf(bin, "runtime.hchan")
	c := &Chan{Len: m.at("qcount"), Cap: m.at("dataqsiz"), Closed: m.at("closed")}
	if m.ok {
		c.Timer, _ = Member(m.t, "timer")
		c.Size, r.Chan = max(c.Len, c.Cap, c.Closed, c.Timer)+8, c
	}
	return r
}
