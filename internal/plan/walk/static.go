package walk

import (
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/redact"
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

// bytesLimit is at least all of a net.IP or a label, and also serves for other elements
// of one byte.
func (w *Walker) bytesLimit() int { return max(w.limits.String, w.limits.Items, redact.LabelBytes) }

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
		refers := func(f gobin.Field) bool { return w.Refers(f.Type) }
		w.refers[t] = w.known(t).Copy != nil || slices.ContainsFunc(goruntime.Fields(t), refers)
	}
	return w.refers[t]
}

// HasHeader reports whether a value of type t has a string, a slice or an interface in its own bytes.
func HasHeader(t *gobin.Type) bool {
	switch t.Kind {
	case reflect.String, reflect.Slice, reflect.Interface:
		return true
	case reflect.Array:
		return t.Len() > 0 && HasHeader(t.Elem())
	case reflect.Struct:
		return slices.ContainsFunc(t.Fields(), func(f gobin.Field) bool { return f.Type.Size > 0 && HasHeader(f.Type) })
	default:
		return false
	}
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
	switch known := w.known(t); {
	case known.Copy != nil:
		w.lending(known.Lends, func() { known.Copy(copier{w, t, at, known.Name}) })
	case known.Lends > 0:
		w.lending(known.Lends, func() { w.scanByKind(t, at) })
	default:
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
		w.scanInterface(w.interfaceRoutine(t), at.base, at.offset)
	case reflect.Map:
		w.a.Follow(vm.FollowPointer, at.base, at.offset, 0, vm.RegZero, w.routine("map", t, (*Walker).staticMap))
	case reflect.Pointer, reflect.Slice:
		w.scanReference(t, at)
	case reflect.Array:
		w.scanArray(t, at)
	case reflect.Struct:
		w.scanStruct(t, at)
	}
}

// scanReference scans a pointer or a slice.
func (w *Walker) scanReference(t *gobin.Type, at place) {
	if goruntime.Opaque(t) || t.Elem().Size == 0 || w.redact.Type(t.Elem().Path) {
		return
	}
	if t.Kind == reflect.Pointer && w.known(t.Elem()).Free {
		w.a.Follow(vm.FollowPointer, at.base, at.offset, 0, vm.RegZero, w.value(t.Elem()))
		return
	}
	w.deeper(func() {
		if t.Kind == reflect.Slice {
			w.scanSequence(at.base, at.offset, vm.Imm(t.Elem().Size))
			how := vm.FollowSequence | vm.FollowDeeper
			w.a.Follow(how, at.base, at.offset, w.limit(t), vm.RegZero, w.values(t.Elem()))
		} else {
			w.a.Follow(vm.FollowPointer|vm.FollowDeeper, at.base, at.offset, 0, vm.RegZero, w.value(t.Elem()))
		}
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
	for _, f := range goruntime.Fields(t) {
		if w.Refers(f.Type) && !w.redact.Name(f.Name) {
			w.scan(f.Type, at.inside(f.Offset))
		}
	}
}
