package arch

import "encoding/binary"

// CalledRegister returns the register that holds the target of an indirect call, by DWARF's number.
func (a *Arch) CalledRegister(in *Inst) (int, bool) {
	code := in.Bytes
	if a.Name == "arm64" {
		const blr, operand = 0xd63f0000, 31 << 5
		word := binary.LittleEndian.Uint32(code)
		return int(word&operand) >> 5, word&^operand == blr
	}
	// CALL r64 is FF D0+r, after the prefix 41 for the upper eight.
	const upper, call, register = 0x41, 0xff, 0xd0
	if len(code) == 3 && code[0] == upper && code[1] == call && code[2]&^7 == register {
		return 8 + int(code[2]&7), true
	}
	if len(code) == 2 && code[0] == call && code[1]&^7 == register {
		return [...]int{0, 2, 1, 3, 7, 6, 4, 5}[code[1]&7], true // AX, CX, DX, BX, SP, BP, SI, DI
	}
	return 0, false
}
