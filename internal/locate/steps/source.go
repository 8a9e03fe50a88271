package steps

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"

	"github.com/borescope/borescope/internal/source"
)

// object is the parser's own record of a declaration. It resolves names within
// one file without types, which is all that is needed, and all that is at hand.
type object = ast.Object //nolint:staticcheck // its flaw is with the keys of struct literals, which we take by name

// Sources parses the files of one build. It is not safe for concurrent use.
type Sources struct {
	files  source.Files
	parsed map[string]*File
	failed map[string]error
}

// maxParsed bounds the files that are kept.
const maxParsed = 256

var errNoSource = errors.New("there is no source; run `borescope upload-source EXECUTABLE` where it was built")

// NewSources reads from files, which may be nil.
func NewSources(files source.Files) *Sources {
	return &Sources{files, map[string]*File{}, map[string]error{}}
}

// Retry reads from other files from now on, and forgets which were missing. It reports whether any was.
func (s *Sources) Retry(files source.Files) (missed bool) {
	s.files, missed = files, len(s.failed) > 0
	clear(s.failed)
	return missed
}

// File is a parsed file.
type File struct {
	Name string
	set  *token.FileSet
	tree *ast.File

	// starts has the first statement or function that starts on each line, and the function that it is in.
	starts         map[int]Start
	funcs          map[int][]ast.Node      // FuncDecl, FuncLit or RangeStmt, by line
	postponed      map[int][]*ast.CallExpr // by go and defer statements
	declarationsOn map[int]int
	returns        map[int]bool
	functions      map[ast.Node]*Function
	uses           map[*object][]use
	twins          map[nameOnLine]int // how many variables are declared so
	calls          map[nameOnLine]int
	// valueCalls counts the calls on each line that are of local variables or of literals, and selectorCalls those like x.f().
	valueCalls, selectorCalls map[int]int
	iotas                     map[*ast.ValueSpec]constSpec
}

// Start is what a probe on a line stands for.
type Start struct {
	Pos token.Pos
	// Entry says that it is a function, and not a statement.
	Entry bool
	// Loop says that the statement is a loop, whose line also has code that runs in each round.
	Loop bool
	// Function is the innermost one around it.
	*Function
}

type nameOnLine struct {
	name string
	line int
}

// constSpec is a constant's declaration, with what it repeats from an earlier one.
type constSpec struct {
	iota   int64
	typ    ast.Expr
	values []ast.Expr
}

// File returns a file by its name in the build.
func (s *Sources) File(name string) (*File, error) {
	if f, err := s.parsed[name], s.failed[name]; f != nil || err != nil {
		return f, err
	}
	if len(s.parsed) == maxParsed {
		clear(s.parsed)
	}
	f, err := s.parse(name)
	if err != nil {
		s.failed[name] = err
		return nil, err
	}
	s.parsed[name] = f
	return f, nil
}

func (s *Sources) parse(name string) (*File, error) {
	if s.files == nil {
		return nil, errNoSource
	}
	text, err := s.files.File(name)
	if err != nil {
		return nil, err
	}
	f := &File{
		Name: name, set: token.NewFileSet(), starts: map[int]Start{}, funcs: map[int][]ast.Node{}, uses: map[*object][]use{},
		twins: map[nameOnLine]int{}, calls: map[nameOnLine]int{}, valueCalls: map[int]int{},
		selectorCalls: map[int]int{}, returns: map[int]bool{}, declarationsOn: map[int]int{},
		postponed: map[int][]*ast.CallExpr{}, functions: map[ast.Node]*Function{},
		iotas: map[*ast.ValueSpec]constSpec{},
	}
	if f.tree, err = parser.ParseFile(f.set, name, text, parser.ParseComments); err != nil {
		return nil, fmt.Errorf("%s cannot be parsed: %w", path.Base(name), err)
	}
	ast.PreorderStack(f.tree, nil, f.scan)
	return f, nil
}

// line returns a position's line as the compiler has it, after any //line directive.
func (f *File) line(pos token.Pos) int { return f.set.Position(pos).Line }

// Start returns what starts on a line.
func (f *File) Start(line int) (Start, bool) {
	if f == nil {
		return Start{}, false
	}
	s, ok := f.starts[line]
	return s, ok
}

// Starts returns the lines on which something starts.
func (f *File) Starts() map[int]Start { return f.starts }

func (f *File) scan(n ast.Node, stack []ast.Node) bool {
	switch n := n.(type) {
	case *ast.FuncDecl, *ast.FuncLit:
		f.funcs[f.line(n.Pos())] = append(f.funcs[f.line(n.Pos())], n)
		f.noteStart(n, append(stack, n))
		f.returns[f.line(n.End()-1)] = true
	case *ast.BlockStmt, *ast.EmptyStmt, *ast.LabeledStmt, *ast.CaseClause, *ast.CommClause:
	case ast.Stmt:
		if loop, ok := n.(*ast.RangeStmt); ok {
			f.funcs[f.line(loop.Pos())] = append(f.funcs[f.line(loop.Pos())], loop)
		}
		if isReturn(n) {
			f.returns[f.line(n.Pos())] = true
		}
		if standsAlone(n, stack[len(stack)-1]) {
			f.noteStart(n, stack)
		}
	case *ast.CallExpr:
		switch parent := stack[len(stack)-1].(type) {
		case *ast.GoStmt, *ast.DeferStmt:
			f.postponed[f.line(parent.Pos())] = append(f.postponed[f.line(parent.Pos())], n)
		}
		f.calls[nameOnLine{calleeName(n.Fun), f.line(n.Lparen)}]++
		if id, named := ast.Unparen(n.Fun).(*ast.Ident); calleeName(n.Fun) == "" || named && id.Obj != nil && id.Obj.Kind == ast.Var {
			f.valueCalls[f.line(n.Lparen)]++
		} else if !named {
			f.selectorCalls[f.line(n.Lparen)]++
		}
	case *ast.GenDecl:
		f.noteConstants(n)
	case *ast.Ident:
		if n.Obj != nil && n.Obj.Kind == ast.Var {
			f.noteUse(n, stack)
		}
	}
	return true
}

// standsAlone tells a statement from a part of the header of another.
func standsAlone(s ast.Stmt, parent ast.Node) bool {
	switch parent := parent.(type) {
	case *ast.BlockStmt, *ast.LabeledStmt, *ast.CaseClause:
		return true
	case *ast.CommClause:
		return parent.Comm != s
	case *ast.IfStmt:
		return parent.Else == s
	}
	return false
}

func (f *File) noteStart(n ast.Node, stack []ast.Node) {
	at := f.set.Position(n.Pos())
	if _, taken := f.starts[at.Line]; taken || path.Base(at.Filename) != path.Base(f.Name) {
		return
	}
	start := Start{Pos: n.Pos(), Entry: stack[innermostFunc(stack)] == n, Function: f.function(stack)}
	switch n.(type) {
	case *ast.ForStmt, *ast.RangeStmt:
		start.Loop = true
	}
	f.starts[at.Line] = start
}

func innermostFunc(stack []ast.Node) int {
	for i := len(stack) - 1; i > 0; i-- {
		switch stack[i].(type) {
		case *ast.FuncDecl, *ast.FuncLit:
			return i
		}
	}
	return 0
}

func (f *File) noteConstants(decl *ast.GenDecl) {
	var last constSpec
	for i, spec := range decl.Specs {
		if spec, ok := spec.(*ast.ValueSpec); ok && decl.Tok == token.CONST {
			if spec.Values != nil {
				last = constSpec{typ: spec.Type, values: spec.Values}
			}
			last.iota = int64(i)
			f.iotas[spec] = last
		}
	}
}

// calleeName returns the last identifier in what is called, or "".
func calleeName(fun ast.Expr) string {
	switch fun := ast.Unparen(fun).(type) {
	case *ast.Ident:
		return fun.Name
	case *ast.SelectorExpr:
		return fun.Sel.Name
	case *ast.IndexExpr:
		return calleeName(fun.X)
	case *ast.IndexListExpr:
		return calleeName(fun.X)
	}
	return ""
}
