package arch

import (
	"math/bits"

	"github.com/borescope/borescope/internal/term"
)

// armExecutor applies one instruction. The masks and the names of fields are
// those of the Arm Architecture Reference Manual's encoding index.
type armExecutor struct {
	*term.Pool
	s          State
	pc         uint64
	w          uint32
	rd, rn, rm int
	size       int64 // as the sf bit says
}

func executeARM64(p *term.Pool, in *Inst, s State) (taken term.ID) {
	w := word(in)
	e := &armExecutor{p, s, in.PC, w, int(w & 31), int(w >> 5 & 31), int(w >> 16 & 31), 4 << (w >> 31)}
	switch {
	case in.Flow == Branch:
		return e.branch()
	case in.Flow != Next || in.Class == Nop:
	case w&0x1c000000 == 0x10000000:
		e.withImmediate()
	case w&0x0e000000 == 0x0a000000:
		e.withRegisters()
	case w&0x0a000000 == 0x08000000:
		e.access()
	case w&0x0e000000 == 0x0e000000:
		e.float()
	default: // a barrier or a system register
		e.set(e.rd, term.Unknown)
	}
	return term.Unknown
}

func (e *armExecutor) field(low, n uint) uint32 { return e.w >> low & (1<<n - 1) }
func (e *armExecutor) bit(n uint) bool          { return e.field(n, 1) == 1 }

// get and set take register 31 for the zero register, and not for the stack pointer.
func (e *armExecutor) get(reg int) term.ID {
	if reg == regSP {
		return e.Const(0)
	}
	return e.s.Get(Place(reg))
}

func (e *armExecutor) set(reg int, v term.ID) {
	if reg != regSP {
		e.s.Set(Place(reg), v)
	}
}

func (e *armExecutor) result(v term.ID) { e.set(e.rd, e.Low(v, e.size)) }

func (e *armExecutor) branch() term.ID {
	var zero term.ID
	switch {
	case e.w&0xff000010 == 0x54000000:
		return e.condition(e.field(0, 4))
	case e.w&0x7e000000 == 0x34000000: // CBZ
		zero = e.IsZero(e.Low(e.get(e.rd), e.size))
	case e.field(19, 5) == 31 && e.bit(31): // TBZ of the sign
		zero = e.Not(e.Binary(term.Less, e.get(e.rd), e.Const(0)))
	default:
		zero = e.IsZero(e.Binary(term.And, e.get(e.rd), e.Const(1<<(e.field(31, 1)<<5|e.field(19, 5)))))
	}
	if e.bit(24) {
		return e.Not(zero)
	}
	return zero
}

// condition decides a code, whose low bit negates it.
func (e *armExecutor) condition(code uint32) term.ID {
	const eq, hs, mi, hi, ge, gt = 0, 1, 2, 4, 5, 6
	tests := [8]test{eq: isEqual, hs: isBelow, mi: isNegative, hi: isBelowEqual, ge: isLess, gt: isLessEqual}
	f := e.s.Get(FlagsPlace)
	var truth term.ID
	if kind, size, x, y := readFlags(e.Pool, f); kind == fromFloats {
		truth = map[uint32]term.ID{
			eq: e.Float(term.FloatEqual, size, x, y), mi: e.Float(term.FloatLess, size, x, y),
			hi: e.Not(e.Float(term.FloatLessEqual, size, x, y)),
			ge: e.Float(term.FloatLessEqual, size, y, x), gt: e.Float(term.FloatLess, size, y, x),
		}[code>>1]
	} else if t := tests[code>>1]; t == isEqual || t == isNegative {
		truth = passes(e.Pool, f, t)
	} else {
		truth = e.Not(passes(e.Pool, f, t))
	}
	if code&1 == 1 {
		return e.Not(truth)
	}
	return truth
}

func (e *armExecutor) withImmediate() {
	switch w := e.w; {
	case w&0x1f000000 == 0x10000000: // ADR, ADRP
		offset := signed(w, 5, 19)<<2 | int64(e.field(29, 2))
		if e.bit(31) {
			e.set(e.rd, e.Address(e.pc&^0xfff+uint64(offset<<12)))
		} else {
			e.set(e.rd, e.Address(e.pc+uint64(offset)))
		}
	case w&0x1f800000 == 0x11000000:
		e.addOrSubtract(e.s.Get(Place(e.rn)), e.Const(immediate(w)))
	case w&0x1f800000 == 0x12000000:
		e.logic(e.Const(e.bitmask()))
	case w&0x1f800000 == 0x12800000:
		e.moveWide()
	case w&0x1f800000 == 0x13000000:
		e.result(e.bitfield())
	default:
		e.result(term.Unknown)
	}
}

func (e *armExecutor) addOrSubtract(x, y term.ID) {
	var f term.ID
	v := e.Add(x, y)
	k, constant := e.Constant(y)
	switch {
	case e.bit(30):
		v, f = e.Sub(x, y), flags(e.Pool, fromCompare, e.size, x, y)
	case constant && k > 0 && k < 1<<24: // CMN
		f = flags(e.Pool, fromCompare, e.size, x, e.Const(-k))
	default:
		f = flags(e.Pool, fromResult, e.size, v, e.Const(0))
	}
	if e.bit(29) {
		e.s.Set(FlagsPlace, f)
	}
	e.result(v)
}

func (e *armExecutor) logic(y term.ID) {
	const ands = 3
	v := e.Binary([]term.Op{term.And, term.Or, term.Xor, term.And}[e.field(29, 2)], e.get(e.rn), y)
	if e.field(29, 2) == ands { // it clears the carry, which a comparison with 0 would set
		e.s.Set(FlagsPlace, flags(e.Pool, fromResult, e.size, v, e.Const(0)))
	}
	e.result(v)
}

// bitmask decodes a run of ones, rotated within an element that is repeated.
func (e *armExecutor) bitmask() int64 {
	width := uint32(1) << max(bits.Len32(e.field(22, 1)<<6|^e.field(10, 6)&63)-1, 0)
	ones, rotation := e.field(10, 6)&(width-1)+1, e.field(16, 6)&(width-1)
	var mask uint64
	for at := uint32(0); at < 64; at += width {
		mask |= (1<<ones - 1) << at
	}
	return int64(bits.RotateLeft64(mask, -int(rotation)))
}

func (e *armExecutor) moveWide() {
	const movn, movz = 0, 2
	at := 16 * e.field(21, 2)
	switch value := int64(e.field(5, 16)) << at; e.field(29, 2) {
	case movn:
		e.result(e.Const(^value))
	case movz:
		e.result(e.Const(value))
	default:
		e.result(e.Binary(term.Or, e.Binary(term.And, e.get(e.rd), e.Const(^(0xffff<<at))), e.Const(value)))
	}
}

// bitfield serves SBFM and UBFM, which take the bits up to top and move them.
func (e *armExecutor) bitfield() term.ID {
	const sbfm, ubfm = 0, 2
	x, top, right := e.get(e.rn), int64(e.field(10, 6)), int64(e.field(16, 6))
	down := term.Shr
	switch opc, whole := e.field(29, 2), top == 7 || top == 15 || top == 31 || top == 63; {
	case opc == ubfm && top+1 == right: // LSL
	case opc == ubfm:
		x = e.Binary(term.And, x, e.Const(1<<(top+1)-1))
	case opc == sbfm && whole:
		x, down = e.Extend(x, (top+1)/8), term.Sar
	default:
		return term.Unknown
	}
	if top >= right {
		return e.Binary(down, x, e.Const(right))
	}
	return e.Binary(term.Shl, x, e.Const(8*e.size-right))
}

func (e *armExecutor) shifted() term.ID {
	const ror = 3
	if kind := e.field(22, 2); kind != ror {
		return shift(e.Pool, term.Shl+term.Op(kind), e.get(e.rm), e.Const(int64(e.field(10, 6))), e.size)
	}
	return term.Unknown
}

// extended returns Rm as the option field says, shifted left.
func (e *armExecutor) extended(left uint32) term.ID {
	widen := e.Low
	if e.bit(15) {
		widen = e.Extend
	}
	return e.Scale(widen(e.get(e.rm), 1<<e.field(13, 2)), 1<<left)
}

func (e *armExecutor) withRegisters() {
	switch w := e.w; {
	case w&0x1f000000 == 0x0a000000 && e.bit(21):
		e.logic(e.Sub(e.Const(-1), e.shifted()))
	case w&0x1f000000 == 0x0a000000:
		e.logic(e.shifted())
	case w&0x1f200000 == 0x0b000000:
		e.addOrSubtract(e.get(e.rn), e.shifted())
	case w&0x1f200000 == 0x0b200000:
		e.addOrSubtract(e.s.Get(Place(e.rn)), e.extended(e.field(10, 3)))
	case w&0x1fe00000 == 0x1a400000: // CCMP
		e.s.Set(FlagsPlace, term.Unknown)
	case w&0x1fe00000 == 0x1a800000: // CSEL, CSINC, CSINV, CSNEG
		other := e.get(e.rm)
		if e.bit(30) {
			other = e.Sub(e.Const(-1), other)
		}
		e.result(e.Select(e.condition(e.field(12, 4)), e.Low(e.get(e.rn), e.size), e.Low(e.Offset(other, int64(e.field(10, 1))), e.size)))
	case w&0x7fe00000 == 0x1ac00000:
		e.result(e.twoSources())
	case w&0x7f000000 == 0x1b000000:
		e.result(e.threeSources())
	default:
		if e.result(term.Unknown); e.bit(29) {
			e.s.Set(FlagsPlace, term.Unknown)
		}
	}
}

func (e *armExecutor) twoSources() term.ID {
	const udiv, sdiv, lslv, asrv = 2, 3, 8, 10
	switch x, y, opcode := e.get(e.rn), e.get(e.rm), e.field(10, 6); {
	case opcode == udiv:
		return e.Binary(term.Div, e.Low(x, e.size), e.Low(y, e.size))
	case opcode == sdiv:
		return e.Binary(term.DivSigned, e.Extend(x, e.size), e.Extend(y, e.size))
	case opcode >= lslv && opcode <= asrv:
		return shift(e.Pool, term.Shl+term.Op(opcode-lslv), x, y, e.size)
	}
	return term.Unknown
}

func (e *armExecutor) threeSources() term.ID {
	const madd, smaddl, smulh, umaddl, umulh = 0, 1, 2, 5, 6
	x, y := e.get(e.rn), e.get(e.rm)
	switch e.field(21, 3) {
	case madd:
	case smaddl:
		x, y = e.Extend(x, 4), e.Extend(y, 4)
	case umaddl:
		x, y = e.Low(x, 4), e.Low(y, 4)
	case smulh:
		return e.Binary(term.MulHighSigned, x, y)
	case umulh:
		return e.Binary(term.MulHigh, x, y)
	default:
		return term.Unknown
	}
	if e.bit(15) {
		return e.Sub(e.get(int(e.field(10, 5))), e.Binary(term.Mul, x, y))
	}
	return e.Add(e.get(int(e.field(10, 5))), e.Binary(term.Mul, x, y))
}
