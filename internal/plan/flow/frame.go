package flow

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
)

// A slot is up to 8 bytes of the frame that only the function's own
// instructions, by name, can change.
type slot struct{ offset, size int64 } // from the CFA

// fromCFA turns an instruction's offset from the stack pointer into one from the CFA.
func (f *Func) fromCFA(i int, offset int64) int64 {
	if offset -= int64(f.spDeltas[i]); f.amd64 {
		offset -= 8
	}
	return offset
}

// findSlots returns those that instructions or location lists name, by offset.
// A pointer into the frame may reach up to the next slot that a list names,
// since that is another variable, so none in between counts.
func (f *Func) findSlots() []slot {
	var slots []slot
	var listed, taken []int64
	for _, h := range f.histories {
		for _, span := range h.Spans {
			for _, p := range span.Pieces {
				if p.Kind == gobin.InFrame {
					slots, listed = append(slots, slot{p.Offset, p.Size}), append(listed, p.Offset)
				}
			}
		}
	}
	for i, in := range f.insts {
		if f.takesAddress(i) {
			taken = append(taken, f.fromCFA(i, in.Slot.Offset))
		} else if parts := int64(max(len(in.Slot.Regs), len(f.effects[i].into))); parts > 0 && in.Slot.Access != code.NoAccess && in.Slot.Size <= 8*parts {
			for size, part := in.Slot.Size/parts, int64(0); part < parts; part++ {
				slots = append(slots, slot{f.fromCFA(i, in.Slot.Offset) + part*size, size})
			}
		}
	}
	listed = append(listed, 0, math.MaxInt64) // locals end where the arguments begin
	slices.Sort(listed)
	slices.SortFunc(slots, func(a, b slot) int { return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(b.size, a.size)) })
	slots = slices.CompactFunc(slots, func(a, b slot) bool { return a.offset == b.offset })
	slices.Sort(taken)
	for _, from := range slices.Compact(taken) {
		next, _ := slices.BinarySearch(listed, from+1)
		slots = slices.DeleteFunc(slots, func(s slot) bool { return s.offset+s.size > from && s.offset < listed[next] })
	}
	return slots
}

// takesAddress reports whether an instruction may reach the frame at a
// computed address, from its Slot's offset up.
func (f *Func) takesAddress(i int) bool {
	in := f.insts[i]
	taken := slices.Contains([]code.Access{code.TakesAddress, code.Fills, code.Copies}, in.Slot.Access)
	if !f.amd64 {
		const fp = 29
		w := word(in)
		return w&31 != fp && (taken || w&0xffe003e0 == 0x8b2003e0 && w&31 != 31) // ADD of a register to RSP
	}
	x := x86(in)
	return x.Args[0] != x86asm.RBP && (taken || x.Op == x86asm.MOV && x.Args[1] == x86asm.RSP) ||
		slices.ContainsFunc(x.Args[:], func(arg x86asm.Arg) bool {
			mem, ok := arg.(x86asm.Mem)
			return ok && mem.Base == x86asm.RSP && mem.Index != 0
		})
}

func (f *Func) runsDefers(i int) bool {
	if f.insts[i].Flow != gobin.Call {
		return false
	}
	callee := f.callee(i)
	return callee != nil && callee.Name == "runtime.deferreturn"
}

// outgoing returns the offset from the CFA below which a call may write: its
// arguments, results and spill space are at the bottom of the caller's frame.
func (f *Func) outgoing(i int) int64 {
	if f.runsDefers(i) {
		return math.MaxInt64 // a recovered panic can resume here, from anywhere in the function
	}
	callee := f.callee(i)
	if isWriteBarrier(callee) || isDuff(callee) {
		return math.MinInt64
	}
	if callee != nil && callee.ArgsSize >= 0 {
		return min(0, f.fromCFA(i, int64(callee.ArgsSize)+map[bool]int64{false: 8}[f.amd64]))
	}
	lowest := int64(0)
	for _, h := range f.histories {
		for _, span := range h.Spans {
			for _, p := range span.Pieces {
				if p.Kind == gobin.InFrame {
					lowest = min(lowest, p.Offset)
				}
			}
		}
	}
	return lowest
}
