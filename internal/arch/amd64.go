package arch

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/borescope/borescope/internal/vm"
)

// The first general registers, by DWARF's numbers.
const (
	regAX = iota
	regDX
	regCX
	regBX
	regSI
	regDI
	regBP
	regRSP
)

func amd64() *Arch {
	var r []vm.Reg // each register's word in pt_regs
	for _, word := range []vm.Reg{10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0} {
		r = append(r, vm.RegCPU+word)
	}
	regs := Registers{
		PC: vm.RegCPU + 16, Flags: vm.RegCPU + 18, SP: r[regRSP], FP: r[regBP],
		G: r[14], Context: r[regDX], FirstArg: r[regAX], byNumber: r,
	}
	barrier := []Place{11, FlagsPlace}
	for x := range Place(15) {
		barrier = append(barrier, FirstFloat+x, FirstFloatHigh+x)
	}
	return &Arch{
		Name: "amd64", Machine: elf.EM_X86_64,
		IntArgs:     []int{regAX, regBX, regCX, regDI, regSI, 8, 9, 10, 11},
		IntArgNames: []string{"AX", "BX", "CX", "DI", "SI", "R8", "R9", "R10", "R11"},
		FloatArgs:   15, Pushed: 8, LocalsEnd: -16, DWARFFloat0: 17,
		SP: regRSP, FP: regBP, G: 14, Context: regDX, Resume: regBX, Scratch: -1,
		Zero:          []Place{FirstFloat + 15, FirstFloatHigh + 15},
		BarrierWrites: barrier,
		DuffWrites:    []Place{regDI, regSI, FirstFloat, FirstFloatHigh, FirstFloat + 14, FirstFloatHigh + 14, FlagsPlace},
		DuffZeroTo:    regDI, DuffCopyTo: regDI,
		Regs:   regs,
		Decode: decodeAMD64, Execute: executeAMD64, Calls: callsAMD64, Operation: operationAMD64,
		Accessed:    accessedAMD64,
		WordsLoaded: wordsLoadedAMD64, KeepsArguments: keepsArgumentsAMD64, Replayer: replayAMD64{&regs},
	}
}

// general returns the DWARF number and the size of a general register.
func general(arg x86asm.Arg) (number int, size int64, ok bool) {
	switch r, _ := arg.(x86asm.Reg); {
	case r >= x86asm.AL && r <= x86asm.BL:
		return dwarfAMD64[r-x86asm.AL], 1, true
	case r >= x86asm.SPB && r <= x86asm.R15: // four runs of 16, the first without AL to BL
		return dwarfAMD64[(r-x86asm.SPB+4)%16], 1 << ((r - x86asm.SPB + 4) / 16), true
	}
	return 0, 0, false
}

func xmm(arg x86asm.Arg) (number int, ok bool) {
	r, ok := arg.(x86asm.Reg)
	return int(r - x86asm.X0), ok && r >= x86asm.X0 && r <= x86asm.X15
}

func callsAMD64(text []byte, pc uint64, found func(pc, target uint64)) {
	const callOpcode = 0xe8
	for off := 0; ; {
		n := bytes.IndexByte(text[off:], callOpcode)
		if off += n + 1; n < 0 || off+4 > len(text) {
			return
		}
		found(pc+uint64(off)-1, pc+uint64(off)+4+uint64(int32(binary.LittleEndian.Uint32(text[off:]))))
	}
}

func operationAMD64(in *Inst) string {
	if in.Class == Nop || in.Flow == Jump || in.Slot.Access != NoAccess {
		return ""
	}
	x := x86(in)
	for _, arg := range x.Args {
		if imm, ok := arg.(x86asm.Imm); ok && x.Args[0] != x86asm.RSP {
			return fmt.Sprint(x.Op, " ", imm)
		}
	}
	if in.Class == Move {
		return ""
	}
	return x.Op.String()
}

func wordsLoadedAMD64(in *Inst) []int64 {
	x := x86(in)
	mem, reads := x.Args[1].(x86asm.Mem)
	if !reads || x.Op != x86asm.MOV || x.MemBytes != 8 || mem.Index != 0 || mem.Base == x86asm.RIP || in.Slot.Access != NoAccess {
		return nil
	}
	return []int64{int64(int32(mem.Disp))}
}

func keepsArgumentsAMD64(in *Inst) bool {
	if in.Class == Nop || in.Class == Compare || in.Class == Move && in.Slot.Access == Stores {
		return true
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
func cannotFault(x *x86asm.Inst) bool {
	return !slices.ContainsFunc(x.Args[:], func(arg x86asm.Arg) bool {
		mem, ok := arg.(x86asm.Mem)
		return ok && (mem.Index != 0 || mem.Segment != 0 || mem.Base != x86asm.RSP && mem.Base != x86asm.RIP)
	})
}
