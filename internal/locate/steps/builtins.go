package steps

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/token"
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// builtin lowers a call of a predeclared function.
func (l *lowerer) builtin(name string, e *ast.CallExpr, want []*gobin.Type) (v value, ok bool) {
	var t *gobin.Type
	if len(want) == 1 {
		t = exactly(want[0])
	}
	if len(e.Args) == 0 && name != "recover" || len(l.bin.FuncsNamed(l.pkg+"."+name)) > 0 {
		return value{}, false
	}
	switch name {
	case "len", "cap":
		return l.length(l.defaulted(l.expr(e.Args[0], nil)), name == "cap"), true
	case "append":
		return l.appended(e, t), true
	case "make":
		return l.made(cmp.Or(l.typeOf(e.Args[0]), t), e.Args[1:]), true
	case "new":
		elem := l.typeOf(e.Args[0])
		if elem == nil {
			l.expr(e.Args[0], nil)
			if t == nil || t.Kind != reflect.Pointer {
				l.needs |= Helps | Stores
				return value{}, true
			}
			elem = t.Elem()
		}
		v = scalar(l.bin.PointerTo(elem), l.allocation(elem))
		l.needs |= Stores
		return v, true
	case "min", "max":
		return l.extreme(e.Args, name == "max", t), true
	case "copy":
		v.t = intType
	case "recover":
		v.t = l.lookupType("interface {}")
		v.words = l.help(Helper{Prefix: "gorecover"}, intLeaf, pointerLeaf)
		return v, v.t != nil
	case "panic", "delete", "clear", "close", "print", "println", "real", "imag", "complex":
	default:
		return value{}, false
	}
	for _, arg := range e.Args {
		l.expr(arg, nil)
	}
	l.emit(Step{Can: Helps | Stores | Branches | l.take()})
	if l.epoch++; name == "panic" {
		l.leave()
	}
	return v, true
}

func (l *lowerer) length(x value, capacity bool) value {
	if x.kind() == reflect.Pointer {
		x = l.indirect(x)
	}
	switch {
	case x.constant != nil && x.kind() == reflect.String:
		return l.typed(constant.MakeInt64(int64(len(constant.StringVal(x.constant)))), intType)
	case x.kind() == reflect.Array:
		return l.typed(constant.MakeInt64(x.t.Len()), intType)
	case x.kind() == reflect.Slice && capacity:
		return scalar(intType, l.word(x, 2))
	case x.kind() == reflect.Slice, x.kind() == reflect.String:
		return scalar(intType, l.word(x, 1))
	}
	l.needs |= Helps | Branches
	return value{t: intType}
}

// appended knows the new length. The pointer and the capacity are whatever the code has
// where the path that grows the slice joins the other.
func (l *lowerer) appended(e *ast.CallExpr, want *gobin.Type) value {
	x := l.operand(e.Args[0], want)
	var elem *gobin.Type
	if x.kind() == reflect.Slice && !e.Ellipsis.IsValid() {
		elem = x.t.Elem()
	}
	added := l.Const(int64(len(e.Args) - 1))
	for _, arg := range e.Args[1:] {
		if v := l.defaulted(l.operand(arg, elem)); e.Ellipsis.IsValid() {
			added = l.word(v, 1)
		}
	}
	length := l.stable(scalar(intType, l.Add(l.word(x, 1), added)))
	l.needs |= Branches
	grown := l.help(Helper{Prefix: Grow}, pointerLeaf, intLeaf, intLeaf)
	l.epoch++
	if t := cmp.Or(x.t, want); t != nil && t.Kind == reflect.Slice {
		// The code that stores the result may come before that for the elements.
		l.needs |= Stores
		if n, few := l.Constant(added); few && elem != nil {
			first := l.Scale(l.Offset(l.word(length, 0), -n), elem.Size)
			l.elements = append(l.elements, Write{Address: l.Add(grown[0], first), Size: n * elem.Size})
		}
		return value{t: t, words: []term.ID{grown[0], l.word(length, 0), grown[2]}}
	}
	return value{}
}

func (l *lowerer) made(t *gobin.Type, args []ast.Expr) value {
	var sizes []term.ID
	for _, arg := range args {
		sizes = append(sizes, l.word(l.stable(scalar(intType, l.number(l.operand(arg, intType)))), 0))
	}
	l.needs |= Helps | Stores | Branches
	switch v := (value{t: t}); {
	case v.kind() == reflect.Slice && len(sizes) > 0:
		return value{t: t, words: append(l.help(Helper{Prefix: "makeslice"}, pointerLeaf), sizes[0], sizes[len(sizes)-1])}
	case v.kind() == reflect.Map:
		return value{t: t, words: l.help(Helper{Prefix: "makemap"}, pointerLeaf)}
	case v.kind() == reflect.Chan:
		return value{t: t, words: l.help(Helper{Prefix: "makechan"}, pointerLeaf)}
	}
	return value{}
}

func (l *lowerer) extreme(args []ast.Expr, greatest bool, want *gobin.Type) value {
	var values []value
	var t *gobin.Type
	for _, arg := range args {
		values = append(values, l.operand(arg, want))
		t = cmp.Or(t, values[len(values)-1].t)
	}
	l.needs |= Helps | Branches
	if t == nil || !gobin.IsInteger(t.Kind) {
		return value{t: t}
	}
	best := l.convert(values[0], t)
	for _, v := range values[1:] {
		v = l.convert(v, t)
		better := l.compare(token.LSS, v, best)
		if greatest {
			better = l.compare(token.LSS, best, v)
		}
		best = scalar(t, l.Select(better, l.word(v, 0), l.word(best, 0)))
	}
	return best.unassignable()
}
