package eval

import (
	"go/ast"
	"reflect"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// statusCode writes status.Code(err).
func (c *Compiler) statusCode(n *ast.CallExpr) Value {
	a, err := c.A, c.errorArgument(n.Args[0])
	statusError := c.libraryType(n, goruntime.StatusError)
	unwraps, knowsVersion := goruntime.StatusUnwraps(c.Bin)
	return c.merged(c.libraryType(n, goruntime.StatusCode), func(set func(Value), ok vm.Label) {
		unknownCode, wrapped := a.Label(), a.New(vm.RegZero)
		undecided := func() { a.Jump(c.opaqueChain("Unwrap, As or GRPCStatus")) }
		a.JumpIf(vm.OpEq, c.word(err, 0, 8), vm.RegZero, ok)
		c.eachError(err, func(link Value, descriptor vm.Reg, _ vm.Label) {
			onHeld(c, link, descriptor, map[*gobin.Type]bool{statusError: true}, func(_ bool, v Value) {
				if !knowsVersion {
					a.JumpIf(vm.OpNe, wrapped, vm.RegZero, c.fail(probes.NoDebugInfo,
						"the status is wrapped, and the build does not say whether its gRPC, from v1.55, looks inside"))
				}
				set(c.through(n, v, goruntime.StatusCodePath))
			})
			c.ifHasMethod(descriptor, undecided, "GRPCStatus")
			if knowsVersion && !unwraps {
				a.Jump(unknownCode)
			}
			c.ifHasMethod(descriptor, undecided, "As")
			a.Set(wrapped, vm.Imm(1))
		}, undecided)
		a.Bind(unknownCode)
		set(scalar(gobin.Predeclared("uint32"), a.New(vm.Imm(goruntime.StatusUnknown))))
	})
}

// through returns a library's field, by a path that may go through pointers.
func (c *Compiler) through(n ast.Node, v Value, path []string) Value {
	for _, name := range path {
		if v.kind() == reflect.Pointer {
			v = At(v.Type.Elem(), c.word(v, 0, 8), 0)
		}
		owner := v.Type
		if v = member(v, name); v.Type == nil {
			panic(c.mistake(n, "this version of %s is not laid out as expected", owner.Path))
		}
	}
	return v
}

// incomingMetadata writes metadata.ValueFromIncomingContext(ctx, name), which
// takes a key in another case if there is none in this one.
func (c *Compiler) incomingMetadata(n *ast.CallExpr) Value {
	t, key := c.libraryType(n, goruntime.Metadata), c.textArgument(n.Args[1])
	name := c.constantName(n.Args[1], key)
	if lower := strings.ToLower(name); lower != name {
		panic(c.mistake(n.Args[1], "the keys of metadata are in lower case; write %q", lower))
	}
	c.guardKey(n, t, key)
	return c.merged(t.Elem(), func(set func(Value), none vm.Label) {
		md := c.held(n, c.findByType(n.Args[0], goruntime.IncomingKey), t, none)
		exact := c.search(n, md, key)
		c.A.If(vm.OpNe, c.word(exact, goruntime.PointerAt, 8), vm.RegZero, func() { set(exact) })
		set(c.searchBy(n, md, func(key Value, other vm.Label) { c.foldsTo(c.text(key), name, other) }))
	})
}
