package dwarfmap

import (
	"bytes"
	"debug/dwarf"
	"hash/crc32"
	"iter"
	"slices"
	"sort"

	"github.com/borescope/borescope/internal/gobin/image"
)

// An index is sorted 64-bit words: a key in the upper half, an entry's offset
// in the lower. Keys collide, so whoever looks one up checks the entry.
//
//	indexFuncs      the low half of a function's address
//	indexNames      a hash of the name of a type, variable or constant
//	indexConstants  the offset of a constant's type

// maxIndexed bounds the memory that indexing takes. A 266 MB binary has about a million entries.
const maxIndexed = 16 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Unescape undoes the escaping of a dot in the last element of an import
// path. DWARF has it in some names and not in others.
func Unescape(name []byte) []byte {
	if bytes.IndexByte(name, '%') < 0 {
		return name
	}
	return bytes.ReplaceAll(name, []byte("%2e"), []byte("."))
}

func nameKey(name []byte) uint32 { return crc32.Checksum(Unescape(name), castagnoli) }

func (d *Data) buildIndexes() (indexes [parts][]uint64) {
	total := 0
	add := func(index int, key uint32, e *Entry) {
		if total++; total > maxIndexed {
			image.Failf("its debug info has over %d names", maxIndexed)
		}
		indexes[index] = append(indexes[index], uint64(key)<<32|uint64(e.Offset))
	}
	for _, u := range d.units {
		for e := range d.Children(d.Entry(u.root)) {
			switch {
			case e.Tag == dwarf.TagSubprogram:
				if e.Low != 0 {
					add(indexFuncs, uint32(e.Low), e)
				}
			case e.Tag == dwarf.TagConstant:
				add(indexConstants, uint32(e.Type), e)
				add(indexNames, nameKey(e.Name), e)
			case e.Tag != dwarf.TagTypedef || e.Kind != 0: // a plain typedef repeats the name of its type
				add(indexNames, nameKey(e.Name), e)
			}
		}
	}
	for _, index := range indexes {
		slices.Sort(index)
	}
	return indexes
}

// scan yields the entries of an index whose keys are from low to high. Each is valid until the next.
func (d *Data) scan(index int, low, high uint32) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		words := d.sections[index]
		key := func(i int) uint32 { return le.Uint32(words[8*i+4:]) }
		var e Entry
		n := len(words) / 8
		for i := sort.Search(n, func(i int) bool { return key(i) >= low }); i < n && key(i) <= high; i++ {
			off := Offset(le.Uint32(words[8*i:]))
			if d.read(d.unitAt(off), off, &e); !yield(&e) {
				return
			}
		}
	}
}

// Func returns the function that starts at an address, or nil.
func (d *Data) Func(entry uint64) *Entry {
	for e := range d.scan(indexFuncs, uint32(entry), uint32(entry)) {
		if e.Low == entry {
			return e
		}
	}
	return nil
}

// Funcs yields the functions that have code.
func (d *Data) Funcs() iter.Seq[*Entry] { return d.scan(indexFuncs, 0, ^uint32(0)) }

// Named yields the types, package-level variables and constants with a name.
func (d *Data) Named(name string) iter.Seq[*Entry] {
	want := Unescape([]byte(name))
	return func(yield func(*Entry) bool) {
		for e := range d.scan(indexNames, nameKey(want), nameKey(want)) {
			if bytes.Equal(Unescape(e.Name), want) && !yield(e) {
				return
			}
		}
	}
}

// Names yields all types, package-level variables and constants.
func (d *Data) Names() iter.Seq[*Entry] { return d.scan(indexNames, 0, ^uint32(0)) }

// Constants yields the constants of a type.
func (d *Data) Constants(typ Offset) iter.Seq[*Entry] {
	return d.scan(indexConstants, uint32(typ), uint32(typ))
}
