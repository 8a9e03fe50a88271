package arch

import "github.com/borescope/borescope/internal/term"

// Place holds one word of a CPU's state. The general registers come first, by
// their DWARF numbers.
type Place int32

// A floating-point register is two places, since the compiler also moves 16
// bytes at a time through one.
const (
	FirstFloat     Place = 32
	FirstFloatHigh Place = 64
	FlagsPlace     Place = 96
	Places               = 97
)

// State is what an instruction works on. To set a place to term.Unknown says
// that it has a new value, which is not modelled.
type State interface {
	Get(Place) term.ID
	Set(Place, term.ID)
	Load(addr term.ID, size int64) term.ID
	// Store writes up to 8 bytes, or with a size of 0, any number from addr on.
	Store(addr term.ID, size int64, value term.ID)
}

// flagsKind says what set the flags. It is in a Flags term's K, above the size.
type flagsKind int64

const (
	fromCompare flagsKind = iota << 8 // of two integers
	fromResult                        // only zero and sign are modelled
	fromBit                           // the carry is the argument
	fromFloats                        // compared
	sizeMask    = 1<<8 - 1
)

// test is a condition on the flags, whichever way a CPU spells it.
type test uint8

const (
	unmodelled test = iota
	isEqual
	isLess
	isLessEqual
	isBelow
	isBelowEqual
	isNegative
)

func flags(p *term.Pool, kind flagsKind, size int64, x, y term.ID) term.ID {
	return p.Raw(term.Flags, int64(kind)|size, x, y)
}

// readFlags undoes flags.
func readFlags(p *term.Pool, f term.ID) (kind flagsKind, size int64, x, y term.ID) {
	t := p.At(f)
	if t.Op != term.Flags {
		return fromCompare, 8, term.Unknown, term.Unknown
	}
	return flagsKind(t.K &^ sizeMask), t.K & sizeMask, t.Args[0], t.Args[1]
}

// passes returns the truth value of a test of flags that integers set.
func passes(p *term.Pool, f term.ID, t test) term.ID {
	kind, size, x, y := readFlags(p, f)
	switch {
	case kind == fromBit && t == isBelow:
		return x
	case kind != fromCompare && kind != fromResult:
		return term.Unknown
	case t == isEqual:
		return p.Equal(x, y, size)
	case t == isNegative:
		return p.Binary(term.Less, p.Extend(p.Sub(x, y), size), p.Const(0))
	case kind == fromResult:
		return term.Unknown
	case t == isLess:
		return p.Binary(term.Less, p.Extend(x, size), p.Extend(y, size))
	case t == isLessEqual:
		return p.Not(p.Binary(term.Less, p.Extend(y, size), p.Extend(x, size)))
	case t == isBelow:
		return p.Binary(term.Below, p.Low(x, size), p.Low(y, size))
	case t == isBelowEqual:
		return p.Not(p.Binary(term.Below, p.Low(y, size), p.Low(x, size)))
	}
	return term.Unknown
}

// shift shifts a value of some size, by a count that the CPU takes modulo 32 or 64.
func shift(p *term.Pool, op term.Op, x, count term.ID, size int64) term.ID {
	if size < 8 {
		count = p.Binary(term.And, count, p.Const(31))
	}
	switch op {
	case term.Shr:
		x = p.Low(x, size)
	case term.Sar:
		x = p.Extend(x, size)
	default:
	}
	return p.Binary(op, x, count)
}

func setFloat(s State, n int, low, high term.ID) {
	s.Set(FirstFloat+Place(n), low)
	s.Set(FirstFloatHigh+Place(n), high)
}
