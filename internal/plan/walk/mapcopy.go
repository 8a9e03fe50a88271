package walk

import (
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// copyMap copies the header of the map at RegAddr and, if there is depth left,
// its groups until they hold the limit of entries.
func (w *Walker) copyMap(shape MapShape, entry func(key, elem vm.Reg)) {
	a := w.a
	if w.Runtime.Swiss == nil && w.Runtime.Old == nil {
		return
	}
	left := a.Temp()
	loop := MapLoop{
		A: a, Runtime: w.Runtime, Shape: shape, Fail: w.next,
		Fetch: func(_ MapPart, addr vm.Reg, size vm.Operand) vm.Reg { return a.Copy(addr, size, w.next) },
		Start: func(length, _ vm.Reg) {
			a.Do(vm.OpMin, left, length, vm.Imm(w.limits.Items))
			a.JumpIf(vm.OpEq, left, vm.RegZero, w.next)
			w.spend()
		},
		Entry: func(key, elem vm.Reg) {
			entry(key, elem)
			a.Do(vm.OpSub, left, left, vm.Imm(1))
			a.JumpIf(vm.OpEq, left, vm.RegZero, w.next)
		},
	}
	loop.Write(vm.RegAddr)
}

func (w *Walker) staticMap(t *gobin.Type) {
	layout := t.Map()
	if layout.GroupSize <= 0 {
		return
	}
	slot := func(t *gobin.Type, indirect bool, at vm.Reg) {
		if indirect {
			w.a.Follow(vm.FollowPointer, at, 0, 0, vm.RegZero, w.values(t))
		} else {
			w.Scan(t, at, 0)
		}
	}
	w.copyMap(ShapeOf(layout), func(key, elem vm.Reg) {
		w.deeper(func() {
			slot(t.Key(), layout.IndirectKey, key)
			slot(t.Elem(), layout.IndirectElem, elem)
		})
	})
}

// dynamicSlot is the key or the element of a map whose type is in a register.
type dynamicSlot struct {
	t, size, pointers vm.Reg
	stored            vm.Reg // the size in a group
}

// dynamicMap works the shape out from sizes, since the descriptor's own fields
// for it change between releases and the rule does not.
func (w *Walker) dynamicMap(*gobin.Type) {
	a, rt := w.a, w.Runtime
	peek := func(t vm.Reg, offset int64) vm.Reg { return a.Peeked(t.Plus(offset), 8, w.next) }
	var key, elem dynamicSlot
	for i, s := range []*dynamicSlot{&key, &elem} {
		s.t = peek(vm.RegAux, []int64{rt.MapKey, rt.MapElem}[i])
		s.size, s.pointers = peek(s.t, rt.Size), peek(s.t, rt.PtrBytes)
		s.stored = a.New(s.size)
		a.If(vm.OpNotBelow, s.size, vm.Imm(goruntime.MapMaxInline+1), func() { a.Set(s.stored, vm.Imm(8)) })
	}
	group := peek(vm.RegAux, rt.MapGroup)
	size := peek(group, rt.Size)

	// All the keys and then all the elements, unless the group is a struct of
	// two fields: the control word and an array of key and element pairs.
	keyStride, elemStride, elems := a.New(key.stored), a.New(elem.stored), a.Calc(vm.OpMul, key.stored, vm.Imm(goruntime.MapSlots))
	if rt.SwissMaps {
		a.If(vm.OpEq, peek(group, rt.StructFields+8), vm.Imm(2), func() {
			a.Do(vm.OpDiv, keyStride, a.New(size.Plus(-goruntime.MapSlots)), vm.Imm(goruntime.MapSlots))
			a.Set(elemStride, keyStride)
			align := a.Peeked(elem.t.Plus(rt.TFlag+1), 1, w.next) // Align_ follows TFlag
			a.If(vm.OpNe, elem.stored, elem.size, func() { a.Set(align, vm.Imm(8)) })
			a.Do(vm.OpAdd, elems, key.stored, align.Plus(-1))
			a.Do(vm.OpAnd, elems, elems, a.Calc(vm.OpSub, vm.RegZero, align))
		})
	}
	shape := MapShape{size, vm.Imm(goruntime.MapSlots), keyStride, elems.Plus(goruntime.MapSlots), elemStride, size.Plus(-8)}
	w.copyMap(shape, func(keyAt, elemAt vm.Reg) {
		w.scanSlot(key, keyAt)
		w.scanSlot(elem, elemAt)
	})
}

func (w *Walker) scanSlot(s dynamicSlot, at vm.Reg) {
	a, done := w.a, w.a.Label()
	a.If(vm.OpNe, s.stored, s.size, func() {
		a.Follow(vm.FollowPointer, at, 0, 0, s.t, w.dynamicValues())
		a.Jump(done)
	})
	a.If(vm.OpNe, s.pointers, vm.RegZero, func() { w.ScanDynamic(s.t, at) })
	a.Bind(done)
}
