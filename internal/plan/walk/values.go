package walk

import (
	"reflect"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
)

// A long slice or string is copied a piece at a time, and each piece queues the
// next behind what its own elements lead to. Take f(a, b []string), with ten
// thousand of each:
//
//	a[:50], b[:50], the text of a[:50], a[50:100], the text of b[:50], b[50:100], …
//
// Wherever the record fills up, both have whole elements to show. Copied in one
// go, the two arrays would fill it before any text.
const (
	pieceBytes    = capture.SmallBytes
	pieceElements = 50 // if they may lead to other memory
)

// value is the routine for the value of type t at RegAddr.
func (w *Walker) value(t *gobin.Type) vm.Label { return w.routine("value", t, (*Walker).copyValue) }

func (w *Walker) copyValue(t *gobin.Type) {
	switch {
	case t.Size <= 0:
	case t.Size > capture.SmallBytes:
		w.copyLarge(t, 0, 0)
	default:
		w.Scan(t, w.copyItem(vm.RegAddr, vm.Imm(t.Size)), 0)
	}
}

// values is the routine for RegCount values of type t at RegAddr.
func (w *Walker) values(t *gobin.Type) vm.Label { return w.routine("values", t, (*Walker).copyValues) }

func (w *Walker) copyValues(t *gobin.Type) {
	a := w.a
	if t.Size <= 0 {
		return
	}
	w.checkBeforeValues()
	perPiece := max(pieceBytes/t.Size, 1)
	if w.Refers(t) {
		perPiece = min(perPiece, pieceElements)
	}
	count := a.Calc(vm.OpMin, vm.RegCount, vm.Imm(perPiece))
	size := a.Calc(vm.OpMul, count, vm.Imm(t.Size))
	if t.Size > capture.SmallBytes {
		w.copyLarge(t, 0, 0)
	} else {
		at := w.copyItem(vm.RegAddr, size)
		if w.Refers(t) {
			element := a.New(at)
			a.For(element, a.Calc(vm.OpAdd, at, size), vm.Imm(t.Size), func(vm.Label) { w.Scan(t, element, 0) })
		}
	}
	w.queueRest(count, size)
}

// bytes is the routine for RegCount bytes at RegAddr.
func (w *Walker) bytes() vm.Label { return w.routine("bytes", nil, (*Walker).copyBytes) }

func (w *Walker) copyBytes(*gobin.Type) {
	w.checkBatch()
	size := w.a.Calc(vm.OpMin, vm.RegCount, vm.Imm(pieceBytes))
	w.a.Copy(vm.RegAddr, size, w.next)
	w.queueRest(size, size)
}

// queueRest queues the routine at hand again, if the piece that it has copied
// was not the last. The piece has count elements, and size bytes.
func (w *Walker) queueRest(count, size vm.Reg) {
	a := w.a
	a.If(vm.OpNe, vm.RegCount, count, func() {
		rest := a.Calc(vm.OpAdd, vm.RegAddr, size)
		w.follow(vm.FollowSequence, rest, a.Calc(vm.OpSub, vm.RegCount, count), vm.RegAux, w.current)
	})
}

// copyLarge copies and scans the large struct or array at RegAddr+offset. Of
// an array it takes only the first elements, and of a struct each run of small fields.
func (w *Walker) copyLarge(t *gobin.Type, offset int64, nesting int) {
	a := w.a
	if nesting > maxNesting {
		return
	}
	if t.Kind == reflect.Array {
		defer a.Scope()()
		count := a.New(vm.Imm(min(t.Len(), w.limit(t))))
		w.follow(vm.FollowSequence, a.New(vm.RegAddr.Plus(offset)), count, vm.RegZero, w.values(t.Elem()))
		return
	}
	for fields := t.Fields(); len(fields) > 0; {
		first, run := fields[0], smallRun(fields)
		if len(run) > 0 {
			w.copyFields(run, offset)
		} else if !w.redact.Name(first.Name) {
			w.copyLarge(first.Type, offset+first.Offset, nesting+1)
		}
		fields = fields[max(len(run), 1):]
	}
}

// smallRun returns as many of the first fields as can be copied in one piece.
func smallRun(fields []gobin.Field) []gobin.Field {
	for i, f := range fields {
		if f.Offset+f.Type.Size-fields[0].Offset > capture.SmallBytes {
			return fields[:i]
		}
	}
	return fields
}

func (w *Walker) copyFields(fields []gobin.Field, offset int64) {
	a := w.a
	defer a.Scope()()
	start, last := fields[0].Offset, fields[len(fields)-1]
	size := last.Offset + last.Type.Size - start
	at := w.copyItem(a.New(vm.RegAddr.Plus(offset+start)), vm.Imm(size))
	for _, f := range fields {
		if !w.redact.Name(f.Name) {
			w.Scan(f.Type, at, f.Offset-start)
		}
	}
}
