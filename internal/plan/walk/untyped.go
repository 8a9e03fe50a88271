package walk

import (
	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/vm"
)

// A dump follows pointers with no regard to types, as a conservative collector does.
// Any word may be one. The heap's own tables say whether it is in an object, where
// that ends, and whether it can hold more. A number that passes for a pointer costs
// only bytes, since the decoder reads by the real types.
const (
	untypedBytes = 32 << 10 // of all that a dump's stack leads to
	objectBytes  = 1024     // of one object with pointers
	// There are no bounds to be had of a package variable or of a part of a frame.
	variableBytes = 256
	itabBytes     = 2 * wordBytes

	// A map's entries are up to four objects away from it, and the decoder counts one.
	untypedSlack = 3
	// The heap and the stacks are within this many bytes of a goroutine.
	heapReach = 1 << 40
)

// Untyped is the state of a dump's walk, in registers of the site's code.
type Untyped struct {
	Heap      *goruntime.Heap
	Goroutine vm.Reg // its address
	// The stack from Scanned to vm.RegStackTop has not been searched for pointers.
	Scanned, Bottom vm.Reg
	// For the walk's own use.
	Left, Arenas, Lowest vm.Reg
}

// StartUntyped comes before ScanUntyped, and Drain after it.
func (w *Walker) StartUntyped(u *Untyped) {
	a := w.a
	w.untyped = u
	w.Start()
	a.Set(vm.RegShare, vm.Imm(vm.RecordBytes))
	a.Set(vm.RegRoot, vm.RegZero)
	a.Set(vm.RegDepth, vm.Imm(w.limits.Depth+untypedSlack))
	a.Set(u.Left, vm.Imm(untypedBytes))
	a.Do(vm.OpSub, u.Lowest, u.Goroutine, vm.Imm(heapReach))
	a.Set(u.Arenas, vm.RegZero)
	unknown := a.Label()
	a.Peek(u.Arenas, vm.RegBias.Plus(int64(u.Heap.Arenas)), wordBytes, unknown)
	a.Bind(unknown)
}

// ScanUntyped queues what the words of scratch memory from at to end may point to. It changes at.
func (w *Walker) ScanUntyped(at, end vm.Reg) {
	a, u := w.a, w.untyped
	defer a.Scope()()
	first, last := w.bin.VariablesExtent()
	variables, word, away := a.New(vm.RegBias.Plus(int64(first))), a.Temp(), a.Temp()
	const least = 1 << 32 // below it, only an executable that is not relocated has anything
	size := a.New(vm.Imm(2 * heapReach))
	a.For(at, end, vm.Imm(wordBytes), func(next vm.Label) {
		a.Load(word, at, wordBytes)
		a.JumpIf(vm.OpBelow, word, vm.Imm(1<<16), next)
		follow := func(job string, write func(*Walker, *gobin.Type)) {
			a.Follow(vm.FollowPointer|vm.FollowDeeper, at, 0, 0, vm.RegZero, w.routine(job, nil, write))
			a.Jump(next)
		}
		a.Do(vm.OpSub, away, word, variables)
		a.If(vm.OpBelow, away, vm.Imm(last-first), func() { follow("untyped variable", (*Walker).untypedVariable) })
		a.Do(vm.OpShr, away, word, vm.Imm(48))
		a.JumpIf(vm.OpNe, away, vm.RegZero, next)
		a.JumpIf(vm.OpBelow, word, vm.Imm(least), next)
		a.Do(vm.OpSub, away, word, u.Lowest)
		a.If(vm.OpBelow, away, size, func() { follow("untyped object", (*Walker).untypedObject) })
		follow("untyped other", (*Walker).untypedOther)
	})
}

// copyUntyped copies from RegAddr on, or ends the routine if the dump has had its share.
func (w *Walker) copyUntyped(size vm.Reg) (at vm.Reg) {
	a, left := w.a, w.untyped.Left
	a.Do(vm.OpSub, left, left, size.Plus(vm.ItemHeaderBytes))
	a.JumpIf(vm.OpLess, left, vm.RegZero, w.next)
	return a.Copy(vm.RegAddr, size, w.next)
}

// copyAndScan is copyUntyped for memory that may have pointers.
func (w *Walker) copyAndScan(size vm.Reg) { w.scanCopy(w.copyUntyped(size), size) }

func (w *Walker) scanCopy(at, size vm.Reg) {
	a := w.a
	a.JumpIf(vm.OpNe, a.Calc(vm.OpAnd, vm.RegAddr, vm.Imm(wordBytes-1)), vm.RegZero, w.next) // a part of a buffer
	w.ScanUntyped(at, a.Calc(vm.OpAdd, at, a.Calc(vm.OpAnd, size, vm.Imm(-wordBytes))))
}

func (w *Walker) untypedVariable(*gobin.Type) {
	a := w.a
	a.JumpIf(vm.OpLess, w.untyped.Left, vm.RegZero, w.next)
	_, last := w.bin.VariablesExtent()
	size := a.Calc(vm.OpSub, a.New(vm.RegBias.Plus(int64(last))), vm.RegAddr)
	a.Do(vm.OpMin, size, size, vm.Imm(variableBytes))
	w.copyAndScan(size)
}

// untypedOther copies what may be an itab that was relocated, or that the runtime has made.
func (w *Walker) untypedOther(*gobin.Type) {
	w.a.JumpIf(vm.OpNe, w.a.Calc(vm.OpAnd, vm.RegAddr, vm.Imm(wordBytes-1)), vm.RegZero, w.next)
	w.copyUntyped(w.a.New(vm.Imm(itabBytes)))
}

func (w *Walker) untypedObject(*gobin.Type) {
	a, u, h := w.a, w.untyped, w.untyped.Heap
	a.JumpIf(vm.OpLess, u.Left, vm.RegZero, w.next)
	a.JumpIf(vm.OpEq, vm.RegAddr, u.Goroutine, w.next)
	a.If(vm.OpNotBelow, vm.RegAddr, u.Bottom, func() {
		a.JumpIf(vm.OpBelow, vm.RegAddr, u.Scanned, w.next)
		a.If(vm.OpBelow, vm.RegAddr, vm.RegStackTop, func() {
			size := a.Calc(vm.OpSub, vm.RegStackTop, vm.RegAddr)
			a.Do(vm.OpMin, size, size, vm.Imm(variableBytes))
			w.copyAndScan(size)
			a.Jump(w.next)
		})
	})

	notHeap := w.routine("untyped other", nil, (*Walker).untypedOther)
	page := a.Calc(vm.OpShr, a.Calc(vm.OpSub, vm.RegAddr, vm.Imm(h.ArenaBase)), vm.Imm(goruntime.PageShift))
	index := a.Calc(vm.OpDiv, page, vm.Imm(goruntime.ArenaPages))
	a.JumpIf(vm.OpNotBelow, index, vm.Imm(goruntime.MaxArenas), notHeap)
	arena := a.Peeked(a.Calc(vm.OpAdd, u.Arenas, a.Calc(vm.OpMul, index, vm.Imm(wordBytes))), wordBytes, notHeap)
	a.JumpIf(vm.OpEq, arena, vm.RegZero, notHeap)
	a.Do(vm.OpSub, page, page, a.Calc(vm.OpMul, index, vm.Imm(goruntime.ArenaPages)))
	span := a.Peeked(a.Calc(vm.OpAdd, arena, a.Calc(vm.OpMul, page, vm.Imm(wordBytes))).Plus(h.Spans), wordBytes, w.next)
	a.Read(a.New(vm.Imm(mapGroupAt)), span, vm.Imm(h.Size), w.next)
	field := func(at, size int64) vm.Reg { return a.Loaded(vm.Imm(mapGroupAt+at), size) }
	start, limit, elemSize := field(h.Start, wordBytes), field(h.Limit, wordBytes), field(h.ElemSize, wordBytes)
	a.JumpIf(vm.OpNe, field(h.State, 1), vm.Imm(goruntime.SpanInUse), w.next)
	a.JumpIf(vm.OpBelow, vm.RegAddr, start, w.next)
	a.JumpIf(vm.OpNotBelow, vm.RegAddr, limit, w.next)

	// From here to the end of the object.
	into := a.Calc(vm.OpSub, vm.RegAddr, start)
	size := a.Calc(vm.OpDiv, into, elemSize)
	a.Do(vm.OpMul, size, elemSize, size.Plus(1))
	a.Do(vm.OpSub, size, size, into)
	whole := a.Calc(vm.OpMin, size, a.Calc(vm.OpSub, limit, vm.RegAddr)) // a large one ends before its last page does
	a.If(vm.OpNe, a.Calc(vm.OpAnd, field(h.Class, 1), vm.Imm(goruntime.SpanNoScan)), vm.RegZero, func() {
		a.Do(vm.OpMin, size, size, vm.Imm(min(max(w.limits.String, redact.LabelBytes, wordBytes*w.limits.Items), untypedBytes/4)))
		w.copyBounded(size, whole)
		a.Jump(w.next)
	})
	a.Do(vm.OpMin, size, size, vm.Imm(objectBytes))
	w.scanCopy(w.copyBounded(size, whole), size)
}

// copyBounded is copyUntyped in an allocation that ends whole bytes after RegAddr. See capture.BoundedTag.
func (w *Walker) copyBounded(size, whole vm.Reg) (at vm.Reg) {
	const tagShift = 32 // an item's header ends with a word that has its length, and above that its tag
	a := w.a
	at = w.copyUntyped(size)
	defer a.Scope()()
	a.If(vm.OpBelow, whole, vm.Imm(capture.BoundedTag), func() {
		tag := a.Calc(vm.OpShl, a.Calc(vm.OpOr, whole, vm.Imm(capture.BoundedTag)), vm.Imm(tagShift))
		a.Store(at.Plus(-wordBytes), a.Calc(vm.OpOr, tag, a.Loaded(at.Plus(-wordBytes), wordBytes)))
	})
	return at
}
