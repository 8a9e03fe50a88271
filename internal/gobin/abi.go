package gobin

import (
	"reflect"
	"slices"
)

// leaf is a part of a value that one register holds.
type leaf struct {
	offset, size int64
	float        bool
}

// maxLeaves is more than there are registers.
const maxLeaves = 40

// leaves splits a type as Go's register ABI does. It fails for one that is never passed in registers.
func leaves(t *Type) (list []leaf, ok bool) {
	steps := 0
	var walk func(t *Type, offset int64) bool
	walk = func(t *Type, offset int64) bool {
		if steps++; steps > 64*maxLeaves || len(list) > maxLeaves {
			return false
		}
		switch t.Kind {
		case reflect.Invalid:
			return false
		case reflect.Struct:
			return !slices.ContainsFunc(t.load().fields, func(f Field) bool { return !walk(f.Type, offset+f.Offset) })
		case reflect.Array:
			return t.load().length == 0 || t.load().length == 1 && walk(t.load().elem, offset) // even [2]struct{} is too long
		case reflect.Complex64, reflect.Complex128:
			list = append(list, leaf{offset, t.Size / 2, true}, leaf{offset + t.Size/2, t.Size / 2, true})
		case reflect.Float32, reflect.Float64:
			list = append(list, leaf{offset, t.Size, true})
		default:
			for at := int64(0); at < t.Size; at += 8 {
				list = append(list, leaf{offset + at, min(t.Size, 8), false})
			}
		}
		return true
	}
	ok = walk(t, 0)
	return list, ok
}

// assemble returns the pieces of a value of some size, given those of its leaves, or nil if it has none.
func assemble(size int64, list []leaf, pieceOf func(i int) Piece) (pieces []Piece) {
	end := int64(0)
	for i, l := range list {
		p := pieceOf(i)
		if p.Size = l.size; p.Kind == Missing || l.offset < end {
			continue
		}
		if l.offset > end {
			pieces = append(pieces, Piece{Size: l.offset - end})
		}
		pieces, end = append(pieces, p), l.offset+l.size
	}
	if pieces != nil && end < size {
		pieces = append(pieces, Piece{Size: size - end})
	}
	return pieces
}

// convention is an architecture's part of the ABI.
type convention struct {
	ints     []int // by DWARF number
	intNames []string
	floats   int
	firstArg int64 // the offset of the stack arguments from the CFA
	pushed   int64 // by a call, below the CFA
	float0   int   // DWARF's number for the first floating-point register
}

var conventions = map[string]*convention{
	"amd64": {
		ints: []int{0, 3, 2, 5, 4, 8, 9, 10, 11}, intNames: []string{"AX", "BX", "CX", "DI", "SI", "R8", "R9", "R10", "R11"},
		floats: 15, pushed: 8, float0: 17,
	},
	"arm64": {
		ints:     []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
		intNames: []string{"R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"},
		floats:   16, firstArg: 8, float0: 64,
	},
}

// assign places parameters and results as src/cmd/compile/abi-internal.md
// says, and returns the size of the argument area.
func (c *convention) assign(params, results []Param) (size int64) {
	reserve := func(t *Type) int64 {
		align := t.alignWithin(0)
		at := (size + align - 1) / align * align
		size = at + t.Size
		return at
	}
	for _, list := range [][]Param{params, results} {
		ints, floats := 0, 0
		for i := range list {
			p := &list[i]
			if p.Pieces = c.inRegisters(p.Type, &ints, &floats); p.Pieces == nil {
				p.home, p.onStack = reserve(p.Type), true
				p.Pieces = []Piece{{Size: p.Type.Size, Kind: InFrame, Offset: c.firstArg + p.home}}
			}
		}
		size = (size + 7) &^ 7
	}
	for i := range params {
		if !params[i].onStack {
			params[i].home = reserve(params[i].Type)
		}
	}
	return (size + 7) &^ 7
}

// inRegisters takes registers for the whole of a value, or none.
func (c *convention) inRegisters(t *Type, ints, floats *int) []Piece {
	list, ok := leaves(t)
	wantFloats := 0
	for _, l := range list {
		if l.float {
			wantFloats++
		}
	}
	if !ok || *floats+wantFloats > c.floats || *ints+len(list)-wantFloats > len(c.ints) {
		return nil
	}
	return assemble(t.Size, list, func(i int) Piece {
		if list[i].float {
			*floats++
			return Piece{Kind: InFloatRegister, Reg: *floats - 1}
		}
		*ints++
		return Piece{Kind: InRegister, Reg: c.ints[*ints-1]}
	})
}
