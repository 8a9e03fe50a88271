package eval

import (
	"go/ast"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// spell returns a type as an expression here can name it, for a refusal to suggest.
// That takes its package's path where a variable or another package has the name.
func (c *Compiler) spell(t *gobin.Type) string {
	pkg, name := goruntime.Declared(t)
	switch {
	case name == "" && t.Kind == reflect.Pointer:
		return "*" + c.spell(t.Elem())
	case name == "" && t.Kind == reflect.Slice:
		return "[]" + c.spell(t.Elem())
	case name == "":
		return t.Name
	}
	paths := c.packages(ast.NewIdent(t.Name[:len(t.Name)-len(name)-1]))
	paths = slices.DeleteFunc(paths, func(path string) bool { return c.Runtime.Known.Named(path+"."+name) == nil })
	if slices.Equal(paths, []string{pkg}) || t == durationType {
		return t.Name
	}
	return strconv.Quote(pkg) + "." + name
}

// concreteType returns the type that n spells, or refuses it.
func (c *Compiler) concreteType(n ast.Expr) *gobin.Type {
	t := c.typeOf(n)
	if t == nil {
		panic(c.unknownType(n))
	}
	if t.Kind == reflect.Interface {
		panic(c.mistake(n, "%s is an interface, and a probe can assert only a concrete type", t.Name))
	}
	return t
}

func (c *Compiler) unknownType(n ast.Expr) *probes.Refusal {
	message := "the build has no type " + c.expr.Text(n)
	if star, ok := n.(*ast.StarExpr); ok {
		n = star.X
	}
	name, _ := n.(*ast.Ident)
	paths := []string{c.scope.Package}
	if in, ok := n.(*ast.SelectorExpr); ok {
		name, paths = in.Sel, c.packages(in.X)
	}
	if name == nil {
		return c.mistake(n, "%s", message)
	}
	var names []string
	for _, path := range paths {
		isType := func(name string) bool { return c.Runtime.Known.Named(path+"."+name) != nil }
		names = append(names, c.nearMembers(path, name.Name, isType)...)
	}
	if in, ok := n.(*ast.SelectorExpr); ok { // debug info may lack a type that only interfaces hold
		for _, t := range c.Runtime.Known.StartingWith(c.expr.Text(in.X) + ".") {
			if _, short := goruntime.Declared(t); !strings.Contains(short, "[") && !slices.Contains(names, short) {
				names = append(names, short)
			}
		}
	}
	return c.unknown(name, message, slices.DeleteFunc(names, func(s string) bool { return s == name.Name }))
}

// typeOf returns the type that n spells, or nil. Where the build describes it,
// that is the build's own.
func (c *Compiler) typeOf(n ast.Expr, arguments ...ast.Expr) *gobin.Type {
	var paths []string
	for _, argument := range arguments {
		t := c.typeOf(argument)
		if t == nil {
			return nil
		}
		paths = append(paths, t.Path)
	}
	lookup := func(path string) *gobin.Type {
		if paths != nil {
			path += "[" + strings.Join(paths, ",") + "]"
		}
		t, _ := c.Bin.LookupType(path) // nil with an error
		return t
	}
	switch n := ast.Unparen(n).(type) {
	case *ast.IndexExpr:
		return c.typeOf(n.X, n.Index)
	case *ast.IndexListExpr:
		return c.typeOf(n.X, n.Indices...)
	case *ast.Ident:
		if basic := gobin.Predeclared(n.Name); basic != nil {
			if t := lookup(basic.Path); t != nil {
				return t
			}
			return basic
		}
		if n.Name == "any" {
			return lookup("interface {}")
		}
		if t := lookup(c.scope.Package + "." + n.Name); t != nil || n.Name != "error" {
			return t
		}
		return lookup("error")
	case *ast.SelectorExpr:
		t, _ := qualified(c, n, c.packages(n.X), func(path string) (*gobin.Type, bool) {
			t := lookup(path + "." + n.Sel.Name)
			if t == nil && path == "os" { // a build has no aliases, and os.PathError is one
				t = lookup("io/fs." + n.Sel.Name)
			}
			if t == nil && path+"."+n.Sel.Name == durationType.Path {
				t = durationType
			}
			return t, t != nil
		})
		return t
	case *ast.StarExpr:
		if elem := c.typeOf(n.X); elem != nil {
			return lookup("*" + elem.Path)
		}
	case *ast.ArrayType:
		if elem := c.typeOf(n.Elt); elem != nil && n.Len == nil {
			return lookup("[]" + elem.Path)
		} else if elem != nil {
			return lookup("[" + c.expr.Text(n.Len) + "]" + elem.Path)
		}
	case *ast.MapType:
		if key, elem := c.typeOf(n.Key), c.typeOf(n.Value); key != nil && elem != nil {
			return lookup("map[" + key.Path + "]" + elem.Path)
		}
	case *ast.StructType:
		if isEmptyStruct(n) {
			return lookup("struct {}")
		}
	case *ast.InterfaceType:
		if n.Methods.NumFields() == 0 {
			return lookup("interface {}")
		}
	}
	return nil
}
