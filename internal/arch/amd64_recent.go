package arch

import (
	"hash/maphash"
	"sync/atomic"

	"golang.org/x/arch/x86/x86asm"
)

// hintBytes are the first of an instruction, which mostly decide its length.
const hintBytes = 3

type decodedX86 struct {
	bytes string
	inst  x86asm.Inst
}

// Decoding is slow, compiled code repeats itself, and an analysis runs each instruction several times.
var (
	recentlyDecoded [4096]atomic.Pointer[decodedX86]
	lengthHints     [4096]atomic.Int32
	decodedSeed     = maphash.MakeSeed()
)

// x86 decodes an instruction again, which has been decoded once without error. The result must not be changed.
func x86(in *Inst) *x86asm.Inst {
	slot := recentSlot(in.Bytes)
	d := slot.Load()
	if d == nil || d.bytes != string(in.Bytes) {
		d = &decodedX86{bytes: string(in.Bytes)}
		d.inst, _ = x86asm.Decode(in.Bytes, 64)
		slot.Store(d)
	}
	return &d.inst
}

// firstX86 decodes the instruction with which some code starts. No instruction is the start of
// another, so one that is remembered and matches is right, and only its length need be guessed.
func firstX86(text []byte) (*x86asm.Inst, error) {
	hint := &lengthHints[maphash.Bytes(decodedSeed, text[:min(len(text), hintBytes)])%uint64(len(lengthHints))]
	guess := text[:min(len(text), int(hint.Load()))]
	if d := recentSlot(guess).Load(); d != nil && d.bytes == string(guess) && d.inst.Op != 0 {
		return &d.inst, nil
	}
	inst, err := x86asm.Decode(text, 64)
	if err != nil {
		return nil, err
	}
	d := &decodedX86{inst: inst}
	hint.Store(int32(d.inst.Len))
	if _, direct := d.inst.Args[0].(x86asm.Rel); !direct { // which seldom comes twice
		d.bytes = string(text[:d.inst.Len])
		recentSlot(text[:d.inst.Len]).Store(d)
	}
	return &d.inst, nil
}

func recentSlot(inst []byte) *atomic.Pointer[decodedX86] {
	return &recentlyDecoded[maphash.Bytes(decodedSeed, inst)%uint64(len(recentlyDecoded))]
}
