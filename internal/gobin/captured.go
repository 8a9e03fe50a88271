package gobin

import (
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin/dwarfmap"
)

// Captured returns a closure's captured variables, at their offsets in the
// closure object. A name such as "&x" is that of a pointer to x. DWARF has
// them from Go 1.23.
func (b *Binary) Captured(f *Func) ([]Field, error) {
	return get(b, func() (fields []Field) {
		fn := b.dwarf().Func(f.Entry)
		if fn == nil {
			return nil
		}
		for entry := range b.dwarf().Children(fn) {
			e := b.origin(entry)
			name, addressed := strings.CutPrefix(string(e.Name), "&")
			if e.ClosureOffset <= 0 || temporary(name) {
				continue
			}
			field := Field{Name: string(e.Name), Type: b.typeOf(e.Type), Offset: e.ClosureOffset}
			if addressed && field.Type.Kind == reflect.Pointer && b.copied(b.body(f.index), entry, field) {
				field.Name, field.Type = name, field.Type.load().elem
			}
			fields = append(fields, field)
		}
		slices.SortStableFunc(fields, func(a, b Field) int { return int(a.Offset - b.Offset) })
		return slices.CompactFunc(fields, func(a, b Field) bool { return a.Offset == b.Offset })
	})
}

// maxCopied is the size of the largest variable that a closure holds a copy of.
const maxCopied = 128

// copied reports whether the closure object holds a variable itself, although
// DWARF calls it &x. It does so with any copy that the code needs in memory:
// &x is then an address within the object, and otherwise it is loaded from
// there, by an instruction that has the line of the func keyword.
func (b *Binary) copied(y *Body, e *dwarfmap.Entry, field Field) bool {
	if field.Type.load().elem.Size > maxCopied {
		return false
	}
	var starts []uint64
	for s := range b.dwarf().Locations(e) {
		starts = append(starts, s.Low)
	}
	loaded, named, oneLine := false, false, true
	for i := y.Checked; i < y.Tail; i++ {
		in := &y.Insts[i]
		if y.Node[i] >= 0 {
			continue
		}
		if int(y.Line[i]) != y.Func.Line {
			oneLine = false
		} else if slices.Contains(b.CPU.WordsLoaded(in), field.Offset) {
			loaded, named = true, named || slices.Contains(starts, in.PC+uint64(in.Len))
		}
	}
	// In a closure of one line, the load may be that of a copy's first word.
	return !loaded || oneLine && !named && e.Optimized()
}
