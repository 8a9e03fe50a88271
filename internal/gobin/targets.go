package gobin

import (
	"bytes"

	"github.com/borescope/borescope/internal/goname"
)

// This file lists what an indirect call can reach.

// In an itab, after the two descriptors and a hash.
const itabMethods = 24

// Itab is the table of a type's methods as an interface.
type Itab struct {
	Address   uint64
	Interface uint64 // the address of its descriptor

	methods []*Func // nil for one that the linker has left out
}

// Method returns the function that the table has at an offset, or nil.
func (t Itab) Method(offset int64) *Func {
	if index := uint64(offset-itabMethods) / 8; offset%8 == 0 && index < uint64(len(t.methods)) {
		return t.methods[index]
	}
	return nil
}

// PointerAt returns the link-time value of a word of the executable, or 0.
func (b *Binary) PointerAt(addr uint64) uint64 {
	word, _ := get(b, func() uint64 { return b.image.Pointer(addr) })
	return word
}

// Itabs returns the tables that the linker made. The runtime makes more, for type assertions.
func (b *Binary) Itabs() []Itab {
	list, _ := get(b, func() (list []Itab) {
		var spent budget
		add := func(at uint64) (size uint64) {
			t := Itab{Address: at, Interface: b.image.Pointer(at)}
			t.methods = make([]*Func, b.image.Uint16(t.Interface+descMembers+8))
			b.charge(&spent, entrySize+8*len(t.methods), "method tables")
			for i := range t.methods {
				if found := b.table.Search(b.image.Pointer(at + itabMethods + 8*uint64(i))); found >= 0 {
					t.methods[i] = b.fn(found)
				}
			}
			list = append(list, t)
			return itabMethods + 8*uint64(max(len(t.methods), 1))
		}
		m := &b.table.Module
		b.image.At(m.Itabs, m.ItabsEnd-m.Itabs) // which fails if the file is shorter
		for at := m.Itabs; at < m.ItabsEnd; {
			if b.GoMinor >= 27 {
				at += add(at)
			} else {
				add(b.image.Pointer(at))
				at += 8
			}
		}
		return list
	})
	return list
}

// FuncsOfPackage returns the functions of the package with an import path, by address.
func (b *Binary) FuncsOfPackage(pkg string) []*Func {
	funcs, _ := get(b, func() (funcs []*Func) {
		prefix := []byte(goname.Escape(pkg) + ".")
		for i := range b.table.Len() {
			if bytes.HasPrefix(b.table.Func(i).Name(), prefix) {
				funcs = append(funcs, b.fn(i))
			}
		}
		return funcs
	})
	return funcs
}
