// Package pcln reads the tables by which Go's runtime knows its own code:
// pclntab and moduledata. Stripping leaves them. Call it under image.Guard.
package pcln

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"sort"

	"github.com/borescope/borescope/internal/gobin/image"
)

var le = binary.LittleEndian

// maxCandidates bounds the search for the header in a file full of look-alikes.
const maxCandidates = 16

// Table is one executable's pclntab.
type Table struct {
	Module

	image   *image.Image
	minor   int    // of Go; from 1.20 on, the magic number no longer tells layouts apart
	quantum uint64 // the unit of pc deltas
	count   int

	names, units, files, values, funcs []byte
	unitStarts                         []uint32 // in units, sorted; nil until needed
}

// Find locates the table in a binary built by Go 1.minor.
func Find(m *image.Image, minor int) *Table {
	tries := 0
	for addr := range headers(m, minor) {
		h := m.From(addr)
		if len(h) < 72 || h[7] != 8 || h[6] != 1 && h[6] != 4 || le.Uint64(h[32:]) >= uint64(len(h)) {
			continue
		}
		for at := range m.PointersTo(addr) {
			if len(m.From(at)) >= moduleWords*8 && m.Pointer(at+8) == addr+le.Uint64(h[32:]) {
				return open(m, minor, h, at)
			}
		}
		if tries++; tries == maxCandidates {
			break
		}
	}
	image.Failf("the runtime's function table is missing, or has an unknown layout")
	return nil
}

// headers yields the addresses at which the table may start. An externally
// linked PIE has no section for it.
func headers(m *image.Image, minor int) iter.Seq[uint64] {
	magic := []byte{0xf1, 0xff, 0xff, 0xff, 0, 0}
	if minor < 20 {
		magic[0] = 0xf0
	}
	return func(yield func(uint64) bool) {
		if s := m.Section(".gopclntab"); s != nil && bytes.HasPrefix(m.From(s.Addr), magic) && !yield(s.Addr) {
			return
		}
		for i := len(m.Segments) - 1; i >= 0; i-- {
			data := m.Segment(m.Segments[i])
			for off := 0; ; off++ {
				n := bytes.Index(data[off:], magic)
				if n < 0 {
					break
				}
				if off += n; !yield(m.Segments[i].Vaddr + uint64(off)) {
					return
				}
			}
		}
	}
}

func open(m *image.Image, minor int, header []byte, moduledata uint64) *Table {
	slice := func(word, size uint64) []byte {
		return m.At(m.Pointer(moduledata+8*word), m.Uint64(moduledata+8*word+8)*size)
	}
	t := &Table{
		Module: readModule(m, minor, moduledata),
		image:  m, minor: minor, quantum: uint64(header[6]), count: int(le.Uint32(header[8:])),
		names: slice(1, 1), files: slice(7, 1), values: slice(10, 1), funcs: slice(13, 1),
	}
	// The linker gives this slice's length in bytes, so it comes from the header.
	t.units = header[le.Uint64(header[40:]):le.Uint64(header[48:])]
	if t.count == 0 || t.entry(0) != t.minPC || t.entry(t.count) > t.maxPC+1 || t.Types >= t.TypesEnd {
		image.Failf("moduledata and the function table disagree")
	}
	m.At(t.minPC, t.entry(t.count)-t.minPC)
	m.At(t.Types, t.TypesEnd-t.Types)
	// Records that lie in order cannot be shared, which bounds every walk over
	// all functions by the size of the file.
	for i := range t.count {
		if t.entry(i) > t.entry(i+1) || i > 0 && le.Uint32(t.funcs[8*i+4:]) < le.Uint32(t.funcs[8*i-4:])+40 {
			image.Failf("the function table is out of order")
		}
	}
	return t
}

// Difference names what two tables say differently of their functions' names and positions, or returns "".
func (t *Table) Difference(u *Table) string {
	switch {
	case !bytes.Equal(t.names, u.names) || t.count != u.count:
		return "functions"
	case !bytes.Equal(t.files, u.files):
		return "source paths"
	case !bytes.Equal(t.values, u.values):
		return "line numbers or frame sizes"
	}
	return ""
}

// Len returns the number of functions.
func (t *Table) Len() int { return t.count }

func (t *Table) entry(i int) uint64 { return t.TextAddr(le.Uint32(t.funcs[8*i:])) }

// Search returns the index of the function that holds pc, or -1.
func (t *Table) Search(pc uint64) int {
	if pc >= t.entry(t.count) {
		return -1
	}
	return sort.Search(t.count, func(i int) bool { return t.entry(i) > pc }) - 1
}

// Limits on the strings of a table, in bytes. A generic's name spells out whole struct types.
const (
	maxName = 1 << 20
	maxPath = 4096
)

// Name returns the function name at an offset. The bytes are the file's.
func (t *Table) Name(off uint32) []byte {
	data := t.names[off:]
	return image.CString(data[:min(len(data), maxName)])
}

// FileID identifies a source file within a table.
type FileID uint32

// NoFile is the file of code that has none.
const NoFile = ^FileID(0)

// File returns a file's path. The bytes are the file's.
func (t *Table) File(id FileID) []byte {
	if id == NoFile {
		return nil
	}
	data := t.files[id:]
	return image.CString(data[:min(len(data), maxPath)])
}

// Files yields every source file.
func (t *Table) Files() iter.Seq2[FileID, []byte] {
	return func(yield func(FileID, []byte) bool) {
		for off := 0; off < len(t.files); {
			path := t.File(FileID(off))
			if len(path) == 0 || !yield(FileID(off), path) {
				return
			}
			off += len(path) + 1
		}
	}
}

// FuncsUsing yields the functions of the compile units that have code from any of some files.
func (t *Table) FuncsUsing(files []FileID) iter.Seq[Func] {
	if t.unitStarts == nil {
		var starts []uint32
		for i := range t.count {
			if start := t.Func(i).unit(); len(starts) == 0 || starts[len(starts)-1] != start {
				starts = append(starts, start)
			}
		}
		slices.Sort(starts)
		t.unitStarts = slices.Compact(starts)
	}
	using := map[uint32]bool{}
	for i := range uint32(len(t.units) / 4) {
		if slices.Contains(files, FileID(le.Uint32(t.units[4*i:]))) {
			if next, _ := slices.BinarySearch(t.unitStarts, i+1); next > 0 {
				using[t.unitStarts[next-1]] = true
			}
		}
	}
	return func(yield func(Func) bool) {
		for i := 0; i < t.count && len(using) > 0; i++ {
			if f := t.Func(i); using[f.unit()] && !yield(f) {
				return
			}
		}
	}
}
