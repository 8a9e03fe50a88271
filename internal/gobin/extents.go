package gobin

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
)

// variableSections are those in which Go's linker puts package-level variables.
var variableSections = []string{".noptrdata", ".data", ".bss", ".noptrbss"}

// VariableEnd returns an address that the package-level variable at addr does not reach past:
// its end if the symbol table has it, or else the next symbol or the end of its section.
// It reports false for an address at which there are no variables.
func (b *Binary) VariableEnd(addr uint64) (end uint64, ok bool) {
	for i := range b.image.Sections {
		if s := &b.image.Sections[i]; addr-s.Addr < s.Size && slices.Contains(variableSections, s.Name) {
			end, ok = s.Addr+s.Size, true
		}
	}
	if !ok {
		return 0, false
	}
	edges, _ := get(b, b.variableEdges)
	if next, _ := slices.BinarySearch(edges, addr+1); next < len(edges) {
		end = min(end, edges[next])
	}
	return end, true
}

// variableEdges returns each address at which a variable of the symbol table starts or ends, in order.
func (b *Binary) variableEdges() []uint64 {
	table := b.image.Section(".symtab")
	if b.edges != nil || table == nil {
		return b.edges
	}
	const infoAt, sectionAt, valueAt, sizeAt = 4, 6, 8, 16 // in an elf.Sym64
	le := binary.LittleEndian
	var variables [][2]uint64
	for symbol := range slices.Chunk(b.image.Contents(table), elf.Sym64Size) {
		section, start, size := int(le.Uint16(symbol[sectionAt:])), le.Uint64(symbol[valueAt:]), le.Uint64(symbol[sizeAt:])
		isObject := elf.ST_TYPE(symbol[infoAt]) == elf.STT_OBJECT && size > 0 && section < len(b.image.Sections)
		if isObject && slices.Contains(variableSections, b.image.Sections[section].Name) {
			variables = append(variables, [2]uint64{start, start + size})
		}
	}
	slices.SortFunc(variables, func(x, y [2]uint64) int { return cmp.Compare(x[0], y[0]) })
	b.edges = []uint64{0}
	for _, v := range variables {
		if last := &b.edges[len(b.edges)-1]; v[0] < *last {
			*last = max(*last, v[1]) // C has aliases, which overlap
		} else {
			b.edges = append(b.edges, v[0], v[1])
		}
	}
	return b.edges
}
