package steps

import (
	"go/ast"
	"go/token"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// A use is a mention of a variable through which it may change.
type use struct {
	pos token.Pos
	// path leads from the variable outwards, through fields and indexes.
	path []ast.Expr
	kind useKind
	// closures are the function literals that it is in, and the declaration is not.
	// If deferred, the first runs only when the function ends.
	closures []ast.Node
	deferred bool
}

type useKind uint8

const (
	reads useKind = iota
	assigns
	takesAddress
	slicesIt
)

func (f *File) noteUse(id *ast.Ident, stack []ast.Node) {
	if id.Pos() == id.Obj.Pos() {
		f.declarationsOn[f.line(id.Pos())]++
		f.twins[nameOnLine{id.Name, f.line(id.Pos())}]++
		return
	}
	u := use{pos: id.Pos()}
	for i, n := range stack {
		if lit, ok := n.(*ast.FuncLit); ok && lit.Pos() > id.Obj.Pos() {
			d, ok := stack[i-2].(*ast.DeferStmt)
			u.deferred = u.deferred || u.closures == nil && ok && d.Call.Fun == lit
			u.closures = append(u.closures, lit)
		} else if loop, ok := n.(*ast.RangeStmt); ok && u.closures != nil {
			u.closures = append(u.closures, loop) // whose body may be one too
		}
	}
	var part ast.Expr = id
	for _, parent := range slices.Backward(stack) {
		if !u.extend(part, parent) {
			break
		}
		part, _ = parent.(ast.Expr)
	}
	if u.kind != reads || u.closures != nil || len(u.path) > 0 {
		f.uses[id.Obj] = append(f.uses[id.Obj], u)
	}
}

// extend notes what a node does with a part of the variable, and reports whether it is such a part too.
func (u *use) extend(part ast.Expr, parent ast.Node) bool {
	switch parent := parent.(type) {
	case *ast.ParenExpr:
		return true
	case *ast.SelectorExpr:
		u.path = append(u.path, parent)
		return true
	case *ast.IndexExpr:
		if parent.X == part {
			u.path = append(u.path, parent)
			return true
		}
	case *ast.SliceExpr:
		if parent.X == part {
			u.kind = slicesIt
		}
	case *ast.UnaryExpr:
		if parent.Op == token.AND {
			u.kind = takesAddress
		}
	case *ast.AssignStmt:
		if slices.Contains(parent.Lhs, part) {
			u.kind = assigns
		}
	case *ast.RangeStmt:
		if parent.Key == part || parent.Value == part {
			u.kind = assigns
		}
	case *ast.IncDecStmt:
		u.kind = assigns
	}
	return false
}

// effectOn says what a use does to a variable of some type. One that goes
// through a pointer, a slice or a map only reads it.
func (l *lowerer) effectOn(t *gobin.Type, u use) useKind {
	for _, part := range u.path {
		if t.Kind == reflect.Pointer || t.Kind == reflect.Interface {
			return reads
		}
		selector, selects := part.(*ast.SelectorExpr)
		if !selects {
			if t.Kind != reflect.Array {
				return reads
			}
			t = t.Elem()
			continue
		}
		path := fieldPath(t, selector.Sel.Name)
		if path == nil && !l.hasValueMethod(t, selector.Sel.Name) {
			return takesAddress
		}
		if path == nil || slices.ContainsFunc(path[:len(path)-1], func(f gobin.Field) bool { return f.Type.Kind == reflect.Pointer }) {
			return reads
		}
		t = path[len(path)-1].Type
	}
	switch {
	case u.kind != slicesIt:
		return u.kind
	case t.Kind == reflect.Array:
		return takesAddress
	}
	return reads
}

// hasValueMethod reports whether a method is known to be called on a copy.
func (l *lowerer) hasValueMethod(t *gobin.Type, name string) bool {
	if l.bin.HasMethod(t, name) || strings.HasPrefix(t.Path, "go.shape.") {
		return true
	}
	symbol := gobin.BaseName(t.Path) + "." + name
	return l.callees[symbol] || slices.ContainsFunc(l.bin.FuncsNamed(symbol), func(f *gobin.Func) bool { return !f.Wrapper })
}

// exposure sums up the uses of a variable.
type exposure struct {
	assigned bool
	// shared says that it may change at any call or store, and addressed that it has to be in memory.
	shared, addressed bool
	// volatile says that a closure assigns it, which does not make it shared if that is only ever inlined.
	volatile bool
	// deferred says that a closure which runs when the function ends may change it.
	deferred bool
}

func (l *lowerer) exposureOf(obj *object, t *gobin.Type) (e exposure) {
	captured := false
	for _, u := range l.file.uses[obj] {
		effect := l.effectOn(t, u)
		e.assigned, captured = e.assigned || effect != reads, captured || u.closures != nil
		e.addressed = e.addressed || effect == takesAddress
		byClosure := effect == assigns && u.closures != nil
		e.volatile = e.volatile || byClosure
		e.deferred = e.deferred || u.deferred && effect != reads
		e.shared = e.shared || !u.deferred && (effect == takesAddress || byClosure && slices.ContainsFunc(u.closures, l.compiledApart))
	}
	e.addressed = e.addressed || captured && e.assigned
	return e
}

// fieldPath returns the fields that lead to the one with a name, through embedded ones, or nil.
func fieldPath(t *gobin.Type, name string) []gobin.Field {
	return embeddedPath(t, func(f gobin.Field) bool { return f.Name == name })
}

// embeddedPath returns the shallowest field that is wanted, if there is just one.
func embeddedPath(t *gobin.Type, wanted func(gobin.Field) bool) []gobin.Field {
	const maxDepth, maxPaths = 6, 256
	level := [][]gobin.Field{nil}
	for range maxDepth {
		var found, next [][]gobin.Field
		for _, path := range level {
			in := t
			if path != nil {
				in = path[len(path)-1].Type
			}
			if in.Kind == reflect.Pointer {
				in = in.Elem()
			}
			for _, f := range in.Fields() {
				if longer := append(slices.Clip(path), f); wanted(f) {
					found = append(found, longer)
				} else if f.Embedded {
					next = append(next, longer)
				}
			}
		}
		if len(found) == 1 {
			return found[0]
		} else if len(found) > 1 || len(next) > maxPaths {
			break
		}
		level = next
	}
	return nil
}
