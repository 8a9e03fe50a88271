package record

import (
	"reflect"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// An object is a value of the target that is yet to be decoded: at an address,
// or in bytes of the block.
type object struct {
	t    *gobin.Type
	addr uint64

	bytes  []byte // of the whole root
	offset int64
	holes  []capture.Hole
}

func (o object) part(t *gobin.Type, offset int64) object {
	if o.t = t; o.bytes == nil {
		o.addr += uint64(offset)
	} else {
		o.offset += offset
	}
	return o
}

// member returns a field of a struct, or an object without a type.
func (o object) member(path ...string) object {
	offset, t := goruntime.Member(o.t, path...)
	return o.part(t, offset)
}

// read returns n bytes of an object, or why they are missing.
func (r *record) read(o object, offset, n int64) ([]byte, *probes.Note) {
	if o.t == nil {
		return nil, faulted
	}
	if o.bytes == nil {
		addr := o.addr + uint64(offset)
		if b := r.memory(addr, n); int64(len(b)) == n {
			return b, nil
		}
		return nil, r.whyMissing(addr)
	}
	offset += o.offset
	for _, h := range o.holes {
		if h.Offset < offset+n && offset < h.Offset+h.Size {
			return nil, h.Why
		}
	}
	if offset < 0 || offset+n > int64(len(o.bytes)) {
		return nil, faulted
	}
	return o.bytes[offset:][:n], nil
}

// number reads up to 8 bytes of an object, zero-extended.
func (r *record) number(o object, offset, n int64) (uint64, *probes.Note) {
	b, why := r.read(o, offset, n)
	var word [8]byte
	copy(word[:], b)
	return le.Uint64(word[:]), why
}

// integer reads an object of any integer kind, extended as its type says.
func (r *record) integer(o object) (int64, *probes.Note) {
	if o.t == nil || o.t.Size < 1 || o.t.Size > 8 {
		return 0, faulted
	}
	n, why := r.number(o, 0, o.t.Size)
	if unused := 64 - 8*o.t.Size; signed(o.t.Kind) {
		return int64(n<<unused) >> unused, why
	}
	return int64(n), why
}

func signed(k reflect.Kind) bool { return k >= reflect.Int && k <= reflect.Int64 }

var (
	garbled = &probes.Note{
		Code: probes.Unreadable, Reason: "what is there is no value of its type: it is not yet set, no longer live, or was changing",
	}
	onlyType  = &probes.Note{Code: probes.OptimizedOut, Reason: "the program only tests it against nil, and has kept no more than its type"}
	madeLater = &probes.Note{Code: probes.NoDebugInfo, Reason: "its type is not in the executable: reflect or a plugin made it"}
)

// maxLength is above the length of anything that fits in an address space.
const maxLength = 1 << 47

// header reads the address and the length of a string or a slice. A length
// of -1 is unknown; the length may be known when the address is not.
func (r *record) header(o object) (addr uint64, length int64, why *probes.Note) {
	n, why := r.number(o, 8, 8)
	if why != nil {
		return 0, -1, why
	}
	if int64(n) == capture.Changing {
		return 0, -1, changing
	}
	if int64(n) < 0 || n > maxLength && (o.t.Kind == reflect.String || o.t.Elem().Size > 0) {
		return 0, -1, garbled
	}
	if addr, why = r.number(o, 0, 8); why == nil && addr == 0 && n > 0 {
		return 0, -1, garbled
	}
	if why == nil && r.isTorn(o, addr, n) {
		return 0, -1, changing
	}
	return addr, int64(n), why
}

// isTorn reports whether the words of a header cannot all be of one assignment: its length is over its
// capacity, or it overruns what it points into.
func (r *record) isTorn(o object, addr, length uint64) bool {
	elementBytes := uint64(1)
	if o.t.Kind == reflect.Slice {
		elementBytes = uint64(o.t.Elem().Size)
		if capacity, why := r.number(o, goruntime.CapAt, goruntime.WordBytes); o.bytes == nil && why == nil && length > capacity {
			return true
		}
	}
	return r.overruns(addr, length, elementBytes)
}

// overruns reports whether some elements run past the end of a package-level variable, or of an allocation
// in a dump. Outside a dump, the hit itself has checked those that are in the heap.
func (r *record) overruns(addr, length, elementBytes uint64) bool {
	if length == 0 || elementBytes == 0 {
		return false
	}
	if r.isDump {
		if s := r.copyOf(addr); s != nil && s.bound != 0 {
			return addr >= s.bound || length > (s.bound-addr)/elementBytes
		}
	}
	end, isVariable := r.schema.Binary.VariableEnd(addr - r.Bias)
	return isVariable && length > (end-(addr-r.Bias))/elementBytes
}

// held returns what an interface holds, which has no type if it is nil. With a
// reason, the type may still be known.
func (r *record) held(o object) (object, *probes.Note) {
	descriptor, why := r.number(o, 0, 8)
	if why != nil || descriptor == 0 {
		return object{}, why
	}
	if data, _ := r.number(o, goruntime.DataAt, goruntime.WordBytes); int64(data) == capture.Changing {
		return object{}, changing
	}
	rt := r.schema.Runtime
	if !o.t.EmptyInterface() {
		if descriptor, why = r.number(object{t: o.t, addr: descriptor}, rt.ItabType, 8); why != nil {
			return object{}, why
		}
	}
	t, err := r.schema.Binary.TypeAt(descriptor - r.Bias)
	if err != nil {
		return object{}, madeLater
	}
	if data, _ := r.number(o, goruntime.DataAt, goruntime.WordBytes); int64(data) == capture.Lost {
		return object{t: t}, onlyType
	}
	if t.Direct {
		return o.part(t, 8), nil
	}
	addr, why := r.number(o, 8, 8)
	return object{t: t, addr: addr}, why
}
