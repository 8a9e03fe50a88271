package walk

import (
	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// A string, a slice and an interface are assigned a word at a time. So while
// another goroutine runs
//
//	box.S = long // the length, and then the pointer
//
// a copy of box may get the old pointer with the new length, which leads past the
// old text into whatever lies beside it. To catch that, a scan lists each header
// that it follows. When all has been copied, each is read from the target again.
// If it differs, its second word in the record becomes capture.Changing.

// An entry of the list is two offsets in the record: of the header, and above it
// that of the bytes of the item that holds it. An item's own header says where
// in the target they came from.
const (
	offsetBits = 16
	offsetMask = 1<<offsetBits - 1
	entryBytes = 4
	pairBytes  = 2 * wordBytes

	// The list has room for a record of nothing but headers. It shares the memory
	// of expressions, which have all been evaluated when copying starts.
	listAt  = TempEnd
	listEnd = listAt + entryBytes*vm.RecordBytes/pairBytes
)

const (
	_ = uint(vm.TempAt + vm.TempBytes - (listEnd + wordBytes)) // the list fits
	_ = uint(1<<offsetBits - vm.RecordBytes)                   // and so does an offset
)

// copyItem copies the target's memory to the record as the item to be scanned, or ends the routine.
func (w *Walker) copyItem(addr vm.Reg, size vm.Operand) vm.Reg {
	at := w.a.Copy(addr, size, w.next)
	w.a.Do(vm.OpSub, regItem, at, vm.Imm(vm.RecordAt))
	w.a.Do(vm.OpShl, regItem, regItem, vm.Imm(offsetBits))
	return at
}

// entryFor returns the entry for base+offset, which is in the item being scanned.
func (w *Walker) entryFor(base vm.Reg, offset int64) vm.Reg {
	return w.a.Calc(vm.OpAdd, regItem, base.Plus(offset-vm.RecordAt))
}

// listHeader has the header at base+offset read again. One that is empty leads nowhere, and is left out.
func (w *Walker) listHeader(base vm.Reg, offset int64) {
	a := w.a
	defer a.Scope()()
	a.If(vm.OpNe, a.Loaded(base.Plus(offset+wordBytes), wordBytes), vm.RegZero, func() {
		a.Store(regList, w.entryFor(base, offset))
		a.Do(vm.OpAdd, regList, regList, vm.Imm(entryBytes))
		a.Do(vm.OpMin, regList, regList, vm.Imm(listEnd))
	})
}

// recheck reads the listed headers again. It is called and not queued, so it also runs when the record is full
// or the hit has stopped.
func (w *Walker) recheck() {
	a := w.a
	w.checkBatch()
	entry, again := a.New(vm.Imm(listAt)), a.New(vm.Imm(referenceAt))
	a.For(entry, regList, vm.Imm(entryBytes), func(next vm.Label) {
		header, item := a.Loaded(entry, entryBytes/2), a.Loaded(entry.Plus(entryBytes/2), entryBytes/2)
		a.JumpIf(vm.OpEq, item, vm.RegZero, next) // in the block, so it came from the goroutine's own registers or frame
		source := a.Loaded(item.Plus(vm.RecordAt-vm.ItemHeaderBytes), wordBytes)
		a.Do(vm.OpAdd, source, source, header)
		a.Do(vm.OpSub, source, source, item)
		a.Reread(again, source, next)

		changed := a.Label()
		first, second := header.Plus(vm.RecordAt), header.Plus(vm.RecordAt+goruntime.LenAt)
		a.JumpIf(vm.OpNe, a.Loaded(first, wordBytes), a.Loaded(again, wordBytes), changed)
		a.JumpIf(vm.OpEq, a.Loaded(second, wordBytes), a.Loaded(again.Plus(wordBytes), wordBytes), next)
		a.Bind(changed)
		a.Store(second, a.New(vm.Imm(capture.Changing)))
	})
	a.Goto(vm.RegLink)
}
