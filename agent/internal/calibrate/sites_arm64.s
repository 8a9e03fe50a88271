#include "textflag.h"

TEXT ·emulated(SB), NOSPLIT|NOFRAME, $0-0
	WORD $0x14000001 // B to the next instruction, which the assembler would drop
	RET

TEXT ·stepped(SB), NOSPLIT|NOFRAME, $0-0
	MOVD R0, R1
	RET

TEXT ·addresses(SB), NOSPLIT, $0-16
	MOVD $·emulated(SB), R0
	MOVD R0, emulatedAt+0(FP)
	MOVD $·stepped(SB), R0
	MOVD R0, steppedAt+8(FP)
	RET
