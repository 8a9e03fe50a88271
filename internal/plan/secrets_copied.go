package plan

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/redact"
)

// A copy of a secret is a secret under any name, and so is text that is made from one:
//
//	x := password
//	header := "Bearer " + cfg.Token
//	raw := []byte(strings.TrimSpace(x))
//
// The source tells what a variable is assigned from. Every assignment counts,
// whether or not it reaches the probe's line. Without source, text that was made
// from other text has no initial value, since that could have been any.

// A namedLine identifies a variable of a file by its declaration. A field has no line.
type namedLine struct {
	name string
	line int
}

// An original is what a variable may have text from.
type original struct {
	namedLine
	holder bool // only a field of it is taken
}

// assignments are those of one file.
type assignments struct {
	parsed    bool
	set       *token.FileSet
	values    map[namedLine][]ast.Expr
	originals map[namedLine][]original

	functions                 []ast.Node // in the order of their starts
	calls                     map[int][]*ast.CallExpr
	failures, inlinedFailures map[int][]ast.Expr // by line, what is put in errors and panics
}

// maxOriginals bounds the work for one variable. With more it is taken for a secret.
const maxOriginals = 256

// textMakers are the packages and the builtins whose results have their arguments' text.
var textMakers = []string{"string", "any", "append", "strings", "bytes", "fmt", "strconv", "slices", "cmp", "base64", "hex", "url"}

// textHelpers are what the compiler calls for +, append and conversions.
var textHelpers = []string{"runtime.concat", "runtime.slicebytetostring", "runtime.stringtoslice", "runtime.growslice"}

func makesText(function string) bool {
	return slices.Contains(textMakers, path.Base(gobin.PackageOf(function))) ||
		slices.ContainsFunc(textHelpers, func(helper string) bool { return strings.HasPrefix(function, helper) })
}

// hideCopies marks the variables of a site that may have the text of a secret.
func (c *compiler) hideCopies(v *view, site *locate.Site) {
	if !c.Redact.On() {
		return
	}
	lines, visible := map[string]int{}, map[namedLine]eval.Variable{}
	for _, found := range v.reading.Variables {
		lines[found.Name] = found.Line
	}
	for _, variable := range v.scope.Variables {
		visible[namedLine{variable.Name, lines[variable.Name]}] = variable
	}
	isSecret := func(o original) bool {
		if variable, ok := visible[o.namedLine]; ok {
			return c.eval.Withheld(&v.scope, variable) != nil
		}
		return c.namesSecret(site, o)
	}
	var texts, failures []namedLine
	v.flow = func() *capture.TextFlow { return c.flowAt(site.Frames[0], texts, failures, isSecret) }
	for group, list := range v.lists {
		for i, variable := range list {
			if variable.Initial != nil && holdsFailure(variable.Type) {
				failures = append(failures, namedLine{variable.Name, lines[variable.Name]})
			}
			if variable.Initial == nil || !redact.HoldsText(variable.Type) { // without the first, it has no type
				continue
			}
			line, known := lines[variable.Name], c.assignmentsIn(site.Frames[0].File)
			texts = append(texts, namedLine{variable.Name, line})
			from := known.originalsOf(namedLine{variable.Name, line})
			if len(from) > maxOriginals || slices.ContainsFunc(from, isSecret) {
				list[i].Fetched, variable.Initial.Fetched = true, true
			}
			if !known.parsed && group == capture.Locals && variable.IsUnproven() && c.derivesText(site, line) {
				*variable.Initial = variable // and so is unproven too
				variable.Initial.Initial = nil
			}
		}
	}
	v.scope.Variables = slices.Concat(v.lists[capture.Args], v.lists[capture.Locals])
}

// namesSecret judges an original whose type is not known, by its name and by the line that declares it.
func (c *compiler) namesSecret(site *locate.Site, o original) bool {
	return !o.holder && (c.Redact.Named(o.name, gobin.Predeclared("string")) != nil || c.isSecretLine(site, o.line))
}

// assignmentsIn finds none in a file that is not to be had.
func (c *compiler) assignmentsIn(file string) *assignments {
	if a := c.assignments[file]; a != nil {
		return a
	}
	a := &assignments{
		set: token.NewFileSet(), values: map[namedLine][]ast.Expr{}, originals: map[namedLine][]original{},
		calls: map[int][]*ast.CallExpr{}, failures: map[int][]ast.Expr{}, inlinedFailures: map[int][]ast.Expr{},
	}
	c.assignments[file] = a
	if c.source == nil {
		return a
	}
	if text, err := c.source.File(file); err == nil {
		if tree, err := parser.ParseFile(a.set, file, text, 0); err == nil {
			a.parsed = true
			ast.Inspect(tree, a.note)
			ast.Inspect(tree, a.noteFlow)
		}
	}
	return a
}

func (a *assignments) note(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			a.assign(target, n.Rhs, i)
		}
	case *ast.ValueSpec:
		for i, target := range n.Names {
			a.assign(target, n.Values, i)
		}
	case *ast.RangeStmt:
		a.assign(n.Value, []ast.Expr{n.X}, 0)
	case *ast.CallExpr:
		if id, ok := n.Fun.(*ast.Ident); ok && id.Name == "copy" && len(n.Args) == 2 {
			a.assign(n.Args[0], n.Args, 1)
		}
	}
	return true
}

// assign notes that a variable, or a part of it, is given one of some values. A single value may have several results.
func (a *assignments) assign(target ast.Expr, values []ast.Expr, i int) {
	switch target := target.(type) {
	case *ast.Ident:
		if variable := a.declaration(target); variable.line != 0 && len(values) > 0 {
			a.values[variable] = append(a.values[variable], values[min(i, len(values)-1)])
		}
	case *ast.SliceExpr:
		a.assign(target.X, values, i)
	case *ast.StarExpr:
		a.assign(target.X, values, i)
	}
}

// declaration rests on the parser's own resolution, since go/types would need the source of imports.
func (a *assignments) declaration(id *ast.Ident) namedLine {
	if id.Obj == nil {
		return namedLine{name: id.Name}
	}
	return namedLine{id.Name, a.set.Position(id.Obj.Pos()).Line}
}

// originalsOf follows assignments back from a variable.
func (a *assignments) originalsOf(variable namedLine) []original {
	list, known := a.originals[variable]
	if !known {
		list = a.trace(a.values[variable], map[original]bool{{namedLine: variable}: true})
		a.originals[variable] = list
	}
	return list
}

// trace follows assignments back from some values, to the originals that have not been seen.
func (a *assignments) trace(values []ast.Expr, seen map[original]bool) (list []original) {
	work := slices.Clone(values)
	add := func(o original) {
		if seen[o] {
			return
		}
		seen[o], list = true, append(list, o)
		if !o.holder {
			work = append(work, a.values[o.namedLine]...)
		}
	}
	for len(work) > 0 && len(list) <= maxOriginals {
		e := work[0]
		work = append(work[1:], textParts(e)...)
		switch e := e.(type) {
		case *ast.Ident:
			add(original{namedLine: a.declaration(e)})
		case *ast.SelectorExpr:
			add(original{namedLine: namedLine{name: e.Sel.Name}})
			if holder := leftmost(e); holder != nil {
				add(original{a.declaration(holder), true})
			}
		}
	}
	return list
}

// textParts returns the operands whose text an expression may have.
func textParts(e ast.Expr) []ast.Expr {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return []ast.Expr{e.X}
	case *ast.StarExpr:
		return []ast.Expr{e.X}
	case *ast.UnaryExpr:
		return []ast.Expr{e.X}
	case *ast.SliceExpr:
		return []ast.Expr{e.X}
	case *ast.IndexExpr:
		return []ast.Expr{e.X}
	case *ast.TypeAssertExpr:
		return []ast.Expr{e.X}
	case *ast.BinaryExpr:
		if e.Op == token.ADD {
			return []ast.Expr{e.X, e.Y}
		}
	case *ast.CompositeLit:
		return e.Elts // but not those with a key, which then labels them
	case *ast.CallExpr:
		_, toBytes := e.Fun.(*ast.ArrayType)
		if callee := leftmost(e.Fun); toBytes || callee != nil && slices.Contains(textMakers, callee.Name) {
			return e.Args
		}
	}
	return nil
}

// leftmost returns the a of a.b.c, or nil.
func leftmost(e ast.Expr) *ast.Ident {
	if selector, ok := e.(*ast.SelectorExpr); ok {
		return leftmost(selector.X)
	}
	id, _ := e.(*ast.Ident)
	return id
}
