package arch

import (
	"encoding/binary"
	"fmt"
	"math/bits"
)

const (
	regSP      = 31
	duffZeroTo = 20
	duffCopyTo = 21
	regTmp     = 27 // the assembler's, for offsets that do not fit an instruction
)

// decodeARM64 decodes text, which lies at pc. Every instruction has four
// bytes, so it tells apart only the kinds that matter here.
func decodeARM64(text []byte, pc uint64) ([]Inst, error) {
	if len(text)%4 != 0 || pc%4 != 0 {
		return nil, fmt.Errorf("the code at %#x is not aligned", pc)
	}
	insts := make([]Inst, len(text)/4)
	data := map[uint64]bool{} // constants in the text, where a trap would change a value
	exclusive := false
	slots := addressed{}
	var prev uint32
	for i := range insts {
		in, w := &insts[i], binary.LittleEndian.Uint32(text[4*i:])
		*in = Inst{PC: pc + 4*uint64(i), Len: 4, Bytes: text[4*i:][:4:4]}
		switch {
		case data[in.PC]:
			in.Flow = Trap
		case w&0x3b000000 == 0x18000000: // LDR (literal)
			in.Class, in.Emulated = Move, true
			at := in.PC + uint64(signed(w, 5, 19)*4)
			for word := range uint64(1) << (w >> 30 % 3) {
				data[at+4*word] = true
			}
		case w&0x3f800000 == 0x08000000: // LDXR and STXR: a trap between them makes the store fail for ever
			in.Refused, exclusive = true, w>>22&1 == 1
		case !in.flowARM64(w):
			in.operandsARM64(w, prev)
		}
		in.Refused = in.Refused || exclusive || in.Flow == Trap
		in.Emulated = in.Emulated && !in.Refused
		in.Restarts = w&0x1c000000 == 0x10000000 && w&31 == regTmp // data processing with an immediate, or ADRP
		in.Float = w&0x0c000000 == 0x0c000000
		in.Selects = w>>21&0x1ff == 0xd4 || w&0xff200c00 == 0x1e200c00 // CSEL and its kin, FCSEL
		slots.followARM64(insts[:i+1], w)
		prev = w
	}
	return insts, nil
}

func (a addressed) followARM64(insts []Inst, w uint32) {
	switch in := &insts[len(insts)-1]; {
	case in.Slot.Access == TakesAddress:
		a[int(w&31)] = len(insts) - 1
	case w&0x0a400000 == 0x08000000: // a store
		a.use(insts, int(w>>5&31), Fills)
	case w&0x0a400000 == 0x08400000: // a load
		a.use(insts, int(w>>5&31), Copies)
	case in.Flow != Next:
		if in.Flow == Call && !a.use(insts, duffCopyTo, Fills) {
			a.use(insts, duffZeroTo, Fills)
		}
		clear(a)
	case w>>26&1 == 0: // not to a floating-point register
		delete(a, int(w&31))
	}
}

func signed(w uint32, low, bits uint) int64 { return int64(int32(w<<(32-low-bits)) >> (32 - bits)) }

// flowARM64 reports whether w is of the group of branches and system instructions, or undefined.
func (in *Inst) flowARM64(w uint32) bool {
	relative := func(flow Flow, low, bits uint) {
		in.Flow, in.Target = flow, in.PC+uint64(signed(w, low, bits)*4)
	}
	switch {
	case w&0xfc000000 == 0x14000000:
		relative(Jump, 0, 26)
	case w&0xfc000000 == 0x94000000:
		relative(Call, 0, 26)
	case w&0xff000010 == 0x54000000, w&0x7e000000 == 0x34000000: // B.cond, CBZ
		relative(Branch, 5, 19)
	case w&0x7e000000 == 0x36000000: // TBZ
		relative(Branch, 5, 14)
	case w&0xfffffc1f == 0xd65f0000:
		in.Flow = Return
	case w&0xfffffc1f == 0xd63f0000:
		in.Flow = Call
	case w&0xfffffc1f == 0xd61f0000:
		in.Flow = Indirect
	case w == 0xd503201f:
		in.Class = Nop
		return true
	case w&0xffe0001f == 0xd4200000, w>>16 == 0, w == 0xbea71700: // BRK, UDF, and Go's UNDEF
		in.Flow = Trap
	case w&0x1c000000 == 0x14000000: // exceptions, hints, barriers, system registers
		in.Refused = true
	default:
		return false
	}
	in.Emulated = true
	return true
}

// smallARM64 returns the constant of a 64-bit MOV, if it is below 256.
func smallARM64(w uint32) uint8 {
	var n uint64
	switch {
	case w&0xffe00000 == 0xd2800000: // MOVZ
		n = uint64(w >> 5 & 0xffff)
	case w&0xffc003e0 == 0xb24003e0: // ORR of the zero register and a rotated run of ones
		n = bits.RotateLeft64(1<<(w>>10&63+1)-1, -int(w>>16&63))
	}
	if n >= 256 {
		return 0
	}
	return uint8(n)
}

func (in *Inst) operandsARM64(w, prev uint32) {
	rd, rn := int(w&31), w>>5&31
	// A far slot is reached by ADD $high, RSP, R27 first.
	base, local := int64(0), rn == regSP
	if prev&0xff8003ff == 0x91000000|regSP<<5|regTmp && rn == prev&31 {
		base, local = immediate(prev), true
	}
	switch {
	case w&0x1f000000 == 0x10000000: // ADR, ADRP
		in.Class, in.Emulated = Move, true
	case w&0xff800000 == 0x91000000 && prev&0x9f000000 == 0x90000000 && prev&31 == rn: // ADD after ADRP
		page := signed(prev, 5, 19)<<2 | int64(prev>>29&3)
		in.Class, in.Address = Move, (in.PC-4)&^0xfff+uint64(page<<12+immediate(w))
	case w&0xff800000 == 0x91000000 && local && rd != regSP:
		if in.Class = Move; rd != regTmp {
			in.Slot = Slot{Access: TakesAddress, Offset: base + immediate(w), Size: 1}
		}
	case w&0x1f800000 == 0x12800000, w&0x7fe0ffe0 == 0x2a0003e0, w&0x7f8003e0 == 0x320003e0: // MOV
		in.Class, in.Small = Move, smallARM64(w)
	case rd == 31 && (w&0x3f800000 == 0x31000000 || w&0x3f000000 == 0x2b000000 || // CMP, CMN
		w&0x7f800000 == 0x72000000 || w&0x7f000000 == 0x6a000000): // TST
		in.Class = Compare
	case local:
		in.slotARM64(w, base)
	}
}

func immediate(w uint32) int64 { return int64(w>>10&0xfff) << (12 * (w >> 22 & 1)) }

func (in *Inst) slotARM64(w uint32, base int64) {
	float, load := w>>26&1 == 1, w>>22&1 == 1
	regs := []Reg{{int(w & 31), float}}
	size := int64(1) << (w >> 30)
	if w>>23&1 == 1 && w&0x38000000 == 0x38000000 {
		if float {
			size = 16
		} else {
			load = true // with sign extension
		}
	}
	var offset int64
	switch {
	case w&0x3b000000 == 0x39000000: // LDR, STR
		offset = int64(w>>10&0xfff) * size
	case w&0x3b200c00 == 0x38000000: // LDUR, STUR
		offset = signed(w, 12, 9)
	case w&0x3b800000 == 0x29000000: // LDP, STP
		if size = 4 << (w >> 31); float {
			size = 4 << (w >> 30)
		}
		offset = signed(w, 15, 7) * size
		regs, size = append(regs, Reg{int(w >> 10 & 31), float}), 2*size
	default:
		return
	}
	in.Class, in.Slot = Move, Slot{Stores, base + offset, size, regs}
	if load {
		in.Slot.Access, in.Slot.Regs = Loads, nil
	}
}
