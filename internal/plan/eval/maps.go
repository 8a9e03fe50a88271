package eval

import (
	"go/ast"
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// MaxSearch is how many of a map's entries a look-up compares.
const MaxSearch = 2048

// maxZeroBytes is the largest element for which an absent key gives a zero value.
const maxZeroBytes = 256

// mapLength returns where a map's header keeps its length.
func (c *Compiler) mapLength(n ast.Node) int64 {
	switch rt := c.Runtime; {
	case rt.Swiss != nil:
		return rt.Swiss.Used
	case rt.Old != nil:
		return rt.Old.Count
	}
	panic(c.mistake(n, "this build does not describe its maps"))
}

// lookupKey writes m[key].
func (c *Compiler) lookupKey(n *ast.IndexExpr, m Value) Value {
	key := c.key(n, m)
	c.guardEntry(n, m, key)
	return c.search(n, m, key)
}

func (c *Compiler) search(n ast.Node, m, wanted Value) Value {
	return c.searchBy(n, m, func(key Value, other vm.Label) { c.equal(n, key, wanted, other) })
}

// searchBy writes the search for a key that matches falls through for. It is absent only
// if the search saw as many entries as the map says it has, both before and after.
func (c *Compiler) searchBy(n ast.Node, m Value, matches func(key Value, other vm.Label)) Value {
	a, layout, elem := c.A, m.Type.Map(), m.Type.Elem()
	lengthAt := c.mapLength(n)
	if layout.GroupSize <= 0 || layout.GroupSize > walk.MaxGroupBytes {
		panic(c.mistake(n, "this build does not describe %s", m.Type.Name))
	}
	found := Value{Type: elem, Pieces: []Piece{{Size: elem.Size, Where: InTarget, Reg: a.Temp()}}}
	if elem.Size <= maxZeroBytes {
		found.Pieces[0] = Piece{Size: elem.Size, Where: InScratch, At: c.reserve(elem.Size + 8)}
	}
	defer a.Scope()()
	absent, done := a.Label(), a.Label()
	unreadable := c.fail(probes.Unreadable, "the map could not be read")
	changing := c.fail(probes.Unreadable, "the map was being written")

	addr, length, seen := c.word(m, 0, 8), a.Temp(), a.New(vm.RegZero)
	a.JumpIf(vm.OpEq, addr, vm.RegZero, absent)
	slot := func(t *gobin.Type, indirect bool, at vm.Reg) Value {
		if indirect {
			return At(t, a.Loaded(at, 8), 0)
		}
		return Value{Type: t, Pieces: []Piece{{Size: t.Size, Where: InScratch, Reg: at}}}
	}
	loop := walk.MapLoop{
		A: a, Runtime: c.Runtime, Shape: walk.ShapeOf(layout), Fail: unreadable,
		Fetch: func(part walk.MapPart, from vm.Reg, size vm.Operand) vm.Reg {
			to := a.New(part.Buffer())
			a.Read(to, from, size, unreadable)
			return to
		},
		Start: func(entries, writing vm.Reg) {
			a.JumpIf(vm.OpNe, writing, vm.RegZero, changing)
			a.Set(length, entries)
			a.JumpIf(vm.OpEq, length, vm.RegZero, absent)
		},
		Entry: func(keyAt, elemAt vm.Reg) {
			other := a.Label()
			a.Do(vm.OpAdd, seen, seen, vm.Imm(1))
			a.JumpIf(vm.OpNotBelow, seen, vm.Imm(MaxSearch+1),
				c.fail(probes.SizeLimit, "the key is not among the first %d entries, and the search ends there", MaxSearch))
			matches(slot(m.Type.Key(), layout.IndirectKey, keyAt), other)
			if v := slot(elem, layout.IndirectElem, elemAt); found.Pieces[0].Where == InScratch {
				c.Store(v, found.Pieces[0].At)
			} else {
				a.Set(found.Pieces[0].Reg, v.Pieces[0].Reg)
			}
			a.Jump(done)
			a.Bind(other)
		},
	}
	loop.Write(addr)
	a.JumpIf(vm.OpNe, seen, length, changing)
	a.JumpIf(vm.OpNe, seen, a.Peeked(addr.Plus(lengthAt), 8, unreadable), changing)

	a.Bind(absent)
	if found.Pieces[0].Where == InScratch {
		c.Store(Value{Pieces: Absent(elem.Size, probes.Note{})}, found.Pieces[0].At)
	} else {
		a.Jump(c.fail(probes.Unreadable, "the map has no such key"))
	}
	a.Bind(done)
	return found
}

// key returns the key of m[key], read once and ready to be compared.
func (c *Compiler) key(n *ast.IndexExpr, m Value) Value {
	if m.kept {
		panic(c.tooLate(n.X))
	}
	key := c.value(n.Index)
	c.guardKey(n, m.Type, key)
	return c.comparand(n.Index, key, m.Type.Key(), "the map's keys")
}

// comparand returns the value of n, ready to be compared with many others, which are of type t.
func (c *Compiler) comparand(n ast.Expr, v Value, t *gobin.Type, others string) Value {
	switch {
	case v.isNil && (isAddress(t.Kind) || t.Kind == reflect.Interface):
	case t.Kind == reflect.Interface:
		return c.typed(n, v)
	case v.Type == nil && !v.isNil:
		return c.convertConstant(n, v, t)
	case v.isNil || !identical(v.Type, t):
		panic(c.mistake(n, "%s is %s, and %s are %s", c.expr.Text(n), v.typeName(), others, t.Name))
	case v.constant == nil && (gobin.IsInteger(t.Kind) || isAddress(t.Kind)):
		return scalar(t, c.number(v))
	}
	return v
}
