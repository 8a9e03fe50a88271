package gobin

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin/dwarfmap"
)

// PieceKind says where a piece of a value is.
type PieceKind uint8

// Missing is padding, or a part that is optimised out.
const (
	Missing PieceKind = iota
	InRegister
	InFloatRegister
	InFrame
)

// Piece is some of a value's bytes.
type Piece struct {
	Size   int64
	Kind   PieceKind
	Reg    int   // DWARF's number; for floats, 0 is X0 or F0
	Offset int64 // from the CFA, which is the stack pointer before the call
}

// The operations that Go's compiler uses in locations.
const (
	opAddr      = 0x03
	opDeref     = 0x06
	opReg0      = 0x50
	opReg31     = 0x6f
	opRegx      = 0x90
	opFrameBase = 0x91
	opPiece     = 0x93
	opCFA       = 0x9c
)

// unsized is the Size of a location that is not split into pieces.
const unsized = -1

// expressionAt returns a variable's location at pc as DWARF gives it, and whether that holds its address.
func (b *Binary) expressionAt(e *dwarfmap.Entry, pc uint64) (pieces []Piece, deref bool) {
	expression := e.Fixed()
	for s := range b.dwarf().Locations(e) {
		if s.Contains(pc) {
			expression = s.Expression
			break
		}
	}
	return b.parseLocation(expression)
}

func (b *Binary) parseLocation(c dwarfmap.Cursor) (pieces []Piece, deref bool) {
	p := Piece{Size: unsized}
	for len(c) > 0 && len(pieces) <= 2*maxLeaves {
		switch op := c.Byte(); {
		case op >= opReg0 && op <= opReg31:
			p = b.register(uint64(op - opReg0))
		case op == opRegx:
			p = b.register(c.Unsigned())
		case op == opCFA:
			p.Kind = InFrame
		case op == opFrameBase:
			p.Kind, p.Offset = InFrame, c.Signed()
		case op == opDeref && len(c) == 0 && pieces == nil:
			deref = true
		case op == opPiece:
			if p.Size = int64(uint32(c.Unsigned())); p.Size > 0 {
				pieces = append(pieces, p)
			}
			p = Piece{Size: unsized}
		default:
			return nil, false
		}
	}
	if p.Kind != Missing && pieces == nil {
		pieces = []Piece{p}
	}
	return pieces, deref
}

func (b *Binary) register(number uint64) Piece {
	switch first := uint64(b.CPU.DWARFFloat0); {
	case number < min(first-1, 31):
		return Piece{Size: unsized, Kind: InRegister, Reg: int(number)}
	case number-first < 32:
		return Piece{Size: unsized, Kind: InFloatRegister, Reg: int(number - first)}
	}
	return Piece{Size: unsized}
}

var pointerWord = untypedWord(8, false)

// everInRegister tells a variable that is split, with one part left, from one that lives in the frame.
func (b *Binary) everInRegister(e *dwarfmap.Entry) bool {
	for s := range b.dwarf().Locations(e) {
		if pieces, _ := b.parseLocation(s.Expression); len(pieces) == 1 && pieces[0].Size == unsized && pieces[0].Kind != InFrame {
			return true
		}
	}
	return false
}

// arrange puts DWARF's pieces in their places. The compiler leaves padding out
// of them, and also any part that it dropped everywhere, without saying which.
// A piece is kept only if just one place can be its own.
func arrange(raw []Piece, t *Type, split bool) []Piece {
	list, small := leaves(t)
	if p := raw[0]; p.Size == unsized {
		switch {
		case p.Kind == InFrame && (!split || len(list) == 1 && small):
			return []Piece{{Size: t.Size, Kind: InFrame, Offset: p.Offset}}
		case len(list) == 1 && small:
			return assemble(t.Size, list, func(int) Piece { return p })
		}
		return nil
	}
	if !small {
		return nil
	}
	// Go 1.21 lists a part twice if two of the compiler's values stand for it.
	if len(raw) > len(list) {
		once := slices.CompactFunc(slices.Clone(raw), func(a, b Piece) bool { return a == b && a.Kind != Missing })
		if len(once) == len(list) {
			raw = once
		}
	}
	if padded(raw, list, t.Size) {
		return raw
	}
	// Match from the left and from the right: where both agree, every match does.
	owner := map[int]Piece{}
	left := make([]int, len(raw))
	i := 0
	for n, p := range raw {
		for i < len(list) && !list[i].takes(p) {
			i++
		}
		if i == len(list) {
			return nil
		}
		left[n], i = i, i+1
	}
	i = len(list) - 1
	for n, p := range slices.Backward(raw) {
		for !list[i].takes(p) {
			i--
		}
		if left[n] == i {
			owner[i] = p
		}
		i--
	}
	return assemble(t.Size, list, func(i int) Piece { return owner[i] })
}

func (l Leaf) takes(p Piece) bool {
	return l.Size == p.Size && (p.Kind != InFloatRegister || l.Float)
}

// padded reports whether pieces cover a whole value, padding included, as they do for parameters under -N.
func padded(pieces []Piece, list []Leaf, size int64) bool {
	offset := int64(0)
	for _, p := range pieces {
		if p.Kind != Missing && !slices.ContainsFunc(list, func(l Leaf) bool { return l.Offset == offset && l.takes(p) }) {
			return false
		}
		offset += p.Size
	}
	return offset == size
}
