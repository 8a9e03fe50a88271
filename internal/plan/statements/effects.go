package statements

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"
)

// An alias is a variable that can change on a line which does not name it:
// its address is taken, or a function literal assigns it or calls its methods.
type alias struct {
	Assignment
	from token.Pos // the first statement in which that can happen
}

// effects returns what the parts of a statement assign. It notes their words, and walks their function literals.
func (w walker) effects(parts ...ast.Node) (list []Assignment) {
	for _, part := range parts {
		if part == nil {
			continue
		}
		var words []string
		indirect := false
		ast.Inspect(part, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncLit:
				w.functionsIn(n)
				return false
			case *ast.Ident:
				words = append(words, n.Name)
			case *ast.BasicLit:
				if text, err := strconv.Unquote(n.Value); err == nil {
					words = append(words, n.Value[:1]+text)
				}
			case *ast.CallExpr:
				list, indirect = merge(list, w.call(n)), true
			default:
				assigned := assignedBy(n)
				list = merge(list, fromCall(n, w.targets(Surely, assigned...)))
				indirect = indirect || slices.ContainsFunc(assigned, isPart)
			}
			return true
		})
		for _, a := range w.aliased {
			if ended := a.ScopeEnd != 0 && a.ScopeEnd < w.lineOf(part.Pos()); indirect && a.from <= part.Pos() && !ended {
				list = merge(list, []Assignment{a.Assignment})
			}
		}
		for line := w.lineOf(part.Pos()); line <= w.lineOf(part.End()); line++ {
			if w.words[line] == nil {
				w.words[line] = slices.Clip(words) // shared, since a statement may have thousands of lines
			} else if w.lineOf(part.Pos()) == line {
				w.words[line] = append(w.words[line], words...)
			}
		}
	}
	return list
}

// fromCall notes which result each of the variables that a statement assigns is given, if it is x, y := f().
func fromCall(n ast.Node, targets []Assignment) []Assignment {
	assign, ok := n.(*ast.AssignStmt)
	if !ok || len(assign.Rhs) != 1 || assign.Tok != token.DEFINE && assign.Tok != token.ASSIGN || slices.ContainsFunc(assign.Lhs, isPart) {
		return targets
	}
	call, ok := assign.Rhs[0].(*ast.CallExpr)
	if !ok {
		return targets
	}
	callee, ok := call.Fun.(*ast.Ident)
	if selector, selects := call.Fun.(*ast.SelectorExpr); selects {
		callee, ok = selector.Sel, true
	}
	for i := range targets {
		if ok {
			isTarget := func(e ast.Expr) bool { return rootOf(e).Name == targets[i].Name }
			targets[i].Callee, targets[i].Result = callee.Name, slices.IndexFunc(assign.Lhs, isTarget)
		}
	}
	return targets
}

func isPart(e ast.Expr) bool {
	_, whole := e.(*ast.Ident)
	return !whole
}

// assignedBy returns the left side of an assignment or a declaration.
func assignedBy(n ast.Node) (targets []ast.Expr) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{n.X}
	case *ast.ValueSpec:
		for _, name := range n.Names {
			targets = append(targets, name)
		}
	}
	return targets
}

// call returns the variables that a call is handed.
func (w walker) call(call *ast.CallExpr) []Assignment {
	handed := call.Args
	switch fun := call.Fun.(type) {
	case *ast.SelectorExpr:
		line := w.lineOf(call.Lparen)
		w.calls[line] = append(w.calls[line], fun.Sel.Name)
		handed = append(slices.Clip(handed), fun.X)
	case *ast.Ident:
		if w.variable(fun).Line != 0 {
			break
		}
		switch fun.Name {
		case "delete", "clear", "copy":
			return w.targets(Surely, handed[:min(len(handed), 1)]...)
		case "len", "cap", "append", "min", "max", "string":
			return nil
		}
	}
	list := w.targets(Passed, handed...)
	return slices.DeleteFunc(list, func(a Assignment) bool { return a.Line == 0 })
}

// targets returns the variables that expressions are parts of, or lead from.
func (w walker) targets(how How, list ...ast.Expr) (found []Assignment) {
	for _, e := range list {
		if name := rootOf(e); name != nil && name.Name != "_" {
			found = merge(found, []Assignment{{Variable: w.variable(name), How: how}})
		}
	}
	return found
}

func rootOf(e ast.Expr) *ast.Ident {
	for {
		switch x := e.(type) {
		case *ast.Ident:
			return x
		case *ast.ParenExpr:
			e = x.X
		case *ast.SelectorExpr:
			e = x.X
		case *ast.IndexExpr:
			e = x.X
		case *ast.SliceExpr:
			e = x.X
		case *ast.StarExpr:
			e = x.X
		default:
			return nil
		}
	}
}

// variable finds what a name stands for. The parser's own resolution is deprecated because it
// cannot tell a field from a variable in a composite literal, which is never asked here.
func (f *File) variable(name *ast.Ident) Variable {
	object := name.Obj
	if object == nil || object.Kind != ast.Var || f.root.Scope.Objects[name.Name] == object {
		return Variable{Name: name.Name}
	}
	return Variable{name.Name, f.lineOf(object.Pos()), f.scopeEnds[object.Pos()]}
}

// noteScopes notes where the scope of each name that a top-level declaration declares ends.
func (f *File) noteScopes(declaration ast.Decl) {
	ast.PreorderStack(declaration, nil, func(n ast.Node, stack []ast.Node) bool {
		name, ok := n.(*ast.Ident)
		if !ok || name.Obj == nil || name.Obj.Pos() != name.Pos() {
			return true
		}
		for _, outer := range slices.Backward(stack) {
			switch outer.(type) {
			case *ast.BlockStmt, *ast.IfStmt, *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt,
				*ast.CaseClause, *ast.CommClause, *ast.FuncLit, *ast.FuncDecl:
				f.scopeEnds[name.Pos()] = f.lineOf(outer.End())
				return true
			}
		}
		return true
	})
}

// aliased returns those of a top-level declaration.
func (f *File) aliased(declaration ast.Decl) (list []alias) {
	known := map[Assignment]bool{}
	add := func(e ast.Expr, how How, stack []ast.Node, onlyCaptured bool) {
		name := rootOf(e)
		if name == nil || f.variable(name).Line == 0 {
			return
		}
		// A literal that captures it may be called by the very statement that has it.
		captures := func(n ast.Node) bool { _, ok := n.(*ast.FuncLit); return ok && name.Obj.Pos() < n.Pos() }
		if i := slices.IndexFunc(stack, captures); i >= 0 {
			stack = stack[:i]
		} else if onlyCaptured {
			return
		}
		if a := (Assignment{Variable: f.variable(name), How: how}); !known[a] {
			known[a], list = true, append(list, alias{a, statementOf(stack).Pos()})
		}
	}
	ast.PreorderStack(declaration, nil, func(n ast.Node, stack []ast.Node) bool {
		if address, ok := n.(*ast.UnaryExpr); ok && address.Op == token.AND {
			add(address.X, Perhaps, stack, false)
		}
		if call, ok := n.(*ast.CallExpr); ok {
			if method, ok := call.Fun.(*ast.SelectorExpr); ok {
				add(method.X, Passed, stack, true)
			}
		}
		for _, target := range assignedBy(n) {
			add(target, Perhaps, stack, true)
		}
		return true
	})
	return list
}

// statementOf returns the outermost loop in a stack of nodes, since what happens in
// one round bears on all of the next, or else the innermost statement.
func statementOf(stack []ast.Node) ast.Node {
	found := stack[0]
	for _, n := range stack {
		switch n.(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			return n
		case ast.Stmt:
			found = n
		}
	}
	return found
}
