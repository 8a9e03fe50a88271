package steps

import (
	"cmp"
	"go/token"
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

func isComparison(op token.Token) bool { return op.Precedence() == token.EQL.Precedence() }

// compare returns the truth value of a comparison.
func (l *lowerer) compare(op token.Token, x, y value) term.ID {
	switch op {
	case token.NEQ:
		return l.Not(l.compare(token.EQL, x, y))
	case token.GTR:
		return l.compare(token.LSS, y, x)
	case token.GEQ:
		return l.compare(token.LEQ, y, x)
	default:
	}
	if x.isNil || x.constant != nil && op == token.EQL {
		x, y = y, x
	}
	t := cmp.Or(x.t, y.t)
	switch {
	case y.isNil:
		return l.IsZero(l.word(x, 0))
	case t != nil && t.Kind == reflect.String && op == token.EQL && y.constant != nil && y.constant.ExactString() == `""`:
		return l.IsZero(l.word(x, 1))
	case t == nil || x.kind() == reflect.Interface || y.kind() == reflect.Interface,
		t.Size > 8 || t.Kind == reflect.Struct || t.Kind == reflect.Array || t.Kind == reflect.Complex64:
		l.needs |= Helps | Stores | Branches
		return term.Unknown
	}
	x, y = l.convert(x, t), l.convert(y, t)
	less := term.Below
	if gobin.IsSigned(t.Kind) {
		less = term.Less
	}
	switch {
	case gobin.IsFloat(t.Kind):
		if op == token.EQL {
			l.needs |= Branches // one more, for a NaN
		}
		ops := map[token.Token]term.Op{token.EQL: term.FloatEqual, token.LSS: term.FloatLess, token.LEQ: term.FloatLessEqual}
		return l.Float(ops[op], t.Size, l.word(x, 0), l.word(y, 0))
	case op == token.EQL:
		return l.Equal(l.word(x, 0), l.word(y, 0), t.Size)
	case op == token.LSS:
		return l.Binary(less, l.number(x), l.number(y))
	}
	return l.Not(l.Binary(less, l.number(y), l.number(x)))
}
