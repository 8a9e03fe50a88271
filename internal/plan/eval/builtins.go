package eval

import (
	"go/ast"
	"go/constant"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A builtin is a function that a probe does by itself: one of Go's, of a library's, or of its own.
type builtin struct {
	arguments int
	write     func(c *Compiler, n *ast.CallExpr) Value
}

var builtins map[string]builtin

// endBuiltins are about a call's end.
var endBuiltins = []string{"result", "duration", "failed", "panicked"}

func init() { // since they compile their arguments, which may call them
	measure := func(c *Compiler, n *ast.CallExpr) Value { return c.measure(calleeName(n), n.Args[0]) }
	ofEnd := func(c *Compiler, n *ast.CallExpr) Value { return c.ofEnd(calleeName(n), n) }
	builtins = map[string]builtin{
		"len": {1, measure}, "cap": {1, measure}, "initial": {1, (*Compiler).initial},
		"result": {1, ofEnd}, "duration": {0, ofEnd}, "failed": {0, ofEnd}, "panicked": {0, ofEnd},

		"strings.HasPrefix": textTest((*Compiler).hasPrefix),
		"strings.HasSuffix": textTest((*Compiler).hasSuffix),
		"strings.Contains":  textTest((*Compiler).contains),
		"strings.EqualFold": test((*Compiler).equalFold),

		"slices.Contains":     test((*Compiler).sliceContains),
		"slices.ContainsFunc": test((*Compiler).sliceContainsFunc),

		"errors.Is":     test((*Compiler).errorIs),
		"errors.As":     test((*Compiler).errorAs),
		"errors.AsType": {1, (*Compiler).errorAsType},
		"status.Code":   {1, (*Compiler).statusCode},

		"metadata.ValueFromIncomingContext": {2, (*Compiler).incomingMetadata},
		"trace.SpanContextFromContext":      {1, (*Compiler).spanContextFrom},
	}
}

// test is a function of two arguments that is true unless its code goes to no.
func test(write func(c *Compiler, n *ast.CallExpr, no vm.Label)) builtin {
	return builtin{2, func(c *Compiler, n *ast.CallExpr) Value {
		return c.truthOf(func(no vm.Label) { write(c, n, no) })
	}}
}

func textTest(write func(c *Compiler, s, part text, no vm.Label)) builtin {
	return test(func(c *Compiler, n *ast.CallExpr, no vm.Label) {
		write(c, c.text(c.textArgument(n.Args[0])), c.text(c.textArgument(n.Args[1])), no)
	})
}

// calleeName leaves out a type argument.
func calleeName(n *ast.CallExpr) string {
	callee := ast.Unparen(n.Fun)
	if generic, ok := callee.(*ast.IndexExpr); ok {
		callee = generic.X
	}
	switch f := callee.(type) {
	case *ast.Ident:
		return f.Name
	case *ast.SelectorExpr:
		if pkg, ok := f.X.(*ast.Ident); ok {
			return pkg.Name + "." + f.Sel.Name
		}
	}
	return ""
}

// isBuiltin goes by the number of arguments too, since status is as often a variable as a package.
func isBuiltin(n *ast.CallExpr) bool {
	b, found := builtins[calleeName(n)]
	return found && len(n.Args) == b.arguments && !n.Ellipsis.IsValid()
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
	b, named := builtins[name]
	if isBuiltin(n) {
		return b.write(c, n)
	}
	if x, method := receiver(n); x != nil && c.isReceiver(x) {
		return c.method(n, x, method)
	}
	if named {
		panic(c.mistake(n, "%s takes %s", name, []string{"no arguments", "one argument", "two arguments"}[b.arguments]))
	}
	if t := c.typeOf(n.Fun); t != nil && len(n.Args) == 1 {
		return c.convert(n.Args[0], c.value(n.Args[0]), t)
	}
	if instead, ok := insteadOf[name]; ok && len(n.Args) > 0 {
		panic(c.mistake(n, "a probe has no %s; write %s", name, strings.ReplaceAll(instead, "%s", c.expr.Text(n.Args[0]))))
	}
	names := slices.Sorted(maps.Keys(builtins))
	at := &ast.Ident{NamePos: n.Fun.Pos(), Name: name}
	panic(c.unknown(at, "a probe never calls into its target, so it has only conversions and "+strings.Join(names, ", "), names))
}

// insteadOf has what does the job of some functions that a probe lacks, given their first argument.
var insteadOf = map[string]string{
	"metadata.FromIncomingContext": `metadata.ValueFromIncomingContext(%s, "name")`,
	"status.FromError":             "status.Code(%s)",
	"status.Convert":               "status.Code(%s)",
	"trace.SpanFromContext":        "trace.SpanContextFromContext(%s)",
}

// isReceiver reports whether x in x.F() is a value, and no package.
func (c *Compiler) isReceiver(x ast.Expr) bool {
	if pkg, ok := x.(*ast.Ident); ok && !c.isVariable(pkg.Name) {
		for name := range builtins { // whose package a build need not have
			if strings.HasPrefix(name, pkg.Name+".") {
				return false
			}
		}
	}
	return len(c.packages(x)) == 0
}

func (c *Compiler) textArgument(n ast.Expr) Value {
	v := c.typed(n, c.value(n))
	if v.kind() != reflect.String {
		panic(c.mistake(n, "%s is %s, not a string%s", c.expr.Text(n), v.typeName(), c.advice(n, v)))
	}
	return v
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
	integer := gobin.Predeclared("int")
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
		c.needEntry()
		return scalar(durationType, vm.RegCallDuration)
	case "panicked":
		return Value{Type: gobin.Predeclared("bool"), constant: constant.MakeBool(s.Ending == Panicked)}
	case "failed":
		if len(s.Results) == 0 || !c.NillableError(s.Results[len(s.Results)-1].Type) {
			panic(c.mistake(n, "the function's last result is not an error"))
		}
		if s.Ending == Panicked {
			return Value{Type: gobin.Predeclared("bool"), constant: constant.MakeBool(false)}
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
