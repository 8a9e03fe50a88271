package steps

import (
	"go/ast"
	"go/constant"
	"go/token"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
)

// A target is a statement that break or continue can name.
type target struct {
	label             string
	loop              bool
	breaks, continues []edge
}

type label struct {
	step  int // 0 until it is passed
	gotos []edge
}

// scoped starts a block. Call what it returns at its end.
func (l *lowerer) scoped() func() {
	top, scope := l.top, l.scope
	return func() { l.top, l.scope = top, scope }
}

func (l *lowerer) block(list []ast.Stmt) {
	defer l.scoped()()
	for _, s := range list {
		l.stmt(s, "")
	}
}

func (l *lowerer) stmt(s ast.Stmt, name string) {
	defer l.nest()()
	switch s := s.(type) {
	case *ast.BlockStmt:
		l.block(s.List)
		return
	case *ast.LabeledStmt:
		at := l.label(s.Label.Name)
		l.join(at.gotos)
		l.begin(s.Label, s.Label)
		at.step = l.emit(Step{})
		l.stmt(s.Stmt, s.Label.Name)
		return
	}
	l.begin(s, s)
	l.mark(s, false)
	switch s := s.(type) {
	case *ast.IfStmt:
		l.ifStmt(s)
	case *ast.ForStmt:
		l.forStmt(s, name)
	case *ast.RangeStmt:
		l.rangeStmt(s, name)
	case *ast.SwitchStmt:
		l.switchStmt(s, name)
	case *ast.TypeSwitchStmt:
		l.typeSwitch(s, name)
	case *ast.SelectStmt:
		l.selectStmt(s, name)
	case *ast.BranchStmt:
		l.branch(s)
	case *ast.ReturnStmt:
		l.returnStmt(s)
	default:
		l.simple(s)
	}
}

func (l *lowerer) label(name string) *label {
	if l.labels[name] == nil {
		l.labels[name] = new(label)
	}
	return l.labels[name]
}

// simple lowers a statement that has no block, or nil.
func (l *lowerer) simple(s ast.Stmt) {
	if s == nil {
		return
	}
	top, scope := l.top, l.scope
	l.begin(s, s)
	switch s := s.(type) {
	case *ast.ExprStmt:
		if call, ok := ast.Unparen(s.X).(*ast.CallExpr); ok {
			l.call(call, nil)
		} else {
			l.expr(s.X, nil)
		}
	case *ast.AssignStmt:
		l.assignStmt(s)
	case *ast.IncDecStmt:
		l.update(s.X, token.ADD+(s.Tok-token.INC), func(*gobin.Type) value { return value{constant: constant.MakeInt64(1)} })
	case *ast.DeclStmt:
		l.declStmt(s)
	case *ast.SendStmt:
		l.expr(s.Chan, nil)
		l.expr(s.Value, nil)
		l.needs |= Helps | Stores | Branches
	case *ast.GoStmt:
		l.postponed(s.Call)
	case *ast.DeferStmt:
		l.postponed(s.Call)
	}
	if l.flush(); l.scope == scope {
		l.top = top
	}
}

// postponed evaluates the operands of a call that is made later.
func (l *lowerer) postponed(call *ast.CallExpr) {
	l.resolve(&callSite{CallExpr: call}, call.Fun)
	for _, arg := range call.Args {
		l.expr(arg, nil)
	}
	l.needs |= Helps | Stores | Branches
}

func (l *lowerer) assignStmt(s *ast.AssignStmt) {
	switch s.Tok {
	case token.DEFINE:
		l.define(s.Lhs, nil, s.Rhs)
	case token.ASSIGN:
		var targets []value
		var want []*gobin.Type
		for _, e := range s.Lhs {
			targets = append(targets, l.target(e))
			want = append(want, targets[len(targets)-1].t)
		}
		l.assign(targets, l.several(s.Rhs, want))
	default:
		l.update(s.Lhs[0], token.ADD+(s.Tok-token.ADD_ASSIGN), func(t *gobin.Type) value { return l.operand(s.Rhs[0], t) })
	}
}

// target evaluates the left side of an assignment.
func (l *lowerer) target(e ast.Expr) value {
	index, ok := ast.Unparen(e).(*ast.IndexExpr)
	if !ok {
		return l.expr(e, nil)
	}
	x := l.expr(index.X, nil)
	i := l.operand(index.Index, nil)
	if x.kind() == reflect.Map {
		l.needs |= Helps | Stores | Branches
		return value{t: x.t.Elem()}
	}
	return l.element(x, l.number(i))
}

// update lowers x op= y.
func (l *lowerer) update(e ast.Expr, op token.Token, right func(*gobin.Type) value) {
	x := l.target(e)
	left, want := l.load(x), x.t
	if op == token.SHL || op == token.SHR {
		want = nil
	}
	l.assign([]value{x}, []value{l.operate(op, left, right(want), x.t)})
}

func (l *lowerer) ifStmt(s *ast.IfStmt) {
	defer l.scoped()()
	l.simple(s.Init)
	l.beginLines(l.file.line(s.If), max(l.file.line(s.If), l.file.line(s.Body.Lbrace)))
	top := l.top
	yes, no := l.condition(s.Cond)
	l.top = top
	l.join(yes)
	l.block(s.Body.List)
	done := l.leave()
	if l.join(no); s.Else != nil {
		l.stmt(s.Else, "")
	}
	l.join(done)
}

func (l *lowerer) branch(s *ast.BranchStmt) {
	name := ""
	if s.Label != nil {
		name = s.Label.Name
	}
	if s.Tok == token.FALLTHROUGH {
		return
	}
	if s.Tok == token.GOTO && (s.Label.Obj == nil || l.stmts.Pos() < s.Label.Obj.Pos() && s.Label.Obj.Pos() < l.stmts.End()) {
		if at := l.label(name); at.step != 0 {
			l.link(l.leave(), at.step)
		} else {
			at.gotos = append(at.gotos, l.leave()...)
		}
		return
	}
	for _, t := range slices.Backward(l.targets) {
		if s.Tok == token.BREAK && (name == "" || name == t.label) {
			t.breaks = append(t.breaks, l.leave()...)
			return
		} else if s.Tok == token.CONTINUE && t.loop && (name == "" || name == t.label) {
			t.continues = append(t.continues, l.leave()...)
			return
		}
	}
	l.finish(s) // the body of a loop over a function
}

func (l *lowerer) returnStmt(s *ast.ReturnStmt) {
	defer l.scoped()()
	var targets []value
	var want []*gobin.Type
	for _, v := range l.functionResults() {
		targets, want = append(targets, l.variable(v)), append(want, v.Type)
	}
	switch {
	case len(targets) == 0 && s.Results != nil: // in a loop's body, which has none of its own
		for _, e := range s.Results {
			l.expr(e, nil)
		}
		l.needs |= Helps | Stores | Branches
	case s.Results != nil:
		l.assign(targets, l.several(s.Results, want))
	}
	l.flush()
	l.finish(s)
}

// finish leaves the function at hand by a statement.
func (l *lowerer) finish(by ast.Stmt) {
	switch {
	case l.loopOf != nil:
		l.leaveBody(by)
	case l.returns != nil:
		*l.returns = append(*l.returns, l.leave()...)
	default:
		l.exit()
	}
}
