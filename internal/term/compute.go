package term

import (
	"math"
	"math/bits"
)

// Computable reports whether an operation's result follows from its arguments alone.
func (op Op) Computable() bool { return op >= Sum && op <= FloatNarrow }

func toFloat(v uint64, size int64) float64 {
	if size == 4 {
		return float64(math.Float32frombits(uint32(v)))
	}
	return math.Float64frombits(v)
}

// fromFloat rounds. For one operation on two float32s, rounding twice gives what rounding once does.
func fromFloat(f float64, size int64) uint64 {
	if size == 4 {
		return uint64(math.Float32bits(float32(f)))
	}
	return math.Float64bits(f)
}

func truthOf(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// compute applies any computable operation but Sum and Select. A division by 0 gives 0.
func compute(op Op, k int64, x, y uint64) uint64 {
	switch op {
	case Mul:
		return x * y
	case MulHigh:
		high, _ := bits.Mul64(x, y)
		return high
	case MulHighSigned:
		high, _ := bits.Mul64(x, y)
		return high - uint64(int64(x)>>63)&y - uint64(int64(y)>>63)&x
	case Div:
		return x / max(y, 1) * truthOf(y != 0)
	case DivSigned:
		if y == 0 {
			return 0
		}
		return uint64(int64(x) / int64(y))
	case And:
		return x & y
	case Or:
		return x | y
	case Xor:
		return x ^ y
	case Shl:
		return x << (y & 63)
	case Shr:
		return x >> (y & 63)
	case Sar:
		return uint64(int64(x) >> (y & 63))
	case Low:
		return x & mask(k)
	case Extend:
		return uint64(extend(x, k))
	case IsZero:
		return truthOf(x == 0)
	case Less:
		return truthOf(int64(x) < int64(y))
	case Below:
		return truthOf(x < y)
	default:
		return computeFloat(op, k, x, y)
	}
}

func computeFloat(op Op, size int64, x, y uint64) uint64 {
	switch a, b := toFloat(x, size), toFloat(y, size); op {
	case FloatAdd:
		return fromFloat(a+b, size)
	case FloatSub:
		return fromFloat(a-b, size)
	case FloatMul:
		return fromFloat(a*b, size)
	case FloatDiv:
		return fromFloat(a/b, size)
	case FloatLess:
		return truthOf(a < b)
	case FloatLessEqual:
		return truthOf(a <= b)
	case FloatEqual:
		return truthOf(a == b)
	case FloatFromInt:
		if size == 4 {
			return uint64(math.Float32bits(float32(int64(x))))
		}
		return math.Float64bits(float64(int64(x)))
	case FloatToInt:
		return uint64(int64(a))
	case FloatWiden:
		return fromFloat(a, 8)
	default:
		return fromFloat(a, 4)
	}
}

// evaluate computes x, given a value for each part that is not Computable. It leaves in done the value of each part that it needed.
func (p *Pool) evaluate(x ID, input func(ID) uint64, done map[ID]uint64) uint64 {
	var value func(x ID) uint64
	value = func(x ID) uint64 {
		v, ok := done[x]
		switch t := p.terms[x]; {
		case ok:
		case t.Op == Const:
			v = uint64(t.K)
		case !t.Op.Computable():
			v = input(x) & (^uint64(0) >> (64 - t.Bits))
		case t.Op == Sum:
			v = uint64(t.K)
			for i, arg := range t.Args {
				v += uint64(t.Coefs[i]) * value(arg)
			}
		case t.Op == Select:
			v = value(t.Args[2-value(t.Args[0])&1])
		default:
			v = compute(t.Op, t.K, value(t.Args[0]), value(t.Args[len(t.Args)-1]))
		}
		done[x] = v
		return v
	}
	return value(x)
}
