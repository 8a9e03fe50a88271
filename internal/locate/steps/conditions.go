package steps

import (
	"go/ast"
	"go/constant"
	"go/token"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/arch"
)

// condition adds the tests of an expression, and returns the edges on which it is true and false.
func (l *lowerer) condition(e ast.Expr) (yes, no []edge) {
	defer l.nest()()
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			no, yes = l.condition(e.X)
			return yes, no
		}
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			return l.shortCircuit(e)
		}
		if e.Op == token.EQL || e.Op == token.NEQ {
			return l.equality(e)
		}
	}
	return l.branchOn(l.operand(e, boolType))
}

// equality is condition for == and !=.
func (l *lowerer) equality(e *ast.BinaryExpr) (yes, no []edge) {
	x := l.operand(e.X, nil)
	y := l.operand(e.Y, exactly(x.t))
	alike := x.t != nil && y.t != nil && x.t.Path == y.t.Path || x.constant != nil || y.constant != nil
	kind := l.defaulted(x).kind()
	plain := l.needs == 0 && alike && kind == l.defaulted(y).kind() && (kind == reflect.String || kind == reflect.Interface)
	steps := len(l.Steps)
	yes, no = l.branchOn(l.operate(e.Op, x, y, nil))
	if plain && len(l.Steps) == steps+1 {
		if l.Steps[steps].Compares = Equal; e.Op == token.NEQ {
			l.Steps[steps].Compares = Unequal
		}
	}
	return yes, no
}

func (l *lowerer) branchOn(v value) (yes, no []edge) {
	v = l.defaulted(v)
	if v.constant == nil || v.constant.Kind() != constant.Bool {
		return l.test(l.Truth(l.word(v, 0)), Branches)
	}
	if l.flush(); constant.BoolVal(v.constant) {
		return l.leave(), nil
	}
	return nil, l.leave()
}

// shortCircuit is condition for && and ||. If the right side has statements of
// its own, the compiler puts the outcome in a variable, and may then test that.
func (l *lowerer) shortCircuit(e *ast.BinaryExpr) (yes, no []edge) {
	var outcome *Var
	if l.mayRetest() {
		outcome = l.temporary(boolType)
	}
	if yes, no = l.condition(e.X); e.Op == token.LAND {
		l.join(yes)
		right, more := l.condition(e.Y)
		yes, no = right, append(no, more...)
	} else {
		l.join(no)
		more, right := l.condition(e.Y)
		yes, no = append(yes, more...), right
	}
	if outcome == nil {
		return yes, no
	}
	var set []edge
	for i, edges := range [][]edge{no, yes} {
		l.join(edges)
		l.emit(Step{Sets: []Set{{outcome.Words[0], l.Const(int64(i))}}})
		set = append(set, l.leave()...)
	}
	l.join(set)
	yes, no = l.test(l.read(outcome.Words[0]), Branches)
	l.Steps[len(l.Steps)-1].Retest = true
	return yes, no
}

// mayRetest reports whether the statement at hand has a branch that does nothing but follow a join of its own code.
func (l *lowerer) mayRetest() bool {
	if l.retests == nil {
		l.findRetests()
	}
	inside := func(at Position) bool { return at.Copy == l.copy && l.first <= at.Line && at.Line <= l.last }
	for line := l.first; line <= l.last; line++ {
		if slices.ContainsFunc(l.retests[Position{l.copy, line}], inside) {
			return true
		}
	}
	return false
}

func (l *lowerer) findRetests() {
	y := l.body
	l.retests = map[Position][]Position{}
	works := func(in arch.Inst) bool { return in.Class == arch.Other }
	for _, block := range y.Graph.Blocks {
		last := block.End - 1
		if len(block.Preds) < 2 || y.Insts[last].Flow != arch.Branch || slices.ContainsFunc(y.Insts[block.Start:last], works) {
			continue
		}
		at := l.PositionOf(y, last)
		for _, pred := range block.Preds {
			// The branch that chose this way in has the position that tells.
			if chooser := y.Graph.Blocks[pred].Dominator; len(y.Graph.Blocks[pred].Succs) == 1 && chooser >= 0 {
				pred = chooser
			}
			for i := range y.Frames(y.Graph.Blocks[pred].End - 1) {
				l.retests[at] = append(l.retests[at], l.PositionOf(y, i))
			}
		}
	}
}
