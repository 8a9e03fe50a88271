package walk

import (
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// maxNesting bounds structs and arrays within each other.
const maxNesting = 16

// limit is how many of a slice's or an array's elements are copied.
func (w *Walker) limit(t *gobin.Type) int64 {
	if goruntime.IsBytes(t) {
		return int64(w.bytesLimit())
	}
	return int64(w.limits.Items)
}

// bytesLimit is at least all of a net.IP, and also serves for other elements
// of one byte.
func (w *Walker) bytesLimit() int { return max(w.limits.String, w.limits.Items, 16) }

// Refers reports whether a value of type t can lead to other memory.
func (w *Walker) Refers(t *gobin.Type) bool {
	switch t.Kind {
	case reflect.String, reflect.Slice, reflect.Pointer, reflect.Map, reflect.Chan, reflect.Func, reflect.Interface:
		return true
	case reflect.Array, reflect.Struct:
	default:
		return false
	}
	if refers, cached := w.refers[t]; cached {
		return refers
	}
	w.refers[t] = false // a malformed type may contain itself
	if t.Kind == reflect.Array {
		w.refers[t] = t.Len() > 0 && w.Refers(t.Elem())
	} else {
		w.refers[t] = slices.ContainsFunc(goruntime.Fields(t), func(f gobin.Field) bool { return w.Refers(f.Type) })
	}
	return w.refers[t]
}

// A place is where a value is in scratch memory: at base+offset, inside so many structs and arrays.
type place struct {
	base    vm.Reg
	offset  int64
	nesting int
}

func (p place) inside(offset int64) place { return place{p.base, p.offset + offset, p.nesting + 1} }

// Scan queues what the value of type t at base+offset in scratch memory leads to.
func (w *Walker) Scan(t *gobin.Type, base vm.Reg, offset int64) {
	w.scan(t, place{base: base, offset: offset})
}

func (w *Walker) scan(t *gobin.Type, at place) {
	inReach := at.nesting <= maxNesting && at.offset >= 0 && at.offset <= vm.ItemBytes
	if !inReach || !w.Refers(t) || w.redact.Type(t.Path) {
		return
	}
	known := goruntime.Lookup(t)
	w.scanNeeds(known, t, at)
	if !isNeeded(known, "") {
		w.scanByKind(t, at)
	}
}

func (w *Walker) scanByKind(t *gobin.Type, at place) {
	switch t.Kind {
	case reflect.String:
		w.scanString(at.base, at.offset)
	case reflect.Func:
		w.scanFunc(at.base, at.offset)
	case reflect.Chan:
		w.scanChan(at.base, at.offset)
	case reflect.Interface:
		w.scanInterface(t.EmptyInterface(), at.base, at.offset)
	case reflect.Map:
		w.a.Follow(vm.FollowPointer, at.base, at.offset, 0, vm.RegZero, w.routine("map", t, (*Walker).staticMap))
	case reflect.Pointer:
		w.scanReference(vm.FollowPointer, t, at)
	case reflect.Slice:
		w.scanReference(vm.FollowSequence, t, at)
	case reflect.Array:
		w.scanArray(t, at)
	case reflect.Struct:
		w.scanStruct(t, at)
	}
}

// scanReference scans a pointer or a slice.
func (w *Walker) scanReference(how vm.Follow, t *gobin.Type, at place) {
	if goruntime.Opaque(t) || t.Elem().Size == 0 || w.redact.Type(t.Elem().Path) {
		return
	}
	w.deeper(func() {
		w.a.Follow(how|vm.FollowDeeper, at.base, at.offset, w.limit(t), vm.RegZero, w.values(t.Elem()))
	})
}

func (w *Walker) scanArray(t *gobin.Type, at place) {
	a, elem := w.a, t.Elem()
	defer a.Scope()()
	element := a.New(at.base.Plus(at.offset))
	end := a.New(element.Plus(min(t.Len(), w.limit(t)) * elem.Size))
	a.For(element, end, vm.Imm(elem.Size), func(vm.Label) {
		w.scan(elem, place{base: element, nesting: at.nesting + 1})
	})
}

func (w *Walker) scanStruct(t *gobin.Type, at place) {
	known := goruntime.Lookup(t)
	for _, f := range goruntime.Fields(t) {
		if w.Refers(f.Type) && !w.redact.Name(f.Name) && !isNeeded(known, f.Name) {
			w.scan(f.Type, at.inside(f.Offset))
		}
	}
}

// values is the routine for RegCount values of type t at RegAddr.
func (w *Walker) values(t *gobin.Type) vm.Label {
	return w.routine("values", t, func(w *Walker, t *gobin.Type) {
		a := w.a
		if t.Size <= 0 {
			return
		}
		if t.Size > capture.SmallBytes {
			end := a.Calc(vm.OpMul, vm.RegCount, vm.Imm(t.Size))
			a.Do(vm.OpAdd, end, end, vm.RegAddr)
			a.For(vm.RegAddr, end, vm.Imm(t.Size), func(vm.Label) { w.copyLarge(t, 0, 0) })
			return
		}
		size := a.Calc(vm.OpMin, vm.RegCount, vm.Imm(vm.ItemBytes/t.Size))
		a.Do(vm.OpMul, size, size, vm.Imm(t.Size))
		at := a.Copy(vm.RegAddr, size, w.next)
		if w.Refers(t) {
			a.For(at, a.Calc(vm.OpAdd, at, size), vm.Imm(t.Size), func(vm.Label) { w.Scan(t, at, 0) })
		}
	})
}

// copyLarge copies and scans the large struct or array at RegAddr+offset.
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
		first := fields[0]
		if first.Type.Size > capture.SmallBytes {
			if !w.redact.Name(first.Name) {
				w.copyLarge(first.Type, offset+first.Offset, nesting+1)
			}
			fields = fields[1:]
			continue
		}
		n := 1
		for n < len(fields) && fields[n].Offset+fields[n].Type.Size-first.Offset <= capture.SmallBytes {
			n++
		}
		w.copyFields(fields[:n], offset)
		fields = fields[n:]
	}
}

func (w *Walker) copyFields(fields []gobin.Field, offset int64) {
	defer w.a.Scope()()
	start, last := fields[0].Offset, fields[len(fields)-1]
	at := w.a.Copy(w.a.New(vm.RegAddr.Plus(offset+start)), vm.Imm(last.Offset+last.Type.Size-start), w.next)
	for _, f := range fields {
		if !w.redact.Name(f.Name) {
			w.Scan(f.Type, at, f.Offset-start)
		}
	}
}
