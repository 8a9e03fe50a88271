package steps

import (
	"go/ast"
	"go/constant"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// expr adds the steps of an expression, and returns its value. If the context
// tells its type, or that of an interface that it is put in, that is want.
func (l *lowerer) expr(e ast.Expr, want *gobin.Type) value {
	defer l.nest()()
	switch e := e.(type) {
	case *ast.ParenExpr:
		return l.expr(e.X, want)
	case *ast.Ident:
		return l.ident(e)
	case *ast.BasicLit:
		if k := constant.MakeFromLiteral(e.Value, e.Kind, 0); k.Kind() != constant.Unknown && k.Kind() != constant.Complex {
			return value{constant: k}
		}
	case *ast.SelectorExpr:
		return l.selector(e)
	case *ast.StarExpr:
		return l.indirect(l.expr(e.X, nil))
	case *ast.IndexExpr:
		return l.index(e, false)[0]
	case *ast.SliceExpr:
		return l.slice(e)
	case *ast.UnaryExpr:
		return l.unary(e, want)
	case *ast.BinaryExpr:
		return l.binary(e, want)
	case *ast.CallExpr:
		if results := l.call(e, []*gobin.Type{want}); len(results) > 0 {
			return results[0]
		}
	case *ast.TypeAssertExpr:
		l.needs |= Helps | Stores | Branches
		return l.asserted(l.expr(e.X, nil), l.typeOf(e.Type))
	case *ast.CompositeLit:
		return l.composite(e, want)
	case *ast.FuncLit:
		l.literals[e], l.needs = l.instance, l.needs|Helps|Stores
	}
	return value{}
}

// operand is expr for a value that is used, and not assigned to.
func (l *lowerer) operand(e ast.Expr, want *gobin.Type) value { return l.load(l.expr(e, want)) }

// several evaluates the right side of an assignment.
func (l *lowerer) several(list []ast.Expr, want []*gobin.Type) []value {
	values := make([]value, len(want))
	if len(list) == len(want) {
		for i, e := range list {
			values[i] = l.operand(e, want[i])
		}
		return values
	}
	switch e := ast.Unparen(list[0]).(type) {
	case *ast.CallExpr:
		copy(values, l.call(e, want))
	case *ast.IndexExpr:
		copy(values, l.index(e, true))
	case *ast.TypeAssertExpr:
		copy(values, l.assertedOK(l.operand(e.X, nil), l.typeOf(e.Type)))
	default:
		copy(values, []value{l.expr(e, nil), {t: boolType}})
	}
	return values
}

func (l *lowerer) selector(e *ast.SelectorExpr) value {
	if path := l.imported(e.X); path != "" {
		v, _ := l.member(path, e.Sel.Name)
		return v
	}
	x := l.expr(e.X, nil)
	if x.t != nil {
		if path := fieldPath(x.t, e.Sel.Name); path != nil {
			return l.follow(x, path)
		}
	}
	l.needs |= Helps | Stores | Branches // a method value
	return somewhereIn(x)
}

// somewhereIn returns an unknown part of a value. To assign to it is to forget the variable that it is in.
func somewhereIn(x value) value {
	if k := x.kind(); k == reflect.Invalid || k == reflect.Struct || k == reflect.Array {
		return value{root: x.root, offset: -1}
	}
	return value{}
}

// index returns an element, and with ok whether a map has it.
func (l *lowerer) index(e *ast.IndexExpr, ok bool) []value {
	x := l.defaulted(l.expr(e.X, nil))
	if x.kind() == reflect.Map {
		l.operand(e.Index, x.t.Key())
		l.needs |= Stores | Branches
		found := l.help(Helper{Prefix: "mapaccess"}, pointerLeaf, gobin.Leaf{Size: 1})
		elem := l.stable(l.at(x.t.Elem(), found[0]))
		if !ok {
			return []value{elem}
		}
		return []value{elem, scalar(boolType, found[1])}
	}
	return []value{l.element(x, l.number(l.operand(e.Index, nil))), {t: boolType}}
}

func (l *lowerer) element(x value, i term.ID) value {
	if x.kind() == reflect.Pointer {
		x = l.indirect(x)
	}
	switch k, constant := l.Constant(i); {
	case x.kind() == reflect.String:
		return l.at(gobin.Predeclared("byte"), l.Add(l.word(x, 0), i))
	case x.kind() == reflect.Slice:
		return l.at(x.t.Elem(), l.Add(l.word(x, 0), l.Scale(i, x.t.Elem().Size)))
	case x.kind() != reflect.Array:
		l.needs |= Helps | Stores | Branches
		return somewhereIn(x)
	case x.t.Len() == 1:
		return l.part(x, x.t.Elem(), 0)
	case constant:
		return l.part(x, x.t.Elem(), k*x.t.Elem().Size)
	}
	l.needs |= Stores
	return value{t: x.t.Elem(), inMemory: x.inMemory, addr: l.Add(x.addr, l.Scale(i, x.t.Elem().Size)), root: x.root, offset: -1}
}

func (l *lowerer) slice(e *ast.SliceExpr) value {
	x := l.defaulted(l.expr(e.X, nil))
	if x.kind() == reflect.Pointer {
		x = l.indirect(x)
	}
	if x.kind() == reflect.Array {
		n := l.Const(x.t.Len())
		x = value{t: l.bin.SliceOf(x.t.Elem()), words: []term.ID{x.addr, n, n}}
	}
	x = l.load(x)
	bound := func(e ast.Expr, otherwise term.ID) term.ID {
		if e == nil {
			return otherwise
		}
		return l.number(l.operand(e, nil))
	}
	low := bound(e.Low, l.Const(0))
	high, end := bound(e.High, l.word(x, 1)), bound(e.Max, l.word(x, 2))
	switch x.kind() {
	case reflect.String:
		return value{t: x.t, words: []term.ID{l.Add(l.word(x, 0), low), l.Sub(high, low)}}
	case reflect.Slice:
		return value{t: x.t, words: []term.ID{l.Add(l.word(x, 0), l.Scale(low, x.t.Elem().Size)), l.Sub(high, low), l.Sub(end, low)}}
	default:
		return value{}
	}
}

// asserted returns what an interface holds, given that it is of some type.
func (l *lowerer) asserted(x value, t *gobin.Type) value {
	switch {
	case t == nil || x.kind() != reflect.Interface || isShape(t) || isShape(x.t):
		return value{t: t}
	case t.Kind == reflect.Interface:
		return value{t: t, words: []term.ID{term.Unknown, l.word(x, 1)}}
	case pointerShaped(t):
		return scalar(t, l.word(x, 1))
	case boxed(t):
		return l.load(l.at(t, l.word(x, 1)))
	}
	return value{t: t}
}

// holds returns the truth value of an interface's holding a type.
func (l *lowerer) holds(x value, t *gobin.Type) term.ID {
	if t == nil || x.kind() != reflect.Interface {
		return term.Unknown
	}
	return l.Equal(l.word(x, 0), l.typeWord(x.t, t), 8)
}

func (l *lowerer) assertedOK(x value, t *gobin.Type) []value {
	l.needs |= Helps | Stores | Branches
	ok, v := l.holds(x, t), l.asserted(x, t)
	v.words, v.inMemory = slices.Clone(v.words), false
	for i, w := range v.words {
		v.words[i] = l.Select(ok, w, l.Const(0))
	}
	return []value{v, scalar(boolType, ok)}
}

// exactly returns want, unless that is an interface, and so may not be the expression's own type.
func exactly(want *gobin.Type) *gobin.Type {
	if want == nil || want.Kind == reflect.Interface {
		return nil
	}
	return want
}

func (l *lowerer) composite(e *ast.CompositeLit, want *gobin.Type) value {
	t := exactly(want)
	if spelt := l.typeOf(e.Type); spelt != nil {
		t = spelt
	}
	v := l.zero(t)
	switch v.kind() {
	case reflect.Pointer: // an element that leaves out its &T
		return l.addressOf(e, t)
	case reflect.Struct:
		l.structFields(e, &v)
		if !FitsRegisters(t) {
			l.needs |= Helps | Stores
		}
		return v
	default:
	}
	var key, elem *gobin.Type
	if k := v.kind(); k == reflect.Map {
		key, elem = t.Key(), t.Elem()
	} else if k == reflect.Slice || k == reflect.Array {
		elem = t.Elem()
	}
	keyed := false
	for _, element := range e.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			l.expr(pair.Key, key)
			element, keyed = pair.Value, true
		}
		l.expr(element, elem)
	}
	l.needs |= Helps | Stores | Branches
	switch n := int64(len(e.Elts)); {
	case v.kind() == reflect.Slice && n == 0:
		return value{t: t, words: []term.ID{l.nothing(), l.Const(0), l.Const(0)}}
	case v.kind() == reflect.Slice && !keyed:
		array := l.allocation(l.bin.ArrayOf(n, elem))
		l.needs |= Helps | Stores | Branches
		l.elements = append(l.elements, Write{Address: array, Size: n * sizeOf(elem)})
		return value{t: t, words: []term.ID{array, l.Const(n), l.Const(n)}}
	case v.kind() == reflect.Map:
		m := l.help(Helper{Prefix: "makemap"}, pointerLeaf)
		l.needs |= Helps | Stores | Branches
		return value{t: t, words: m}
	}
	return value{t: t}
}

// nothing returns the address that Go gives to objects of no size.
func (l *lowerer) nothing() term.ID {
	if addr, _, ok := l.bin.Global("runtime", "zerobase"); ok {
		return l.Address(addr)
	}
	return term.Unknown
}

func (l *lowerer) structFields(e *ast.CompositeLit, v *value) {
	fields := v.t.Fields()
	leaves, _ := v.t.Leaves()
	for i, element := range e.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			element, i = pair.Value, slices.IndexFunc(fields, func(f gobin.Field) bool { return f.Name == calleeName(pair.Key) })
		}
		if i < 0 || i >= len(fields) {
			l.expr(element, nil)
			v.words = nil
			continue
		}
		f := fields[i]
		x, leaf := l.load(l.convert(l.operand(element, f.Type), f.Type)), 0
		for j := range v.words {
			if leaves[j].Offset >= f.Offset && leaves[j].Offset < f.Offset+f.Type.Size {
				v.words[j], leaf = l.word(x, leaf), leaf+1
			}
		}
	}
}

// addressOf returns &e, whose type is t if that is known.
func (l *lowerer) addressOf(e ast.Expr, t *gobin.Type) value {
	var elem *gobin.Type
	if t != nil && t.Kind == reflect.Pointer {
		elem = t.Elem()
	}
	x := l.expr(e, elem)
	if x.t == nil {
		return value{t: t}
	}
	if _, isNew := ast.Unparen(e).(*ast.CompositeLit); isNew {
		x = l.stable(x)
		object := l.at(x.t, l.allocation(x.t))
		object.fresh, l.needs = true, l.needs|Branches
		epoch := l.epoch
		l.assign([]value{object}, []value{x})
		l.epoch, x = epoch, object // nothing that was read before can be in a new object
	}
	return scalar(l.bin.PointerTo(x.t), x.addr)
}
