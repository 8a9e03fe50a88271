package steps

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
)

// findHome returns the home of a variable whose address is taken and that DWARF
// gives no place, or nil. It is the one part of the frame that the declaration's
// line writes, and whose address is made on a line where the source takes the variable's.
func (l *lowerer) findHome(v *Var, obj *object) *gobin.Extent {
	y := l.body
	var takes []int
	for _, u := range l.file.uses[obj] {
		if l.effectOn(v.Type, u) == takesAddress && len(u.path) <= 1 && (len(u.path) == 0 || u.kind == reads) {
			takes = append(takes, l.file.line(u.pos))
		}
	}
	var written, addressed []int64
	for i := y.Checked; i < y.Tail; i++ {
		slot, at := y.Insts[i].Slot, l.PositionOf(y, i)
		offset := slot.Offset - int64(y.SP[i]) - l.bin.CPU.Pushed
		switch {
		case at.Copy != l.copy || offset+v.Type.Size > l.bin.CPU.LocalsEnd:
		case at.Line == v.Line && (slot.Access == arch.Stores || slot.Access == arch.Fills):
			written = append(written, offset)
		case slot.Access == arch.TakesAddress && at.Line != v.Line && slices.Contains(takes, at.Line):
			addressed = append(addressed, offset)
		}
	}
	slices.Sort(addressed)
	addressed = slices.DeleteFunc(slices.Compact(addressed), func(offset int64) bool { return !slices.Contains(written, offset) })
	if len(addressed) != 1 || l.file.declarationsOn[v.Line] > 1 {
		return nil
	}
	return &gobin.Extent{Offset: addressed[0], Size: v.Type.Size}
}

// AddressTaken reports whether a function hands on the address of a part of its frame.
func AddressTaken(bin *gobin.Binary, y *gobin.Body, e gobin.Extent) bool {
	for i := y.Checked; i < len(y.Insts); i++ {
		slot := y.Insts[i].Slot
		if slot.Access >= arch.TakesAddress && e.Overlaps(gobin.Extent{Offset: slot.Offset - int64(y.SP[i]) - bin.CPU.Pushed, Size: 1}) {
			return true
		}
	}
	return false
}
