package eval

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/token"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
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

// isVariable reports whether a name hides a package's.
func (c *Compiler) isVariable(name string) bool {
	_, bound := c.bound(name)
	_, _, global := c.Bin.Global(c.scope.Package, name)
	return bound || global || c.scope.lookup(name) != nil
}

func (c *Compiler) ident(n *ast.Ident) Value {
	if v, ok := c.bound(n.Name); ok {
		return v
	}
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
	if v, ok := c.declaredMember(n, c.scope.Package, n.Name); ok && !c.sourceOf(c.scope.Package).mayShadow(n.Name) {
		return v
	}
	names := []string{"true", "false", "nil", "failed()", "panicked()", "duration()", "result(0)"}
	for _, v := range slices.Concat(c.scope.Variables, c.scope.Results) {
		names = append(names, v.Name)
	}
	names = append(names, c.nearValues(c.scope.Package, n.Name)...)
	panic(c.unknownValue(n, "there is no variable or constant "+n.Name+" here", names, c.scope.Package))
}

// nearMembers returns those of a package that are named much like name, and are fit to be suggested.
func (c *Compiler) nearMembers(pkg, name string, fit func(name string) bool) []string {
	const candidates = 20
	nearest := near.Names(name, slices.Values(c.Bin.Members(pkg)), candidates)
	return slices.DeleteFunc(nearest, func(name string) bool { return !fit(name) })
}

func (c *Compiler) nearValues(pkg, name string) []string {
	return c.nearMembers(pkg, name, func(name string) bool {
		_, t, isVariable := c.Bin.Global(pkg, name)
		_, isConstant := c.Bin.Const(pkg, name)
		return isConstant || isVariable && c.Redact.Named(name, t) == nil
	})
}

// unknownValue is unknown for what may be a string constant of some packages.
func (c *Compiler) unknownValue(n *ast.Ident, message string, names []string, packages ...string) *probes.Refusal {
	r := c.unknown(n, message, names)
	isKey := c.keyName != nil && c.keyName.End() == n.End()
	for _, pkg := range packages {
		if why := c.sourceOf(pkg).Missing; why != nil && (isKey || len(r.Suggestions) == 0) {
			r.Detail += ` (for a string constant, write its text, as in T("text"): ` +
				"its name is only in the source, and " + why.Error() + ")"
			break
		}
	}
	return r
}

// refuseMember refuses a package's variable or constant that is hidden.
func (c *Compiler) refuseMember(n ast.Node, pkg, name string, t *gobin.Type) {
	if c.Redact.Package(pkg) || n == c.keyName && c.Redact.Name(name) {
		panic(c.redacted(n))
	}
	if n != c.keyName {
		c.refuseNamed(n, name, t)
	}
}

// declaredMember is member for what only the source has.
func (c *Compiler) declaredMember(n ast.Node, pkg, name string) (Value, bool) {
	v, ok := c.declaredValue(pkg, name)
	if ok {
		c.refuseMember(n, pkg, name, cmp.Or(v.Type, gobin.Predeclared("string")))
	}
	return v, ok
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
	if code := slices.Index(goruntime.StatusCodes, name); code >= 0 && pkg == goruntime.StatusPackage {
		return Value{Type: c.libraryType(n, goruntime.StatusCode), constant: constant.MakeInt64(int64(code))}, true
	}
	if addr, t, ok := c.Bin.Global(pkg, name); ok {
		c.refuseMember(n, pkg, name, t)
		if why := c.scope.Unsettled; why != nil {
			return Value{Type: t, Pieces: Absent(t.Size, *why)}, true
		}
		return At(t, c.A.New(vm.RegBias.Plus(int64(addr))), 0), true
	}
	k, ok := c.Bin.Const(pkg, name)
	switch {
	case !ok:
		return Value{}, false
	case k.Type == nil || k.Type.Path == "int": // as DWARF gives an untyped one
		return Value{constant: constant.MakeInt64(k.Value)}, true
	case gobin.IsSigned(k.Type.Kind):
		return Value{Type: k.Type, constant: constant.MakeInt64(k.Value)}, true
	}
	return Value{Type: k.Type, constant: constant.MakeUint64(uint64(k.Value))}, gobin.IsInteger(k.Type.Kind)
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
		if c.isVariable(x.Name) {
			return nil
		}
		paths := c.Runtime.Known.Packages(x.Name)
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
		// The standard library has internal twins of its packages, which no program can import.
		if twin, is := strings.CutPrefix(path, "internal/"); is && slices.Contains(paths, twin) {
			if _, has := find(twin); has {
				continue
			}
		}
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
	if !ok && c.scope.Stripped == "" {
		v, ok = qualified(c, n, paths, func(path string) (Value, bool) { return c.declaredMember(n, path, n.Sel.Name) })
	}
	if ok {
		return v
	}
	var names []string
	for _, path := range paths {
		if names = append(names, c.nearValues(path, n.Sel.Name)...); path == "time" {
			names = slices.AppendSeq(names, maps.Keys(durations))
		}
	}
	if c.scope.Stripped != "" {
		panic(c.stripped(n))
	}
	panic(c.unknownValue(n.Sel, "the build has no variable or constant "+c.expr.Text(n), names, paths...))
}
