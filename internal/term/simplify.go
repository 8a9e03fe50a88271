package term

import (
	"math"
	"math/bits"
	"slices"
)

// Binary applies an operation from Mul to Sar, or Less or Below.
func (p *Pool) Binary(op Op, x, y ID) ID {
	if x == Unknown || y == Unknown {
		return Unknown
	}
	a, leftConst := p.Constant(x)
	b, rightConst := p.Constant(y)
	if leftConst && rightConst {
		return p.Const(int64(compute(op, 0, uint64(a), uint64(b))))
	}
	switch op {
	case Less, Below:
		return p.compare(op, x, y)
	case Mul, MulHigh, MulHighSigned, And, Or, Xor:
		if leftConst || !rightConst && x > y {
			x, y, b, rightConst = y, x, a, leftConst
		}
	default:
	}
	if rightConst {
		return p.withConstant(op, x, b)
	}
	switch {
	case x == y && (op == And || op == Or):
		return x
	case x == y && op == Xor:
		return p.Const(0)
	}
	return p.Raw(op, 0, x, y)
}

func (p *Pool) withConstant(op Op, x ID, k int64) ID {
	t := p.terms[x]
	if t.Op == op && (op == And || op == Or || op == Xor) {
		if inner, ok := p.Constant(t.Args[1]); ok {
			return p.withConstant(op, t.Args[0], int64(compute(op, 0, uint64(inner), uint64(k))))
		}
	}
	possible := int64(^uint64(0) >> (64 - t.Bits))
	switch op {
	case Mul:
		return p.Scale(x, k)
	case Shl:
		return p.Scale(x, 1<<(k&63))
	case Div:
		if bits.OnesCount64(uint64(k)) == 1 {
			return p.withConstant(Shr, x, int64(bits.TrailingZeros64(uint64(k))))
		}
	case Shr, Sar:
		if k &= 63; t.Bits < 64 {
			op = Shr
		}
		if k == 0 {
			return x
		} else if int64(t.Bits) <= k {
			return p.Const(0)
		}
	case And:
		switch k &= possible; k {
		case 0:
			return p.Const(0)
		case possible:
			return x
		case math.MaxUint8, math.MaxUint16, math.MaxUint32:
			return p.Low(x, int64(bits.Len64(uint64(k))/8))
		}
	case Or, Xor:
		if k == 0 {
			return x
		} else if op == Xor && k == -1 {
			return p.Sub(p.Const(-1), x)
		}
	default:
	}
	return p.Raw(op, 0, x, p.Const(k))
}

// compare puts a constant on the right: c < x is !(x < c+1).
func (p *Pool) compare(op Op, x, y ID) ID {
	if x == y {
		return p.Const(0)
	}
	if op == Less && p.terms[x].Bits < 64 && p.terms[y].Bits < 64 {
		op = Below
	}
	if k, ok := p.Constant(x); ok {
		if op == Less && k == math.MaxInt64 || op == Below && k == -1 {
			return p.Const(0)
		}
		return p.Not(p.compare(op, y, p.Const(k+1)))
	}
	if k, ok := p.Constant(y); ok && op == Below && k == 0 {
		return p.Const(0)
	} else if ok && op == Below && k == 1 {
		return p.IsZero(x)
	}
	return p.Raw(op, 0, x, y)
}

// IsZero returns the truth value of x == 0.
func (p *Pool) IsZero(x ID) ID {
	switch t := p.terms[x]; {
	case t.Op == Const:
		return p.Bool(t.K == 0)
	case t.Bits == 1:
		return p.Not(x)
	case t.Op == Extend:
		return p.IsZero(t.Args[0])
	case t.Op == Sum && t.Coefs[0] < 0 && t.Coefs[0] != math.MinInt64:
		return p.IsZero(p.Scale(x, -1))
	case t.Op == Low && p.terms[t.Args[0]].Op == Sum && p.terms[t.Args[0]].Coefs[0] < 0:
		x = p.Low(p.Scale(t.Args[0], -1), t.K)
	}
	return p.Raw(IsZero, 0, x)
}

// Equal compares the low bytes of x and y.
func (p *Pool) Equal(x, y ID, size int64) ID { return p.IsZero(p.Low(p.Sub(x, y), size)) }

// Not negates a truth value.
func (p *Pool) Not(x ID) ID { return p.Binary(Xor, x, p.Const(1)) }

// Truth returns the truth value of x != 0.
func (p *Pool) Truth(x ID) ID { return p.Not(p.IsZero(x)) }

// Select returns yes if a truth value is 1, and otherwise no.
func (p *Pool) Select(truth, yes, no ID) ID {
	switch t := p.terms[truth]; {
	case yes == no:
		return yes
	case t.Op == Const && t.K != 0:
		return yes
	case t.Op == Const:
		return no
	case t.Op == Xor && t.Args[1] == p.Const(1):
		return p.Select(t.Args[0], no, yes)
	case yes == p.Const(1) && no == p.Const(0):
		return truth
	case yes == p.Const(0) && no == p.Const(1):
		return p.Not(truth)
	case t.Op == IsZero && t.Args[0] == no && yes == p.Const(0): // if err != nil { return err }; return nil
		return no
	}
	return p.Raw(Select, 0, truth, yes, no)
}

// Float applies an operation on floats, whose arguments and result are their bits.
func (p *Pool) Float(op Op, size int64, args ...ID) ID {
	args = slices.Clone(args)
	var values [2]uint64
	constant := true
	for i := range args {
		if op != FloatFromInt {
			args[i] = p.Low(args[i], size)
		}
		k, ok := p.Constant(args[i])
		values[i], constant = uint64(k), constant && ok
	}
	switch two := p.Const(int64(fromFloat(2, size))); {
	case constant && op != FloatToInt: // CPUs differ on a float that is out of range
		return p.Const(int64(compute(op, size, values[0], values[1])))
	case op == FloatMul && slices.Contains(args, two):
		other := args[1-slices.Index(args, two)]
		return p.Raw(FloatAdd, size, other, other)
	case op == FloatAdd, op == FloatMul, op == FloatEqual:
		slices.Sort(args)
	}
	return p.Raw(op, size, args...)
}

// With returns x with other arguments.
func (p *Pool) With(x ID, args []ID) ID {
	switch t := p.terms[x]; {
	case t.Op == Sum:
		l := linear{k: t.K}
		for i, arg := range args {
			p.accumulate(&l, arg, t.Coefs[i])
		}
		return p.total(l)
	case t.Op >= Mul && t.Op <= Sar, t.Op == Less, t.Op == Below:
		return p.Binary(t.Op, args[0], args[1])
	case t.Op == Low:
		return p.Low(args[0], t.K)
	case t.Op == Extend:
		return p.Extend(args[0], t.K)
	case t.Op == IsZero:
		return p.IsZero(args[0])
	case t.Op == Select:
		return p.Select(args[0], args[1], args[2])
	case t.Op >= FloatAdd && t.Op <= FloatNarrow:
		return p.Float(t.Op, t.K, args...)
	case t.Op == Load:
		return p.Load(args[0], args[1], t.K)
	default:
		return p.Raw(t.Op, t.K, args...)
	}
}

// Given returns what a truth value is once a fact is known to hold, or the value itself.
func (p *Pool) Given(fact, truth ID) ID {
	switch f, t := p.terms[fact], p.terms[truth]; {
	case fact == Unknown || truth == Unknown:
	case fact == truth:
		return p.Const(1)
	case fact == p.Not(truth):
		return p.Const(0)
	case t.Op == Xor || t.Op == Or:
		return p.With(truth, []ID{p.Given(fact, t.Args[0]), p.Given(fact, t.Args[1])})
	case f.Op == IsZero && t.Op == IsZero: // x == 3 rules out x == 4
		for _, size := range []int64{8, 4, 2, 1} {
			if k, ok := p.Constant(p.Low(p.Sub(f.Args[0], t.Args[0]), size)); ok && k != 0 {
				return p.Const(0)
			}
		}
	}
	return truth
}
