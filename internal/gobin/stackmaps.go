package gobin

import (
	"encoding/binary"
	"slices"
)

// StackMaps say which words of a frame the collector takes for live pointers at
// each call. Offsets are from the CFA.
type StackMaps struct {
	// Objects are the variables that hold pointers and whose address is taken.
	// The collector finds them through that address, and not by the maps.
	Objects []Extent
	// Locals is the part of the frame that holds all other local pointers.
	Locals Extent

	index        []int32 // by instruction
	args, locals bitmaps
	argsAt       int64
}

// Extent is a run of bytes.
type Extent struct{ Offset, Size int64 }

// Overlaps reports whether two extents share a byte.
func (e Extent) Overlaps(other Extent) bool {
	return e.Offset < other.Offset+other.Size && other.Offset < e.Offset+e.Size
}

// bitmaps is a runtime.stackmap: some maps, each with a bit for each word.
type bitmaps struct {
	words int64
	data  []byte
}

func readBitmaps(data []byte) bitmaps {
	if data == nil {
		return bitmaps{}
	}
	count, words := int64(binary.LittleEndian.Uint32(data)), int64(binary.LittleEndian.Uint32(data[4:]))
	return bitmaps{words, slices.Clone(data[8:][:count*((words+7)/8)])}
}

func (m bitmaps) has(index int32, offset int64) bool {
	word := offset / 8
	at := int64(index)*((m.words+7)/8) + word/8
	return offset >= 0 && offset%8 == 0 && word < m.words && at < int64(len(m.data)) && m.data[at]>>(word%8)&1 == 1
}

// Holds reports whether a word is a live pointer during the call at an instruction.
func (m *StackMaps) Holds(inst int, offset int64) bool {
	index := m.index[inst]
	return index >= 0 && (m.args.has(index, offset-m.argsAt) || m.locals.has(index, offset-m.Locals.Offset))
}

// StackMaps returns those of a function.
func (b *Binary) StackMaps(f *Func) (*StackMaps, error) {
	const objectRecord = 16
	return get(b, func() *StackMaps {
		y := b.body(f.index)
		args, locals, objects := y.p.StackMaps()
		m := &StackMaps{
			index: y.spread(y.p.StackMapIndexes()), args: readBitmaps(args), locals: readBitmaps(locals), argsAt: b.CPU.FirstArgAt,
		}
		m.Locals = Extent{b.CPU.LocalsEnd - 8*m.locals.words, 8 * m.locals.words}
		if objects == nil {
			return m
		}
		for record := range slices.Chunk(objects[8:][:objectRecord*uint64(binary.LittleEndian.Uint32(objects))], objectRecord) {
			o := Extent{int64(int32(binary.LittleEndian.Uint32(record))), int64(binary.LittleEndian.Uint32(record[4:]))}
			if o.Offset < 0 {
				o.Offset += b.CPU.LocalsEnd
			} else {
				o.Offset += b.CPU.FirstArgAt
			}
			m.Objects = append(m.Objects, o)
		}
		return m
	})
}
