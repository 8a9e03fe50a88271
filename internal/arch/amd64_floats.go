package arch

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/borescope/borescope/internal/term"
)

type floatOp struct {
	op   term.Op
	size int64
}

var x86Floats = map[x86asm.Op]floatOp{
	x86asm.ADDSD: {term.FloatAdd, 8}, x86asm.SUBSD: {term.FloatSub, 8}, x86asm.MULSD: {term.FloatMul, 8}, x86asm.DIVSD: {term.FloatDiv, 8},
	x86asm.ADDSS: {term.FloatAdd, 4}, x86asm.SUBSS: {term.FloatSub, 4}, x86asm.MULSS: {term.FloatMul, 4}, x86asm.DIVSS: {term.FloatDiv, 4},
	x86asm.CVTSI2SD: {term.FloatFromInt, 8}, x86asm.CVTSI2SS: {term.FloatFromInt, 4},
	x86asm.CVTTSD2SI: {term.FloatToInt, 8}, x86asm.CVTTSS2SI: {term.FloatToInt, 4},
	x86asm.CVTSS2SD: {term.FloatWiden, 4}, x86asm.CVTSD2SS: {term.FloatNarrow, 8},
	x86asm.UCOMISD: {term.Flags, 8}, x86asm.UCOMISS: {term.Flags, 4},
	x86asm.XORPS: {term.Xor, 8}, x86asm.PXOR: {term.Xor, 8},
}

func (e *x86Executor) float() bool {
	f, ok := x86Floats[e.x.Op]
	switch {
	case !ok:
	case f.op == term.Flags:
		e.s.Set(FlagsPlace, flags(e.Pool, fromFloats, f.size, e.read(0), e.read(1)))
	case f.op == term.Xor && e.x.Args[0] == e.x.Args[1]:
		n, _ := xmm(e.x.Args[0])
		setFloat(e.s, n, e.Const(0), e.Const(0))
	case f.op == term.Xor:
		e.write(0, e.Binary(term.Xor, e.read(0), e.read(1)))
	case f.op == term.FloatFromInt:
		e.write(0, e.Float(f.op, f.size, e.Extend(e.read(1), e.sizeOf(1))))
	case f.op == term.FloatToInt && e.size < 8:
		e.write(0, term.Unknown)
	case f.op >= term.FloatToInt:
		e.write(0, e.Float(f.op, f.size, e.read(1)))
	default:
		e.write(0, e.Float(f.op, f.size, e.read(0), e.read(1)))
	}
	return ok
}
