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
		var copies []int64
		for entry := range b.dwarf().Children(fn) {
			e := b.origin(entry)
			name, addressed := strings.CutPrefix(string(e.Name), "&")
			if e.ClosureOffset <= 0 || temporary(name) {
				continue
			}
			field := Field{Name: string(e.Name), Type: b.typeOf(e.Type), Offset: e.ClosureOffset}
			if addressed && field.Type.Kind == reflect.Pointer && b.copied(b.body(f.index), entry, field) {
				field.Name, field.Type = name, field.Type.load().elem
				copies = append(copies, field.Offset)
			}
			fields = append(fields, field)
		}
		slices.SortStableFunc(fields, func(a, b Field) int { return int(a.Offset - b.Offset) })
		fields = slices.CompactFunc(fields, func(a, b Field) bool { return a.Offset == b.Offset })
		return b.withoutUnread(b.body(f.index), fields, copies)
	})
}

// withoutUnread drops the supposed copies that the code never reads. Where all
// its uses were optimised away, a pointer to a variable looks just like one.
func (b *Binary) withoutUnread(y *Body, fields []Field, copies []int64) (kept []Field) {
	if len(copies) == 0 {
		return fields
	}
	uses := b.contextUses(y)
	for i, field := range fields {
		end := field.Offset + field.Type.Size
		overlapsNext := i+1 < len(fields) && fields[i+1].Offset < end
		read := slices.ContainsFunc(uses, func(at int64) bool { return field.Offset <= at && at < end })
		if !slices.Contains(copies, field.Offset) || read && !overlapsNext {
			kept = append(kept, field)
		}
	}
	return kept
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
