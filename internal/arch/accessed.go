package arch

import "golang.org/x/arch/x86/x86asm"

func accessedAMD64(_, in *Inst) uint64 {
	for _, arg := range x86(in).Args {
		if mem, ok := arg.(x86asm.Mem); ok && mem.Base == x86asm.RIP {
			return in.PC + uint64(in.Len) + uint64(int32(mem.Disp))
		}
	}
	return 0
}

// accessedARM64 knows a load or a store with an unsigned offset from the page that an ADRP has just computed.
func accessedARM64(before, in *Inst) uint64 {
	adrp, w := word(before), word(in)
	isADRP, isAccess := adrp&0x9f000000 == 0x90000000, w&0x3f000000 == 0x39000000
	if sameRegister := adrp&31 == w>>5&31; !isADRP || !isAccess || !sameRegister {
		return 0
	}
	pages, scale := signed(adrp, 5, 19)<<2|int64(adrp>>29&3), w>>30
	return before.PC&^0xfff + uint64(pages<<12) + uint64(w>>10&0xfff)<<scale
}
