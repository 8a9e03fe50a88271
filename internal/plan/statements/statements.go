// Package statements reads from the syntax of a Go file what each line assigns,
// and which loops it is in. It needs neither types nor imports.
//
//	for _, item := range items { // starts a loop
//		price := quote(item)     // heads it, so item is new; assigns price, and perhaps what item leads to
//		total += price           // assigns total
//	}
package statements

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
)

// Line is what the statements that start on one line do.
type Line struct {
	Assigns []Assignment
	// Opens are assigned just before it runs, by the head of the loop or the case that it is the first of.
	Opens []Assignment
	// Repeats are assigned by a loop's head between its rounds, and after the last.
	Repeats []Assignment

	Loops  []Loop // that it is in, outermost first
	Starts *Loop  // the loop that it is
	Heads  *Loop  // the loop whose body it is the first of
	// Declares says that it is also the line that declares its function.
	Declares bool
}

// Loop is a for statement.
type Loop struct{ Line, EndLine int }

// Assignment is a variable that a line may change.
type Assignment struct {
	Variable
	How How
	// Callee is set for x, y := f(), to the last name of f. Result counts from 0.
	Callee string
	Result int
}

// Variable is a local one, with the line that declares it, or else a name of the package.
type Variable struct {
	Name     string
	Line     int // 0 if it is not local
	ScopeEnd int // its last line
}

// How says how sure an assignment is.
type How uint8

// From the least sure to the most.
const (
	Passed   How = iota // to a call, which matters only if its type lets the callee write
	Returned            // a named result, by a return statement; the call's results show that
	Perhaps             // under a condition, or through its address
	Surely
)

// File is the lines of a file.
type File struct {
	set   *token.FileSet
	root  *ast.File
	lines map[int]*Line
	words map[int][]string
	calls map[int][]string
	// scopeEnds are by the place of a name, if it were declared there.
	scopeEnds map[token.Pos]int
}

// Parse reads a file.
func Parse(name string, text []byte) (*File, error) {
	f := &File{
		set: token.NewFileSet(), lines: map[int]*Line{}, words: map[int][]string{},
		calls: map[int][]string{}, scopeEnds: map[token.Pos]int{},
	}
	var err error
	if f.root, err = parser.ParseFile(f.set, name, text, 0); err != nil {
		return nil, err
	}
	for _, declaration := range f.root.Decls {
		f.noteScopes(declaration)
		w := walker{File: f, aliased: f.aliased(declaration)}
		w.functionsIn(declaration)
		ast.Inspect(declaration, f.noteOneLiner)
	}
	return f, nil
}

// noteOneLiner marks the first line of an outermost function, if a statement starts there.
func (f *File) noteOneLiner(n ast.Node) (deeper bool) {
	switch n.(type) {
	case *ast.FuncDecl, *ast.FuncLit:
		if line := f.lines[f.lineOf(n.Pos())]; line != nil {
			line.Declares = true
		}
		return false
	}
	return true
}

// Line returns what starts on a line, which is nothing if no statement does.
func (f *File) Line(number int) Line {
	if line := f.lines[number]; line != nil {
		return *line
	}
	return Line{}
}

// LinesIn returns the lines of the statements in the loop that starts on a line, other than those of function literals.
func (f *File) LinesIn(start int) (lines []int) {
	loop := f.Line(start).Starts
	for line := start + 1; loop != nil && line <= loop.EndLine; line++ {
		if slices.Contains(f.Line(line).Loops, *loop) {
			lines = append(lines, line)
		}
	}
	return lines
}

// Words returns the names and the strings in the statements that a line is part of. A string starts with its quote.
func (f *File) Words(line int) []string { return f.words[line] }

// Methods returns the names that are called after a dot on a line.
func (f *File) Methods(line int) []string { return f.calls[line] }

func (f *File) lineOf(pos token.Pos) int { return f.set.Position(pos).Line }

type walker struct {
	*File
	aliased []alias
	loops   []Loop
	results []ast.Expr // the function's named ones
}

// functionsIn walks the outermost function bodies under a node.
func (w walker) functionsIn(n ast.Node) {
	ast.Inspect(n, func(n ast.Node) bool {
		switch function := n.(type) {
		case *ast.FuncDecl:
			w.function(function.Type, function.Body)
		case *ast.FuncLit:
			w.function(function.Type, function.Body)
		default:
			return true
		}
		return false
	})
}

func (w walker) function(signature *ast.FuncType, body *ast.BlockStmt) {
	inner := walker{File: w.File, aliased: w.aliased}
	for _, field := range cmp.Or(signature.Results, new(ast.FieldList)).List {
		for _, name := range field.Names {
			inner.results = append(inner.results, name)
		}
	}
	if body != nil {
		inner.list(body.List)
	}
}

// list walks statements, and returns the line of the first if that is the first on its line.
func (w walker) list(list []ast.Stmt) (first *Line) {
	for i, s := range list {
		number := w.lineOf(unlabelled(s).Pos())
		_, shared := w.lines[number]
		if w.statement(s); i == 0 && !shared {
			first = w.lines[number]
		}
	}
	return first
}

func unlabelled(s ast.Stmt) ast.Stmt {
	for {
		labelled, ok := s.(*ast.LabeledStmt)
		if !ok {
			return s
		}
		s = labelled.Stmt
	}
}

func (w walker) statement(s ast.Stmt) {
	s = unlabelled(s)
	number := w.lineOf(s.Pos())
	line, shared := w.lines[number]
	if !shared {
		line = &Line{Loops: w.loops}
		w.lines[number] = line
	}
	does := func(parts ...ast.Node) {
		assigns := w.effects(parts...)
		if shared { // it may be under a condition that is earlier on the line
			assigns = atMost(Perhaps, assigns)
		}
		line.Assigns = merge(line.Assigns, assigns)
	}
	switch s := s.(type) {
	case *ast.BlockStmt:
		w.list(s.List)
	case *ast.IfStmt:
		does(s.Init, s.Cond)
		w.list(s.Body.List)
		if s.Else != nil {
			w.statement(s.Else)
		}
	case *ast.ForStmt:
		does(s.Init, s.Cond)
		w.loop(s, s.Body, line, shared, w.effects(s.Post, s.Cond))
	case *ast.RangeStmt:
		does(s.X)
		w.loop(s, s.Body, line, shared, w.targets(Surely, s.Key, s.Value))
	case *ast.SwitchStmt:
		does(s.Init, s.Tag)
		w.cases(s.Body, nil)
	case *ast.TypeSwitchStmt:
		does(s.Init)
		w.cases(s.Body, w.effects(s.Assign))
	case *ast.SelectStmt:
		w.cases(s.Body, nil)
	case *ast.ReturnStmt:
		if does(s); len(s.Results) > 0 {
			line.Assigns = merge(line.Assigns, w.targets(Returned, w.results...))
		}
	default:
		does(s)
	}
}

func (w walker) loop(s ast.Stmt, body *ast.BlockStmt, line *Line, shared bool, each []Assignment) {
	loop := &Loop{w.lineOf(s.Pos()), w.lineOf(s.End())}
	if !shared {
		line.Starts = loop
	}
	line.Repeats = merge(line.Repeats, each)
	w.loops = append(slices.Clip(w.loops), *loop)
	if first := w.list(body.List); first != nil {
		first.Heads, first.Opens = loop, each
	}
}

func (w walker) cases(body *ast.BlockStmt, opens []Assignment) {
	for _, clause := range body.List {
		var first *Line
		switch clause := clause.(type) {
		case *ast.CaseClause:
			for _, e := range clause.List {
				w.effects(e) // for its words and its functions
			}
			first = w.list(clause.Body)
		case *ast.CommClause:
			opens = w.effects(clause.Comm)
			first = w.list(clause.Body)
		}
		if first != nil {
			first.Opens = opens
		}
	}
}

func atMost(how How, list []Assignment) []Assignment {
	for i := range list {
		list[i].How, list[i].Callee = min(list[i].How, how), ""
	}
	return list
}

// merge adds assignments to a list that has each variable once.
func merge(list, more []Assignment) []Assignment {
	for _, a := range more {
		if i := slices.IndexFunc(list, func(b Assignment) bool { return b.Variable == a.Variable }); i >= 0 {
			if a.How >= list[i].How {
				list[i].Callee = "" // since it is assigned twice
			}
			if a.How > list[i].How && list[i].How == Passed {
				list[i] = a
			}
			list[i].How = max(list[i].How, a.How)
		} else {
			list = append(list, a)
		}
	}
	return list
}
