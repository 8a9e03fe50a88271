package oracle

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// An instrumenter adds calls of the recorder to one file. It only inserts
// text, and no line break, so errors in the copy have the original's lines:
//
//	if n > most {   →   oracleHit(call, 7, &most, &n); if n > most {
//		most = n    →       oracleHit(call, 8, &most, &n); most = n
type instrumenter struct {
	*Program
	fset *token.FileSet
	pkg  *types.Package
	info *types.Info

	inserts []insert
	taken   map[int]bool        // the lines on which a statement has started
	tested  map[ast.Stmt]string // the error that was found not to be nil, for the statements of that branch
	gotos   map[types.Object]bool
	exits   map[types.Object]bool // the labels of break and continue statements

	declaration string // the top-level function that the walk is in
	function    ast.Node
}

type insert struct {
	offset int
	text   string
}

func (in *instrumenter) insert(at token.Pos, format string, args ...any) {
	in.inserts = append(in.inserts, insert{in.fset.PositionFor(at, false).Offset, fmt.Sprintf(format, args...)})
}

// rewrite returns the copy of a file.
func (in *instrumenter) rewrite(file *ast.File, text []byte) []byte {
	in.inserts, in.taken, in.tested = nil, map[int]bool{}, map[ast.Stmt]string{}
	in.findLabels(file)
	for _, decl := range file.Decls {
		fn, ok := decl.(*ast.FuncDecl)
		switch {
		case !ok:
			in.declaration = in.pkg.Path() + ".init"
			in.literals(decl)
		case fn.Body == nil:
		case in.pkg.Name() == "main" && fn.Recv == nil && fn.Name.Name == "main":
			in.insert(fn.Body.Lbrace+1, "oracleStart(); defer oracleFinish();")
		default:
			in.declaration = in.info.Defs[fn.Name].(*types.Func).FullName()
			in.body(fn, fn.Type, fn.Body)
		}
	}
	slices.SortStableFunc(in.inserts, func(a, b insert) int { return cmp.Compare(a.offset, b.offset) })
	var out []byte
	from := 0
	for _, i := range in.inserts {
		out, from = append(append(out, text[from:i.offset]...), i.text...), i.offset
	}
	return append(out, text[from:]...)
}

// gotoPrefix makes a second label, ahead of a statement's call of the recorder.
// The first must stay on the statement if a break or a continue names it.
const gotoPrefix = "oracle"

func (in *instrumenter) findLabels(file *ast.File) {
	in.gotos, in.exits = map[types.Object]bool{}, map[types.Object]bool{}
	for n := range ast.Preorder(file) {
		if branch, ok := n.(*ast.BranchStmt); ok && branch.Label != nil && branch.Tok == token.GOTO {
			in.gotos[in.info.Uses[branch.Label]] = true
		} else if ok && branch.Label != nil {
			in.exits[in.info.Uses[branch.Label]] = true
		}
	}
}

// literals instruments the function literals in the parts of a statement that are not blocks.
func (in *instrumenter) literals(nodes ...ast.Node) {
	for _, node := range nodes {
		if node == nil {
			continue
		}
		ast.Inspect(node, func(n ast.Node) bool {
			literal, ok := n.(*ast.FuncLit)
			if ok {
				in.body(literal, literal.Type, literal.Body)
			}
			return !ok
		})
	}
}

func (in *instrumenter) body(fn ast.Node, signature *ast.FuncType, body *ast.BlockStmt) {
	outer := in.function
	in.function = fn
	start := in.fset.Position(fn.Pos())
	in.insert(body.Lbrace+1, "oracleCall := oracleEnter(%d); _ = oracleCall;", len(in.Functions))
	in.Functions = append(in.Functions, Function{
		Place:   Place{start.Filename, start.Line},
		Package: in.pkg.Path(), Declaration: in.declaration,
	})
	in.statements(body.List)
	if signature.Results.NumFields() == 0 {
		in.insert(body.Rbrace, ";oracleReturn(oracleCall, %d)", in.fset.Position(body.Rbrace).Line)
	}
	in.function = outer
}

func (in *instrumenter) statements(list []ast.Stmt) {
	for _, s := range list {
		at := s.Pos()
		for labelled, ok := s.(*ast.LabeledStmt); ok; labelled, ok = s.(*ast.LabeledStmt) {
			label := in.info.Defs[labelled.Label]
			s = labelled.Stmt
			if !in.exits[label] {
				at = s.Pos()
			} else if in.gotos[label] {
				in.insert(at, "%s%s: ", gotoPrefix, label.Name())
			}
		}
		in.statement(s, at)
	}
}

// statement instruments a statement, whose call of the recorder goes at a position.
func (in *instrumenter) statement(s ast.Stmt, at token.Pos) {
	if runs(s) {
		in.insert(at, "%s;", in.hit(in.line(s), s.Pos()))
	}
	switch s := s.(type) {
	case *ast.BlockStmt:
		in.statements(s.List)
	case *ast.IfStmt:
		in.ifStatement(s)
	case *ast.ForStmt:
		in.loop(s, at)
	case *ast.RangeStmt:
		in.literals(s.X)
		for _, name := range in.info.Scopes[s].Names() { // each iteration declares them, whatever the version of Go
			in.insert(s.Body.Lbrace+1, "oracleIterate(oracleCall, 0, nil); oracleIterate(oracleCall, 0, &%s);", name)
		}
		in.statements(s.Body.List)
	case *ast.SwitchStmt:
		in.literals(s.Init, s.Tag)
		in.clauses(s.Body)
	case *ast.TypeSwitchStmt:
		in.literals(s.Init, s.Assign)
		in.clauses(s.Body)
	case *ast.SelectStmt:
		in.clauses(s.Body)
	case *ast.ReturnStmt:
		in.insert(at, "oracleReturn(oracleCall, %d);", in.fset.Position(s.Pos()).Line)
		in.literals(s)
	case *ast.BranchStmt:
		if s.Tok == token.GOTO && in.exits[in.info.Uses[s.Label]] {
			in.insert(s.Label.Pos(), gotoPrefix)
		}
	default:
		in.literals(s)
	}
}

// runs reports whether a statement is something that a program does.
func runs(s ast.Stmt) bool {
	switch s := s.(type) {
	case *ast.EmptyStmt, *ast.BlockStmt:
		return false
	case *ast.DeclStmt:
		return s.Decl.(*ast.GenDecl).Tok == token.VAR
	}
	return true
}

func (in *instrumenter) ifStatement(s *ast.IfStmt) {
	in.literals(s.Init)
	if s.Init != nil { // the condition may change what was just declared
		in.insert(s.Cond.Pos(), "%s == true && (", in.hit(-1, s.Cond.Pos()))
		in.insert(s.Cond.End(), ")")
	}
	in.literals(s.Cond)
	for _, inner := range s.Body.List {
		in.tested[inner] = in.testedError(s.Cond)
	}
	in.statements(s.Body.List)
	if s.Else != nil {
		in.insert(s.Else.Pos(), "{")
		in.statement(s.Else, s.Else.Pos())
		in.insert(s.Else.End(), "}")
	}
}

// testedError returns the name of the error variable in a condition such as err != nil.
func (in *instrumenter) testedError(condition ast.Expr) string {
	test, ok := ast.Unparen(condition).(*ast.BinaryExpr)
	if !ok {
		return ""
	}
	if test.Op == token.LAND {
		return cmp.Or(in.testedError(test.X), in.testedError(test.Y))
	}
	name, ok := test.X.(*ast.Ident)
	if ok && test.Op == token.NEQ && in.info.Types[test.Y].IsNil() && in.info.TypeOf(name) == types.Universe.Lookup("error").Type() {
		return name.Name
	}
	return ""
}

func (in *instrumenter) loop(s *ast.ForStmt, at token.Pos) {
	in.literals(s.Init, s.Cond, s.Post)
	if scope := in.info.Scopes[s]; scope != nil {
		for _, name := range scope.Names() {
			id := scope.Lookup(name).Pos()
			in.insert(at, "oracleIterate(oracleCall, %d, nil);", id)
			in.insert(s.Body.Lbrace+1, "oracleIterate(oracleCall, %d, &%s);", id, name)
		}
	}
	in.statements(s.Body.List)
}

// clauses instruments the cases of a switch or a select. What a hit of a
// case's own line means is left open, so such a line is not judged.
func (in *instrumenter) clauses(body *ast.BlockStmt) {
	for _, clause := range body.List {
		in.taken[in.fset.Position(clause.Pos()).Line] = true
		switch clause := clause.(type) {
		case *ast.CaseClause:
			for _, value := range clause.List {
				in.literals(value)
			}
			in.statements(clause.Body)
		case *ast.CommClause:
			in.literals(clause.Comm)
			in.statements(clause.Body)
		}
	}
}

// line adds a statement's line to the program and returns its index, or -1 if
// another statement has started on that line.
func (in *instrumenter) line(s ast.Stmt) int {
	position := in.fset.Position(s.Pos())
	if in.taken[position.Line] {
		return -1
	}
	in.taken[position.Line] = true
	line := Line{
		Place:   Place{position.Filename, position.Line},
		Package: in.pkg.Path(), Declaration: in.declaration,
		Statement: strings.TrimPrefix(fmt.Sprintf("%T", s), "*ast."),
	}
	if loop, ok := s.(*ast.RangeStmt); ok {
		_, line.RangesOverFunc = in.info.TypeOf(loop.X).Underlying().(*types.Signature)
	}
	for _, v := range in.inScope(s.Pos()) {
		var hides []int
		for scope := v.Parent().Parent(); scope != in.pkg.Scope(); scope = scope.Parent() {
			if hidden := scope.Lookup(v.Name()); hidden != nil {
				hides = append(hides, in.fset.PositionFor(hidden.Pos(), false).Line)
			}
		}
		line.Variables = append(line.Variables, Variable{
			Name: v.Name(), TestedError: v.Name() == in.tested[s], Uncaptured: !in.has(v), Hides: hides,
		})
	}
	in.Lines = append(in.Lines, line)
	return len(in.Lines) - 1
}

// has reports whether the innermost function declares or uses a variable.
func (in *instrumenter) has(v *types.Var) bool {
	if v.Pos() >= in.function.Pos() {
		return true
	}
	for n := range ast.Preorder(in.function) {
		if name, ok := n.(*ast.Ident); ok && in.info.Uses[name] == v {
			return true
		}
	}
	return false
}

func (in *instrumenter) hit(line int, at token.Pos) string {
	call := fmt.Sprint("oracleHit(oracleCall, ", line)
	for _, v := range in.inScope(at) {
		call += ", &" + v.Name()
	}
	return call + ")"
}

// inScope returns the arguments and locals that a name would mean at a position.
func (in *instrumenter) inScope(at token.Pos) (variables []*types.Var) {
	innermost := in.pkg.Scope().Innermost(at)
	for scope := innermost; scope != in.pkg.Scope(); scope = scope.Parent() {
		for _, name := range scope.Names() {
			found, object := innermost.LookupParent(name, at)
			if v, ok := object.(*types.Var); ok && found == scope && name != "_" {
				variables = append(variables, v)
			}
		}
	}
	return variables
}

// declarations is the file that gives a package the recorder's functions. They
// come by name, since the standard library cannot import the recorder.
func declarations(pkg, recorder string) string {
	text := "package " + pkg + "\n\nimport \"unsafe\"\n"
	if pkg == "main" {
		text += "import _ \"" + recorder + "\"\n"
	}
	for _, signature := range []string{
		"Start()", "Finish()", "Enter(int) unsafe.Pointer", "Return(unsafe.Pointer, int)",
		"Iterate(unsafe.Pointer, int, interface{})", "Hit(unsafe.Pointer, int, ...interface{}) bool",
	} {
		name, _, _ := strings.Cut(signature, "(")
		text += fmt.Sprintf("\n//go:linkname oracle%s %s.%[1]s\nfunc oracle%[3]s\n", name, recorder, signature)
	}
	return text
}
