package eval

import (
	"go/ast"
	"go/constant"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// arity lists the built-ins. Those of endBuiltins are about a call's end.
var (
	arity = map[string]int{
		"len": 1, "cap": 1, "strings.HasPrefix": 2, "strings.HasSuffix": 2, "strings.Contains": 2, "errors.Is": 2,
		"result": 1, "duration": 0, "failed": 0, "panicked": 0,
	}
	endBuiltins = []string{"result", "duration", "failed", "panicked"}
)

func calleeName(n *ast.CallExpr) string {
	switch f := ast.Unparen(n.Fun).(type) {
	case *ast.Ident:
		return f.Name
	case *ast.SelectorExpr:
		if pkg, ok := f.X.(*ast.Ident); ok {
			return pkg.Name + "." + f.Sel.Name
		}
	}
	return ""
}

// Calls reports whether an expression uses a built-in.
func Calls(e *expr.Expr, builtin string) bool {
	for n := range ast.Preorder(e.Root) {
		if call, ok := n.(*ast.CallExpr); ok && calleeName(call) == builtin {
			return true
		}
	}
	return false
}

func (c *Compiler) call(n *ast.CallExpr) Value {
	name := calleeName(n)
	want, builtin := arity[name]
	if x, method := receiver(n); !builtin && x != nil && len(c.packages(x)) == 0 {
		return c.method(n, x, method)
	}
	if !builtin {
		if t := c.typeOf(n.Fun); t != nil && len(n.Args) == 1 {
			return c.convert(n.Args[0], c.value(n.Args[0]), t)
		}
		builtins := slices.Sorted(maps.Keys(arity))
		at := &ast.Ident{NamePos: n.Fun.Pos(), Name: name}
		panic(c.unknown(at, "a probe never calls into its target, so it has only conversions and "+strings.Join(builtins, ", "), builtins))
	}
	if len(n.Args) != want || n.Ellipsis.IsValid() {
		panic(c.mistake(n, "%s takes %s", name, []string{"no arguments", "one argument", "two arguments"}[want]))
	}
	if slices.Contains(endBuiltins, name) {
		return c.ofEnd(name, n)
	}
	if want == 1 {
		return c.measure(name, n.Args[0])
	}
	if name == "errors.Is" {
		return c.truthOf(func(no vm.Label) { c.errorIs(n, no) })
	}
	search := map[string]func(s, part text, no vm.Label){
		"strings.HasPrefix": c.hasPrefix, "strings.HasSuffix": c.hasSuffix, "strings.Contains": c.contains,
	}[name]
	return c.truthOf(func(no vm.Label) { search(c.textArgument(n.Args[0]), c.textArgument(n.Args[1]), no) })
}

func (c *Compiler) textArgument(n ast.Expr) text {
	v := c.typed(n, c.value(n))
	if v.kind() != reflect.String {
		panic(c.mistake(n, "%s is %s, not a string%s", c.expr.Text(n), v.typeName(), c.advice(n, v)))
	}
	return c.text(v)
}

// measure writes len or cap.
func (c *Compiler) measure(name string, n ast.Expr) Value {
	a, v, length := c.A, c.typed(n, c.value(n)), name == "len"
	if v.kind() == reflect.Pointer && v.Type.Elem().Kind == reflect.Array {
		v.Type = v.Type.Elem()
	}
	// header reads a word of what a map or a channel points to.
	header := func(at int64) vm.Reg {
		r := a.New(c.word(v, 0, 8))
		a.If(vm.OpNe, r, vm.RegZero, func() { a.Peek(r, r.Plus(at), 8, c.fail(probes.Unreadable, "its memory could not be read")) })
		return r
	}
	integer := basics["int"]
	switch k, ch := v.kind(), c.Runtime.Chan; {
	case k == reflect.Array:
		return Value{Type: integer, constant: constant.MakeInt64(v.Type.Len())}
	case k == reflect.String && length && v.constant != nil:
		return Value{Type: integer, constant: constant.MakeInt64(int64(len(constant.StringVal(v.constant))))}
	case length && (k == reflect.String || k == reflect.Slice):
		return v.part(integer, 8)
	case k == reflect.Slice:
		return v.part(integer, 16)
	case k == reflect.Map && length:
		return scalar(integer, header(c.mapLength(n)))
	case k == reflect.Chan && ch != nil:
		r := header(map[bool]int64{true: ch.Len, false: ch.Cap}[length])
		if ch.Timer != 0 { // Go hides the buffer of a timer's channel
			a.If(vm.OpNe, header(ch.Timer), vm.RegZero, func() { a.Set(r, vm.RegZero) })
		}
		return scalar(integer, r)
	}
	panic(c.mistake(n, "%s is %s, which has no %s", c.expr.Text(n), v.typeName(), name))
}

func (c *Compiler) ofEnd(name string, n *ast.CallExpr) Value {
	s := c.scope
	if s.Ending == NoEnd {
		panic(c.mistake(n, `%s is known only when a call ends; use a method probe with at "call"`, c.expr.Text(n)))
	}
	if len(s.Results) == 0 && s.Stripped != "" && (name == "result" || name == "failed") {
		r := c.mistake(n, "the results are not known: %s", s.Stripped)
		r.Code = probes.NoDebugInfo
		panic(r)
	}
	if s.Ending == Overdue && name == "panicked" {
		c.A.Jump(c.fail(probes.Unreadable, EndUnseen))
	}
	switch name {
	case "duration":
		return scalar(durationType, vm.RegCallDuration)
	case "panicked":
		return Value{Type: basics["bool"], constant: constant.MakeBool(s.Ending == Panicked)}
	case "failed":
		if len(s.Results) == 0 || !c.nillableError(s.Results[len(s.Results)-1].Type) {
			panic(c.mistake(n, "the function's last result is not an error"))
		}
		if s.Ending == Panicked {
			return Value{Type: basics["bool"], constant: constant.MakeBool(false)}
		}
		err := c.locate(s.Results[len(s.Results)-1])
		return c.truthOf(func(no vm.Label) { c.A.JumpIf(vm.OpEq, c.word(err, 0, 8), vm.RegZero, no) })
	}
	i := c.index(n.Args[0])
	if i.constant == nil || uint64(constantBits(i)) >= uint64(len(s.Results)) {
		panic(c.mistake(n.Args[0], "result takes a constant below %d, the number of the function's results", len(s.Results)))
	}
	return c.variable(n, s.Results[constantBits(i)])
}
