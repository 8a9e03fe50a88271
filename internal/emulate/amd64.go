package emulate

import "golang.org/x/arch/x86/x86asm"

// Registers are numbered as the instructions encode them.
const (
	rax, rcx, rbx, rsp, rsi, rdi = 0, 1, 3, 4, 6, 7
	r14                          = 14

	longestInstruction = 15
)

func amd64() *cpu {
	return &cpu{
		step: stepAMD64, call: push, leave: func(m *Machine) { m.pc = pop(m) },
		arguments: []int{rax, rbx, rcx, rdi, rsi, 8, 9, 10, 11}, sp: rsp, g: r14,
	}
}

func push(m *Machine, word uint64) {
	m.regs[rsp] -= wordBytes
	m.store(m.regs[rsp], wordBytes, word)
}

func pop(m *Machine) uint64 {
	m.regs[rsp] += wordBytes
	return m.load(m.regs[rsp]-wordBytes, wordBytes)
}

// conditionals are the jump, the set and the move of each condition.
var conditionals = [...][3]x86asm.Op{
	equal:          {x86asm.JE, x86asm.SETE, x86asm.CMOVE},
	notEqual:       {x86asm.JNE, x86asm.SETNE, x86asm.CMOVNE},
	aboveOrEqual:   {x86asm.JAE, x86asm.SETAE, x86asm.CMOVAE},
	below:          {x86asm.JB, x86asm.SETB, x86asm.CMOVB},
	minus:          {x86asm.JS, x86asm.SETS, x86asm.CMOVS},
	plus:           {x86asm.JNS, x86asm.SETNS, x86asm.CMOVNS},
	overflowed:     {x86asm.JO, x86asm.SETO, x86asm.CMOVO},
	notOverflowed:  {x86asm.JNO, x86asm.SETNO, x86asm.CMOVNO},
	above:          {x86asm.JA, x86asm.SETA, x86asm.CMOVA},
	belowOrEqual:   {x86asm.JBE, x86asm.SETBE, x86asm.CMOVBE},
	greaterOrEqual: {x86asm.JGE, x86asm.SETGE, x86asm.CMOVGE},
	less:           {x86asm.JL, x86asm.SETL, x86asm.CMOVL},
	greater:        {x86asm.JG, x86asm.SETG, x86asm.CMOVG},
	lessOrEqual:    {x86asm.JLE, x86asm.SETLE, x86asm.CMOVLE},
}

// An x86 is an instruction that is being run. The program counter is already past it.
type x86 struct {
	*Machine
	x86asm.Inst
}

func stepAMD64(m *Machine) {
	inst, err := x86asm.Decode(m.code(longestInstruction), 64)
	need(err == nil)
	m.pc += uint64(inst.Len)
	in := x86{m, inst}
	dst, src := inst.Args[0], inst.Args[1]
	switch inst.Op {
	case x86asm.NOP:
	case x86asm.MOV, x86asm.MOVZX:
		in.set(dst, in.get(src))
	case x86asm.MOVSX, x86asm.MOVSXD:
		in.set(dst, signExtend(in.get(src), in.size(src)))
	case x86asm.LEA:
		in.set(dst, in.address(src))
	case x86asm.XCHG:
		if dst != src { // which is a NOP
			x, y := in.get(dst), in.get(src)
			in.set(dst, y)
			in.set(src, x)
		}
	case x86asm.PUSH:
		push(m, in.get(dst))
	case x86asm.POP:
		in.set(dst, pop(m))
	case x86asm.JMP:
		m.pc = in.get(dst)
	case x86asm.CALL:
		entry := in.get(dst)
		push(m, m.pc)
		m.enter(entry)
	case x86asm.RET:
		m.pc = pop(m)
	case x86asm.MOVUPS:
		in.moveVector(dst, src, 16)
	case x86asm.MOVSD_XMM, x86asm.MOVQ:
		in.moveVector(dst, src, 8)
	case x86asm.MOVSS, x86asm.MOVD:
		in.moveVector(dst, src, 4)
	case x86asm.XORPS:
		need(dst == src)
		clear(in.vector(dst))
	default:
		if !in.conditional(dst, src) {
			in.arithmetic(dst, src)
		}
	}
}

func (in x86) conditional(dst, src x86asm.Arg) bool {
	for c, ops := range conditionals {
		switch in.Op {
		case ops[0]:
			if in.holds(condition(c)) {
				in.pc = in.get(dst)
			}
		case ops[1]:
			in.set(dst, 0)
			if in.holds(condition(c)) {
				in.set(dst, 1)
			}
		case ops[2]:
			if !in.holds(condition(c)) {
				src = dst
			}
			in.set(dst, in.get(src))
		default:
			continue
		}
		return true
	}
	return false
}

// arithmetic leaves the flags unknown where Go's compiler has no use for them.
func (in x86) arithmetic(dst, src x86asm.Arg) {
	size, x := in.size(dst), in.get(dst)
	logical := func(result uint64) (uint64, flags) {
		f := flagsOf(result, size)
		f.carry = true // inverted
		return result, f
	}
	shift := func() uint64 { return in.get(src) % max(8*size, 32) }
	var result uint64
	var f flags
	switch in.Op {
	case x86asm.ADD:
		result, f = add(x, in.get(src), size)
		f.carry = !f.carry
	case x86asm.SUB, x86asm.CMP:
		result, f = subtract(x, in.get(src), size)
	case x86asm.NEG:
		result, f = subtract(0, x, size)
	case x86asm.AND, x86asm.TEST:
		result, f = logical(x & in.get(src))
	case x86asm.OR:
		result, f = logical(x | in.get(src))
	case x86asm.XOR:
		result, f = logical(x ^ in.get(src))
	case x86asm.NOT:
		result, f = ^x, in.flags
	case x86asm.INC:
		result = x + 1
	case x86asm.DEC:
		result = x - 1
	case x86asm.SHL:
		result = x << shift()
	case x86asm.SHR:
		result = x >> shift()
	case x86asm.SAR:
		result = uint64(int64(signExtend(x, size)) >> shift())
	case x86asm.IMUL:
		if factor := in.Args[2]; factor != nil {
			x = in.get(factor)
		}
		result = x * in.get(src)
	default:
		need(false)
	}
	in.flags = f
	if in.Op != x86asm.CMP && in.Op != x86asm.TEST {
		in.set(dst, result)
	}
}

// general returns a register's number and size. Go's compiler does not use AH to BH.
func general(r x86asm.Reg) (number int, size uint64) {
	switch {
	case r >= x86asm.AL && r <= x86asm.BL:
		return int(r - x86asm.AL), 1
	case r >= x86asm.SPB && r <= x86asm.R15B:
		return int(r-x86asm.SPB) + rsp, 1
	case r >= x86asm.AX && r <= x86asm.R15W:
		return int(r - x86asm.AX), 2
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return int(r - x86asm.EAX), 4
	}
	need(r >= x86asm.RAX && r <= x86asm.R15)
	return int(r - x86asm.RAX), 8
}

func (in x86) size(arg x86asm.Arg) uint64 {
	if r, isRegister := arg.(x86asm.Reg); isRegister {
		_, size := general(r)
		return size
	}
	need(in.MemBytes > 0 && in.MemBytes <= wordBytes)
	return uint64(in.MemBytes)
}

func (in x86) address(arg x86asm.Arg) uint64 {
	mem, isMemory := arg.(x86asm.Mem)
	need(isMemory && mem.Segment == 0)
	addr := uint64(int32(mem.Disp)) // the decoder does not always extend its sign
	switch mem.Base {
	case 0:
	case x86asm.RIP:
		addr += in.pc
	default:
		addr += in.get(mem.Base)
	}
	if mem.Index != 0 {
		addr += in.get(mem.Index) * uint64(mem.Scale)
	}
	return addr
}

func (in x86) get(arg x86asm.Arg) uint64 {
	switch arg := arg.(type) {
	case x86asm.Reg:
		number, size := general(arg)
		return truncate(in.regs[number], size)
	case x86asm.Imm:
		return uint64(arg)
	case x86asm.Rel:
		return in.pc + uint64(arg)
	}
	return in.load(in.address(arg), in.size(arg))
}

func (in x86) set(arg x86asm.Arg, value uint64) {
	r, isRegister := arg.(x86asm.Reg)
	if !isRegister {
		in.store(in.address(arg), in.size(arg), value)
		return
	}
	number, size := general(r)
	value = truncate(value, size)
	if size < 4 { // only these leave the rest of the register
		value |= in.regs[number] ^ truncate(in.regs[number], size)
	}
	in.regs[number] = value
}

// vector returns the bytes of an SSE register, or nil for another operand.
func (in x86) vector(arg x86asm.Arg) []byte {
	if r, _ := arg.(x86asm.Reg); r >= x86asm.X0 && r <= x86asm.X15 {
		return in.vectors[r-x86asm.X0][:]
	}
	return nil
}

func (in x86) moveVector(dst, src x86asm.Arg, size uint64) {
	var value [16]byte
	if _, isMemory := src.(x86asm.Mem); isMemory {
		copy(value[:], in.read(in.address(src), size))
	} else if vector := in.vector(src); vector != nil {
		copy(value[:], vector[:size])
	} else {
		le.PutUint64(value[:], in.get(src))
	}
	if _, isMemory := dst.(x86asm.Mem); isMemory {
		in.write(in.address(dst), value[:size])
	} else if vector := in.vector(dst); vector != nil {
		copy(vector, value[:])
	} else {
		in.set(dst, le.Uint64(value[:]))
	}
}
