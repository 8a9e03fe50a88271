package steps

import (
	"cmp"
	"go/ast"
	"go/token"

	"github.com/borescope/borescope/internal/gobin"
)

func (l *lowerer) declStmt(s *ast.DeclStmt) {
	decl, _ := s.Decl.(*ast.GenDecl)
	for _, spec := range decl.Specs {
		if spec, ok := spec.(*ast.ValueSpec); ok && decl.Tok == token.VAR {
			l.begin(spec, spec)
			var names []ast.Expr
			for _, name := range spec.Names {
				names = append(names, name)
			}
			l.define(names, spec.Type, spec.Values)
		}
	}
}

func isNew(e ast.Expr) (*ast.Ident, bool) {
	id, ok := e.(*ast.Ident)
	return id, ok && id.Name != "_" && id.Obj != nil && id.Obj.Pos() == id.Pos()
}

// define lowers := and var. With no values, the variables are zero.
func (l *lowerer) define(names []ast.Expr, typ ast.Expr, list []ast.Expr) {
	want := make([]*gobin.Type, len(names))
	early := make([]*Var, len(names))
	exact := typ == nil
	for i, name := range names {
		id, declares := isNew(name)
		if !declares {
			want[i] = l.expr(name, nil).t
			exact = exact && exactly(want[i]) != nil
			continue
		}
		// A variable on the heap is allocated before its value is computed.
		if want[i] = cmp.Or(l.typeOfName(id), l.typeOf(typ)); want[i] != nil {
			early[i] = l.declare(id, want[i], nil)
			l.allocate(early[i])
		}
	}
	values := make([]value, len(names))
	if len(list) == 1 && exact {
		l.declaring = ast.Unparen(list[0])
	}
	if list != nil {
		values = l.several(list, want)
	}
	var bound []binding
	var targets, rest []value
	for i, name := range names {
		id, declares := isNew(name)
		if !declares {
			targets, rest = append(targets, l.expr(name, nil)), append(rest, l.stable(values[i]))
			continue
		}
		v := early[i]
		if v == nil {
			t := l.defaulted(values[i]).t
			if typ != nil || values[i].t == nil && hasRune(list) {
				t = nil
			}
			v = l.declare(id, t, nil)
		}
		if list == nil {
			values[i] = l.zero(v.Type)
		}
		bound = append(bound, binding{v, values[i]})
	}
	if targets != nil {
		for i := range bound {
			bound[i].value = l.hold(bound[i].value)
		}
		l.assign(targets, rest)
	}
	l.initialise(bound)
}

// hasRune reports whether an untyped constant in some expressions could be a rune: any name could.
func hasRune(list []ast.Expr) (found bool) {
	for _, e := range list {
		ast.Inspect(e, func(n ast.Node) bool {
			lit, isLiteral := n.(*ast.BasicLit)
			id, isName := n.(*ast.Ident)
			found = found || isLiteral && lit.Kind == token.CHAR || isName && id.Name != "true" && id.Name != "false"
			return !found
		})
	}
	return found
}
