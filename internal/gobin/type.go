package gobin

import (
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/borescope/borescope/internal/gobin/dwarfmap"
	"github.com/borescope/borescope/internal/gobin/image"
)

// Type is a Go type. It is read from the runtime's descriptor where the build
// has one, and otherwise from DWARF, so that each type has one *Type. Its
// parts are resolved on first use. One that cannot be read has Kind Invalid.
//
// No type holds itself by value, and every field lies within its struct.
type Type struct {
	Name    string // as Go prints it: "*http.Request"
	Path    string // with whole import paths: "*net/http.Request"
	Kind    reflect.Kind
	Size    int64
	Runtime uint64 // the address of its descriptor, or 0
	// Untyped marks machine words whose Go type is unknown. Kind then says only how they are passed.
	Untyped bool
	// Direct says that an interface holds the value itself, and not its address. It is known only from a descriptor.
	Direct bool

	b         *Binary
	die       dwarfmap.Offset // if it has no descriptor
	resolved  atomic.Pointer[typeParts]
	constants atomic.Pointer[[]Const]
	asked     atomic.Pointer[askedMethod]
}

// Field is a field of a struct, or a variable that a closure captured.
type Field struct {
	Name     string
	Type     *Type
	Offset   int64
	Embedded bool
}

// MapLayout says where a group of a Swiss map, or a bucket of an older one,
// keeps its eight entries. It is zero if that cannot be known.
type MapLayout struct {
	Swiss                     bool
	GroupSize                 int64
	KeysOffset, KeyStride     int64
	ElemsOffset, ElemStride   int64
	OverflowOffset            int64 // in a bucket
	IndirectKey, IndirectElem bool  // the slot holds a pointer
}

type typeParts struct {
	elem, key     *Type
	length, align int64
	fields        []Field
	empty         bool
	layout        MapLayout
}

var (
	invalidType  = &Type{Name: "?", Path: "?"}
	invalidParts = &typeParts{elem: invalidType, key: invalidType, align: 1}
)

// Elem returns the element of a pointer, slice, array, map or channel.
func (t *Type) Elem() *Type { return t.parts().elem }

// Key returns a map's key.
func (t *Type) Key() *Type { return t.parts().key }

// Len returns an array's length.
func (t *Type) Len() int64 { return t.parts().length }

// Fields returns a struct's fields.
func (t *Type) Fields() []Field { return t.parts().fields }

// EmptyInterface reports whether an interface has no methods, and so holds a type and not an itab.
func (t *Type) EmptyInterface() bool { return t.parts().empty }

// Map returns a map's layout.
func (t *Type) Map() MapLayout { return t.parts().layout }

func (t *Type) String() string { return t.Name }

func (t *Type) parts() *typeParts {
	if p := t.resolved.Load(); p != nil {
		return p
	}
	if t.b == nil {
		return invalidParts
	}
	p, err := get(t.b, t.load)
	if err != nil {
		return invalidParts
	}
	return p
}

// Limits on a type.
const (
	maxTypeDepth = 200
	maxFields    = 1 << 16
	maxTypeSize  = 1 << 48
	maxTypeName  = 1 << 16
)

// load is parts for those who hold the lock.
func (t *Type) load() *typeParts { return t.loadWithin(0) }

func (t *Type) loadWithin(depth int) *typeParts {
	if p := t.resolved.Load(); p != nil {
		return p
	}
	if t.b == nil {
		return invalidParts
	}
	if depth > maxTypeDepth {
		image.Failf("the type %s holds itself", t.Name)
	}
	p := &typeParts{align: min(max(t.Size, 1), 8)}
	if t.Runtime != 0 {
		t.b.descriptorParts(t, p, depth)
	} else {
		t.b.dwarfParts(t, p, depth)
	}
	switch t.Kind {
	case reflect.Complex64:
		p.align = 4
	case reflect.Array:
		if p.align = p.elem.loadWithin(depth + 1).align; p.length < 0 || p.elem.Size > 0 && p.length > t.Size/p.elem.Size {
			image.Failf("the elements of %s do not fit it", t.Name)
		}
	case reflect.Struct:
		p.align = 1
		for _, f := range p.fields {
			if f.Offset < 0 || f.Offset > t.Size-f.Type.Size {
				image.Failf("the field %s lies outside %s", f.Name, t.Name)
			}
			p.align = max(p.align, f.Type.alignWithin(depth+1))
		}
	default:
	}
	if err := t.b.unchanged(); err != nil {
		image.Fail(err)
	}
	t.resolved.Store(p)
	return p
}

// alignWithin resolves no more than what is held by value.
func (t *Type) alignWithin(depth int) int64 {
	switch t.Kind {
	case reflect.Struct, reflect.Array, reflect.Complex64:
		return t.loadWithin(depth).align
	default:
		return min(max(t.Size, 1), 8)
	}
}

// kindSizes has 0 for arrays and structs.
var kindSizes = [...]int64{
	reflect.Bool: 1, reflect.Int: 8, reflect.Int8: 1, reflect.Int16: 2, reflect.Int32: 4, reflect.Int64: 8,
	reflect.Uint: 8, reflect.Uint8: 1, reflect.Uint16: 2, reflect.Uint32: 4, reflect.Uint64: 8, reflect.Uintptr: 8,
	reflect.Float32: 4, reflect.Float64: 8, reflect.Complex64: 8, reflect.Complex128: 16,
	reflect.Chan: 8, reflect.Func: 8, reflect.Interface: 16, reflect.Map: 8, reflect.Pointer: 8,
	reflect.Slice: 24, reflect.String: 16, reflect.UnsafePointer: 8,
}

func (t *Type) plausible() bool {
	return t.Kind != reflect.Invalid && int(t.Kind) < len(kindSizes) && t.Size >= 0 && t.Size < maxTypeSize &&
		(kindSizes[t.Kind] == 0 || kindSizes[t.Kind] == t.Size)
}

func (p *typeParts) field(names ...string) *Field {
	if i := slices.IndexFunc(p.fields, func(f Field) bool { return slices.Contains(names, f.Name) }); i >= 0 {
		return &p.fields[i]
	}
	return nil
}

// mapLayout tells layouts apart by the fields of the group or bucket, since GOEXPERIMENT changes them too.
func mapLayout(p *typeParts, group *Type, depth int) MapLayout {
	const slots, maxInline = 8, 128
	g := group.loadWithin(depth + 1)
	l := MapLayout{
		Swiss: g.field("ctrl") != nil, GroupSize: group.Size,
		IndirectKey: p.key.Size > maxInline, IndirectElem: p.elem.Size > maxInline,
	}
	if overflow := g.field("overflow"); overflow != nil {
		l.OverflowOffset = overflow.Offset
	}
	if keys, elems := g.field("keys"), g.field("elems", "values"); keys != nil && elems != nil {
		l.KeysOffset, l.KeyStride = keys.Offset, keys.Type.Size/slots
		l.ElemsOffset, l.ElemStride = elems.Offset, elems.Type.Size/slots
		return l
	}
	if pairs := g.field("slots"); pairs != nil && pairs.Type.Kind == reflect.Array {
		pair := pairs.Type.load().elem
		if key, elem := pair.load().field("key"), pair.load().field("elem"); key != nil && elem != nil {
			l.KeysOffset, l.KeyStride = pairs.Offset+key.Offset, pair.Size
			l.ElemsOffset, l.ElemStride = pairs.Offset+elem.Offset, pair.Size
			return l
		}
	}
	return MapLayout{}
}
