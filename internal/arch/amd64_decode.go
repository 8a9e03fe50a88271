package arch

import (
	"fmt"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// decodeAMD64 decodes text, which lies at pc.
func decodeAMD64(text []byte, pc uint64) ([]Inst, error) {
	insts := make([]Inst, 0, len(text)/4)
	slots := addressed{}
	for len(text) > 0 {
		x, err := firstX86(text)
		if err != nil || x.Op == 0 {
			return nil, fmt.Errorf("the instruction at %#x is unknown", pc)
		}
		in := Inst{PC: pc, Len: x.Len, Bytes: text[:x.Len:x.Len]}
		in.flowAMD64(x)
		in.operandsAMD64(x)
		in.Refused = in.Flow == Trap || in.Class == Nop && in.Len > 1 || refusedAMD64(x, &in)
		_, in.Float = xmm(x.Args[0])
		in.Selects = x.Op >= x86asm.CMOVA && x.Op <= x86asm.CMOVS || x.Op >= x86asm.SETA && x.Op <= x86asm.SETS
		in.Emulated = in.Emulated && !in.Refused
		insts = append(insts, in)
		slots.followAMD64(insts, x)
		text, pc = text[x.Len:], pc+uint64(x.Len)
	}
	return insts, nil
}

func (in *Inst) flowAMD64(x *x86asm.Inst) {
	rel, direct := x.Args[0].(x86asm.Rel)
	if direct {
		in.Target, in.Flow, in.Emulated = in.PC+uint64(in.Len)+uint64(rel), Branch, true
	}
	switch x.Op {
	case x86asm.JMP:
		if in.Flow = Indirect; direct {
			in.Flow = Jump
		}
	case x86asm.CALL:
		in.Flow = Call
	case x86asm.RET:
		in.Flow = Return
	case x86asm.INT, x86asm.UD1, x86asm.UD2, x86asm.HLT:
		in.Flow = Trap
	case x86asm.NOP:
		// Linux 6.1 single-steps a longer NOP. From 6.18 one of five bytes can be
		// rewritten into a call, which writes below the stack pointer.
		in.Class, in.Emulated = Nop, in.Len == 1
	case x86asm.PUSH:
		_, in.Emulated = x.Args[0].(x86asm.Reg)
	default:
	}
}

func (in *Inst) operandsAMD64(x *x86asm.Inst) {
	var mem x86asm.Mem
	at := slices.IndexFunc(x.Args[:], func(a x86asm.Arg) (ok bool) { mem, ok = a.(x86asm.Mem); return ok })
	local := at < 0 || mem.Base == x86asm.RSP
	plain, writes := false, at == 0
	switch x.Op {
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.MOVUPS, x86asm.MOVSD_XMM, x86asm.MOVSS, x86asm.MOVQ:
		if plain = true; local {
			in.Class = Move
		}
		if n, ok := x.Args[1].(x86asm.Imm); ok && at < 0 && uint64(n) < 256 {
			in.Small = uint8(n)
		}
	case x86asm.XOR, x86asm.XORPS:
		if x.Args[0] == x.Args[1] {
			in.Class = Move
		}
	case x86asm.LEA:
		if local || mem.Base == x86asm.RIP {
			in.Class = Move
		}
		if mem.Base == x86asm.RIP {
			in.Address = in.PC + uint64(in.Len) + uint64(int32(mem.Disp))
		}
	case x86asm.CMP, x86asm.TEST, x86asm.BT:
		if writes = false; local {
			in.Class = Compare
		}
	default:
	}
	if at < 0 || mem.Base != x86asm.RSP {
		return
	}
	in.Slot = Slot{Access: Loads, Offset: int64(int32(mem.Disp)), Size: max(1, int64(x.MemBytes))}
	if x.Op == x86asm.LEA {
		in.Slot.Access, in.Slot.Size = TakesAddress, 1
	} else if writes {
		in.Slot.Access = Stores
		if r, ok := x.Args[1].(x86asm.Reg); ok && plain {
			in.Slot.Regs = regAMD64(r)
		}
	}
}

func (a addressed) followAMD64(insts []Inst, x *x86asm.Inst) {
	in := &insts[len(insts)-1]
	if len(a) == 0 && in.Slot.Access != TakesAddress {
		return
	}
	source, _ := x.Args[1].(x86asm.Mem)
	if base := regAMD64(source.Base); base != nil && x.Op != x86asm.LEA {
		a.use(insts, base[0].Number, Copies)
	}
	switch dest := x.Args[0].(type) {
	case x86asm.Mem:
		if base := regAMD64(dest.Base); base != nil && x.Op != x86asm.CMP && x.Op != x86asm.TEST && x.Op != x86asm.NOP {
			a.use(insts, base[0].Number, Fills)
		}
	case x86asm.Reg:
		if reg := regAMD64(dest); in.Slot.Access == TakesAddress && reg != nil {
			a[reg[0].Number] = len(insts) - 1
		} else if reg != nil && !reg[0].Float && (x.Op != x86asm.LEA || source.Base != dest) {
			delete(a, reg[0].Number)
		}
	}
	if in.Flow == Call {
		a.use(insts, regDI, Fills) // where Duff's device writes
	}
	if in.Flow != Next {
		clear(a)
	}
}

// dwarfAMD64 numbers the general registers, which are in the order of their encoding.
var dwarfAMD64 = [16]int{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15}

func regAMD64(r x86asm.Reg) []Reg {
	if n, ok := xmm(r); ok {
		return []Reg{{n, true}}
	}
	if n, _, ok := general(r); ok {
		return []Reg{{Number: n}}
	}
	return nil
}

// refusedAMD64 follows arch/x86/kernel/uprobes.c, as of Linux 6.1.
func refusedAMD64(x *x86asm.Inst, in *Inst) bool {
	b := in.Bytes
	for ; len(b) > 1; b = b[1:] {
		switch b[0] {
		case 0xf0, 0x26, 0x2e, 0x36, 0x3e: // LOCK and segment overrides
			return true
		case 0x66, 0x67, 0xf2, 0xf3, 0x64, 0x65:
			continue
		case 0xc4:
			// The kernel takes a VEX opcode for the one-byte opcode of that
			// number, which is harmless for the BMI instructions and FMA.
			return !slices.Contains([]byte{0xb9, 0xf2, 0xf3, 0xf5, 0xf6, 0xf7}, b[3]) || x.PCRel != 0
		case 0xc5, 0x62:
			return true
		}
		break
	}
	if in.Len > 1 && x.Opcode>>24 == 0x90 {
		return true // taken for a NOP, or for a 16-bit jump, whatever its prefix makes of it
	}
	switch x.Op {
	case x86asm.SYSCALL, x86asm.IN, x86asm.OUT, x86asm.CLI, x86asm.STI, x86asm.IRET, x86asm.IRETQ, x86asm.ICEBP:
		return true
	default:
		return false
	}
}
