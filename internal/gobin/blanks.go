package gobin

import (
	"slices"
	"strings"
)

// restoreBlanks puts back the blank and unnamed parameters, which DWARF leaves
// out up to Go 1.21. They come from the method's runtime type or else, untyped,
// from ArgInfo. It returns nil unless just one way to put them among the named
// ones agrees with pclntab and with where DWARF has those at entry.
func (b *Binary) restoreBlanks(f *Func, named, results []Param) *Signature {
	slots, _, sure := b.runtimeSignature(f)
	if !sure {
		slots, sure = b.untypedParams(f)
	}
	var found []*Signature
	tries := 0
	var try func(params, slots, named []Param)
	try = func(params, slots, named []Param) {
		if tries++; tries > 1<<12 {
			found = append(found, nil, nil)
			return
		}
		if len(slots) == 0 { // ArgInfo may end before the parameters do
			if s := b.fit(f, append(slices.Clip(params), named...), results); s != nil {
				// One that is merely unproven cannot be used, but still rivals the others.
				if possible, shown := b.confirmed(f, s); possible && (sure || shown) {
					found = append(found, s)
				} else if possible {
					found = append(found, nil)
				}
			}
			return
		}
		slot := slots[0].Type
		if len(named) > 0 && (slot == nil || slot == named[0].Type || slot.Untyped || slot.Path == named[0].Type.Path) {
			try(append(slices.Clip(params), named[0]), slots[1:], named[1:])
		}
		if slot != nil {
			try(append(slices.Clip(params), slots[0]), slots[1:], named)
		}
	}
	if try(nil, slots, named); len(found) != 1 {
		return nil
	}
	return found[0]
}

// untypedParams returns what ArgInfo shows of the parameters, with no type for
// one that it shows in part, and whether floats can be told from integers.
func (b *Binary) untypedParams(f *Func) (params []Param, sure bool) {
	info := b.table.Func(f.index).ArgInfo()
	if info == nil {
		return nil, false
	}
	info = argInfo(info)
	saved := b.savedRegisters(b.body(f.index))
	var types []*Type
	for _, shape := range parseArgs(&info).parts {
		if shape.cut {
			types = append(types, nil)
		} else {
			types = append(types, untyped(shape, saved))
		}
	}
	if strings.Contains(f.Name, "[") && (f.Wrapper || IsClosure(f.Name)) {
		types = append([]*Type{untypedWord(8, false)}, types...) // it was taken for a dictionary
		saved = nil
	}
	return unnamed(types), saved != nil
}

// confirmed reports whether DWARF has no named parameter elsewhere than a
// signature puts it, and whether it shows each that follows a blank.
func (b *Binary) confirmed(f *Func, s *Signature) (possible, shown bool) {
	afterBlank, shown := false, true
	for _, p := range s.Params {
		if p.die == 0 {
			afterBlank = true
			continue
		}
		pieces, _ := b.expressionAt(b.dwarf().Entry(p.die), f.Entry)
		pieces = slices.DeleteFunc(pieces, func(p Piece) bool { return p.Kind == Missing })
		if len(pieces) == 0 {
			shown = shown && (!afterBlank || p.Type.Size == 0)
			continue
		}
		got := pieces[0]
		inHome := got.Kind == InFrame && uint64(got.Offset-b.CPU.FirstArgAt-p.Home) <= uint64(max(p.Type.Size-1, 0))
		if !inHome && !slices.ContainsFunc(p.Pieces, func(want Piece) bool {
			return want.Kind == got.Kind && want.Reg == got.Reg && got.Kind != InFrame
		}) {
			return false, false
		}
	}
	return true, shown
}

// doubtUnshown withholds the parameters that lie past the end of ArgInfo, unless
// DWARF has them in the same place. A small blank one among them can hide in
// padding, and still take a register or push its neighbours along.
func (b *Binary) doubtUnshown(f *Func, s *Signature) {
	info := b.table.Func(f.index).ArgInfo()
	if info == nil {
		return
	}
	info = argInfo(info)
	shape := parseArgs(&info)
	if !shape.cut {
		return
	}
	shown := slices.IndexFunc(append(shape.parts, argShape{cut: true}), func(part argShape) bool { return part.cut })
	for i := shown; i < len(s.Params); i++ {
		p := &s.Params[i]
		if p.Type.Size == 0 || i == 0 && s.Receiver {
			continue
		}
		var got []Piece
		if p.die != 0 {
			got, _ = b.expressionAt(b.dwarf().Entry(p.die), f.Entry)
		}
		if want := p.Pieces[0]; len(got) == 0 || got[0].Kind != want.Kind || got[0].Reg != want.Reg || got[0].Offset != want.Offset {
			p.Pieces = []Piece{{Size: p.Type.Size}}
		}
	}
}
