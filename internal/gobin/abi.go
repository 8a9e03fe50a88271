package gobin

import (
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/arch"
)

// Leaf is a part of a value that one register can hold.
type Leaf struct {
	Offset, Size int64
	Float        bool
	Pointer      bool // the collector follows it
}

// Leaves splits a type as Go's register ABI does. It fails for one that is never passed in registers.
func (t *Type) Leaves() (list []Leaf, ok bool) { return leavesBy(t, (*Type).parts) }

// maxLeaves is more than there are registers.
const maxLeaves = 40

// leaves is Leaves for those who hold the lock.
func leaves(t *Type) (list []Leaf, ok bool) { return leavesBy(t, (*Type).load) }

// pointerWords says which word of a value is a pointer. An interface's first leads only to the executable.
var pointerWords = map[reflect.Kind]int64{
	reflect.Chan: 0, reflect.Func: 0, reflect.Map: 0, reflect.Pointer: 0,
	reflect.Slice: 0, reflect.String: 0, reflect.UnsafePointer: 0, reflect.Interface: 8,
}

func leavesBy(t *Type, parts func(*Type) *typeParts) (list []Leaf, ok bool) {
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
			return !slices.ContainsFunc(parts(t).fields, func(f Field) bool { return !walk(f.Type, offset+f.Offset) })
		case reflect.Array:
			return parts(t).length == 0 || parts(t).length == 1 && walk(parts(t).elem, offset) // even [2]struct{} is too long
		case reflect.Complex64, reflect.Complex128:
			list = append(list, Leaf{offset, t.Size / 2, true, false}, Leaf{offset + t.Size/2, t.Size / 2, true, false})
		case reflect.Float32, reflect.Float64:
			list = append(list, Leaf{offset, t.Size, true, false})
		default:
			pointerAt, hasPointer := pointerWords[t.Kind]
			for at := int64(0); at < t.Size; at += 8 {
				list = append(list, Leaf{offset + at, min(t.Size, 8), false, hasPointer && at == pointerAt})
			}
		}
		return true
	}
	ok = walk(t, 0)
	return list, ok
}

// assemble returns the pieces of a value of some size, given those of its leaves, or nil if it has none.
func assemble(size int64, list []Leaf, pieceOf func(i int) Piece) (pieces []Piece) {
	end := int64(0)
	for i, l := range list {
		p := pieceOf(i)
		if p.Size = l.Size; p.Kind == Missing || l.Offset < end {
			continue
		}
		if l.Offset > end {
			pieces = append(pieces, Piece{Size: l.Offset - end})
		}
		pieces, end = append(pieces, p), l.Offset+l.Size
	}
	if pieces != nil && end < size {
		pieces = append(pieces, Piece{Size: size - end})
	}
	return pieces
}

// assign places parameters and results as src/cmd/compile/abi-internal.md
// says, and returns the size of the argument area.
func assign(c *arch.Arch, params, results []Param) (size int64) {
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
			if p.Pieces = inRegisters(c, p.Type, &ints, &floats); p.Pieces == nil {
				p.Home, p.OnStack = reserve(p.Type), true
				p.Pieces = []Piece{{Size: p.Type.Size, Kind: InFrame, Offset: c.FirstArgAt + p.Home}}
			}
		}
		size = (size + 7) &^ 7
	}
	for i := range params {
		if !params[i].OnStack {
			params[i].Home = reserve(params[i].Type)
		}
	}
	return (size + 7) &^ 7
}

// inRegisters takes registers for the whole of a value, or none.
func inRegisters(c *arch.Arch, t *Type, ints, floats *int) []Piece {
	list, ok := leaves(t)
	wantFloats := 0
	for _, l := range list {
		if l.Float {
			wantFloats++
		}
	}
	if !ok || *floats+wantFloats > c.FloatArgs || *ints+len(list)-wantFloats > len(c.IntArgs) {
		return nil
	}
	return assemble(t.Size, list, func(i int) Piece {
		if list[i].Float {
			*floats++
			return Piece{Kind: InFloatRegister, Reg: *floats - 1}
		}
		*ints++
		return Piece{Kind: InRegister, Reg: c.IntArgs[*ints-1]}
	})
}
