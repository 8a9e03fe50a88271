package flow

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
)

// Current returns the offset from the CFA of a slot that, at pc, equals a
// piece in a register.
func (f *Func) Current(pc uint64, p gobin.Piece) (int64, bool) {
	return f.inSlot(pc, p.Size, func(s state) value {
		place, _ := f.numbering.placeOf(p)
		return s[place%registers].value
	})
}

// Saved is Current for what the register held at the function's entry.
func (f *Func) Saved(pc uint64, p gobin.Piece) (int64, bool) {
	return f.inSlot(pc, p.Size, func(state) value {
		place, _ := f.numbering.placeOf(p)
		return value{inst: atEntry, place: place}
	})
}

// inSlot prefers the highest, as the caller's frame outlives the function's.
func (f *Func) inSlot(pc uint64, size int64, which func(state) value) (int64, bool) {
	s := f.stateAt(pc)
	for place := len(s) - 1; place >= registers; place-- {
		if s[place].value == which(s) && int64(s[place].width) >= size {
			return f.numbering.slots[place-registers].offset, true
		}
	}
	return 0, false
}

// AfterSpills returns the first instruction from the entry site on at which
// all the floats among args are in the frame, provided that it runs once in a
// call and that nothing else of the arguments or of memory has changed by then.
func (f *Func) AfterSpills(entry uint64, args []gobin.Piece) (uint64, bool) {
	best := -1
	i, _ := f.index(entry)
	for ; i+1 < len(f.insts) && len(f.jumps[i+1]) == 0 && f.keepsArguments(i); i++ {
		in, next := f.insts[i], f.insts[i+1]
		at := f.fromCFA(i, in.Slot.Offset)
		if in.Slot.Access == code.Stores && slices.ContainsFunc(args, func(p gobin.Piece) bool {
			return p.Kind == gobin.InFrame && p.Offset < at+in.Slot.Size && at < p.Offset+p.Size
		}) {
			break
		}
		if !next.Refused && (best < 0 || next.Emulated && !f.insts[best].Emulated) && !slices.ContainsFunc(args, func(p gobin.Piece) bool {
			_, saved := f.Saved(next.PC, p)
			return p.Kind == gobin.InFloatRegister && !saved
		}) {
			best = i + 1
		}
	}
	if best < 0 {
		return 0, false
	}
	return f.insts[best].PC, true
}

// keepsArguments reports whether an instruction cannot fault or branch, and
// writes only the frame, its pointers, the flags and floating-point registers.
func (f *Func) keepsArguments(i int) bool {
	in := f.insts[i]
	if in.Class == code.Nop || in.Class == code.Compare || in.Class == code.Move && in.Slot.Access == code.Stores {
		return true
	}
	if !f.amd64 {
		// The prologue: MOVD.W R30, -n(RSP); MOVD R29, -8(RSP); SUB $8, RSP, R29. Or FMOV.
		w := word(in)
		return w&0xffe00fff == 0xf8000ffe || w == 0xd10023fd || w&0xffbffc00 == 0x1e204000
	}
	x := x86(in)
	if _, isFloat := xmm(x.Args[0]); isFloat {
		return cannotFault(x)
	}
	return x.Op == x86asm.PUSH && x.Args[0] == x86asm.RBP || x.Op == x86asm.MOV && x.Args[0] == x86asm.RBP && x.Args[1] == x86asm.RSP ||
		(x.Op == x86asm.SUB || x.Op == x86asm.ADD) && x.Args[0] == x86asm.RSP
}

// cannotFault reports whether all that an instruction reads is in registers,
// in the frame or in the binary.
func cannotFault(x x86asm.Inst) bool {
	return !slices.ContainsFunc(x.Args[:], func(arg x86asm.Arg) bool {
		mem, ok := arg.(x86asm.Mem)
		return ok && (mem.Index != 0 || mem.Segment != 0 || mem.Base != x86asm.RSP && mem.Base != x86asm.RIP)
	})
}
