package eval

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Generic code is compiled for shapes, each of which serves many types. Only a
// dictionary says which, at run time.

func hasShape(t *gobin.Type) bool { return t != nil && strings.Contains(t.Path, "go.shape.") }

// within gives a part of a generic value its real type, which the hops reach
// from the descriptor of the whole.
func (v Value) within(whole Value, hops ...int64) Value {
	if whole.RealType != nil && hasShape(v.Type) {
		part := *whole.RealType
		part.Hops = slices.Concat(part.Hops, hops)
		v.RealType = &part
	}
	return v
}

func (c *Compiler) fieldOf(v Value, f gobin.Field) Value {
	rt, i := c.Runtime, int64(slices.Index(v.Type.Fields(), f))
	return v.part(f.Type, f.Offset).within(v, rt.StructFields, i*rt.FieldSize+rt.FieldType)
}

// assertShape writes v.(T) for a value whose type is a type parameter.
func (c *Compiler) assertShape(n *ast.TypeAssertExpr, v Value, t *gobin.Type) Value {
	a, name := c.A, c.expr.Text(n.X)
	if t.Kind != v.kind() || t.Size != v.Type.Size || t.Runtime == 0 {
		panic(c.mistake(n.Type, "%s is never a %s in this copy of the code", name, t.Name))
	}
	lost := probes.Note{Code: probes.OptimizedOut, Reason: "the dictionary that says its type is not kept here"}
	if v.RealType == nil || v.RealType.Pieces[0].Where == Nowhere {
		a.Jump(c.blinded(lost))
	} else {
		defer a.Scope()()
		at := c.reserve(8)
		c.RealType(v, at)
		descriptor := a.Loaded(vm.Imm(at), 8)
		a.JumpIf(vm.OpEq, descriptor, vm.RegZero, c.fail(lost.Code, "%s", lost.Reason))
		a.JumpIf(vm.OpNe, descriptor, vm.RegBias.Plus(int64(t.Runtime)), c.fail(probes.Unreadable, "%s is not a %s", name, t.Name))
	}
	return v.part(t, 0)
}
