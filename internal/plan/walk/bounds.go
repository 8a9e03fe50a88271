package walk

import (
	"fmt"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// A writer that is descheduled between its two stores leaves a header that reads
// the same twice, so recheck passes it. But a whole string or slice lies within one
// allocation. One that runs past the end of its pointer's slot in the heap is torn,
// and its length in the record becomes capture.Changing.
//
// A scan puts each header in a batch, which is checked before any sequence is
// copied. So a hit that runs out of steps has copied none that is unchecked, and
// neighbours share the look-up of their span. The decoder bounds what points into
// the executable. Memory from C or mmap has no bounds that we can know.

// An entry of the batch has a header's address in scratch memory, and above that the size of an element less one.
const (
	sizeShift       = 32
	maxElementBytes = 1 << 30

	batchAt  = listEnd + wordBytes
	batchEnd = batchAt + 64*wordBytes
	spanAt   = batchEnd // the start of a runtime.mspan

	checkInsns = 72 // at least those of the check

	_ = uint(vm.TempAt + vm.TempBytes - spanAt - goruntime.MaxSpanBytes) // it all fits
)

// The arguments of the subroutine that checks entries, and the first register that it has for itself.
const (
	regCheckBack = vm.RegLeaf + iota
	regCheckFrom
	regCheckTo
	regCheckTemp
)

// scanSequence has the header of a string or a slice checked in both ways. Its elements have so many bytes.
func (w *Walker) scanSequence(base vm.Reg, offset int64, elementBytes vm.Operand) {
	w.listHeader(base, offset)
	if w.Runtime.Heap == nil {
		return
	}
	a := w.a
	defer a.Scope()()
	a.If(vm.OpEq, regBatch, vm.Imm(batchEnd), w.callCheck)
	entry := a.New(base.Plus(offset))
	if elementBytes != vm.Imm(1) {
		size := a.Calc(vm.OpMin, a.New(elementBytes), vm.Imm(maxElementBytes))
		a.Do(vm.OpSub, size, size, vm.Imm(1))
		a.Do(vm.OpShl, size, size, vm.Imm(sizeShift))
		a.Do(vm.OpAdd, entry, entry, size)
	}
	a.Store(regBatch, entry)
	a.Do(vm.OpAdd, regBatch, regBatch, vm.Imm(wordBytes))
}

// checkBatch checks the headers that wait, if there are any.
func (w *Walker) checkBatch() {
	if w.Runtime.Heap != nil {
		w.a.If(vm.OpNe, regBatch, vm.Imm(batchAt), w.callCheck)
	}
}

// checkBeforeValues is checkBatch where RegCount values are to be copied. A pointer always has room for one.
func (w *Walker) checkBeforeValues() { w.a.If(vm.OpNe, vm.RegCount, vm.Imm(1), w.checkBatch) }

func (w *Walker) callCheck() {
	w.a.Call(regCheckBack, w.routine("check batch", nil, func(w *Walker, _ *gobin.Type) {
		a := w.a
		a.KeepOnOnePage(checkInsns)
		a.Set(regCheckFrom, vm.Imm(batchAt))
		a.Set(regCheckTo, regBatch)
		a.Set(regBatch, vm.Imm(batchAt))
		writeCheck(a, w.bin, w.Runtime.Heap, spanAt)
	}))
}

// JumpIfOverrun goes to torn if a string or a slice runs past the end of its allocation. It is for expressions.
func JumpIfOverrun(a *vm.Asm, bin *gobin.Binary, heap *goruntime.Heap, pointer, length vm.Reg, elementBytes int64, torn vm.Label) {
	jumpIfOverrun(a, bin, heap, pointer, length, elementBytes, framesAt, torn)
}

// jumpIfOverrun may use goruntime.MaxSpanBytes of scratch memory at span.
func jumpIfOverrun(a *vm.Asm, bin *gobin.Binary, heap *goruntime.Heap, pointer, length vm.Reg, elementBytes, span int64, torn vm.Label) {
	if heap == nil || elementBytes <= 0 {
		return
	}
	defer a.Scope()()
	const entryAt = referenceAt + pairBytes
	a.Store(vm.Imm(referenceAt), pointer)
	a.Store(vm.Imm(referenceAt+goruntime.LenAt), length)
	a.Set(regCheckFrom, vm.Imm(referenceAt+(min(elementBytes, maxElementBytes)-1)<<sizeShift))
	a.Store(vm.Imm(entryAt), regCheckFrom)
	a.Call(regCheckBack, a.Subroutine(fmt.Sprint("check one header at ", span), func() {
		a.Set(regCheckFrom, vm.Imm(entryAt))
		a.Set(regCheckTo, vm.Imm(entryAt+wordBytes))
		writeCheck(a, bin, heap, span)
	}))
	a.JumpIf(vm.OpNe, a.Loaded(vm.Imm(referenceAt+goruntime.LenAt), wordBytes), length, torn)
}

// writeCheck writes the loop over entries. It may use goruntime.MaxSpanBytes of scratch memory at span.
func writeCheck(a *vm.Asm, bin *gobin.Binary, heap *goruntime.Heap, span int64) {
	const halfWord = sizeShift / 8
	a.Registers(regCheckTemp, vm.RegFirst-1) // since a scan calls it in the middle of its loops
	imageStart, imageEnd := bin.Extent()
	start, limit := a.New(vm.RegZero), a.New(vm.RegZero) // of the last span
	header, pointer, x, y := a.Temp(), a.Temp(), a.Temp(), a.Temp()
	a.For(regCheckFrom, regCheckTo, vm.Imm(wordBytes), func(next vm.Label) {
		found, lookUp, torn := a.Label(), a.Label(), a.Label()
		a.Load(header, regCheckFrom, halfWord)
		a.Load(x, header.Plus(goruntime.LenAt), wordBytes)
		a.Load(pointer, header, wordBytes)
		a.Load(y, regCheckFrom.Plus(halfWord), halfWord)
		a.If(vm.OpEq, y, vm.RegZero, func() { // a slot ends at a word's end, so text within one word is within it
			a.Do(vm.OpAnd, y, pointer, vm.Imm(wordBytes-1))
			a.Do(vm.OpSub, y, vm.RegZero, y.Plus(-wordBytes))
			a.JumpIf(vm.OpNotBelow, y, x, next)
		})
		a.JumpIf(vm.OpEq, x, vm.RegZero, next)
		a.JumpIf(vm.OpBelow, pointer, start, lookUp)
		a.JumpIf(vm.OpBelow, pointer, limit, found)

		a.Bind(lookUp)
		a.Do(vm.OpSub, x, pointer, vm.RegBias.Plus(int64(imageStart)))
		a.JumpIf(vm.OpBelow, x, vm.Imm(imageEnd-imageStart), next)
		readSpan(a, heap, pointer, span, next, torn)
		a.Load(start, vm.Imm(span+heap.Start), wordBytes)
		a.Load(limit, vm.Imm(span+heap.Limit), wordBytes)
		a.JumpIf(vm.OpBelow, pointer, start, torn) // a free page keeps a stale span
		a.JumpIf(vm.OpNotBelow, pointer, limit, torn)

		a.Bind(found)
		a.Load(y, vm.Imm(span+heap.ElemSize), wordBytes)
		a.Do(vm.OpSub, x, pointer, start)
		a.Do(vm.OpDiv, x, x, y)
		a.Do(vm.OpMul, x, x, y)
		a.Do(vm.OpAdd, x, x, start)
		a.Do(vm.OpAdd, x, x, y)
		a.Do(vm.OpMin, x, x, limit) // the end of the allocation
		a.Do(vm.OpSub, x, x, pointer)
		a.Load(y, regCheckFrom.Plus(halfWord), halfWord)
		a.Do(vm.OpDiv, x, x, y.Plus(1)) // how many elements fit
		a.Load(y, header.Plus(goruntime.LenAt), wordBytes)
		a.JumpIf(vm.OpNotBelow, x, y, next)

		a.Bind(torn)
		a.Set(x, vm.Imm(capture.Changing))
		a.Store(header.Plus(goruntime.LenAt), x)
	})
	a.Goto(regCheckBack)
}

// readSpan reads the span of an address to scratch memory. It goes to outside if the address is in no arena,
// or if the hit can read no more, and to unused if its page was never allocated.
func readSpan(a *vm.Asm, heap *goruntime.Heap, addr vm.Reg, to int64, outside, unused vm.Label) {
	defer a.Scope()()
	index, table := a.Calc(vm.OpSub, addr, vm.Imm(heap.ArenaBase)), a.Temp()
	element := func(offset int64, missing vm.Label) {
		a.Do(vm.OpMul, index, index, vm.Imm(wordBytes))
		a.Do(vm.OpAdd, table, table, index)
		a.Peek(table, table.Plus(offset), wordBytes, outside)
		a.JumpIf(vm.OpEq, table, vm.RegZero, missing)
	}
	a.Do(vm.OpShr, index, index, vm.Imm(goruntime.ArenaShift))
	a.JumpIf(vm.OpNotBelow, index, vm.Imm(goruntime.MaxArenas), outside)
	a.Peek(table, vm.RegBias.Plus(int64(heap.Arenas)), wordBytes, outside)
	element(0, outside)
	a.Do(vm.OpShr, index, addr, vm.Imm(goruntime.PageShift))
	a.Do(vm.OpAnd, index, index, vm.Imm(goruntime.ArenaPages-1))
	element(heap.Spans, unused)
	a.Set(index, vm.Imm(to))
	a.Read(index, table, vm.Imm(heap.Size), outside)
}
