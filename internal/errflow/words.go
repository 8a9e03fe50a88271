package errflow

import (
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// Word says how a site gets one word of an error.
type Word struct {
	Kind  WordKind
	Piece gobin.Piece // if it is InPlace or a Field
	Value uint64      // a link-time address, a Field's offset, or the number itself
}

// WordKind is where a Word is.
type WordKind uint8

// An Address is the word itself, and a Global holds it. A Field is in what the Piece points to.
const (
	Lost WordKind = iota
	InPlace
	Address
	Global
	Number
	Field
)

// holder returns a place that has a wanted value before an instruction. A pointer
// that the collector has lost sight of does not count.
func (f *function) holder(inst int, pointer bool, wanted func(term.ID, int64) bool) (gobin.Piece, bool) {
	state := f.Before(inst)
	for place, value := range state {
		slot, isSlot := f.Slot(arch.Place(place))
		_, shown := f.Binary.CPU.Regs.Numbered(place)
		switch {
		case value == term.Unknown:
		case shown && !f.suspended && wanted(value, wordBytes):
			return gobin.Piece{Kind: gobin.InRegister, Reg: place, Size: wordBytes}, true
		case isSlot && slot.Offset >= f.calleeCFA(inst) && wanted(value, slot.Size) && (!pointer || f.held(inst, slot.Offset)):
			return gobin.Piece{Kind: gobin.InFrame, Offset: slot.Offset, Size: slot.Size}, true
		}
	}
	return gobin.Piece{}, false
}

// held is Held, which for a frame that stands at a call takes in that call.
func (f *function) held(inst int, offset int64) bool {
	return f.Held(inst, offset) && (!f.suspended || f.Insts[inst].Flow == arch.Call && f.Maps.Holds(inst, offset))
}

// word says how a site before an instruction gets a value.
func (f *function) word(inst int, value term.ID, pointer bool) Word {
	if piece, ok := f.holder(inst, pointer, func(v term.ID, _ int64) bool { return v == value }); ok {
		return Word{Kind: InPlace, Piece: piece}
	}
	return f.fixedWord(value)
}

// field says how a site before an instruction gets the word at an address, which the code may have yet to load.
func (f *function) field(inst int, addr term.ID) Word {
	if offset, inFrame := f.Pool.Relative(addr, term.CFA); inFrame {
		return Word{Kind: InPlace, Piece: gobin.Piece{Kind: gobin.InFrame, Offset: offset, Size: wordBytes}}
	}
	base, offset := f.Pool.Split(addr)
	if piece, ok := f.holder(inst, true, func(v term.ID, _ int64) bool { return v == base }); ok {
		return Word{Kind: Field, Piece: piece, Value: uint64(offset)}
	}
	return Word{}
}

// fixedWord is word for a value that is the same at every site.
func (f *function) fixedWord(value term.ID) Word {
	if addr, ok := f.Pool.Relative(value, term.Bias); ok {
		return Word{Kind: Address, Value: uint64(addr)}
	}
	if addr, ok := f.global(value); ok {
		return Word{Kind: Global, Value: addr}
	}
	if n, ok := f.Pool.Constant(value); ok {
		return Word{Kind: Number, Value: uint64(n)}
	}
	return Word{}
}

// dataAt returns the data word that goes with an itab, if some place has it before an instruction.
func (f *function) dataAt(inst int, itab term.ID) term.ID {
	piece, ok := f.holder(inst, true, func(v term.ID, _ int64) bool { return f.belong(itab, v, map[[2]term.ID]bool{}) })
	if !ok {
		return term.Unknown
	}
	return f.Read(f.Before(inst), piece)
}

// belong reports whether two words are one error on every path. assumed holds the Phis that are being looked at.
func (f *function) belong(itab, data term.ID, assumed map[[2]term.ID]bool) bool {
	p := f.Pool
	if known, ok := f.data[itab]; ok {
		return known == data
	}
	if block, ok := f.phiBlock(itab); ok {
		if assumed[[2]term.ID{itab, data}] {
			return true
		}
		assumed[[2]term.ID{itab, data}] = true
		return !slices.ContainsFunc(f.preds(block), func(pred int32) bool {
			return !f.belong(f.Input(itab, block, pred), f.input(data, block, pred), assumed)
		})
	}
	if table, constant := p.Relative(itab, term.Bias); constant {
		if variable, isGlobal := f.global(data); isGlobal {
			return f.isTypedSentinel != nil && f.isTypedSentinel(uint64(table), variable)
		}
		_, static := p.Relative(data, term.Bias)
		return static && data != itab || f.allocated(data) || f.isResultFor(uint64(table), data)
	}
	if t, d := p.At(itab), p.At(data); t.Op == term.Load && d.Op == term.Load {
		return d.Args[0] == p.Offset(t.Args[0], wordBytes)
	}
	return itab == p.Const(0) // a nil error's data is never read
}

// isResultFor reports whether a value is the only result of a call, and has the type that an itab is for.
func (f *function) isResultFor(itab uint64, value term.ID) bool {
	call, isResult := f.resultOf(value)
	if !isResult || f.Callees[call] == nil {
		return false
	}
	sig, err := f.Binary.Signature(f.Callees[call])
	if err != nil || len(sig.Results) != 1 {
		return false
	}
	result := &sig.Results[0]
	return result.Type.Kind == reflect.Pointer && result.Type.Runtime == f.Binary.PointerAt(itab+wordBytes) &&
		f.wordOf(f.After(call), result, 0, f.calleeCFA(call)) == value
}

// arrived says where the value that a parameter was passed still is, before an instruction.
// The ABI says where they arrived, and so which values they are, whatever the source assigns later.
func (f *function) arrived(inst int, param *gobin.Param) []gobin.Piece {
	leaves, fits := param.Type.Leaves()
	if !fits || f.Before(inst) == nil {
		return nil
	}
	var pieces []gobin.Piece
	end, entry := int64(0), f.Entry()
	for _, leaf := range leaves {
		if leaf.Offset > end {
			pieces = append(pieces, gobin.Piece{Size: leaf.Offset - end})
		}
		value := f.Read(entry, pieceAt(param, leaf))
		piece, _ := f.holder(inst, leaf.Pointer, func(v term.ID, size int64) bool {
			return size >= leaf.Size && f.Pool.Low(v, leaf.Size) == value
		})
		piece.Size, end = leaf.Size, leaf.Offset+leaf.Size
		pieces = append(pieces, piece)
	}
	return pieces
}

// pieceAt returns where a leaf of a parameter arrives.
func pieceAt(param *gobin.Param, leaf gobin.Leaf) gobin.Piece {
	if param.OnStack {
		return gobin.Piece{Kind: gobin.InFrame, Offset: param.Pieces[0].Offset + leaf.Offset, Size: leaf.Size}
	}
	offset := int64(0)
	for _, piece := range param.Pieces {
		if offset == leaf.Offset {
			return piece
		}
		offset += piece.Size
	}
	return gobin.Piece{}
}
