package term

import "math/bits"

func mask(size int64) uint64 { return ^uint64(0) >> (64 - 8*size) }

func extend(v uint64, size int64) int64 { return int64(v) << (64 - 8*size) >> (64 - 8*size) }

func (p *Pool) bitsOf(t Term) uint8 {
	arg := func(i int) uint8 { return p.terms[t.Args[i]].Bits }
	switch t.Op {
	case Const:
		return uint8(bits.Len64(uint64(t.K)))
	case Low, Load, Peek, FloatAdd, FloatSub, FloatMul, FloatDiv, FloatFromInt:
		return uint8(8 * t.K)
	case FloatNarrow:
		return 32
	case IsZero, Less, Below, FloatLess, FloatLessEqual, FloatEqual:
		return 1
	case And:
		return min(arg(0), arg(1))
	case Or, Xor:
		return max(arg(0), arg(1))
	case Select:
		return max(arg(1), arg(2))
	case Div:
		return arg(0)
	case Shr:
		if count, ok := p.Constant(t.Args[1]); ok {
			return uint8(max(0, int64(arg(0))-count&63))
		}
		return arg(0)
	case Sum:
		most := uint64(t.K)
		for i, coef := range t.Coefs {
			high, low := bits.Mul64(uint64(coef), ^uint64(0)>>(64-arg(i)))
			var carry uint64
			if most, carry = bits.Add64(most, low, 0); high != 0 || carry != 0 {
				return 64
			}
		}
		return uint8(bits.Len64(most))
	default:
		return 64
	}
}

// Low returns the low bytes of x, zero-extended.
func (p *Pool) Low(x ID, size int64) ID {
	if x == Unknown || int64(p.terms[x].Bits) <= 8*size {
		return x
	}
	x = p.loosen(x, size, maxLoosened)
	switch t := p.terms[x]; {
	case int64(t.Bits) <= 8*size:
		return x
	case t.Op == Const:
		return p.Const(int64(uint64(t.K) & mask(size)))
	case t.Op == Load:
		return p.Raw(Load, size, t.Args...)
	case t.Op == Select:
		if low := p.Raw(Select, 0, t.Args[0], p.lowOnce(t.Args[1], size), p.lowOnce(t.Args[2], size)); int64(p.terms[low].Bits) <= 8*size {
			return p.With(low, p.terms[low].Args)
		}
	}
	return p.Raw(Low, size, x)
}

// lowOnce is Low that does not go on into a chain of selections, each of which may use the last twice.
func (p *Pool) lowOnce(x ID, size int64) ID {
	if t := p.terms[x]; t.Op == Select && int64(t.Bits) > 8*size {
		return p.Raw(Low, size, x)
	}
	return p.Low(x, size)
}

// maxLoosened is how deep loosen looks.
const maxLoosened = 3

// loosen simplifies x for a user of its low bytes alone, which do not depend on the others.
func (p *Pool) loosen(x ID, size int64, depth int) ID {
	switch t := p.terms[x]; {
	case t.Op == Const:
		return p.Const(extend(uint64(t.K), size))
	case t.Op == Load && t.K > size:
		return p.Raw(Load, size, t.Args...)
	case (t.Op == Low || t.Op == Extend) && t.K >= size:
		return p.loosen(t.Args[0], size, depth)
	case depth == 0:
	case t.Op == Sum:
		l := linear{k: t.K}
		for i, arg := range t.Args {
			p.accumulate(&l, p.loosen(arg, size, depth-1), t.Coefs[i])
		}
		reduced := linear{k: extend(uint64(l.k), size)}
		for i, arg := range l.args {
			reduced.add(arg, extend(uint64(l.coefs[i]), size))
		}
		return p.total(reduced)
	case t.Op == Mul, t.Op == And, t.Op == Or, t.Op == Xor:
		return p.Binary(t.Op, p.loosen(t.Args[0], size, depth-1), p.loosen(t.Args[1], size, depth-1))
	}
	return x
}

// Extend returns the low bytes of x, sign-extended.
func (p *Pool) Extend(x ID, size int64) ID {
	if size == 8 {
		return x
	}
	x = p.Low(x, size)
	switch t := p.terms[x]; {
	case t.Op == Const:
		return p.Const(extend(uint64(t.K), size))
	case int64(t.Bits) < 8*size:
		return x
	case t.Op == Low && p.terms[t.Args[0]].Op == Extend && p.terms[t.Args[0]].K <= size:
		return t.Args[0]
	}
	return p.Raw(Extend, size, x)
}

// Part returns some of the bytes of x.
func (p *Pool) Part(x ID, offset, size int64) ID {
	if t := p.terms[x]; t.Op == Load && offset+size <= t.K {
		return p.Raw(Load, size, p.Offset(t.Args[0], offset), t.Args[1])
	}
	return p.Low(p.Binary(Shr, x, p.Const(8*offset)), size)
}

// Insert returns x with its low bytes replaced by those of y.
func (p *Pool) Insert(x, y ID, size int64) ID {
	return p.Binary(Or, p.Binary(And, x, p.Const(int64(^mask(size)))), p.Low(y, size))
}
