package eval

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"iter"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
)

// A binary has no names for string constants or for variables of no size, and no code
// for a method that is always inlined. Their declarations are read from the source.

// Package is the source of one, as far as it is at hand.
type Package struct {
	Files   []*ast.File
	Missing error // why a file is not among them
}

func (c *Compiler) sourceOf(pkg string) Package {
	if c.Source == nil {
		return Package{}
	}
	return c.Source(pkg)
}

func declarations[T ast.Decl](p Package) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, file := range p.Files {
			for _, decl := range file.Decls {
				if wanted, ok := decl.(T); ok && !yield(wanted) {
					return
				}
			}
		}
	}
}

// declaration returns the type and the value of a package's constant or variable. Either may be nil.
func (p Package) declaration(name string) (kind token.Token, typ, value ast.Expr) {
	for decl := range declarations[*ast.GenDecl](p) {
		for _, spec := range decl.Specs {
			spec, ok := spec.(*ast.ValueSpec)
			if !ok {
				continue
			}
			if i := slices.IndexFunc(spec.Names, isIdent(name)); i >= 0 && len(spec.Values) == len(spec.Names) {
				return decl.Tok, spec.Type, spec.Values[i]
			} else if i >= 0 {
				return decl.Tok, spec.Type, nil
			}
		}
	}
	return token.ILLEGAL, nil, nil
}

func isIdent(name string) func(*ast.Ident) bool {
	return func(id *ast.Ident) bool { return id.Name == name }
}

// mayShadow reports whether a function declares a name, which may then not mean the package's.
func (p Package) mayShadow(name string) bool {
	for fn := range declarations[*ast.FuncDecl](p) {
		for n := range ast.Preorder(fn) {
			var declared []*ast.Ident
			switch n := n.(type) {
			case *ast.ValueSpec:
				declared = n.Names
			case *ast.AssignStmt:
				for _, left := range n.Lhs {
					if id, ok := left.(*ast.Ident); ok && n.Tok == token.DEFINE {
						declared = append(declared, id)
					}
				}
			}
			if slices.ContainsFunc(declared, isIdent(name)) {
				return true
			}
		}
	}
	return false
}

// declaredValue returns a package's string constant, or its variable of no size.
func (c *Compiler) declaredValue(pkg, name string) (Value, bool) {
	kind, typ, value := c.sourceOf(pkg).declaration(name)
	switch v := value.(type) {
	case *ast.CallExpr: // a conversion, if it is a constant
		if typ == nil && len(v.Args) == 1 && kind == token.CONST {
			typ, value = v.Fun, v.Args[0]
		}
	case *ast.CompositeLit:
		if typ == nil {
			typ = v.Type
		}
	}
	t := c.declaredType(pkg, typ)
	if kind == token.VAR {
		return Value{Type: t}, t != nil && t.Size == 0
	}
	literal, ok := value.(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING || typ != nil && (t == nil || t.Kind != reflect.String) {
		return Value{}, false
	}
	return Value{Type: t, constant: constant.MakeFromLiteral(literal.Value, literal.Kind, 0)}, true
}

// declaredType returns a package's own type, string or struct{}, or nil.
func (c *Compiler) declaredType(pkg string, n ast.Expr) *gobin.Type {
	if isEmptyStruct(n) {
		return c.Runtime.Known.Named("struct {}")
	}
	id, ok := n.(*ast.Ident)
	if !ok {
		return nil
	}
	if t := c.Runtime.Known.Named(pkg + "." + id.Name); t != nil || id.Name != "string" {
		return t
	}
	return gobin.Predeclared("string")
}

func isEmptyStruct(n ast.Expr) bool {
	s, ok := n.(*ast.StructType)
	return ok && s.Fields.NumFields() == 0
}

// getter returns a method of t if it has one of these bodies, where f may be a path or nothing:
//
//	return x.f
//	if x == nil { return 0 }; return x.f
//	if x != nil { return x.f }; return 0
func (p Package) getter(t *gobin.Type, method string) (g getter, ok bool) {
	fn, self := p.method(t, method)
	if fn == nil {
		return g, false
	}
	returned := onlyReturn(fn.Body.List)
	if len(fn.Body.List) == 2 {
		returned, g.zeroIfNil = unlessNil(fn.Body.List, self), true
	}
	result := fn.Type.Results.List[0].Type
	call, converts := returned.(*ast.CallExpr)
	if converts && len(call.Args) == 1 && types.ExprString(call.Fun) == types.ExprString(result) {
		returned = call.Args[0]
	}
	if g.path, g.result = selected(returned, self, t); g.result == nil {
		return g, false
	}
	if basic := gobin.Predeclared(types.ExprString(result)); basic != nil && basic.Kind == g.result.Kind {
		g.result = basic
		return g, true
	}
	// Only an interface could take the field without being its type, and that would change what is compared with nil.
	return g, !converts && unqualified(types.ExprString(result)) == unqualified(g.result.Name)
}

// method returns the declaration of one that takes nothing and has one result, and its receiver's name.
func (p Package) method(t *gobin.Type, name string) (_ *ast.FuncDecl, self string) {
	_, typeName := goruntime.Declared(t)
	for fn := range declarations[*ast.FuncDecl](p) {
		if fn.Name.Name != name || fn.Recv.NumFields() != 1 || fn.Body == nil || len(fn.Recv.List[0].Names) != 1 {
			continue
		}
		fits := fn.Type.Params.NumFields() == 0 && fn.Type.Results.NumFields() == 1
		if fits && strings.TrimPrefix(types.ExprString(fn.Recv.List[0].Type), "*") == typeName {
			return fn, fn.Recv.List[0].Names[0].Name
		}
	}
	return nil, ""
}

var (
	qualifier = regexp.MustCompile(`\w+\.`)
	aliases   = strings.NewReplacer("[]byte", "[]uint8", "interface{}", "any", "interface {}", "any")
)

func unqualified(typeName string) string {
	return aliases.Replace(qualifier.ReplaceAllString(typeName, ""))
}

// onlyReturn returns x if the statements are `return x`, or else nil.
func onlyReturn(statements []ast.Stmt) ast.Expr {
	if len(statements) == 1 {
		if r, ok := statements[0].(*ast.ReturnStmt); ok && len(r.Results) == 1 {
			return r.Results[0]
		}
	}
	return nil
}

// unlessNil returns what two statements return, if they return a zero value where the receiver is nil.
func unlessNil(statements []ast.Stmt, self string) ast.Expr {
	guard, ok := statements[0].(*ast.IfStmt)
	if !ok || guard.Init != nil || guard.Else != nil {
		return nil
	}
	zero, value := onlyReturn(guard.Body.List), onlyReturn(statements[1:])
	switch types.ExprString(guard.Cond) {
	case self + " == nil":
	case self + " != nil":
		zero, value = value, zero
	default:
		return nil
	}
	if zero == nil || !slices.Contains([]string{"nil", "0", `""`, "false"}, types.ExprString(zero)) {
		return nil
	}
	return value
}

// selected returns the fields by which n leads from a receiver of type t, and the type of the last. That is nil if it does not.
func selected(n ast.Expr, self string, t *gobin.Type) ([]gobin.Field, *gobin.Type) {
	switch n := n.(type) {
	case *ast.Ident:
		if n.Name == self && t.Kind != reflect.Struct {
			return nil, t
		}
	case *ast.SelectorExpr:
		var path []gobin.Field
		if id, ok := n.X.(*ast.Ident); !ok || id.Name != self {
			if path, t = selected(n.X, self, t); t == nil {
				return nil, nil
			}
		}
		for _, rest := range goruntime.Selectable(t) {
			if last := rest[len(rest)-1]; last.Name == n.Sel.Name {
				return append(path, rest...), last.Type
			}
		}
	}
	return nil, nil
}
