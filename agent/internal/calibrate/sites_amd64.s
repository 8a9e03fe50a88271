#include "textflag.h"

TEXT ·emulated(SB), NOSPLIT|NOFRAME, $0-0
	WORD $0x00eb // JMP to the next instruction, which the assembler would drop
	RET

TEXT ·stepped(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ AX, BX
	RET

TEXT ·addresses(SB), NOSPLIT, $0-16
	LEAQ ·emulated(SB), AX
	MOVQ AX, emulatedAt+0(FP)
	LEAQ ·stepped(SB), AX
	MOVQ AX, steppedAt+8(FP)
	RET
