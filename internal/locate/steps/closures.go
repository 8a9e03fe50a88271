package steps

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// capture declares the variables of other functions that are in scope in a closure.
func (l *lowerer) capture(closure ast.Node, args arguments) (bound []binding) {
	fields, _ := l.bin.Captured(l.body.Func) // none with an error
	extra := l.bin.Closure(l.body.Func)
	if extra.Dict != 0 {
		l.Dict = l.newWord(intLeaf)
		l.emit(Step{Sets: []Set{{l.Dict, l.deref(l.Offset(args.context, extra.Dict), 8)}}})
	}
	for _, id := range l.file.inScopeAt(closure) {
		if !l.file.mentions(closure, id.Obj) {
			l.enter(id, nil, nil).Uncaptured = true
			continue
		}
		named := func(name string) bool { return strings.TrimPrefix(name, "&") == id.Name }
		var from value
		byReference := false
		for i, p := range args.params[:max(len(args.params)-len(shapeOf(closure).params), 0)] {
			if named(p.Name) {
				from, byReference = args.values[i], p.Name != id.Name
			}
		}
		for _, f := range slices.Concat(extra.Copies, fields) {
			if named(f.Name) {
				from, byReference = l.at(f.Type, l.Offset(args.context, f.Offset)), f.Name != id.Name
			}
		}
		if byReference {
			from = l.indirect(from)
		}
		v := l.declareCaptured(id, from, byReference)
		if v.DictIndex < 0 && v.Type != nil {
			v.DictIndex = extra.DictIndex(v.Name, v.Type)
		}
		if v.Words != nil {
			bound = append(bound, binding{&Var{Type: v.Type, Words: v.Words}, l.stable(from)})
		}
	}
	return bound
}

// seeCaptured puts in scope the variables around an inlined closure.
func (l *lowerer) seeCaptured(closure ast.Node) {
	for _, id := range l.file.inScopeAt(closure) {
		seen := Var{Name: id.Name, Line: l.file.line(id.Pos()), DictIndex: -1, Uncaptured: !l.file.mentions(closure, id.Obj)}
		if v := l.lookup(id.Obj); v != nil {
			seen = *v
		}
		seen.Param, seen.Result, seen.Outer = false, false, l.scope
		l.scope = &seen
	}
}

// mentions reports whether a node names a variable.
func (f *File) mentions(n ast.Node, obj *object) (found bool) {
	ast.Inspect(shapeOf(n).body, func(n ast.Node) bool {
		id, ok := n.(*ast.Ident)
		found = found || ok && id.Obj == obj
		return !found
	})
	return found
}

// inScopeAt returns the declarations of the local variables that are in scope at a node, in order.
func (f *File) inScopeAt(target ast.Node) (list []*ast.Ident) {
	add := func(names ...ast.Expr) {
		for _, name := range names {
			if id, declares := isNew(name); declares && id.Obj.Kind == ast.Var {
				list = append(slices.DeleteFunc(list, func(other *ast.Ident) bool { return other.Name == id.Name }), id)
			}
		}
	}
	inside := func(n ast.Node) bool { return n.Pos() <= target.Pos() && target.End() <= n.End() }
	ast.PreorderStack(f.tree, nil, func(n ast.Node, stack []ast.Node) bool {
		switch {
		case n == target || n.Pos() > target.Pos():
			return false
		case !inside(n):
			if len(stack) > 1 {
				add(declaredBy(n)...)
			}
			return false
		}
		switch n := n.(type) {
		case *ast.FuncDecl, *ast.FuncLit:
			s := shapeOf(n)
			for _, p := range slices.Concat(s.params, s.results) {
				if p.name != nil {
					add(p.name)
				}
			}
		case *ast.RangeStmt:
			if inside(n.Body) && n.Tok == token.DEFINE {
				add(n.Key, n.Value)
			}
		}
		return true
	})
	return list
}

// declaredBy returns the names that a statement or a specification may declare, for what follows it.
func declaredBy(n ast.Node) (names []ast.Expr) {
	switch n := n.(type) {
	case *ast.LabeledStmt:
		return declaredBy(n.Stmt)
	case *ast.AssignStmt:
		return n.Lhs
	case *ast.DeclStmt:
		decl, _ := n.Decl.(*ast.GenDecl)
		for _, spec := range decl.Specs {
			names = append(names, declaredBy(spec)...)
		}
	case *ast.ValueSpec:
		for _, name := range n.Names {
			names = append(names, name)
		}
	}
	return names
}

// opaque completes a step that stands for code that is not followed. That may
// be a closure, so the step forgets the variables that closures assign.
func (l *lowerer) opaque(s Step) Step {
	for w := l.top; w != nil; w = w.Below {
		if w.Volatile {
			s.Sets = append(s.Sets, Set{Word: w})
		}
	}
	return s
}
