package goruntime

import "github.com/borescope/borescope/internal/gobin"

// Go has had two kinds of map. Both keep their entries in groups, which the
// older calls buckets: eight control bytes, and then eight slots.
//
// From Go 1.24, a header points to a directory of tables, and a table to an
// array of groups. Neighbouring entries of the directory may share a table. A
// small map has no directory, and points to its one group.
//
// Before, a header points to an array of buckets, each with a chain of overflow
// buckets. While the map grows, it also points to the previous array.

// SwissMap is internal/runtime/maps.Map and its table, from Go 1.24.
type SwissMap struct {
	Size, Used, Directory, DirectoryLen, Writing int64
	TableSize, Groups, GroupsMask                int64
}

// OldMap is runtime.hmap.
type OldMap struct {
	Size, Count, Flags, LogBuckets, Buckets, OldBuckets int64
}

// Facts of the map implementations that no type records.
const (
	MapSlots     = 8   // in a group, after one control byte for each
	MapMaxInline = 128 // a larger key or element is stored as a pointer

	SwissEmpty     = 0x80 // set in the control byte of an empty or deleted slot
	SwissMaxGroups = 128  // in a table
	SwissMaxTables = 512  // the entries of a directory that are read

	OldMinHash      = 5 // control bytes below it mark empty and evacuated slots
	OldWriting      = 4 // flags
	OldSameSizeGrow = 8
)

func readSwissMap(bin *gobin.Binary) *SwissMap {
	header := findStruct(bin, "internal/runtime/maps.Map")
	table := findStruct(bin, "internal/runtime/maps.table")
	m := &SwissMap{
		Size:         header.Size,
		Used:         header.offset("used"),
		Directory:    header.offset("dirPtr"),
		DirectoryLen: header.offset("dirLen"),
		Writing:      header.offset("writing"),
		TableSize:    table.Size,
		Groups:       table.offset("groups", "data"),
		GroupsMask:   table.offset("groups", "lengthMask"),
	}
	if !header.ok || !table.ok {
		return nil
	}
	return m
}

func readOldMap(bin *gobin.Binary) *OldMap {
	header := findStruct(bin, "runtime.hmap")
	m := &OldMap{
		Size:       header.Size,
		Count:      header.offset("count"),
		Flags:      header.offset("flags"),
		LogBuckets: header.offset("B"),
		Buckets:    header.offset("buckets"),
		OldBuckets: header.offset("oldbuckets"),
	}
	if !header.ok {
		return nil
	}
	return m
}
