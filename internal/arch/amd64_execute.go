package arch

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/borescope/borescope/internal/term"
)

// x86Executor applies one instruction, whose destination is its first argument.
type x86Executor struct {
	*term.Pool
	s    State
	in   *Inst
	x    *x86asm.Inst
	size int64 // of the destination
}

func executeAMD64(p *term.Pool, in *Inst, s State) (taken term.ID) {
	if in.Class == Nop || in.Flow != Next && in.Flow != Branch {
		return term.Unknown
	}
	e := &x86Executor{Pool: p, s: s, in: in, x: x86(in)}
	e.size = e.sizeOf(0)
	name := e.x.Op.String()
	switch {
	case in.Flow == Branch:
		return e.condition(name[1:])
	case strings.HasPrefix(name, "SET"):
		e.write(0, e.condition(name[len("SET"):]))
	case strings.HasPrefix(name, "CMOV"):
		e.write(0, p.Select(e.condition(name[len("CMOV"):]), e.read(1), e.read(0)))
	case e.move(), e.arithmetic(), e.wide(), e.float():
	default:
		e.unmodelled()
	}
	return term.Unknown
}

func (e *x86Executor) sizeOf(arg int) int64 {
	if _, size, ok := general(e.x.Args[arg]); ok {
		return size
	}
	if _, inMemory := e.x.Args[arg].(x86asm.Mem); inMemory {
		return int64(e.x.MemBytes)
	}
	return 8
}

func (e *x86Executor) address(mem x86asm.Mem) term.ID {
	offset := int64(int32(mem.Disp))
	if mem.Base == x86asm.RIP {
		return e.Address(e.in.PC + uint64(e.in.Len) + uint64(offset))
	}
	if mem.Segment == x86asm.FS || mem.Segment == x86asm.GS {
		return term.Unknown
	}
	addr := e.Const(offset)
	if n, _, ok := general(mem.Base); ok {
		addr = e.Add(addr, e.s.Get(Place(n)))
	}
	if n, _, ok := general(mem.Index); ok {
		addr = e.Add(addr, e.Scale(e.s.Get(Place(n)), int64(mem.Scale)))
	}
	return addr
}

// read returns an argument. Above its size, a register holds whatever it holds.
func (e *x86Executor) read(arg int) term.ID {
	switch a := e.x.Args[arg].(type) {
	case x86asm.Imm:
		return e.Const(int64(a))
	case x86asm.Mem:
		return e.s.Load(e.address(a), min(int64(e.x.MemBytes), 8))
	case x86asm.Reg:
		if n, _, ok := general(a); ok {
			return e.s.Get(Place(n))
		}
		if n, ok := xmm(a); ok {
			return e.s.Get(FirstFloat + Place(n))
		}
	}
	return term.Unknown
}

func (e *x86Executor) write(arg int, v term.ID) {
	switch a := e.x.Args[arg].(type) {
	case x86asm.Mem:
		if size := int64(e.x.MemBytes); size <= 8 {
			e.s.Store(e.address(a), size, v)
		} else {
			e.s.Store(e.address(a), 0, term.Unknown)
		}
	case x86asm.Reg:
		if n, size, ok := general(a); ok {
			e.setGeneral(Place(n), size, v)
		} else if n, ok := xmm(a); ok {
			setFloat(e.s, n, v, term.Unknown)
		} else if a >= x86asm.AH && a <= x86asm.BH {
			e.s.Set(Place(dwarfAMD64[a-x86asm.AH]), term.Unknown)
		} else { // a wider vector register, which overlaps one of these
			for n := range 15 {
				setFloat(e.s, n, term.Unknown, term.Unknown)
			}
		}
	}
}

// setGeneral clears the top of a register for a write of 4 bytes, and leaves it for a narrower one.
func (e *x86Executor) setGeneral(reg Place, size int64, v term.ID) {
	if size < 4 {
		e.s.Set(reg, e.Insert(e.s.Get(reg), v, size))
	} else {
		e.s.Set(reg, e.Low(v, size))
	}
}

func (e *x86Executor) move() bool {
	switch e.x.Op {
	case x86asm.MOV, x86asm.MOVQ, x86asm.MOVSD_XMM:
		e.write(0, e.read(1))
	case x86asm.MOVZX:
		e.write(0, e.Low(e.read(1), e.sizeOf(1)))
	case x86asm.MOVSX, x86asm.MOVSXD:
		e.write(0, e.Extend(e.read(1), e.sizeOf(1)))
	case x86asm.LEA:
		mem, _ := e.x.Args[1].(x86asm.Mem)
		e.write(0, e.address(mem))
	case x86asm.MOVD, x86asm.MOVSS:
		e.write(0, e.Low(e.read(1), 4))
	case x86asm.MOVUPS, x86asm.MOVAPS, x86asm.MOVDQU:
		e.moveVector()
	case x86asm.XCHG:
		if e.x.MemBytes > 0 {
			e.write(0, term.Unknown)
			e.write(1, term.Unknown)
		} else {
			x, y := e.read(0), e.read(1)
			e.write(1, x)
			e.write(0, y)
		}
	case x86asm.PUSH, x86asm.PREFETCHT0, x86asm.PREFETCHNTA: // compiled code pushes only the frame pointer
	default:
		return false
	}
	return true
}

func (e *x86Executor) moveVector() {
	var low, high term.ID
	if n, ok := xmm(e.x.Args[1]); ok {
		low, high = e.s.Get(FirstFloat+Place(n)), e.s.Get(FirstFloatHigh+Place(n))
	} else if mem, ok := e.x.Args[1].(x86asm.Mem); ok {
		low, high = e.s.Load(e.address(mem), 8), e.s.Load(e.Offset(e.address(mem), 8), 8)
	}
	if n, ok := xmm(e.x.Args[0]); ok {
		setFloat(e.s, n, low, high)
	} else if mem, ok := e.x.Args[0].(x86asm.Mem); ok {
		e.s.Store(e.address(mem), 8, low)
		e.s.Store(e.Offset(e.address(mem), 8), 8, high)
	}
}

var (
	x86Logic  = map[x86asm.Op]term.Op{x86asm.AND: term.And, x86asm.OR: term.Or, x86asm.XOR: term.Xor}
	x86Shifts = map[x86asm.Op]term.Op{x86asm.SHL: term.Shl, x86asm.SHR: term.Shr, x86asm.SAR: term.Sar}
)

func (e *x86Executor) arithmetic() bool {
	zero := e.Const(0)
	result := func(v term.ID, kind flagsKind) {
		e.write(0, v)
		e.s.Set(FlagsPlace, flags(e.Pool, kind, e.size, v, zero))
	}
	flagless := func(v term.ID) {
		e.write(0, v)
		e.s.Set(FlagsPlace, term.Unknown)
	}
	switch op := e.x.Op; op {
	case x86asm.ADD:
		result(e.Add(e.read(0), e.read(1)), fromResult)
	case x86asm.INC:
		result(e.Offset(e.read(0), 1), fromResult)
	case x86asm.DEC:
		result(e.Offset(e.read(0), -1), fromResult)
	case x86asm.NEG:
		result(e.Scale(e.read(0), -1), fromResult)
	case x86asm.NOT:
		e.write(0, e.Sub(e.Const(-1), e.read(0)))
	case x86asm.SUB, x86asm.CMP:
		x, y := e.read(0), e.read(1)
		if e.s.Set(FlagsPlace, flags(e.Pool, fromCompare, e.size, x, y)); op == x86asm.SUB {
			e.write(0, e.Sub(x, y))
		}
	case x86asm.AND, x86asm.OR, x86asm.XOR:
		result(e.Binary(x86Logic[op], e.read(0), e.read(1)), fromCompare)
	case x86asm.TEST:
		e.s.Set(FlagsPlace, flags(e.Pool, fromCompare, e.size, e.Binary(term.And, e.read(0), e.read(1)), zero))
	case x86asm.SHL, x86asm.SHR, x86asm.SAR:
		flagless(shift(e.Pool, x86Shifts[op], e.read(0), e.read(1), e.size))
	case x86asm.SBB:
		borrow := e.condition("B")
		flagless(e.Sub(e.Sub(e.read(0), e.read(1)), borrow))
	case x86asm.BT:
		bit := e.Binary(term.And, shift(e.Pool, term.Shr, e.read(0), e.read(1), e.size), e.Const(1))
		e.s.Set(FlagsPlace, flags(e.Pool, fromBit, e.size, bit, zero))
	case x86asm.BTS, x86asm.BTC, x86asm.BTR:
		flagless(e.changeBit())
	default:
		return false
	}
	return true
}

func (e *x86Executor) changeBit() term.ID {
	switch bit := shift(e.Pool, term.Shl, e.Const(1), e.read(1), e.size); e.x.Op {
	case x86asm.BTS:
		return e.Binary(term.Or, e.read(0), bit)
	case x86asm.BTC:
		return e.Binary(term.Xor, e.read(0), bit)
	default:
		return e.Binary(term.And, e.read(0), e.Sub(e.Const(-1), bit))
	}
}

// wide applies multiplication and division, which also use DX.
func (e *x86Executor) wide() bool {
	low, high := term.Unknown, term.Unknown
	switch op, ax := e.x.Op, func() term.ID { return e.s.Get(regAX) }; {
	case op == x86asm.IMUL && e.x.Args[2] != nil:
		e.write(0, e.Binary(term.Mul, e.read(1), e.read(2)))
	case op == x86asm.IMUL && e.x.Args[1] != nil:
		e.write(0, e.Binary(term.Mul, e.read(0), e.read(1)))
	case op == x86asm.CQO, op == x86asm.CDQ, op == x86asm.CWD:
		size := int64(e.x.DataSize / 8)
		e.setGeneral(regDX, size, e.Binary(term.Sar, e.Extend(ax(), size), e.Const(63)))
		return true
	case op == x86asm.MUL, op == x86asm.IMUL:
		if y := e.read(0); e.size == 8 {
			top := map[x86asm.Op]term.Op{x86asm.MUL: term.MulHigh, x86asm.IMUL: term.MulHighSigned}[op]
			low, high = e.Binary(term.Mul, ax(), y), e.Binary(top, ax(), y)
		}
		e.s.Set(regAX, low)
		e.s.Set(regDX, high)
	case op == x86asm.DIV, op == x86asm.IDIV:
		low, high = e.divide()
		e.s.Set(regAX, low)
		e.s.Set(regDX, high)
	default:
		return false
	}
	e.s.Set(FlagsPlace, term.Unknown)
	return true
}

// divide models a dividend whose top half only extends its bottom.
func (e *x86Executor) divide() (quotient, remainder term.ID) {
	op, widen, top := term.Div, e.Low, e.Const(0)
	if e.x.Op == x86asm.IDIV {
		op, widen = term.DivSigned, e.Extend
		top = e.Binary(term.Sar, widen(e.s.Get(regAX), e.size), e.Const(63))
	}
	if e.size < 4 || e.Low(e.s.Get(regDX), e.size) != e.Low(top, e.size) {
		return term.Unknown, term.Unknown
	}
	x, y := widen(e.s.Get(regAX), e.size), widen(e.read(0), e.size)
	quotient = e.Binary(op, x, y)
	return e.Low(quotient, e.size), e.Low(e.Sub(x, e.Binary(term.Mul, quotient, y)), e.size)
}

// unmodelled forgets all that an instruction may write.
func (e *x86Executor) unmodelled() {
	forget := func(regs ...Place) {
		for _, r := range regs {
			e.s.Set(r, term.Unknown)
		}
	}
	switch name := e.x.Op.String(); {
	case strings.HasPrefix(name, "STOS"), e.x.Op == x86asm.MOVSB, e.x.Op == x86asm.MOVSW, e.x.Op == x86asm.MOVSD, e.x.Op == x86asm.MOVSQ:
		e.s.Store(e.s.Get(regDI), 0, term.Unknown)
		forget(regDI, regSI, regCX)
	case e.x.Op == x86asm.XADD, name == "MULX":
		e.write(0, term.Unknown)
		e.write(1, term.Unknown)
	case e.x.Op == x86asm.CMPXCHG, e.x.Args[0] == nil:
		e.write(0, term.Unknown)
		forget(regAX, regDX)
	default:
		e.write(0, term.Unknown)
	}
	forget(FlagsPlace)
}
