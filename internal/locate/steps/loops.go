package steps

import (
	"go/ast"
	"go/constant"
	"go/token"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// header starts, or goes back to, the part of a statement that comes before its block.
func (l *lowerer) header(s ast.Stmt, body *ast.BlockStmt) {
	first := l.file.line(s.Pos())
	l.beginLines(first, max(first, l.file.line(body.Lbrace)))
}

// within lowers the inside of a statement that break can leave.
func (l *lowerer) within(t *target, lower func()) {
	l.targets = append(l.targets, t)
	lower()
	l.targets = l.targets[:len(l.targets)-1]
}

// loop lowers the rounds of a loop. start returns the edges on which it ends.
func (l *lowerer) loop(s ast.Stmt, body *ast.BlockStmt, name string, start func() []edge, next func()) {
	t := &target{label: name, loop: true}
	l.header(s, body)
	head := l.emit(Step{})
	restore := l.scoped()
	t.breaks = start()
	l.within(t, func() { l.block(body.List) })
	l.join(t.continues)
	restore()
	l.header(s, body)
	next()
	l.flush()
	l.link(l.leave(), head)
	l.join(t.breaks)
}

func (l *lowerer) forStmt(s *ast.ForStmt, name string) {
	defer l.scoped()()
	outer := l.scope
	l.simple(s.Init)
	// The copies below are made even where they stay in registers. The loop's Phi then has
	// the variable's name, and the value of the round before.
	for v := l.scope; v != outer; v = v.Outer {
		for _, word := range v.Words {
			word.Copied = word.Copied || v.Aliased || l.rangesOverFunc(s.Body)
		}
	}
	l.loop(s, s.Body, name, func() []edge {
		// From Go 1.22 each round has its own copy of a variable that outlives it.
		for v := l.scope; v != outer; v = v.Outer {
			if v.onHeap {
				l.emit(Step{Can: Helps | Stores | Branches, Sets: []Set{{v.Address, term.Unknown}}})
			}
		}
		if s.Cond == nil {
			return nil
		}
		yes, no := l.condition(s.Cond)
		l.join(yes)
		return no
	}, func() { l.simple(s.Post) })
}

// rangesOverFunc reports whether a block has a loop whose body is a function, which captures variables as any closure does.
func (l *lowerer) rangesOverFunc(block *ast.BlockStmt) bool {
	for n := range ast.Preorder(block) {
		if loop, ok := n.(*ast.RangeStmt); ok && l.hasRangeBody(loop) {
			return true
		}
	}
	return false
}

func (l *lowerer) rangeStmt(s *ast.RangeStmt, name string) {
	defer l.scoped()()
	l.header(s, s.Body)
	x := l.expr(s.X, nil)
	untypedInt := x.constant != nil && x.t == nil && x.constant.Kind() == constant.Int
	if key, _ := isNew(s.Key); untypedInt && key != nil && key.Obj != nil && l.typeOfName(key) != nil {
		x = l.convert(x, l.typeOfName(key))
	}
	x = l.defaulted(x)
	if x.kind() == reflect.Pointer && x.t.Elem().Kind == reflect.Array {
		n := l.Const(x.t.Elem().Len())
		x = value{t: l.bin.SliceOf(x.t.Elem().Elem()), words: []term.ID{l.word(x, 0), n, n}}
	}
	switch {
	case x.kind() == reflect.Func || x.t == nil && l.hasRangeBody(s):
		l.rangeOverFunc(s, name)
	case x.kind() == reflect.Slice, x.kind() == reflect.Array, gobin.IsInteger(x.kind()):
		l.counted(s, name, x)
	default:
		l.iterated(s, name, x)
	}
}

// counted lowers a loop over a slice, an array or an integer.
func (l *lowerer) counted(s *ast.RangeStmt, name string, x value) {
	t, n := intType, x
	var elem *gobin.Type
	if gobin.IsInteger(x.kind()) {
		t = x.t
	} else {
		n, elem = l.length(x, false), x.t.Elem()
	}
	// An array is copied first, so its elements are not read from the variable.
	start := term.Unknown
	if x.kind() == reflect.Slice {
		start = l.word(x, 0)
	} else if elem != nil {
		l.needs |= Helps | Stores
	}
	index, end, cursor := l.newWord(gobin.Leaf{Size: t.Size}), l.newWord(gobin.Leaf{Size: t.Size}), l.newWord(pointerLeaf)
	l.emit(Step{Can: Helps | Stores | l.take(), Sets: []Set{{index, l.Const(0)}, {end, l.word(n, 0)}, {cursor, start}}})
	// The compiler moves a pointer along, unless the CPU can scale an index by the element's size.
	moves := elem != nil && !slices.Contains([]int64{1, 2, 4, 8}, elem.Size)
	i := scalar(t, l.read(index))
	l.loop(s, s.Body, name, func() []edge {
		yes, no := l.test(l.compare(token.LSS, i, scalar(t, l.read(end))), Branches)
		l.join(yes)
		element := l.at(elem, l.read(cursor))
		if elem != nil && !moves {
			element.addr = l.Add(element.addr, l.Scale(l.read(index), elem.Size))
		}
		l.bindRange(s, i, element)
		return no
	}, func() {
		step := Step{Sets: []Set{{index, l.Low(l.Offset(l.read(index), 1), t.Size)}}}
		if moves {
			step.Sets = append(step.Sets, Set{cursor, l.Offset(l.read(cursor), elem.Size)})
		}
		l.emit(step)
	})
}

// iterated lowers a loop over a string, a map, a channel or what is not known.
func (l *lowerer) iterated(s *ast.RangeStmt, name string, x value) {
	var key, elem value
	switch x.kind() {
	case reflect.String:
		key.t, elem.t = intType, gobin.Predeclared("rune")
	case reflect.Map:
		key.t, elem.t = x.t.Key(), x.t.Elem()
	case reflect.Chan:
		key.t = x.t.Elem()
	default:
	}
	l.needs |= Helps | Stores | Branches
	l.flush()
	// A string's first index is known, which is all there is to know of a loop that ends in its first round.
	var next []Set
	if x.kind() == reflect.String {
		index := l.newWord(gobin.Leaf{Size: intType.Size})
		l.emit(Step{Sets: []Set{{index, l.Const(0)}}})
		key, next = scalar(intType, l.read(index)), []Set{{index, term.Unknown}}
	}
	l.loop(s, s.Body, name, func() []edge {
		can := Branches
		if x.kind() != reflect.String && x.kind() != reflect.Map {
			can |= Helps | Stores
		}
		yes, no := l.test(term.Unknown, can)
		l.join(yes)
		if l.needs |= Stores; x.kind() == reflect.String || x.t == nil {
			l.needs |= Helps | Branches
		}
		l.bindRange(s, key, elem)
		return no
	}, func() { l.emit(Step{Can: Helps | Stores | l.take(), Sets: next}) })
	l.epoch++
}

func (l *lowerer) bindRange(s *ast.RangeStmt, values ...value) {
	var bound []binding
	var targets, rest []value
	for i, e := range []ast.Expr{s.Key, s.Value} {
		if id, ok := e.(*ast.Ident); e == nil || ok && id.Name == "_" {
			continue
		} else if s.Tok == token.DEFINE && id.Obj != nil {
			bound = append(bound, binding{l.declare(id, values[i].t, nil), values[i]})
		} else {
			targets, rest = append(targets, l.target(e)), append(rest, values[i])
		}
	}
	if targets != nil {
		l.assign(targets, rest)
	}
	l.initialise(bound)
}
