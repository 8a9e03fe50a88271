package flow

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
)

// floatEffect is what an instruction does to the floating-point registers.
type floatEffect struct {
	writes []int
	all    bool // it may write any
	loads  bool // from its Slot
	copies bool // the register from
	from   int
}

func xmm(arg x86asm.Arg) (int, bool) {
	r, ok := arg.(x86asm.Reg)
	return int(r - x86asm.X0), ok && r >= x86asm.X0 && r <= x86asm.X15
}

func (f *Func) floatEffect(i int) floatEffect {
	in := f.insts[i]
	if !f.amd64 {
		return floatEffectARM64(in)
	}
	x := x86(in)
	to, isFloat := xmm(x.Args[0])
	from, copies := xmm(x.Args[1])
	switch vex := in.Bytes[0] == 0xc4 || in.Bytes[0] == 0xc5 || in.Bytes[0] == 0x62; {
	case !isFloat:
		return floatEffect{all: vex}
	case x.Op == x86asm.UCOMISD || x.Op == x86asm.UCOMISS:
		return floatEffect{}
	case copies && (x.Op == x86asm.MOVUPS || x.Op == x86asm.MOVAPS):
		return floatEffect{writes: []int{to}, copies: true, from: from}
	}
	return floatEffect{writes: []int{to}, loads: in.Slot.Access == code.Loads && (x.Op == x86asm.MOVSD_XMM || x.Op == x86asm.MOVSS)}
}

func floatEffectARM64(in gobin.Inst) floatEffect {
	w := word(in)
	rd, rn := int(w&31), int(w>>5&31)
	switch memory, load := w&0x0e000000 == 0x0c000000, w>>22&1 == 1; {
	case memory && w&0x3a000000 == 0x28000000 && load: // LDP
		return floatEffect{writes: []int{rd, int(w >> 10 & 31)}, loads: in.Slot.Access == code.Loads}
	case memory && w&0x38000000 == 0x38000000 && load: // LDR
		return floatEffect{writes: []int{rd}, loads: in.Slot.Access == code.Loads}
	case memory:
		return floatEffect{all: load || w&0x38000000 == 0x18000000}
	case w&0x0e000000 != 0x0e000000, w&0xff20fc07 == 0x1e202000: // not floating-point; FCMP
		return floatEffect{}
	case w&0xffbffc00 == 0x1e204000: // FMOV
		return floatEffect{writes: []int{rd}, copies: true, from: rn}
	}
	return floatEffect{writes: []int{rd}}
}

// takesAddress reports whether an instruction may reach the frame at a
// computed address, and the lowest offset from the CFA that it then has.
func (f *Func) takesAddress(i int) (int64, bool) {
	in := f.insts[i]
	taken := in.Slot.Access == code.TakesAddress
	if f.amd64 {
		x := x86(in)
		taken = taken && x.Args[0] != x86asm.RBP || x.Args[1] == x86asm.RSP && x.Args[0] != x86asm.RBP && x.Op == x86asm.MOV ||
			slices.ContainsFunc(x.Args[:], func(arg x86asm.Arg) bool {
				mem, ok := arg.(x86asm.Mem)
				return ok && mem.Base == x86asm.RSP && mem.Index != 0
			})
	} else {
		const fp = 29
		w := word(in)
		taken = taken && w&31 != fp || w&0xffe003e0 == 0x8b2003e0 && w&31 != 31 && w&31 != fp // ADD of a register to RSP
	}
	return f.fromCFA(i, in.Slot.Offset), taken
}

// keepsArguments reports whether an instruction cannot fault or branch, and
// writes only the frame, its pointers, the flags and floating-point registers.
func (f *Func) keepsArguments(i int) bool {
	in := f.insts[i]
	if in.Class == code.Nop || in.Class == code.Compare || in.Class == code.Move && in.Slot.Access == code.Stores {
		return true
	}
	if !f.amd64 {
		// The prologue: MOVD.W R30, -n(RSP); MOVD R29, -8(RSP); SUB $8, RSP, R29.
		return word(in)&0xffe00fff == 0xf8000ffe || word(in) == 0xd10023fd || f.floatEffect(i).copies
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
