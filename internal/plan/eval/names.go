package eval

import (
	"go/ast"
	"go/constant"
	"go/token"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/near"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// durations work in every build, even one that names no constants.
var durations = map[string]time.Duration{
	"Nanosecond": time.Nanosecond, "Microsecond": time.Microsecond, "Millisecond": time.Millisecond,
	"Second": time.Second, "Minute": time.Minute, "Hour": time.Hour,
}

func (s *Scope) lookup(name string) *Variable {
	for _, list := range [][]Variable{s.Variables, s.Results} {
		if i := slices.IndexFunc(list, func(v Variable) bool { return v.Name == name }); i >= 0 {
			return &list[i]
		}
	}
	return nil
}

func (c *Compiler) ident(n *ast.Ident) Value {
	if v := c.scope.lookup(n.Name); v != nil {
		return c.variable(n, *v)
	}
	if v, ok := c.member(n, c.scope.Package, n.Name); ok {
		return v
	}
	switch n.Name {
	case "true", "false":
		return Value{constant: constant.MakeBool(n.Name == "true")}
	case "nil":
		return Value{isNil: true}
	}
	if c.scope.Stripped != "" {
		panic(c.stripped(n))
	}
	names := []string{"true", "false", "nil", "failed()", "panicked()", "duration()", "result(0)"}
	for _, v := range slices.Concat(c.scope.Variables, c.scope.Results) {
		names = append(names, v.Name)
	}
	panic(c.unknown(n, "there is no variable or integer constant "+n.Name+" here", append(names, c.Bin.Members(c.scope.Package)...)))
}

// stripped refuses a name that only debug info could have, and offers those that there are.
func (c *Compiler) stripped(n ast.Node) *probes.Refusal {
	var names []string
	for _, v := range slices.Concat(c.scope.Variables, c.scope.Results) {
		names = append(names, v.Name)
	}
	r := c.mistake(n, "%s is not known: %s", c.expr.Text(n), c.scope.Stripped)
	if r.Code, r.Suggestions = probes.NoDebugInfo, names; len(names) > 0 {
		r.Detail += ". Until then, the names here are " + strings.Join(names, ", ")
	}
	return r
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
		names = append(names, c.Bin.Members(path)...)
	}
	return c.unknown(name, message, slices.DeleteFunc(names, func(s string) bool { return s == name.Name }))
}

// unknown refuses a name, and offers the nearest.
func (c *Compiler) unknown(n *ast.Ident, message string, names []string) *probes.Refusal {
	nearest := near.Names(n.Name, slices.Values(names), 3)
	if len(nearest) > 0 {
		message += "; did you mean " + nearest[0] + "?"
	}
	r := c.mistake(n, "%s", message)
	r.Suggestions = nearest
	return r
}

// member returns a package's variable or constant.
func (c *Compiler) member(n ast.Node, pkg, name string) (Value, bool) {
	if d, ok := durations[name]; ok && pkg == "time" {
		return Value{Type: durationType, constant: constant.MakeInt64(int64(d))}, true
	}
	if addr, t, ok := c.Bin.Global(pkg, name); ok {
		if c.refuseNamed(n, name, t); c.Redact.Package(pkg) {
			panic(c.redacted(n))
		}
		return At(t, c.A.New(vm.RegBias.Plus(int64(addr))), 0), true
	}
	k, ok := c.Bin.Const(pkg, name)
	switch {
	case !ok:
		return Value{}, false
	case k.Type == nil || k.Type.Path == "int": // as DWARF gives an untyped one
		return Value{constant: constant.MakeInt64(k.Value)}, true
	case isSigned(k.Type.Kind):
		return Value{Type: k.Type, constant: constant.MakeInt64(k.Value)}, true
	}
	return Value{Type: k.Type, constant: constant.MakeUint64(uint64(k.Value))}, isInteger(k.Type.Kind)
}

// packages returns the import paths that x may name: a package's name, or
// where several share one, its path in quotes.
func (c *Compiler) packages(x ast.Expr) []string {
	switch x := x.(type) {
	case *ast.BasicLit:
		if x.Kind == token.STRING {
			return []string{constant.StringVal(constant.MakeFromLiteral(x.Value, x.Kind, 0))}
		}
	case *ast.Ident:
		if _, _, global := c.Bin.Global(c.scope.Package, x.Name); global || c.scope.lookup(x.Name) != nil {
			return nil
		}
		paths := c.Bin.Packages(x.Name)
		if x.Name == "time" && !slices.Contains(paths, "time") {
			return append([]string{"time"}, paths...)
		}
		return paths
	}
	return nil
}

// qualified resolves pkg.Name among the packages of that name.
func qualified[T any](c *Compiler, n *ast.SelectorExpr, paths []string, find func(path string) (T, bool)) (found T, ok bool) {
	var first string
	for _, path := range paths {
		v, has := find(path)
		if has && ok {
			panic(c.mistake(n, "%s is in both %s and %s; write %[2]q.%[4]s or %[3]q.%[4]s", c.expr.Text(n), first, path, n.Sel.Name))
		}
		if has {
			found, ok, first = v, true, path
		}
	}
	return found, ok
}

func (c *Compiler) packageMember(n *ast.SelectorExpr, paths []string) Value {
	v, ok := qualified(c, n, paths, func(path string) (Value, bool) { return c.member(n, path, n.Sel.Name) })
	if ok {
		return v
	}
	var names []string
	for _, path := range paths {
		if names = append(names, c.Bin.Members(path)...); path == "time" {
			names = slices.AppendSeq(names, maps.Keys(durations))
		}
	}
	if c.scope.Stripped != "" {
		panic(c.stripped(n))
	}
	panic(c.unknown(n.Sel, "the build has no variable or integer constant "+c.expr.Text(n), names))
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
		if basic := basics[n.Name]; basic != nil {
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
	case *ast.InterfaceType:
		if n.Methods.NumFields() == 0 {
			return lookup("interface {}")
		}
	}
	return nil
}
