package walk

import (
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// An interface's routine starts with its first word in RegAux and its data word
// in RegAddr. That of an error goes on to that of any interface with methods,
// and that to the empty interface's.

func (w *Walker) errorRoutine() vm.Label { return w.routine("error", nil, (*Walker).errorInterface) }
func (w *Walker) itabRoutine() vm.Label {
	return w.routine("interface", nil, (*Walker).interfaceWithMethods)
}
func (w *Walker) emptyRoutine() vm.Label {
	return w.routine("empty interface", nil, (*Walker).emptyInterface)
}

func (w *Walker) interfaceRoutine(t *gobin.Type) vm.Label {
	switch {
	case t.Path == "error":
		return w.errorRoutine()
	case t.EmptyInterface():
		return w.emptyRoutine()
	}
	return w.itabRoutine()
}

func (w *Walker) scanInterface(routine vm.Label, base vm.Reg, offset int64) {
	w.listHeader(base, offset)
	w.a.Follow(vm.FollowInterface, base, offset, 0, vm.RegZero, routine)
}

func (w *Walker) raiseDepth(least int) {
	w.a.If(vm.OpBelow, vm.RegDepth, vm.Imm(least), func() { w.a.Set(vm.RegDepth, vm.Imm(least)) })
}

func (w *Walker) errorInterface(*gobin.Type) {
	w.raiseDepth(goruntime.AnyErrorDepth)
	w.a.Jump(w.itabRoutine())
}

func (w *Walker) interfaceWithMethods(*gobin.Type) {
	at := w.a.Copy(w.a.New(vm.RegAux.Plus(w.Runtime.ItabType)), vm.Imm(wordBytes), w.next)
	w.a.Load(vm.RegAux, at, wordBytes)
	w.a.Jump(w.emptyRoutine())
}

func (w *Walker) emptyInterface(*gobin.Type) {
	a, rt := w.a, w.Runtime
	w.switchOnDescriptor(vm.RegAux, w.heldCases(), func(t *gobin.Type) {
		w.raiseDepth(w.known(t).MinDepth)
		if w.isFree(t) {
			a.JumpIf(vm.OpEq, vm.RegAddr, vm.RegZero, w.next)
			a.Jump(w.value(goruntime.Pointee(t)))
		}
	})
	w.spend()

	direct := a.Peeked(vm.RegAux.Plus(rt.DirectByte), 1, w.next)
	a.Do(vm.OpAnd, direct, direct, vm.Imm(rt.DirectMask))
	a.JumpIf(vm.OpEq, direct, vm.RegZero, w.dynamicValues())
	// The data word is the value: one reference, so the scan queues nothing that
	// comes back to this place.
	a.Store(vm.Imm(directAt), vm.RegAddr)
	a.Set(vm.RegAddr, vm.Imm(directAt))
	a.Jump(w.dynamicScan())
}

// isFree reports whether an interface that holds a t leads to a Free type.
func (w *Walker) isFree(t *gobin.Type) bool {
	pointee := goruntime.Pointee(t)
	return w.known(pointee).Free && !w.redact.Type(pointee.Path)
}

// heldCases are the types that change the depth of an interface that holds them.
func (w *Walker) heldCases() (types []*gobin.Type) {
	for known, t := range w.Runtime.Known.Described(func(k *goruntime.Known) bool { return k.Free || k.MinDepth > 0 }) {
		types = append(types, t)
		if !known.Free {
			continue
		}
		if pointer := w.Runtime.Known.Named("*" + t.Path); pointer != nil && pointer.Runtime != 0 {
			types = append(types, pointer)
		}
	}
	return types
}

// described returns the build's known types of a kind whose entries are wanted.
func (w *Walker) described(kind reflect.Kind, wanted func(*goruntime.Known) bool) (types []*gobin.Type) {
	for _, t := range w.Runtime.Known.Described(wanted) {
		if t.Kind == kind {
			types = append(types, t)
		}
	}
	return types
}
