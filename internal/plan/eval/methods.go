package eval

import (
	"go/ast"
	"reflect"
	"strings"

	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// receiver returns x if n is x.M(), and the name M.
func receiver(n ast.Expr) (x ast.Expr, method string) {
	if call, ok := n.(*ast.CallExpr); ok && len(call.Args) == 0 {
		if f, ok := call.Fun.(*ast.SelectorExpr); ok {
			return f.X, f.Sel.Name
		}
	}
	return nil, ""
}

// method writes x.M() for the methods whose effect is known without calling them.
func (c *Compiler) method(n *ast.CallExpr, x ast.Expr, method string) Value {
	v, name := c.typed(x, c.value(x)), c.expr.Text(x)
	if method == "Error" && isError(v) {
		return c.errorText(x, v)
	}
	if v.kind() == reflect.Pointer {
		v = c.deref(x, name, v)
	}
	if getter, known := goruntime.Lookup(v.Type).Getters[method]; known {
		for _, f := range goruntime.Fields(v.Type) {
			if f.Name == getter.Field {
				return c.get(getter, v.part(f.Type, f.Offset))
			}
		}
	}
	r := c.mistake(n, "a probe never calls into its target; use %s itself, or its fields", name)
	for _, path := range Selectable(v.Type) {
		if field := path[len(path)-1].Name; strings.EqualFold(field, strings.TrimPrefix(method, "Get")) {
			r = c.mistake(n, "a probe never calls into its target; did you mean %s.%s?", name, field)
			r.Suggestions = []string{field}
		}
	}
	panic(r)
}

// get returns what a getter makes of its field.
func (c *Compiler) get(getter goruntime.Getter, field Value) Value {
	if !getter.NonZero {
		return field
	}
	return c.truthOf(func(no vm.Label) { c.A.JumpIf(vm.OpEq, c.number(field), vm.RegZero, no) })
}

// advice ends a refusal of a value that holds the one that was meant.
func (c *Compiler) advice(n ast.Node, v Value) string {
	switch name := c.expr.Text(n); {
	case v.Type == nil:
	case v.Type.Path == "error":
		return "; write " + name + ".Error() for its text"
	case v.kind() == reflect.Interface:
		return "; say what it holds, as in " + name + ".(T)"
	case v.kind() == reflect.Slice && goruntime.IsBytes(v.Type):
		return "; write string(" + name + ")"
	case goruntime.Lookup(v.Type).Getters["Load"].Field != "":
		return "; write " + name + ".Load()"
	}
	return ""
}
