package walk

import (
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// A large map, like a long slice, is copied in pieces, so that what its first
// entries lead to is copied before its later groups. A loop over a map cannot be
// taken up in the middle. So each run of the routine starts over, and only reads
// the groups that earlier runs have copied, which number RegCount-1. A piece is
// as large as all before it, which keeps the work linear.
const firstPieceGroups = 16

// copyMap copies the header of the map at RegAddr and, if there is depth left,
// its groups until they hold the limit of entries.
func (w *Walker) copyMap(shape MapShape, scanEntry func(key, elem vm.Reg)) {
	a := w.a
	if w.Runtime.Swiss == nil && w.Runtime.Old == nil {
		return
	}
	wanted := a.Temp()          // entries
	groups := a.New(vm.RegZero) // fetched in this run
	loop := MapLoop{
		A: a, Runtime: w.Runtime, Shape: shape, Fail: w.next,
		Fetch: func(part MapPart, addr vm.Reg, size vm.Operand) vm.Reg {
			switch part {
			case MapTable: // small, and an earlier run may not have come this far
				return a.Copy(addr, size, w.next)
			case MapGroup:
				a.Do(vm.OpAdd, groups, groups, vm.Imm(1))
				w.endPiece(groups)
				return w.copyOnce(part, addr, size, groups)
			default:
				return w.copyOnce(part, addr, size, vm.Imm(1))
			}
		},
		Start: func(length, _ vm.Reg) {
			a.Do(vm.OpMin, wanted, length, vm.Imm(w.limits.Items))
			a.JumpIf(vm.OpEq, wanted, vm.RegZero, w.next)
			w.spend()
		},
		Entry: func(key, elem vm.Reg) {
			a.If(vm.OpNotBelow, groups, vm.RegCount, func() { scanEntry(key, elem) })
			a.Do(vm.OpSub, wanted, wanted, vm.Imm(1))
			a.JumpIf(vm.OpEq, wanted, vm.RegZero, w.next)
		},
	}
	loop.Write(vm.RegAddr)
}

// endPiece leaves the nth group to another run of the routine, if it is past this one's piece.
func (w *Walker) endPiece(nth vm.Reg) {
	a := w.a
	defer a.Scope()()
	last := a.Calc(vm.OpAdd, vm.RegCount, vm.RegCount.Plus(firstPieceGroups-2))
	a.If(vm.OpBelow, last, nth, func() {
		a.Do(vm.OpAdd, vm.RegDepth, vm.RegDepth, vm.Imm(1)) // which that run spends again
		w.follow(vm.FollowSequence, vm.RegAddr, nth, vm.RegAux, w.current)
		a.Jump(w.next)
	})
}

// copyOnce copies the nth part of its kind, or only reads it if an earlier run has copied it.
func (w *Walker) copyOnce(part MapPart, addr vm.Reg, size, nth vm.Operand) vm.Reg {
	a := w.a
	at := a.New(part.Buffer())
	defer a.Scope()()
	done := a.Label()
	a.If(vm.OpBelow, a.New(nth), vm.RegCount, func() {
		a.Read(at, addr, size, w.next)
		a.Jump(done)
	})
	a.Set(at, w.copyItem(addr, size))
	a.Bind(done)
	return at
}

func (w *Walker) staticMap(t *gobin.Type) {
	layout := t.Map()
	if layout.GroupSize <= 0 || layout.GroupSize > MaxGroupBytes {
		return
	}
	slot := func(t *gobin.Type, indirect bool, at vm.Reg) {
		if indirect {
			w.a.Follow(vm.FollowPointer, at, 0, 0, vm.RegZero, w.value(t))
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
