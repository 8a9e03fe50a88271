package eval

import (
	"go/ast"
	"go/constant"
	"reflect"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// receiver returns x if n is x.M(…), and the name M.
func receiver(n ast.Expr) (x ast.Expr, method string) {
	if call, ok := n.(*ast.CallExpr); ok {
		if f, ok := call.Fun.(*ast.SelectorExpr); ok {
			return f.X, f.Sel.Name
		}
	}
	return nil, ""
}

// method writes x.M(…) for the methods whose effect is known without calling them.
func (c *Compiler) method(n *ast.CallExpr, x ast.Expr, method string) Value {
	from, isCall := x.(*ast.CallExpr)
	if isCall && calleeName(from) == "trace.SpanFromContext" && len(from.Args) == 1 && method == "SpanContext" {
		return c.spanContextFrom(from)
	}
	v := c.typed(x, c.value(x))
	if v.kept && v.kind() != reflect.String {
		panic(c.tooLate(x))
	}
	if v.kind() == reflect.Interface {
		return c.interfaceMethod(n, x, v, method)
	}
	if result, ok := c.knownMethod(n, x, v, method); ok {
		return result
	}
	if len(n.Args) > 0 {
		panic(c.cannotCall(n, x, v, method, nil))
	}
	if getter, ok := c.Runtime.Known.MessageGetter(pointeeOf(v), method); ok {
		return c.messageGetter(n, x, v, getter)
	}
	getter, ok, why := c.findGetter(pointeeOf(v), method)
	if !ok {
		panic(c.cannotCall(n, x, v, method, why))
	}
	c.refuseNamed(n, method, getter.result)
	return c.callGetter(n, x, v, getter)
}

func (c *Compiler) interfaceMethod(n *ast.CallExpr, x ast.Expr, v Value, method string) Value {
	switch {
	case method == "Value" && len(n.Args) == 1 && c.isContext(v):
		return c.contextValue(n, x, v)
	case len(n.Args) > 0 || v.Type.EmptyInterface():
	case method == "SpanContext":
		return c.spanContext(n, func(vm.Label) Value {
			c.A.JumpIf(vm.OpEq, c.word(v, 0, 8), vm.RegZero, c.fail(probes.Unreadable, "%s is nil", c.expr.Text(x)))
			return v
		})
	default:
		if result, ok := c.heldGetter(n, x, v, method); ok {
			return result
		}
	}
	panic(c.mistake(n, "a probe never calls into its target; use %s itself, or assert its type", c.expr.Text(x)))
}

// cannotCall refuses a method, and offers the field that it may return. why is the reason for missing source, or nil.
func (c *Compiler) cannotCall(n, x ast.Expr, v Value, method string, why error) *probes.Refusal {
	name, advice := c.expr.Text(x), ""
	if why != nil {
		advice = " (if " + method + " only returns a field, its source would show that, but " + why.Error() + ")"
	}
	for _, path := range goruntime.Selectable(v.Type) {
		f := path[len(path)-1]
		if strings.EqualFold(f.Name, strings.TrimPrefix(strings.ToLower(method), "get")) && c.Redact.Named(f.Name, f.Type) == nil {
			r := c.mistake(n, "a probe never calls into its target; did you mean %s.%s?%s", name, f.Name, advice)
			r.Suggestions = []string{f.Name}
			return r
		}
	}
	return c.mistake(n, "a probe never calls into its target; use %s itself, or its fields%s", name, advice)
}

// knownMethod writes one that the table of known types has.
func (c *Compiler) knownMethod(n *ast.CallExpr, x ast.Expr, v Value, method string) (Value, bool) {
	known := goruntime.Lookup(pointeeOf(v))
	getter, isGetter := known.Getters[method]
	lookup, isLookup := known.Lookups[method]
	isHex := method == "String" && known.HexGroups != nil
	if !isGetter && !isLookup && !isHex {
		return Value{}, false
	}
	if isLookup != (len(n.Args) == 1) || len(n.Args) > 1 {
		panic(c.mistake(n, "%s does not take %d arguments", method, len(n.Args)))
	}
	if v.kind() == reflect.Pointer {
		v = c.deref(x, c.expr.Text(x), v)
	}
	switch {
	case isHex:
		return c.hexText(v, known.HexGroups), true
	case isLookup:
		return c.lookupName(n, v, lookup), true
	}
	for _, f := range goruntime.Fields(v.Type) {
		if f.Name == getter.Field {
			return c.get(getter, v.part(f.Type, f.Offset)), true
		}
	}
	return Value{}, false
}

// get returns what a known getter makes of its field.
func (c *Compiler) get(getter goruntime.Getter, field Value) Value {
	switch {
	case getter.NonZero:
		return c.truthOf(func(no vm.Label) { c.A.JumpIf(vm.OpEq, c.number(field), vm.RegZero, no) })
	case getter.UnlessNil:
		c.A.JumpIf(vm.OpEq, c.word(field, 0, 8), vm.RegZero, c.fail(probes.Unreadable, "its field %s is nil", getter.Field))
	}
	return field
}

// lookupName writes a method such as http.Header's Get.
func (c *Compiler) lookupName(n *ast.CallExpr, m Value, lookup goruntime.KeyLookup) Value {
	key := c.textArgument(n.Args[0])
	if lookup.Canonical != nil {
		key.constant = constant.MakeString(lookup.Canonical(c.constantName(n.Args[0], key)))
	}
	c.guardKey(n, m.Type, key)
	list := c.search(n, m, key)
	if !lookup.First {
		return list
	}
	return c.merged(list.Type.Elem(), func(set func(Value), zero vm.Label) {
		c.A.JumpIf(vm.OpEq, c.word(list, goruntime.LenAt, 8), vm.RegZero, zero)
		set(At(list.Type.Elem(), c.word(list, goruntime.PointerAt, 8), 0))
	})
}

// constantName returns the name of a header or of gRPC metadata, whose case the kernel cannot change.
func (c *Compiler) constantName(n ast.Expr, name Value) string {
	if name.constant == nil {
		panic(c.mistake(n, "%s must be a constant here, in quotes", c.expr.Text(n)))
	}
	return constant.StringVal(name.constant)
}

// merged returns a value that depends on the path that write's code takes. That ends
// by calling set, which does not fall through, or by going to zero for the zero value.
func (c *Compiler) merged(t *gobin.Type, write func(set func(Value), zero vm.Label)) Value {
	a, at := c.A, c.reserve(t.Size+8)
	zero, done := a.Label(), a.Label()
	defer a.Scope()()
	write(func(v Value) {
		c.Store(v, at)
		a.Jump(done)
	}, zero)
	a.Bind(zero)
	c.Store(Value{Pieces: Absent(t.Size, probes.Note{})}, at)
	a.Bind(done)
	return inScratch(t, at)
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
	case v.kind() == reflect.Slice && v.Type.Elem().Kind == reflect.String:
		return "; write " + name + "[0], or use slices.Contains"
	case goruntime.Lookup(v.Type).Getters["Load"].Field != "":
		return "; write " + name + ".Load()"
	case goruntime.Lookup(v.Type).HexGroups != nil:
		return "; write " + name + ".String()"
	}
	return ""
}
