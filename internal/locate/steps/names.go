package steps

import (
	"go/ast"
	"go/constant"
	"go/token"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

const and = token.AND

// isShape reports whether a type stands for any of those that a generic function may be given.
func isShape(t *gobin.Type) bool { return strings.Contains(t.Path, "go.shape.") }

// imported returns the path of the package that an expression names, or "".
func (l *lowerer) imported(e ast.Expr) string {
	id, ok := e.(*ast.Ident)
	if !ok || id.Obj != nil {
		return ""
	}
	for _, spec := range l.file.tree.Imports {
		path, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		if spec.Name != nil && spec.Name.Name == id.Name || spec.Name == nil && l.bin.PackageName(path) == id.Name {
			first, _, _ := strings.Cut(l.pkg, "/")
			standard := !strings.Contains(first, ".")
			if standard && strings.HasPrefix(path, "golang.org/x/") && l.bin.Members("vendor/"+path) != nil {
				return "vendor/" + path // as the standard library has them
			}
			return path
		}
	}
	return ""
}

// isGlobal reports whether a name is declared in the package, or is predeclared.
func (l *lowerer) isGlobal(id *ast.Ident) bool {
	return id.Obj == nil || l.file.tree.Scope.Lookup(id.Name) == id.Obj
}

func (l *lowerer) lookupType(path string) *gobin.Type {
	t, _ := l.bin.LookupType(path) // nil with an error
	if t != nil && t.Kind == reflect.Invalid {
		return nil
	}
	return t
}

// typeOf returns the type that an expression spells, or nil.
func (l *lowerer) typeOf(e ast.Expr) *gobin.Type {
	defer l.nest()()
	of := func(elem ast.Expr, derive func(*gobin.Type) *gobin.Type) *gobin.Type {
		if t := l.typeOf(elem); t != nil {
			return derive(t)
		}
		return nil
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return l.typeOf(e.X)
	case *ast.Ident:
		return l.namedType(e)
	case *ast.SelectorExpr:
		if path := l.imported(e.X); path != "" {
			return l.lookupType(path + "." + e.Sel.Name)
		}
	case *ast.StarExpr:
		return of(e.X, l.bin.PointerTo)
	case *ast.Ellipsis:
		return of(e.Elt, l.bin.SliceOf)
	case *ast.ArrayType:
		if e.Len == nil {
			return of(e.Elt, l.bin.SliceOf)
		}
		if n, ok := l.constantInt(e.Len); ok {
			return of(e.Elt, func(elem *gobin.Type) *gobin.Type { return l.bin.ArrayOf(n, elem) })
		}
	case *ast.MapType:
		if key, elem := l.typeOf(e.Key), l.typeOf(e.Value); key != nil && elem != nil {
			return l.lookupType("map[" + key.Path + "]" + elem.Path)
		}
	case *ast.ChanType:
		prefix := map[ast.ChanDir]string{ast.SEND: "chan<- ", ast.RECV: "<-chan ", ast.SEND | ast.RECV: "chan "}[e.Dir]
		return of(e.Value, func(elem *gobin.Type) *gobin.Type { return l.lookupType(prefix + elem.Path) })
	case *ast.InterfaceType:
		if e.Methods.NumFields() == 0 {
			return l.lookupType("interface {}")
		}
	case *ast.StructType:
		if e.Fields.NumFields() == 0 {
			return l.lookupType("struct {}")
		}
	}
	return nil
}

func (l *lowerer) namedType(id *ast.Ident) *gobin.Type {
	if id.Obj != nil {
		if t := l.typeArgs[id.Obj]; t != nil {
			return t
		}
		if spec, ok := id.Obj.Decl.(*ast.TypeSpec); ok && spec.Assign.IsValid() && spec.TypeParams == nil {
			return l.typeOf(spec.Type)
		}
		if id.Obj.Kind != ast.Typ || !l.isGlobal(id) {
			return nil
		}
	}
	if t := l.lookupType(l.pkg + "." + id.Name); t != nil || id.Obj != nil {
		return t
	}
	switch id.Name {
	case "any":
		return l.lookupType("interface {}")
	case "error":
		return l.lookupType("error")
	}
	return gobin.Predeclared(id.Name)
}

// spellsType reports whether an expression can only be a type.
func spellsType(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.ArrayType, *ast.MapType, *ast.ChanType, *ast.FuncType, *ast.InterfaceType, *ast.StructType:
		return true
	case *ast.StarExpr:
		return spellsType(e.X)
	case *ast.Ident:
		return e.Obj != nil && e.Obj.Kind == ast.Typ
	}
	return false
}

func (l *lowerer) ident(id *ast.Ident) value {
	switch {
	case id.Name == "_":
		return value{blank: true}
	case id.Obj != nil && id.Obj.Kind == ast.Con:
		return l.declaredConstant(id)
	case !l.isGlobal(id):
		if v := l.lookup(id.Obj); v != nil {
			return l.variable(v)
		}
		return value{}
	}
	if v, ok := l.member(l.pkg, id.Name); ok || id.Obj != nil {
		return v
	}
	switch id.Name {
	case "true", "false":
		return value{constant: constant.MakeBool(id.Name == "true")}
	case "iota":
		return value{constant: l.iota}
	}
	return value{isNil: id.Name == "nil"}
}

// member returns a package's variable or integer constant.
func (l *lowerer) member(pkg, name string) (value, bool) {
	if addr, t, ok := l.bin.Global(pkg, name); ok {
		return l.at(t, l.Address(addr)), true
	}
	k, ok := l.bin.Const(pkg, name)
	switch {
	case !ok || !gobin.IsInteger(k.Type.Kind):
		return value{}, ok
	case k.Type.Path == "int": // as DWARF gives an untyped one
		return value{constant: constant.MakeInt64(k.Value)}, true
	case gobin.IsSigned(k.Type.Kind):
		return l.typed(constant.MakeInt64(k.Value), k.Type), true
	}
	return l.typed(constant.MakeUint64(uint64(k.Value)), k.Type), true
}

// declaredConstant evaluates a constant of this file.
func (l *lowerer) declaredConstant(id *ast.Ident) value {
	const maxEvaluations = 100_000 // a constant can double its work with each that it is made from
	decl, _ := id.Obj.Decl.(*ast.ValueSpec)
	spec, ok := l.file.iotas[decl]
	if l.constants++; !ok || l.constants > maxEvaluations {
		return value{}
	}
	i := slices.IndexFunc(decl.Names, func(name *ast.Ident) bool { return name.Obj == id.Obj })
	if i < 0 || i >= len(spec.values) {
		return value{}
	}
	outer := l.iota
	l.iota = constant.MakeInt64(spec.iota)
	v := l.constantOf(spec.values[i])
	if l.iota = outer; spec.typ != nil {
		v = l.explicit(v, l.typeOf(spec.typ))
	}
	if v.constant == nil && l.isGlobal(id) {
		v, _ = l.member(l.pkg, id.Name)
	}
	return v
}

// constantOf evaluates an expression that Go requires to be constant, and so has no code.
func (l *lowerer) constantOf(e ast.Expr) value {
	steps, open, needs, epoch, helpers := len(l.Steps), slices.Clone(l.open), l.needs, l.epoch, l.helpers
	l.open, l.helpers = nil, map[Helper][]int{}
	v := l.expr(e, nil)
	l.Steps, l.open, l.needs, l.epoch, l.helpers = l.Steps[:steps], open, needs, epoch, helpers
	if v.constant == nil {
		return value{t: v.t}
	}
	return v
}

func (l *lowerer) constantInt(e ast.Expr) (int64, bool) {
	if _, dots := e.(*ast.Ellipsis); dots {
		return 0, false
	}
	if k := l.constantOf(e).constant; k != nil && constant.ToInt(k).Kind() == constant.Int {
		return constant.Int64Val(constant.ToInt(k))
	}
	return 0, false
}
