package arch

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/borescope/borescope/internal/vm"
)

type replayAMD64 struct{ regs *Registers }

func (replayAMD64) CanStart(in *Inst) bool {
	return in.Flow == Jump || in.Class == Nop || isJcc(in)
}

func (r replayAMD64) GivesUpFrame(first, second *Inst) bool {
	return x86(first).Args[0] == x86asm.RSP && x86(second).Op == x86asm.POP && r.CanReplay(first)
}

func (r replayAMD64) Replay(a *vm.Asm, first *Inst, taken bool, rest []Inst, elsewhere vm.Label) {
	w := replayer{a, r.regs, elsewhere}
	if first.Flow == Branch {
		w.guard(first, taken)
	}
	for i := range rest {
		w.replay(&rest[i])
	}
}

type replayer struct {
	a    *vm.Asm
	regs *Registers
	fail vm.Label
}

func isJcc(in *Inst) bool {
	return in.Len == 2 && in.Bytes[0]&0xf0 == 0x70 || in.Len == 6 && in.Bytes[0] == 0x0f && in.Bytes[1]&0xf0 == 0x80
}

// guard decides a conditional jump. Its opcode's low bit negates the condition
// that the three above choose.
func (r replayer) guard(in *Inst, taken bool) {
	const carry, parity, zero, sign, overflow = 1 << 0, 1 << 2, 1 << 6, 1 << 7, 1 << 11
	a := r.a
	defer a.Scope()()
	condition := in.Bytes[in.Len/6] & 0x0f
	flags := a.New(r.regs.Flags)
	if condition >= 12 { // less, and less or equal: the sign differs from the overflow
		a.Do(vm.OpXor, flags, flags, a.Calc(vm.OpShr, a.Calc(vm.OpAnd, flags, vm.Imm(overflow)), vm.Imm(4)))
	}
	a.Do(vm.OpAnd, flags, flags, []vm.Imm{overflow, carry, zero, carry | zero, sign, parity, sign, sign | zero}[condition>>1])
	if taken == (condition&1 == 0) {
		a.JumpIf(vm.OpEq, flags, vm.RegZero, r.fail)
	} else {
		a.JumpIf(vm.OpNe, flags, vm.RegZero, r.fail)
	}
}

var arithmetic = map[x86asm.Op]vm.Op{
	x86asm.ADD: vm.OpAdd, x86asm.SUB: vm.OpSub, x86asm.AND: vm.OpAnd, x86asm.OR: vm.OpOr, x86asm.XOR: vm.OpXor,
	x86asm.INC: vm.OpAdd, x86asm.DEC: vm.OpSub,
}

func (replayAMD64) CanReplay(in *Inst) bool {
	x := x86(in)
	if _, isFloat := xmm(x.Args[0]); isFloat || in.Class == Compare {
		return cannotFault(x)
	}
	_, size, ok := general(x.Args[0])
	if !ok || size < 4 || x.AddrSize != 64 {
		return false
	}
	_, _, fromRegister := general(x.Args[1])
	_, immediate := x.Args[1].(x86asm.Imm)
	mem, inMemory := x.Args[1].(x86asm.Mem)
	readable := fromRegister || immediate || inMemory && mem.Base == x86asm.RSP && cannotFault(x)
	switch x.Op {
	case x86asm.POP:
		return x.Args[0] == x86asm.RBP
	case x86asm.LEA, x86asm.INC, x86asm.DEC:
		return true
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD:
		return readable
	default:
		_, known := arithmetic[x.Op]
		return known && readable
	}
}

func (r replayer) register(arg x86asm.Arg) vm.Reg {
	number, _, ok := general(arg)
	if !ok {
		return vm.RegZero
	}
	reg, _ := r.regs.Numbered(number)
	return reg
}

func (r replayer) address(in *Inst, mem x86asm.Mem) vm.Operand {
	offset := int64(int32(mem.Disp))
	if mem.Base == x86asm.RIP {
		return vm.RegBias.Plus(int64(in.PC) + int64(in.Len) + offset)
	}
	scaled := r.a.Calc(vm.OpMul, r.register(mem.Index), vm.Imm(mem.Scale))
	return r.a.Calc(vm.OpAdd, scaled, r.register(mem.Base)).Plus(offset)
}

func (r replayer) replay(in *Inst) {
	a, x := r.a, x86(in)
	_, size, ok := general(x.Args[0])
	if !ok || in.Class == Compare {
		return
	}
	defer a.Scope()()
	to, from := r.register(x.Args[0]), vm.Operand(r.register(x.Args[1]))
	_, fromSize, _ := general(x.Args[1])
	switch arg := x.Args[1].(type) {
	case nil:
		from = vm.Imm(1)
	case x86asm.Imm:
		from = vm.Imm(arg)
	case x86asm.Mem:
		if from, fromSize = r.address(in, arg), int64(x.MemBytes); x.Op != x86asm.LEA {
			from = a.Peeked(from, fromSize, r.fail)
		}
	}
	switch x.Op {
	case x86asm.POP:
		a.Do(vm.OpAdd, r.regs.SP, r.regs.SP, vm.Imm(8)) // nothing at a return needs the frame pointer
	case x86asm.MOV, x86asm.LEA:
		a.Set(to, from)
	case x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD:
		back := vm.OpSar
		if x.Op == x86asm.MOVZX {
			back = vm.OpShr
		}
		a.Do(vm.OpShl, to, a.New(from), vm.Imm(64-8*fromSize))
		a.Do(back, to, to, vm.Imm(64-8*fromSize))
	default:
		a.Do(arithmetic[x.Op], to, to, from)
	}
	if size == 4 {
		a.Do(vm.OpAnd, to, to, vm.Imm(1<<32-1))
	}
}
