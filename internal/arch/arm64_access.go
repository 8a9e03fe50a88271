package arch

import (
	"math"

	"github.com/borescope/borescope/internal/term"
)

// A transfer is what one register of a load or a store moves.
type transfer struct {
	size        int64
	load, float bool
	extendTo    int64 // the size to which a signed load extends, or 0
}

// access applies loads and stores.
func (e *armExecutor) access() {
	t := transfer{size: 1 << e.field(30, 2), load: e.bit(22), float: e.bit(26)}
	switch w := e.w; {
	case w&0x3b000000 == 0x18000000: // LDR (literal)
		t.size, t.load = 4<<e.field(30, 2), true
		if !t.float && e.bit(31) {
			e.set(e.rd, term.Unknown)
			return
		}
		e.move(t, e.Address(e.pc+uint64(4*signed(w, 5, 19))), e.rd)
	case w&0x3a000000 == 0x28000000: // LDP, STP
		if t.size = 4 << e.field(31, 1); t.float {
			t.size = 4 << e.field(30, 2)
		} else if e.bit(30) {
			t.extendTo = 8
		}
		e.indexed(t, signed(w, 15, 7)*t.size, e.field(23, 2), e.rd, int(e.field(10, 5)))
	case w&0x3a000000 == 0x38000000 && (e.bit(24) || !e.bit(21) || e.field(10, 2) == 2):
		e.single(t)
	case t.float: // of a structure of vectors
		for n := range 32 {
			setFloat(e.s, n, term.Unknown, term.Unknown)
		}
		e.s.Store(e.s.Get(Place(e.rn)), 0, term.Unknown)
		e.set(e.rn, term.Unknown)
	default: // atomic
		e.s.Store(e.s.Get(Place(e.rn)), t.size, term.Unknown)
		e.set(e.rd, term.Unknown)
		e.set(e.rm, term.Unknown)
	}
}

func (e *armExecutor) single(t transfer) {
	scale := e.field(30, 2)
	switch {
	case e.bit(23) && t.float:
		t.size, scale = 16, 4
	case e.bit(23) && t.size == 8: // PRFM
		return
	case e.bit(23):
		t.load, t.extendTo = true, 8>>e.field(22, 1)
	}
	switch {
	case e.bit(24):
		e.indexed(t, int64(e.field(10, 12))*t.size, 0, e.rd)
	case e.bit(21):
		e.move(t, e.Add(e.s.Get(Place(e.rn)), e.extended(scale*e.field(12, 1))), e.rd)
	default:
		e.indexed(t, signed(e.w, 12, 9), e.field(10, 2), e.rd)
	}
}

// indexed moves registers at an offset from Rn, which it may also change.
func (e *armExecutor) indexed(t transfer, offset int64, mode uint32, regs ...int) {
	const postIndex, preIndex = 1, 3
	base := e.s.Get(Place(e.rn))
	addr := e.Offset(base, offset)
	if mode == postIndex {
		addr = base
	}
	for i, reg := range regs {
		e.move(t, e.Offset(addr, int64(i)*t.size), reg)
	}
	if mode == postIndex || mode == preIndex {
		e.set(e.rn, e.Offset(base, offset))
	}
}

func (e *armExecutor) move(t transfer, addr term.ID, reg int) {
	size := min(t.size, 8)
	switch {
	case t.float && t.load && t.size > 8:
		setFloat(e.s, reg, e.s.Load(addr, 8), e.s.Load(e.Offset(addr, 8), 8))
	case t.float && t.load:
		setFloat(e.s, reg, e.s.Load(addr, size), term.Unknown)
	case t.float:
		if e.s.Store(addr, size, e.s.Get(FirstFloat+Place(reg))); t.size > 8 {
			e.s.Store(e.Offset(addr, 8), 8, e.s.Get(FirstFloatHigh+Place(reg)))
		}
	case t.load && t.extendTo != 0:
		e.set(reg, e.Low(e.Extend(e.s.Load(addr, size), size), t.extendTo))
	case t.load:
		e.set(reg, e.s.Load(addr, size))
	default:
		e.s.Store(addr, size, e.get(reg))
	}
}

// float applies the instructions on floats and vectors.
func (e *armExecutor) float() {
	size, v := int64(4)<<e.field(22, 1), term.Unknown
	x, y := e.s.Get(FirstFloat+Place(e.rn)), e.s.Get(FirstFloat+Place(e.rm))
	switch w := e.w; {
	case w&0x7f20fc00 == 0x1e200000:
		e.convert(x, size)
		return
	case w&0xff203c00 == 0x1e202000: // FCMP
		if e.bit(3) {
			y = e.Const(0)
		}
		e.s.Set(FlagsPlace, flags(e.Pool, fromFloats, size, x, y))
		return
	case w&0xffbffc00 == 0x1e204000: // FMOV
		v = e.Low(x, size)
	case w&0xffbffc00 == 0x1e214000: // FNEG
		v = e.Low(e.Binary(term.Xor, x, e.Const(1<<(8*size-1))), size)
	case w&0xfffffc00 == 0x1e22c000:
		v = e.Float(term.FloatWiden, 4, x)
	case w&0xfffffc00 == 0x1e624000:
		v = e.Float(term.FloatNarrow, 8, x)
	case w&0xffa0cc00 == 0x1e200800:
		v = e.Float([]term.Op{term.FloatMul, term.FloatDiv, term.FloatAdd, term.FloatSub}[e.field(12, 2)], size, x, y)
	case w&0xffa01fe0 == 0x1e201000: // FMOV of a sign, 3 bits of exponent and 4 of fraction
		f := math.Ldexp(float64(16+e.field(13, 4)), int(e.field(17, 3)^4)-7) * float64(1-2*int(e.field(20, 1)))
		if v = e.Const(int64(math.Float64bits(f))); size == 4 {
			v = e.Float(term.FloatNarrow, 8, v)
		}
	case w&0x5e000000 != 0x1e000000: // of vectors, some of which write a general register
		e.set(e.rd, term.Unknown)
	}
	setFloat(e.s, e.rd, v, term.Unknown)
}

// convert applies those that go between a general register and a float.
func (e *armExecutor) convert(float term.ID, size int64) {
	const scvtf, ucvtf, toGeneral, fromGeneral, fcvtzs = 2, 3, 6, 7, 24
	switch mode := e.field(16, 5); {
	case mode == scvtf:
		setFloat(e.s, e.rd, e.Float(term.FloatFromInt, size, e.Extend(e.get(e.rn), e.size)), term.Unknown)
	case mode == fromGeneral:
		setFloat(e.s, e.rd, e.Low(e.get(e.rn), size), term.Unknown)
	case mode == ucvtf, mode&7 == fromGeneral:
		setFloat(e.s, e.rd, term.Unknown, term.Unknown)
	case mode == toGeneral:
		e.result(float)
	case mode == fcvtzs && e.size == 8:
		e.result(e.Float(term.FloatToInt, size, float))
	default:
		e.result(term.Unknown)
	}
}
