package code

import (
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

// WordsLoadedAMD64 returns the offsets, from a pointer in a register, of the
// whole words that an instruction loads. The frame does not count.
func WordsLoadedAMD64(in *Inst) []int64 {
	x, _ := x86asm.Decode(in.Bytes, 64) // it has been decoded before
	mem, reads := x.Args[1].(x86asm.Mem)
	if !reads || x.Op != x86asm.MOV || x.MemBytes != 8 || mem.Index != 0 || mem.Base == x86asm.RIP || in.Slot.Access != NoAccess {
		return nil
	}
	return []int64{int64(int32(mem.Disp))}
}

// WordsLoadedARM64 is WordsLoadedAMD64 for LDR and LDP.
func WordsLoadedARM64(in *Inst) []int64 {
	switch w := binary.LittleEndian.Uint32(in.Bytes); {
	case in.Slot.Access != NoAccess:
	case w&0xffc00000 == 0xf9400000:
		return []int64{8 * int64(w>>10&0xfff)}
	case w&0xffc00000 == 0xa9400000:
		return []int64{8 * signed(w, 15, 7), 8*signed(w, 15, 7) + 8}
	}
	return nil
}
