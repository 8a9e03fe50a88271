package arch

import (
	"debug/elf"
	"encoding/binary"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/borescope/borescope/internal/vm"
)

const regLink = 30

func arm64() *Arch {
	var r []vm.Reg
	for word := range vm.Reg(32) {
		r = append(r, vm.RegCPU+word)
	}
	barrier := []Place{16, 17, 25, regTmp, regLink, FlagsPlace}
	for f := range Place(32) {
		barrier = append(barrier, FirstFloat+f, FirstFloatHigh+f)
	}
	return &Arch{
		Name: "arm64", Machine: elf.EM_AARCH64,
		IntArgs:     []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
		IntArgNames: []string{"R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"},
		FloatArgs:   16, FirstArgAt: 8, LocalsEnd: -8, DWARFFloat0: 64,
		SP: regSP, FP: 29, G: 28, Context: 26, Resume: 6, Scratch: regTmp,
		BarrierWrites: barrier,
		DuffWrites:    []Place{16, 17, duffZeroTo, duffCopyTo, 26, regTmp, regLink},
		DuffZeroTo:    duffZeroTo, DuffCopyTo: duffCopyTo,
		Fuses: true,
		Regs: Registers{
			PC: vm.RegCPU + 32, Flags: vm.RegCPU + 33, SP: r[regSP], FP: r[29], LR: r[regLink],
			G: r[28], Context: r[26], FirstArg: r[0], byNumber: r,
		},
		Decode: decodeARM64, Execute: executeARM64, Calls: callsARM64, Operation: operationARM64,
		Accessed:    accessedARM64,
		WordsLoaded: wordsLoadedARM64, KeepsArguments: keepsArgumentsARM64,
	}
}

func word(in *Inst) uint32 { return binary.LittleEndian.Uint32(in.Bytes) }

func callsARM64(text []byte, pc uint64, found func(pc, target uint64)) {
	const branchAndLink = 0b100101
	for off := 0; off+4 <= len(text); off += 4 {
		if w := binary.LittleEndian.Uint32(text[off:]); w>>26 == branchAndLink {
			found(pc+uint64(off), pc+uint64(off)+uint64(4*signed(w, 0, 26)))
		}
	}
}

func operationARM64(in *Inst) string {
	x, err := arm64asm.Decode(in.Bytes)
	if err != nil || in.Class == Nop || in.Class == Move || in.Flow == Jump || in.Slot.Access != NoAccess {
		return ""
	}
	return x.Op.String()
}

func wordsLoadedARM64(in *Inst) []int64 {
	switch w := word(in); {
	case in.Slot.Access != NoAccess:
	case w&0xffc00000 == 0xf9400000: // LDR
		return []int64{8 * int64(w>>10&0xfff)}
	case w&0xffc00000 == 0xa9400000: // LDP
		return []int64{8 * signed(w, 15, 7), 8*signed(w, 15, 7) + 8}
	}
	return nil
}

func keepsArgumentsARM64(in *Inst) bool {
	if in.Class == Nop || in.Class == Compare || in.Class == Move && in.Slot.Access == Stores {
		return true
	}
	// The prologue: MOVD.W R30, -n(RSP); MOVD R29, -8(RSP); SUB $8, RSP, R29. Or FMOV.
	w := word(in)
	return w&0xffe00fff == 0xf8000ffe || w == 0xd10023fd || w&0xffbffc00 == 0x1e204000
}
