package walk

import (
	"maps"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// hasOwnScan reports whether the table has a type scanned otherwise than its descriptor would.
func hasOwnScan(known *goruntime.Known) bool {
	return known.Needs != nil || known.NeedsGlobals != nil || known.Fields != nil
}

// scanNeeds queues what a known type's display reads.
func (w *Walker) scanNeeds(known *goruntime.Known, t *gobin.Type, at place) {
	for _, global := range known.NeedsGlobals {
		w.copyGlobal(global)
	}
	for _, need := range known.Needs {
		w.scanNeed(need, known.Name, t, at)
	}
}

// copyGlobal queues the copy of a variable that is one word.
func (w *Walker) copyGlobal(global goruntime.Global) {
	addr, t, found := w.bin.Global(global.Package, global.Name)
	if !found || t.Size != goruntime.WordBytes {
		return
	}
	a := w.a
	defer a.Scope()()
	w.follow(vm.FollowSequence, a.New(vm.RegBias.Plus(int64(addr))), a.New(vm.Imm(t.Size)), vm.RegZero, w.bytes())
}

// scanNeed scans one needed field of a value of type t. The route is the names that led to the value.
func (w *Walker) scanNeed(need goruntime.Need, route string, t *gobin.Type, at place) {
	if need.Field == "" {
		w.atNoDepth(func() { w.scanByKind(t, at) })
		return
	}
	offset, field := goruntime.Member(t, need.Field)
	if field == nil || w.redact.Name(need.Field) {
		return
	}
	if need.Only == nil {
		w.atNoDepth(func() { w.scan(field, at.inside(offset)) })
		return
	}
	if field.Kind != reflect.Pointer {
		return
	}
	route += "." + need.Field
	partial := w.routine(route, field.Elem(), func(w *Walker, target *gobin.Type) {
		copied := w.copyItem(vm.RegAddr, vm.Imm(min(target.Size, capture.SmallBytes)))
		for _, inner := range need.Only {
			w.scanNeed(inner, route, target, place{base: copied})
		}
	})
	w.a.Follow(vm.FollowPointer, at.base, at.offset+offset, 0, vm.RegZero, partial)
}

// atNoDepth lends a scan the level of depth that following its references takes.
func (w *Walker) atNoDepth(scan func()) {
	w.depth++
	w.a.Do(vm.OpAdd, vm.RegDepth, vm.RegDepth, vm.Imm(1))
	scan()
	w.a.Do(vm.OpSub, vm.RegDepth, vm.RegDepth, vm.Imm(1))
	w.depth--
}

// isNeeded reports whether scanNeeds covers a field, or with "" the whole value.
func isNeeded(known *goruntime.Known, field string) bool {
	return slices.ContainsFunc(known.Needs, func(need goruntime.Need) bool { return need.Field == field })
}

// raiseDepth gives RegDepth the MinDepth of the type whose descriptor is in RegAux.
func (w *Walker) raiseDepth() {
	a := w.a
	defer a.Scope()()
	linked := a.Calc(vm.OpSub, vm.RegAux, vm.RegBias)
	done := a.Label()
	raise := map[int]vm.Label{} // by depth
	for known, t := range goruntime.Described(w.bin, func(k *goruntime.Known) bool { return k.MinDepth > 0 }) {
		if _, ok := raise[known.MinDepth]; !ok {
			raise[known.MinDepth] = a.Label()
		}
		a.JumpIf(vm.OpEq, linked, vm.Imm(t.Runtime), raise[known.MinDepth])
	}
	for _, depth := range slices.Sorted(maps.Keys(raise)) {
		a.Jump(done)
		a.Bind(raise[depth])
		a.If(vm.OpBelow, vm.RegDepth, vm.Imm(depth), func() { a.Set(vm.RegDepth, vm.Imm(depth)) })
	}
	a.Bind(done)
}
