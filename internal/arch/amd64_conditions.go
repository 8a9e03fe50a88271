package arch

import (
	"github.com/borescope/borescope/internal/term"
)

// x86Tests pairs each condition with its opposite.
var x86Tests = [][2]string{
	isEqual: {"E", "NE"}, isLess: {"L", "GE"}, isLessEqual: {"LE", "G"},
	isBelow: {"B", "AE"}, isBelowEqual: {"BE", "A"}, isNegative: {"S", "NS"},
}

func (e *x86Executor) condition(name string) term.ID {
	for t, names := range x86Tests {
		switch name {
		case names[0]:
			return e.passes(test(t))
		case names[1]:
			return e.Not(e.passes(test(t)))
		}
	}
	return term.Unknown
}

// passes also serves floats, for which a NaN sets the carry and the zero flag.
func (e *x86Executor) passes(t test) term.ID {
	switch kind, size, x, y := readFlags(e.Pool, e.s.Get(FlagsPlace)); {
	case kind != fromFloats:
		return passes(e.Pool, e.s.Get(FlagsPlace), t)
	case t == isBelow:
		return e.Not(e.Float(term.FloatLessEqual, size, y, x))
	case t == isBelowEqual:
		return e.Not(e.Float(term.FloatLess, size, y, x))
	}
	return term.Unknown
}
