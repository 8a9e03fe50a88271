package eval

import (
	"go/ast"
	"maps"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/emulate"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A getter is a method that only returns a field. That is seen from its machine
// code or, where it is always inlined and the linker has dropped it, from its source.
type getter struct {
	path      []gobin.Field // from the receiver, through any pointers on the way
	result    *gobin.Type
	zeroIfNil bool
}

// maxMerged bounds a result that is the field or else a zero value, and so is copied.
const maxMerged = 256

// pointeeOf returns the type of a receiver without its pointer.
func pointeeOf(v Value) *gobin.Type {
	if v.kind() == reflect.Pointer {
		return v.Type.Elem()
	}
	return v.Type
}

// findGetter looks up a method of a named type or a pointer to it. The error says why it has no source.
func (c *Compiler) findGetter(t *gobin.Type, method string) (_ getter, found bool, _ error) {
	pkg, name := goruntime.Declared(t)
	if name == "" {
		return getter{}, false, nil
	}
	for _, f := range c.Bin.FuncsNamed(goruntime.MethodSymbol(t, true, method)) {
		if s, err := c.Bin.Signature(f); err == nil && len(s.Params) == 1 && len(s.Results) == 1 && !s.Dict {
			if g, ok := c.compiledGetter(f.Entry, t, s.Results[0].Type); ok {
				return g, true, nil
			}
		}
	}
	source := c.sourceOf(pkg)
	g, found := source.getter(t, method)
	return g, found, source.Missing
}

func (c *Compiler) compiledGetter(entry uint64, receiver, result *gobin.Type) (getter, bool) {
	g, ok := emulate.Returned(c.Bin, entry, receiver, result)
	return getter{g.Path, result, g.ZeroIfNil}, ok
}

func (c *Compiler) callGetter(n, x ast.Expr, v Value, g getter) Value {
	if v.kind() != reflect.Pointer || !g.zeroIfNil || g.result.Size > maxMerged {
		return c.take(n, x, v, g)
	}
	return c.merged(g.result, func(set func(Value), zero vm.Label) {
		c.A.JumpIf(vm.OpEq, c.word(v, 0, 8), vm.RegZero, zero)
		set(c.detach(c.take(n, x, v, g)))
	})
}

// take returns a getter's field, under all the rules for secrets that apply to a selector.
func (c *Compiler) take(n, x ast.Expr, v Value, g getter) Value {
	if v.kind() == reflect.Pointer {
		v = c.deref(x, c.expr.Text(x), v)
	}
	v = c.selectPath(n, x, v, g.path)
	v.Type = g.result
	return v
}

// heldGetters returns, for each type that an interface can hold, its method with
// a name if that is a getter and reads no secret. field names those of known errors.
func (c *Compiler) heldGetters(method string, field func(*goruntime.Error) string) map[*gobin.Type]getter {
	getters := map[*gobin.Type]getter{}
	for _, t := range c.Runtime.Known.WithMethod(method) {
		receiver := goruntime.Pointee(t)
		if receiver == nil || c.Redact.Value(receiver) != nil {
			continue
		}
		var g getter
		var ok bool
		if known := goruntime.Lookup(t).Error; known != nil && field != nil && field(known) != "" {
			var f gobin.Field
			f, ok = goruntime.FieldNamed(receiver, field(known))
			g = getter{path: []gobin.Field{f}, result: f.Type}
		} else if m, _ := t.Method(method); len(m.Params) == 0 && len(m.Results) == 1 {
			g, ok = c.compiledGetter(m.Entry, receiver, m.Results[0])
		}
		if ok && !slices.ContainsFunc(g.path, func(f gobin.Field) bool { return c.Redact.Named(f.Name, f.Type) != nil }) {
			getters[t] = g
		}
	}
	return getters
}

// onHeld writes a case for each of some types that an interface may hold, and falls
// through for any other. A case is given the data word as a pointer to a receiver.
func onHeld[T any](c *Compiler, v Value, descriptor vm.Reg, cases map[*gobin.Type]T, write func(T, Value)) {
	walk.SwitchOnDescriptor(c.A, descriptor, slices.Collect(maps.Keys(cases)), func(t *gobin.Type) {
		write(cases[t], At(goruntime.Pointee(t), c.word(v, goruntime.DataAt, 8), 0))
	})
}

// heldGetter writes a method of an interface, for those of the types in it whose method is a getter.
func (c *Compiler) heldGetter(n, x ast.Expr, v Value, method string) (Value, bool) {
	if !slices.Contains(v.Type.MethodNames(), method) {
		return Value{}, false
	}
	name, advice := c.expr.Text(x), "assert its type"
	var stored func(*goruntime.Error) string
	if method == "Error" {
		stored, advice = func(e *goruntime.Error) string { return e.Stored }, "use errors.Is or errors.As"
	}
	result := v.Type.MethodResult(method)
	getters := c.heldGetters(method, stored)
	maps.DeleteFunc(getters, func(t *gobin.Type, g getter) bool {
		return result == nil || g.result.Path != result.Path || c.Bin.MissingMethod(t, v.Type) != ""
	})
	if len(getters) == 0 {
		return Value{}, false
	}
	c.refuseNamed(n, method, result)
	return c.merged(result, func(set func(Value), _ vm.Label) {
		descriptor := c.dynamicType(v)
		c.A.JumpIf(vm.OpEq, descriptor, vm.RegZero, c.fail(probes.Unreadable, "%s is nil", name))
		onHeld(c, v, descriptor, getters, func(g getter, receiver Value) {
			set(c.detach(c.selectPath(n, x, receiver, g.path)))
		})
		c.A.Jump(c.fail(probes.Unreadable, "%s holds a type whose %s does more than return a field; %s", name, method, advice))
	}), true
}
