package dwarfmap

import (
	"encoding/binary"

	"github.com/borescope/borescope/internal/gobin/image"
)

var le = binary.LittleEndian

// Cursor reads DWARF's encodings from the front of a slice.
type Cursor []byte

// Bytes reads n bytes.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(len(*c)) {
		image.Failf("its debug info is cut short")
	}
	b := (*c)[:n:n]
	*c = (*c)[n:]
	return b
}

// Byte reads one byte.
func (c *Cursor) Byte() byte {
	b := (*c)[0]
	*c = (*c)[1:]
	return b
}

// Uint reads an integer of n bytes.
func (c *Cursor) Uint(n uint64) uint64 {
	b := c.Bytes(n)
	switch n {
	case 4:
		return uint64(le.Uint32(b))
	case 8:
		return le.Uint64(b)
	}
	var v uint64
	for i, x := range b {
		v |= uint64(x) << (8 * i)
	}
	return v
}

// Unsigned reads an unsigned LEB128.
func (c *Cursor) Unsigned() (v uint64) {
	for shift := uint(0); ; shift += 7 {
		b := c.Byte()
		if v |= uint64(b&0x7f) << shift; b < 0x80 {
			return v
		}
	}
}

// Signed reads a signed LEB128.
func (c *Cursor) Signed() int64 {
	before := len(*c)
	v := int64(c.Unsigned())
	unused := max(0, 64-7*(before-len(*c)))
	return v << unused >> unused
}

func (c *Cursor) cstring() []byte {
	s := image.CString(*c)
	*c = (*c)[len(s)+1:]
	return s
}
