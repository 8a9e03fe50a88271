package pcln

import "github.com/borescope/borescope/internal/gobin/image"

// moduleWords is how much of moduledata is read.
const moduleWords = 48

// Module is what runtime.firstmoduledata says of the executable.
type Module struct {
	Text            uint64
	Types, TypesEnd uint64
	// Data holds where the segments of variables start and end.
	Data [8]uint64

	// Up to Go 1.26, Typelinks lists the unnamed types as 32-bit offsets from
	// Types. Since then they lie back to back in the first TypesLinked bytes.
	Typelinks   []byte
	TypesLinked uint64
	// Up to Go 1.26, pointers to the itabs lie from Itabs to ItabsEnd. Since then the itabs themselves do.
	Itabs, ItabsEnd uint64

	minPC, maxPC uint64
	funcData     uint64
	sections     []textSection
}

// textSection is a part of the text of a large arm64 program, between which
// the external linker puts trampolines.
type textSection struct{ start, end, addr uint64 }

func readModule(m *image.Image, minor int, at uint64) Module {
	pointer := func(word uint64) uint64 { return m.Pointer(at + 8*word) }
	number := func(word uint64) uint64 { return m.Uint64(at + 8*word) }

	types, etypes, gofunc, textsectmap := uint64(37), uint64(38), uint64(40), uint64(41)
	switch {
	case minor < 20: // no coverage counters
		types, etypes, gofunc, textsectmap = 35, 36, 38, 39
	case minor == 26: // epclntab
		textsectmap = 42
	case minor >= 27: // typedesclen, itaboffset, itabsize
		etypes, gofunc, textsectmap = 39, 43, 45
	}
	mod := Module{
		minPC: pointer(20), maxPC: pointer(21), Text: pointer(22),
		Types: pointer(types), TypesEnd: pointer(etypes), funcData: pointer(gofunc),
	}
	for i := range mod.Data {
		mod.Data[i] = pointer(24 + uint64(i))
	}
	if minor >= 27 {
		mod.TypesLinked = number(types + 1)
		mod.Itabs = mod.Types + number(etypes+1)
		mod.ItabsEnd = mod.Itabs + number(etypes+2)
	} else {
		mod.Typelinks = m.At(pointer(textsectmap+3), 4*number(textsectmap+4))
		mod.Itabs = pointer(textsectmap + 6)
		mod.ItabsEnd = mod.Itabs + 8*number(textsectmap+7)
	}
	if n := number(textsectmap + 1); n > 1 {
		for i := range min(n, 64) {
			s := pointer(textsectmap) + 24*i
			mod.sections = append(mod.sections, textSection{m.Uint64(s), m.Uint64(s + 8), m.Pointer(s + 16)})
		}
	}
	return mod
}

// TextAddr turns an offset into the text into an address.
func (m *Module) TextAddr(offset uint32) uint64 {
	off := uint64(offset)
	for i, s := range m.sections {
		if off >= s.start && (off < s.end || off == s.end && i == len(m.sections)-1) {
			return s.addr + off - s.start
		}
	}
	return m.Text + off
}
