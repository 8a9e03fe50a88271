package record

import (
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/probes"
)

// A tree decodes one root.
type tree struct {
	*record
	around *surroundings // of the text at hand, if it is a part or a buffer
	above  []place       // the values that the one at hand is inside

	budget  int  // the bytes of JSON that it may still make
	cut     bool // something did not fit
	sparing bool // the root is known not to fit, so a struct's field leaves room for the next
}

type place struct {
	addr uint64
	t    *gobin.Type
}

// maxNesting bounds the values inside one another.
const maxNesting = 200

func missing(t *gobin.Type, why *probes.Note) probes.Value {
	v := probes.Value{Unavailable: why}
	if t != nil {
		v.Type, v.Kind = t.Name, t.Kind.String()
	}
	return v
}

func hex(addr uint64) string { return "0x" + strconv.FormatUint(addr, 16) }

// value decodes an object, following up to depth pointers.
func (t *tree) value(o object, depth int) probes.Value {
	if why := t.schema.Redact.Value(o.t); why != nil {
		return missing(o.t, why)
	}
	room := roomFor(o.t)
	if !t.affords(room) || len(t.above) > maxNesting {
		return missing(o.t, tooBig)
	}
	t.budget -= room // so that the children leave enough for the value itself
	t.above = append(t.above, place{o.addr, o.t})
	v := missing(o.t, nil)
	known := t.known(o.t)
	depth += known.Lends
	if known.Contents == nil || !t.contentsOf(&v, o, known, depth) {
		v.Unavailable = t.fill(&v, o, depth)
		t.display(&v, o, known, depth)
	}
	t.above = t.above[:len(t.above)-1]
	t.budget += room
	return v
}

func (t *tree) fill(v *probes.Value, o object, depth int) *probes.Note {
	switch o.t.Kind {
	case reflect.String:
		return t.text(v, o, depth)
	case reflect.Slice:
		return t.slice(v, o, depth)
	case reflect.Array:
		v.Len = new(o.t.Len())
		return t.elements(v, o.part(o.t.Elem(), 0), depth)
	case reflect.Struct:
		return t.fields(v, o, depth)
	case reflect.Interface:
		return t.dynamic(v, o, depth)
	case reflect.Pointer, reflect.UnsafePointer, reflect.Map, reflect.Chan, reflect.Func:
		return t.reference(v, o, depth)
	case reflect.Invalid:
		return &probes.Note{Code: probes.NoDebugInfo, Reason: "the build does not describe its type"}
	default:
		text, why := t.scalar(o)
		if why == nil {
			v.Value = &text
		}
		return why
	}
}

func (t *tree) scalar(o object) (string, *probes.Note) {
	float := func(offset, size int64) (float64, *probes.Note) {
		bits, why := t.number(o, offset, size)
		if size == 4 {
			return float64(math.Float32frombits(uint32(bits))), why
		}
		return math.Float64frombits(bits), why
	}
	switch k := o.t.Kind; k {
	case reflect.Float32, reflect.Float64:
		size := map[reflect.Kind]int64{reflect.Float32: 4, reflect.Float64: 8}[k]
		f, why := float(0, size)
		return strconv.FormatFloat(f, 'g', -1, int(8*size)), why
	case reflect.Complex64, reflect.Complex128:
		half := map[reflect.Kind]int64{reflect.Complex64: 4, reflect.Complex128: 8}[k]
		re, why := float(0, half)
		im, why2 := float(half, half)
		if why == nil {
			why = why2
		}
		return strconv.FormatComplex(complex(re, im), 'g', -1, int(16*half)), why
	default:
	}
	n, why := t.integer(o)
	switch {
	case o.t.Kind == reflect.Bool && n > 1:
		return "", garbled
	case o.t.Kind == reflect.Bool:
		return strconv.FormatBool(n == 1), why
	case signed(o.t.Kind):
		return strconv.FormatInt(n, 10), why
	}
	return strconv.FormatUint(uint64(n), 10), why
}

func (t *tree) fields(v *probes.Value, o object, depth int) *probes.Note {
	fields := goruntime.Fields(o.t)
	var later reserve
	for _, f := range fields {
		later = later.plus(reserveFor(f))
	}
	if !t.affords(later.placeholders) {
		return tooBig
	}
	for _, f := range fields {
		later = later.minus(reserveFor(f))
		if f.Name == "_" {
			continue
		}
		kept := t.keepBack(later)
		field := t.field(o, f, depth)
		if field.Unavailable == notCopied && goruntime.Lookup(o.t).Copy != nil {
			field.Unavailable = internal
		}
		field.Name = f.Name
		t.adopt(v, field)
		t.budget += kept
	}
	return nil
}

func (t *tree) slice(v *probes.Value, o object, depth int) *probes.Note {
	addr, length, why := t.header(o)
	if capacity, unknown := t.number(o, 16, 8); unknown == nil && length >= 0 {
		if int64(capacity) < length {
			return garbled
		}
		v.Cap = new(int64(capacity))
	}
	if goruntime.IsBytes(o.t) {
		return t.text(v, o, depth)
	}
	if length >= 0 {
		v.Len = &length
	}
	switch v.Nil = why == nil && addr == 0; {
	case why != nil || length == 0:
		return why
	case depth == 0:
		return tooDeep
	}
	return t.elements(v, object{t: o.t.Elem(), addr: addr}, depth-1)
}

// elements decodes those of an array or a slice, up to the first that is missing whole.
func (t *tree) elements(v *probes.Value, first object, depth int) *probes.Note {
	if why := t.schema.Redact.Value(first.t); why != nil {
		return why
	}
	for i := range min(*v.Len, int64(t.schema.Limits.Items)) {
		element := first.part(first.t, i*first.t.Size)
		if element.bytes == nil && first.t.Size > 0 && t.memory(element.addr, 1) == nil {
			if i == 0 {
				return t.whyMissing(element.addr)
			}
			break
		}
		if !t.affords(roomFor(first.t)) {
			if i == 0 {
				return tooBig
			}
			break
		}
		t.adopt(v, t.element(element, i, depth))
	}
	v.Truncated = int64(len(v.Children)) < *v.Len
	return nil
}

func (t *tree) dynamic(v *probes.Value, o object, depth int) *probes.Note {
	held, why := t.held(o)
	switch {
	case held.t == nil:
		v.Nil = why == nil
		return why
	case why != nil:
		t.adopt(v, missing(held.t, why))
	case t.known(goruntime.Pointee(held.t)).Free:
		t.adopt(v, t.value(held, depth))
	case depth == 0:
		return &probes.Note{Code: tooDeep.Code, Reason: "it holds a " + held.t.Name + ", and " + tooDeep.Reason}
	default:
		t.adopt(v, t.value(held, depth-1))
	}
	return nil
}

// reference decodes the kinds that are one address.
func (t *tree) reference(v *probes.Value, o object, depth int) *probes.Note {
	addr, why := t.number(o, 0, 8)
	if v.Nil = why == nil && addr == 0; why != nil || v.Nil {
		if v.Nil && o.t.Kind == reflect.Map {
			v.Len = new(int64(0))
		}
		return why
	}
	if o.t.Kind == reflect.Func {
		return t.function(v, object{t: o.t, addr: addr})
	}
	switch v.Address = hex(addr); {
	case o.t.Kind == reflect.Map:
		return t.entries(v, object{t: o.t, addr: addr}, depth)
	case o.t.Kind == reflect.Chan:
		return t.channel(v, object{t: o.t, addr: addr})
	case o.t.Kind == reflect.UnsafePointer || o.t.Untyped:
		return nil
	case goruntime.Opaque(o.t):
		return &probes.Note{
			Code: probes.OptimizedOut, Reason: "this code serves every pointer type, and the dictionary that says which is not kept here",
		}
	}
	target := object{t: o.t.Elem(), addr: addr}
	if t.known(target.t).Free && (depth > 0 || t.memory(addr, 1) != nil) {
		depth++
	}
	switch {
	case t.schema.Redact.Type(target.t.Path):
		return redact.ByType
	case target.t.Size > 0 && slices.Contains(t.above, place{addr, target.t}):
		v.Cycle = true
	case depth == 0:
		return tooDeep
	case target.t.Size > 0 && target.t.Size <= capture.SmallBytes && t.memory(addr, 1) == nil:
		return t.whyMissing(addr)
	default:
		t.adopt(v, t.value(target, depth-1))
	}
	return nil
}

func (t *tree) function(v *probes.Value, closure object) *probes.Note {
	code, why := t.number(closure, 0, 8)
	if why != nil {
		return why
	}
	fn := t.schema.Binary.FuncAt(code - t.Bias)
	if fn == nil || fn.Entry != code-t.Bias {
		return garbled
	}
	v.Value = new(gobin.BaseName(fn.Name))
	return nil
}

func (t *tree) channel(v *probes.Value, header object) *probes.Note {
	c := t.schema.Runtime.Chan
	if c == nil {
		return &probes.Note{Code: probes.NoDebugInfo, Reason: "the build does not describe its channels"}
	}
	b, why := t.read(header, 0, c.Size)
	if why != nil {
		return why
	}
	length, capacity := le.Uint64(b[c.Len:]), le.Uint64(b[c.Cap:])
	if length > capacity || int64(capacity) < 0 {
		return garbled
	}
	if c.Timer != 0 && le.Uint64(b[c.Timer:]) != 0 {
		length, capacity = 0, 0 // Go hides the buffer of a timer's channel
	}
	v.Len, v.Cap, v.Closed = new(int64(length)), new(int64(capacity)), new(le.Uint32(b[c.Closed:]) != 0)
	return nil
}
