package gobin

import (
	"debug/dwarf"
	"encoding/binary"

	"github.com/borescope/borescope/internal/gobin/dwarfmap"
)

// VariablesExtent returns the addresses between which the program has its package variables.
func (b *Binary) VariablesExtent() (start, end uint64) {
	extent, _ := get(b, func() (extent [2]uint64) {
		for _, s := range b.image.Sections { // not Section, which passes over those with no bytes in the file
			switch s.Name {
			case ".noptrdata", ".data", ".bss", ".noptrbss":
				if extent[0] == 0 || s.Addr < extent[0] {
					extent[0] = s.Addr
				}
				extent[1] = max(extent[1], s.Addr+s.Size)
			}
		}
		return extent
	})
	return extent[0], extent[1]
}

// GlobalsOf returns the addresses of the package variables that have a named type.
func (b *Binary) GlobalsOf(t *Type) map[uint64]bool {
	found, _ := get(b, func() map[uint64]bool {
		found, isWanted := map[uint64]bool{}, map[dwarfmap.Offset]bool{}
		for e := range b.dwarf().Names() {
			if at := e.Fixed(); e.Tag == dwarf.TagVariable && len(at) == 9 && at[0] == opAddr {
				if _, known := isWanted[e.Type]; !known {
					isWanted[e.Type] = string(b.dwarf().Entry(e.Type).Name) == t.Path
				}
				if addr, ok := b.ownAddress(binary.LittleEndian.Uint64(at[1:])); ok && isWanted[e.Type] {
					found[addr] = true
				}
			}
		}
		return found
	})
	return found
}
