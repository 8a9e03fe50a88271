package image

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"iter"
	"slices"
	"sort"
)

const relaSize = 24

// relocations are a position-independent file's pointers. Some linkers leave
// zero in their place, and the address only here.
type relocations struct {
	table []byte
	order []uint32 // the relative ones whose place holds zero, by address
}

func (r *relocations) word(i uint32, field int) uint64 {
	return binary.LittleEndian.Uint64(r.table[int(i)*relaSize+8*field:])
}

func (m *Image) relocs() *relocations {
	if m.relocations != nil {
		return m.relocations
	}
	var addr, size uint64
	for dyn := m.Segment(m.dynamic); len(dyn) >= 16; dyn = dyn[16:] {
		switch value := binary.LittleEndian.Uint64(dyn[8:]); elf.DynTag(binary.LittleEndian.Uint64(dyn)) {
		case elf.DT_RELA: //nolint:misspell // ELF spells it so
			addr = value
		case elf.DT_RELASZ:
			size = value
		default:
		}
	}
	relative := uint64(elf.R_X86_64_RELATIVE)
	if m.Machine == elf.EM_AARCH64 {
		relative = uint64(elf.R_AARCH64_RELATIVE)
	}
	r := &relocations{table: m.At(addr, size)}
	for i := range uint32(size / relaSize) {
		if r.word(i, 1) == relative && len(m.From(r.word(i, 0))) >= 8 && m.Uint64(r.word(i, 0)) == 0 {
			r.order = append(r.order, i)
		}
	}
	slices.SortFunc(r.order, func(a, b uint32) int { return cmp.Compare(r.word(a, 0), r.word(b, 0)) })
	m.relocations = r
	return r
}

// Pointer reads the link-time value of the pointer at addr.
func (m *Image) Pointer(addr uint64) uint64 {
	if p := m.Uint64(addr); p != 0 {
		return p
	}
	r := m.relocs()
	i, ok := sort.Find(len(r.order), func(i int) int { return cmp.Compare(addr, r.word(r.order[i], 0)) })
	if !ok {
		return 0
	}
	return r.word(r.order[i], 2)
}

// PointersTo yields the addresses of the writable words that point to target.
func (m *Image) PointersTo(target uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, p := range slices.Backward(m.Segments) {
			if elf.ProgFlag(p.Flags)&elf.PF_W == 0 {
				continue
			}
			data := m.Segment(p)
			for off := -p.Vaddr % 8; off+8 <= p.Filesz; off += 8 {
				if binary.LittleEndian.Uint64(data[off:]) == target && !yield(p.Vaddr+off) {
					return
				}
			}
		}
		r := m.relocs()
		for _, i := range r.order {
			if r.word(i, 2) == target && !yield(r.word(i, 0)) {
				return
			}
		}
	}
}
