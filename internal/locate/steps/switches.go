package steps

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// dispatch adds the step that owns the code which picks a clause. The compiler
// sorts the cases and searches among them, so its branches are not the source's tests.
func (l *lowerer) dispatch(body *ast.BlockStmt) {
	step := Step{Can: Helps | Stores | Branches | l.take()}
	for _, clause := range body.List {
		colon := clause.Pos()
		switch clause := clause.(type) {
		case *ast.CaseClause:
			colon = clause.Colon
		case *ast.CommClause:
			colon = clause.Colon
		}
		for line := l.file.line(clause.Pos()); line <= l.file.line(colon) && len(step.Also) < maxSteps; line++ {
			step.Also = append(step.Also, line)
		}
	}
	l.emit(step)
}

// clauses lowers a switch's cases in order, and then its bodies. match adds the
// test of one expression, and enter what comes before a body.
func (l *lowerer) clauses(body *ast.BlockStmt, name string, match func(ast.Expr) (yes, no []edge), enter func(*ast.CaseClause)) {
	t := &target{label: name}
	entries, otherwise := make([][]edge, len(body.List)), &t.breaks
	for i, s := range body.List {
		clause, _ := s.(*ast.CaseClause)
		if clause.List == nil {
			otherwise = &entries[i]
		}
		for _, e := range clause.List {
			l.beginLines(l.file.line(clause.Case), l.file.line(clause.Colon))
			yes, no := match(e)
			entries[i] = append(entries[i], yes...)
			l.join(no)
		}
	}
	*otherwise = l.leave()
	l.within(t, func() {
		for i, s := range body.List {
			clause, _ := s.(*ast.CaseClause)
			restore := l.scoped()
			l.join(entries[i])
			l.beginLines(l.file.line(clause.Case), l.file.line(clause.Colon))
			enter(clause)
			l.block(clause.Body)
			if restore(); !fallsThrough(clause.Body) {
				t.breaks = append(t.breaks, l.leave()...)
			}
		}
	})
	l.join(t.breaks)
}

func fallsThrough(body []ast.Stmt) bool {
	if len(body) == 0 {
		return false
	}
	jump, ok := body[len(body)-1].(*ast.BranchStmt)
	return ok && jump.Tok == token.FALLTHROUGH
}

func (l *lowerer) switchStmt(s *ast.SwitchStmt, name string) {
	defer l.scoped()()
	l.simple(s.Init)
	l.header(s, s.Body)
	if s.Tag == nil {
		l.clauses(s.Body, name, l.condition, func(*ast.CaseClause) {})
		return
	}
	tag := l.hold(l.defaulted(l.operand(s.Tag, nil)))
	l.dispatch(s.Body)
	l.clauses(s.Body, name, func(e ast.Expr) (yes, no []edge) {
		steps := len(l.Steps)
		truth := l.compare(token.EQL, tag, l.operand(e, tag.t))
		// Once a case has code of its own, the branches that follow cannot be the dispatch's.
		if l.sequential = l.sequential || len(l.Steps) > steps; l.sequential {
			return l.test(truth, Branches)
		}
		l.needs = 0
		return l.test(truth, 0)
	}, func(*ast.CaseClause) { l.sequential = false })
}

func (l *lowerer) typeSwitch(s *ast.TypeSwitchStmt, name string) {
	defer l.scoped()()
	l.simple(s.Init)
	l.header(s, s.Body)
	var symbol *ast.Ident
	var guard ast.Expr
	switch assign := s.Assign.(type) {
	case *ast.AssignStmt:
		symbol, _ = assign.Lhs[0].(*ast.Ident)
		guard = assign.Rhs[0]
	case *ast.ExprStmt:
		guard = assign.X
	}
	assertion, _ := ast.Unparen(guard).(*ast.TypeAssertExpr)
	x := l.hold(l.operand(assertion.X, nil))
	l.dispatch(s.Body)
	isNil := func(e ast.Expr) bool {
		id, ok := e.(*ast.Ident)
		return ok && id.Name == "nil"
	}
	l.clauses(s.Body, name, func(e ast.Expr) (yes, no []edge) {
		if isNil(e) {
			return l.test(l.IsZero(l.word(x, 0)), 0)
		}
		return l.test(l.holds(x, l.typeOf(e)), 0)
	}, func(clause *ast.CaseClause) {
		if symbol == nil || symbol.Obj == nil {
			return
		}
		found := l.declarationsAt(nameOnLine{symbol.Name, l.file.line(clause.Colon)})
		v := x
		if len(clause.List) == 1 && !isNil(clause.List[0]) {
			t := l.typeOf(clause.List[0])
			if t == nil && found != nil {
				t = found[0].Type
			}
			v = l.asserted(x, t)
		}
		found = slices.DeleteFunc(found, func(d gobin.Declaration) bool { return v.t != nil && !sameLayout(d.Type, v.t) })
		l.initialise([]binding{{l.declareAs(symbol, found, v.t, nil), v}})
	})
}

func (l *lowerer) selectStmt(s *ast.SelectStmt, name string) {
	defer l.scoped()()
	received := map[*ast.CommClause]value{}
	for _, stmt := range s.Body.List {
		clause, _ := stmt.(*ast.CommClause)
		if clause.Comm != nil {
			l.begin(clause.Comm, clause.Comm)
			received[clause] = l.communication(clause.Comm)
			l.needs |= Helps | Stores
			l.flush()
		}
	}
	l.header(s, s.Body)
	l.dispatch(s.Body)
	l.epoch++
	t := &target{label: name}
	l.within(t, func() {
		for i, stmt := range s.Body.List {
			clause, _ := stmt.(*ast.CommClause)
			restore := l.scoped()
			l.beginLines(l.file.line(clause.Case), l.file.line(clause.Colon))
			var others []edge
			if i < len(s.Body.List)-1 {
				var chosen []edge
				chosen, others = l.test(term.Unknown, 0)
				l.join(chosen)
			}
			if assign, ok := clause.Comm.(*ast.AssignStmt); ok {
				l.bindReceived(assign, received[clause])
			}
			l.block(clause.Body)
			restore()
			t.breaks = append(t.breaks, l.leave()...)
			l.join(others)
		}
	})
	l.leave()
	l.join(t.breaks)
}

// communication evaluates the operands of a case, and returns what it would receive.
func (l *lowerer) communication(s ast.Stmt) value {
	var e ast.Expr
	switch s := s.(type) {
	case *ast.SendStmt:
		l.expr(s.Chan, nil)
		l.expr(s.Value, nil)
	case *ast.ExprStmt:
		e = s.X
	case *ast.AssignStmt:
		e = s.Rhs[0]
	}
	if receive, ok := ast.Unparen(e).(*ast.UnaryExpr); ok {
		if channel := l.expr(receive.X, nil); channel.t != nil {
			return value{t: channel.t.Elem()}
		}
	}
	return value{}
}

func (l *lowerer) bindReceived(s *ast.AssignStmt, received value) {
	for i, e := range s.Lhs {
		v := []value{received, {t: boolType}}[min(i, 1)]
		if l.needs |= Helps | Stores | Branches; s.Tok != token.DEFINE {
			l.assign([]value{l.target(e)}, []value{v})
		} else if id, declares := isNew(e); declares {
			l.initialise([]binding{{l.declare(id, v.t, nil), v}})
		}
	}
	l.flush()
}
