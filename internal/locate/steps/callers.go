package steps

import (
	"bytes"
	"go/ast"
	"slices"
)

// Function is a declared function or a literal.
type Function struct {
	// Name is what a call of it spells: for a literal, the variable that it is given to, or "".
	Name          string
	Line, EndLine int
	Literal       bool
	// Inlinable says that its calls can be found, and that it is small enough that the compiler may have inlined it.
	Inlinable bool

	node     ast.Node
	variable *object
}

// CallLine is the calls of one name on one line.
type CallLine struct {
	Line, Count int
	// Others is how many more calls there are on the line that may be through a pointer.
	Others int
	In     *Function
}

// More nodes of syntax than the compiler's budgets allow. A literal that is called once has the larger.
const (
	maxInlined        = 400
	maxInlinedLiteral = 4000
)

// function returns the innermost one in a stack of nodes, or nil.
func (f *File) function(stack []ast.Node) *Function {
	i := innermostFunc(stack)
	if fn := f.functions[stack[i]]; fn != nil || i == 0 {
		return fn
	}
	fn := &Function{Line: f.line(stack[i].Pos()), EndLine: f.line(stack[i].End()), node: stack[i]}
	size := 0
	for range ast.Preorder(stack[i]) {
		if size++; size > maxInlinedLiteral {
			break
		}
	}
	if decl, ok := stack[i].(*ast.FuncDecl); ok {
		kept := decl.Doc != nil && slices.ContainsFunc(decl.Doc.List, func(c *ast.Comment) bool { return c.Text == "//go:noinline" })
		fn.Name, fn.Inlinable = decl.Name.Name, size <= maxInlined && !kept
	} else if id := givenTo(stack[i], stack[i-1]); id != nil {
		fn.Name, fn.variable, fn.Inlinable = id.Name, id.Obj, size <= maxInlinedLiteral
	} else if call, ok := stack[i-1].(*ast.CallExpr); ok && call.Fun == stack[i] {
		fn.Inlinable = size <= maxInlinedLiteral
	}
	_, fn.Literal = stack[i].(*ast.FuncLit)
	f.functions[stack[i]] = fn
	return fn
}

// givenTo returns the variable that a statement declares with a literal, or nil.
func givenTo(literal, statement ast.Node) *ast.Ident {
	var values []ast.Expr
	switch s := statement.(type) {
	case *ast.AssignStmt:
		values = s.Rhs
	case *ast.ValueSpec:
		values = s.Values
	}
	names := declaredBy(statement)
	if i := slices.IndexFunc(values, func(e ast.Expr) bool { return e == literal }); i >= 0 && i < len(names) {
		id, _ := names[i].(*ast.Ident)
		return id
	}
	return nil
}

// CallsOf returns the lines that call something that is spelt as a function is.
func (f *File) CallsOf(fn *Function) (list []CallLine) {
	ast.PreorderStack(f.tree, nil, func(n ast.Node, stack []ast.Node) bool {
		call, ok := n.(*ast.CallExpr)
		if !ok || !mayCall(call, fn) {
			return true
		}
		switch stack[len(stack)-1].(type) {
		case *ast.GoStmt, *ast.DeferStmt:
			return true // the call is in a function that the compiler makes
		}
		in, line := f.function(stack), f.line(call.Lparen)
		if last := len(list) - 1; last >= 0 && list[last].Line == line && list[last].In == in {
			list[last].Count++
			list[last].Others--
		} else if in != nil {
			list = append(list, CallLine{line, 1, f.valueCalls[line] + f.selectorCalls[line] - 1, in})
		}
		return true
	})
	return list
}

func mayCall(call *ast.CallExpr, fn *Function) bool {
	id, plain := ast.Unparen(call.Fun).(*ast.Ident)
	decl, declared := fn.node.(*ast.FuncDecl)
	switch {
	case fn.Name == "":
		return call.Fun == fn.node
	case calleeName(call.Fun) != fn.Name:
		return false
	case !declared:
		return plain && id.Obj == fn.variable
	case plain:
		return decl.Recv == nil && (id.Obj == nil || id.Obj.Kind == ast.Fun)
	}
	return true
}

// Mentioning returns a file if its text has a name, and otherwise nil, without parsing it.
func (s *Sources) Mentioning(file, name string) (*File, error) {
	if s.parsed[file] == nil && s.failed[file] == nil && s.files != nil {
		if text, err := s.files.File(file); err == nil && !bytes.Contains(text, []byte(name)) {
			return nil, nil
		}
	}
	return s.File(file)
}

// HasTwin reports whether a literal starts on the same line as another. The binary has no columns to tell them apart.
func (f *File) HasTwin(fn *Function) bool {
	return fn.Literal && slices.ContainsFunc(f.funcs[fn.Line], func(n ast.Node) bool {
		_, literal := n.(*ast.FuncLit)
		return literal && n != fn.node
	})
}

// Returns reports whether a function can return on a line: it has a return statement or a closing brace of one.
func (f *File) Returns(line int) bool { return f.returns[line] }
