package flow

import (
	"iter"
	"math/bits"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
)

// Registers are numbered as in DWARF, and the floating-point ones from firstFloat.
const (
	firstFloat = 32
	registers  = 64
	allFloats  = regSet(1<<32-1) << firstFloat
)

type regSet uint64

func setOf(regs ...int) (s regSet) {
	for _, r := range regs {
		s |= 1 << r
	}
	return s
}

func (s regSet) all() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for ; s != 0 && yield(int32(bits.TrailingZeros64(uint64(s)))); s &= s - 1 {
		}
	}
}

// effect is what an instruction does to the registers. Where in doubt, it
// reads and writes more than it does.
type effect struct {
	reads, writes regSet
	// into are the registers that take width bytes unchanged: from the
	// instruction's Slot, or else from the register from.
	into         []int
	from         int
	width        int64
	constant     bool // what it writes depends on nothing
	dereferences bool // it reads or writes memory
	stores       bool // it writes there
	selects      bool // it is a conditional move
}

func (f *Func) effect(i int) effect {
	in := f.insts[i]
	var e effect
	if f.amd64 {
		e = effectAMD64(in)
	} else {
		e = effectARM64(in)
	}
	arguments := []int{0, 3, 2, 5, 4, 8, 9, 10, 11}
	if !f.amd64 {
		arguments = []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	}
	switch in.Flow {
	case gobin.Return:
		e.reads = setOf(arguments[:min(len(arguments), f.resultWords())]...) | allFloats
	case gobin.Call:
		callee := f.callee(i)
		switch {
		case isWriteBarrier(callee): // it keeps the general registers, but for its result and the linker's
			e.writes = allFloats | map[bool]regSet{true: setOf(11), false: setOf(16, 17, 25, 27, 30)}[f.amd64]
			return e
		case isDuff(callee):
			e.reads = map[bool]regSet{true: setOf(4, 5), false: setOf(16, 17, 20, 21, 26, 27, 30)}[f.amd64]
			e.writes = allFloats | e.reads
			return e
		case callee == nil || callee.ArgsSize < 0:
			e.reads |= setOf(arguments...) | allFloats
		default:
			e.reads |= setOf(arguments[:min(len(arguments), (callee.ArgsSize+3)/4)]...) | allFloats
		}
		e.writes = ^regSet(0)
	default:
	}
	return e
}

// Write barriers and Duff's devices have conventions of their own, and no arguments in the frame.
func isWriteBarrier(callee *gobin.Func) bool {
	return callee != nil && strings.HasPrefix(callee.Name, "runtime.gcWriteBarrier")
}

func isDuff(callee *gobin.Func) bool {
	return callee != nil && (callee.Name == "runtime.duffzero" || callee.Name == "runtime.duffcopy")
}

// resultWords is at least how many general registers the results take.
func (f *Func) resultWords() (n int) {
	sig, err := f.bin.Signature(f.fn)
	if err != nil {
		return registers
	}
	for _, r := range sig.Results {
		n += len(r.Pieces)
	}
	return n
}

func xmm(arg x86asm.Arg) (int, bool) {
	r, ok := arg.(x86asm.Reg)
	return int(r - x86asm.X0), ok && r >= x86asm.X0 && r <= x86asm.X15
}

// register numbers any register that holds a Go value.
func register(arg x86asm.Arg) (number int, size int64, ok bool) {
	if n, isFloat := xmm(arg); isFloat {
		return firstFloat + n, 8, true
	}
	return general(arg)
}

// implicit are the registers that an instruction reads and writes without naming them.
var implicit = func() map[x86asm.Op]regSet {
	const ax, dx, cx, si, di = 0, 1, 2, 4, 5
	m := map[x86asm.Op]regSet{}
	for regs, ops := range map[regSet][]x86asm.Op{
		setOf(ax, dx):     {x86asm.MUL, x86asm.DIV, x86asm.IDIV, x86asm.RDTSC},
		setOf(dx):         {x86asm.CWD, x86asm.CDQ, x86asm.CQO},
		setOf(ax):         {x86asm.CBW, x86asm.CWDE, x86asm.CDQE, x86asm.CMPXCHG},
		setOf(cx, si, di): {x86asm.MOVSB, x86asm.MOVSW, x86asm.MOVSD, x86asm.MOVSQ},
		setOf(cx, di):     {x86asm.STOSB, x86asm.STOSW, x86asm.STOSD, x86asm.STOSQ},
		1<<firstFloat - 1: {x86asm.SYSCALL, x86asm.CPUID},
	} {
		for _, op := range ops {
			m[op] = regs
		}
	}
	return m
}()

func effectAMD64(in gobin.Inst) effect {
	x := x86(in)
	e := effect{reads: implicit[x.Op], writes: implicit[x.Op]}
	if in.Class == code.Nop {
		return e
	}
	for i, arg := range x.Args {
		regs := []x86asm.Arg{arg}
		if mem, ok := arg.(x86asm.Mem); ok {
			regs, e.dereferences = []x86asm.Arg{mem.Base, mem.Index}, x.Op != x86asm.LEA && mem.Base != x86asm.RSP
		}
		for _, r := range regs {
			if n, _, ok := register(r); ok && (i > 0 || len(regs) > 1 || !overwrites(x)) {
				e.reads |= setOf(n)
			}
		}
	}
	to, size, named := register(x.Args[0])
	from, fromSize, fromRegister := register(x.Args[1])
	switch vex := slices.Contains([]byte{0xc4, 0xc5, 0x62}, in.Bytes[0]); {
	case x.Op == x86asm.IMUL && x.Args[1] == nil:
		e.reads, e.writes = e.reads|implicit[x86asm.MUL], implicit[x86asm.MUL]
		return e
	case slices.Contains([]x86asm.Op{x86asm.MUL, x86asm.DIV, x86asm.IDIV, x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.PUSH, x86asm.CALL, x86asm.JMP, x86asm.UCOMISD, x86asm.UCOMISS}, x.Op):
		return e
	case vex && !named:
		e.writes |= allFloats
	case fromRegister && (x.Op == x86asm.XCHG || x.Op == x86asm.XADD || x.Op.String() == "MULX"):
		e.writes |= setOf(from)
	}
	if !named {
		e.stores = e.dereferences
		return e
	}
	e.writes, e.selects = e.writes|setOf(to), strings.HasPrefix(x.Op.String(), "CMOV")
	_, immediate := x.Args[1].(x86asm.Imm)
	mem, _ := x.Args[1].(x86asm.Mem)
	switch {
	case in.Class != code.Move:
	case immediate, mem.Base == x86asm.RIP, x.Op == x86asm.XOR, x.Op == x86asm.XORPS:
		e.reads, e.constant = 0, true
	case in.Slot.Access == code.Loads && x.MemBytes <= 8:
		e.into, e.width = []int{to}, int64(x.MemBytes)
	case fromRegister && (x.Op == x86asm.MOV || x.Op == x86asm.MOVUPS):
		e.into, e.from, e.width = []int{to}, from, min(size, fromSize)
	}
	return e
}

// overwrites reports whether an instruction ignores what its destination held.
func overwrites(x x86asm.Inst) bool {
	name := x.Op.String()
	return x.Op == x86asm.LEA || x.Op == x86asm.POP || strings.HasPrefix(name, "MOV") || strings.HasPrefix(name, "SET") || x.Op == x86asm.IMUL && x.Args[2] != nil
}

func effectARM64(in gobin.Inst) effect {
	w := word(in)
	rd, rn, ra, rm := int(w&31), int(w>>5&31), int(w>>10&31), int(w>>16&31)
	var e effect
	switch {
	case in.Flow != gobin.Next || in.Class == code.Nop:
		if in.Flow == gobin.Branch && w&0xff000010 != 0x54000000 { // CBZ and TBZ
			e.reads = setOf(rd)
		} else if in.Target == 0 {
			e.reads = setOf(rn)
		}
	case w&0x0a000000 == 0x08000000:
		e = transferARM64(in, w)
	case w&0x1c000000 == 0x10000000: // with an immediate
		e.writes, e.constant = setOf(rd), in.Class == code.Move && in.Slot.Access == code.NoAccess
		if !e.constant {
			e.reads = setOf(rn)
		}
		if keeps := w & 0x7f800000; keeps == 0x72800000 || keeps == 0x33000000 { // MOVK, BFM
			e.reads |= setOf(rd)
		}
	case w&0x7fe0ffe0 == 0x2a0003e0 && rm == 31: // MOV of zero
		e.writes, e.constant = setOf(rd), true
	case w&0x7fe0ffe0 == 0x2a0003e0: // MOV
		e = effect{reads: setOf(rm), writes: setOf(rd), into: []int{rd}, from: rm, width: 4 << (w >> 31)}
	case w&0x0e000000 == 0x0a000000: // with registers
		if e.reads, e.writes = setOf(rn, rm), setOf(rd); w&0x1f000000 == 0x1b000000 {
			e.reads |= setOf(ra)
		}
		e.selects = w&0x1fe00000 == 0x1a800000
	case w&0xffbffc00 == 0x1e204000: // FMOV
		e = effect{reads: setOf(rn) << firstFloat, writes: setOf(rd) << firstFloat, into: []int{firstFloat + rd}, from: firstFloat + rn, width: 4 << (w >> 22 & 1)}
	case w&0xff20fc07 == 0x1e202000: // FCMP
		e.reads = allFloats
	case w&0x5f000000 == 0x1e000000 && w&0x0020fc00 != 0x00200000 && w>>21&1 == 1, w&0x5f000000 == 0x1f000000: // between floats
		e.reads, e.writes = allFloats, setOf(rd)<<firstFloat
	default: // conversions, vectors and system registers may write either kind
		e.reads, e.writes = allFloats|setOf(rn), setOf(rd, firstFloat+rd)
	}
	e.writes &^= setOf(31) // zero, or the stack pointer
	return e
}

// transferARM64 is the effect of a load or a store.
func transferARM64(in gobin.Inst, w uint32) effect {
	rt, rn, rt2, rm := int(w&31), int(w>>5&31), int(w>>10&31), int(w>>16&31)
	moved, pair, single := []int{rt}, w&0x38000000 == 0x28000000, w&0x38000000 == 0x38000000
	if pair {
		moved = append(moved, rt2)
	}
	float := w>>26&1 == 1
	if float {
		for i := range moved {
			moved[i] += firstFloat
		}
	}
	e := effect{reads: setOf(rn), dereferences: true}
	indexed := single && w&0x01200000 == 0x00200000 // also the atomics
	if indexed {
		e.reads |= setOf(rm)
	}
	if pair && w>>23&1 == 1 || single && w&0x01200400 == 0x00000400 {
		e.writes = setOf(rn)
	}
	switch load := w>>22&1 == 1 || single && !float && w>>23&1 == 1; {
	case !pair && !single, indexed && w&0xc00 == 0: // exclusive, atomic, literal or vector
		e.reads, e.writes = e.reads|setOf(rm)|setOf(moved...), setOf(rm)|setOf(moved...)
		if float {
			e.writes = allFloats | setOf(rn)
		}
	case load:
		if e.writes |= setOf(moved...); in.Slot.Access == code.Loads && in.Slot.Size <= 8*int64(len(moved)) {
			e.into, e.width = moved, in.Slot.Size/int64(len(moved))
		}
	default:
		e.reads, e.stores = e.reads|setOf(moved...), true
	}
	return e
}
