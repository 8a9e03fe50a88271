package gobin

import (
	"encoding/binary"
	"fmt"
	"iter"
	"reflect"
	"strings"

	"github.com/borescope/borescope/internal/gobin/image"
	"github.com/borescope/borescope/internal/goname"
)

// Offsets in abi.Type and in the descriptors that start with it. They are the same from Go 1.18 to 1.27.
const (
	descSize     = 0
	descPtrBytes = 8
	descFlags    = 20
	descKind     = 23
	descName     = 40
	descPointer  = 44
	descHeader   = 48

	descElem     = descHeader // of a pointer, slice, array or channel; a map's key
	descArrayLen = descHeader + 16
	descMapElem  = descHeader + 8
	descMapGroup = descHeader + 16
	descMembers  = descHeader + 8 // a slice: a struct's fields, or an interface's methods

	fieldName, fieldType, fieldOffset, fieldSize = 0, 8, 16, 24
	uncommonSize, methodSize                     = 16, 16

	kindMask      = 1<<5 - 1
	flagUncommon  = 1 << 0
	flagExtraStar = 1 << 1
	flagNamed     = 1 << 2
	flagDirect    = 1 << 5 // in the kind before Go 1.26, and among the flags since
	nameEmbedded  = 1 << 3
)

// TypeAt returns the type whose runtime descriptor is at addr. Those that
// reflect makes at run time are not in the file.
func (b *Binary) TypeAt(addr uint64) (*Type, error) {
	if t, ok := b.types.Load(addr); ok {
		return t.(*Type), nil
	}
	if !b.isDescriptor(addr) {
		return nil, fmt.Errorf("the build has no type at %#x", addr)
	}
	return get(b, func() *Type { return b.typeAt(addr, 0) })
}

func (b *Binary) isDescriptor(addr uint64) bool {
	return addr >= b.table.Types && addr < b.table.TypesEnd && addr%8 == 0
}

func (b *Binary) typeAt(addr uint64, depth int) *Type {
	if t, ok := b.types.Load(addr); ok {
		return t.(*Type)
	}
	if !b.isDescriptor(addr) || depth > maxTypeDepth {
		image.Failf("it has no type at %#x", addr)
	}
	t := &Type{Name: b.descriptorName(addr), Kind: b.kindAt(addr), Size: int64(b.image.Uint64(addr + descSize)), Runtime: addr, b: b}
	if !t.plausible() {
		image.Failf("it has no type at %#x", addr)
	}
	t.Direct = b.isDirect(addr)
	if t.Path = b.descriptorPath(t, depth); t.Path == t.Name || len(t.Path) > maxTypeName {
		t.Path = t.Name
	}
	if err := b.unchanged(); err != nil {
		image.Fail(err)
	}
	b.charge(&b.typeBytes, len(t.Name)+len(t.Path)+entrySize, "types")
	b.types.Store(addr, t)
	return t
}

func (b *Binary) kindAt(addr uint64) reflect.Kind {
	return reflect.Kind(b.image.At(addr, descHeader)[descKind] & kindMask)
}

func (b *Binary) hasFlag(addr uint64, flag byte) bool {
	return b.image.At(addr, descHeader)[descFlags]&flag != 0
}

// name reads an abi.Name.
func (b *Binary) name(addr uint64) (text []byte, flags byte) {
	data := b.image.From(addr)
	size, n := binary.Uvarint(data[1:])
	return data[1+n:][:min(size, maxTypeName)], data[0]
}

// nameAt reads the name whose offset lies at addr.
func (b *Binary) nameAt(addr uint64) []byte {
	off := b.image.Uint32(addr)
	if off == 0 {
		return nil
	}
	text, _ := b.name(b.table.Types + uint64(off))
	return text
}

func (b *Binary) descriptorName(addr uint64) string {
	name := b.nameAt(addr + descName)
	if b.hasFlag(addr, flagExtraStar) {
		name = name[1:]
	}
	return string(name)
}

func (b *Binary) descriptorPath(t *Type, depth int) string {
	addr := t.Runtime
	if b.hasFlag(addr, flagNamed) {
		_, name, qualified := strings.Cut(t.Name, ".")
		if !qualified || !b.hasFlag(addr, flagUncommon) || strings.HasPrefix(t.Name, "go.shape.") {
			return t.Name
		}
		return goname.Unescape(string(b.nameAt(addr+b.baseSize(t.Kind))) + "." + name)
	}
	part := func(off uint64) *Type { return b.typeAt(b.image.Pointer(addr+off), depth+1) }
	switch t.Kind {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Chan:
		elem := part(descElem)
		if prefix, ok := strings.CutSuffix(t.Name, elem.Name); ok {
			return prefix + elem.Path
		}
	case reflect.Map:
		return "map[" + part(descElem).Path + "]" + part(descMapElem).Path
	default:
	}
	return t.Name
}

// baseSize returns the size of a kind's descriptor, which the uncommon part follows.
func (b *Binary) baseSize(kind reflect.Kind) uint64 {
	switch kind {
	case reflect.Pointer, reflect.Slice, reflect.Func:
		return descHeader + 8
	case reflect.Chan:
		return descHeader + 16
	case reflect.Array:
		return descHeader + 24
	case reflect.Struct, reflect.Interface:
		return descHeader + 32
	case reflect.Map:
		if b.GoMinor >= 27 {
			return descHeader + 88
		} else if b.swissMaps() {
			return descHeader + 64
		}
		return descHeader + 40
	default:
		return descHeader
	}
}

func (b *Binary) swissMaps() bool {
	return b.GoMinor >= 24 && !strings.Contains(b.GoVersion, "noswissmap")
}

func (b *Binary) descriptorParts(t *Type, p *typeParts, depth int) {
	addr := t.Runtime
	part := func(at uint64) *Type { return b.typeAt(b.image.Pointer(at), 0) }
	switch t.Kind {
	case reflect.Pointer, reflect.Slice, reflect.Chan:
		p.elem = part(addr + descElem)
	case reflect.Array:
		p.elem, p.length = part(addr+descElem), int64(b.image.Uint64(addr+descArrayLen))
	case reflect.Map:
		p.key, p.elem = part(addr+descElem), part(addr+descMapElem)
		p.layout = mapLayout(p, part(addr+descMapGroup), depth)
	case reflect.Interface:
		p.empty = b.image.Uint64(addr+descMembers+8) == 0
	case reflect.Struct:
		n := b.image.Uint64(addr + descMembers + 8)
		if n > maxFields {
			image.Failf("the type %s has %d fields", t.Name, n)
		}
		p.fields = make([]Field, n)
		for i := range n {
			at := b.image.Pointer(addr+descMembers) + i*fieldSize
			name, flags := b.name(b.image.Pointer(at + fieldName))
			f := Field{
				string(name[:min(len(name), 1024)]), part(at + fieldType), int64(b.image.Uint64(at + fieldOffset)), flags&nameEmbedded != 0,
			}
			if b.GoMinor < 19 {
				f.Offset, f.Embedded = f.Offset>>1, f.Offset&1 != 0
			}
			b.charge(&b.typeBytes, len(f.Name)+entrySize, "types")
			p.fields[i] = f
		}
	default:
	}
}

// methods yields the address of each method's record, which starts with its name.
func (b *Binary) methods(t *Type) iter.Seq[uint64] {
	var first, count, size uint64
	switch {
	case t.Runtime == 0:
	case t.Kind == reflect.Interface:
		if count, size = uint64(b.image.Uint16(t.Runtime+descMembers+8)), 8; count > 0 {
			first = b.image.Pointer(t.Runtime + descMembers)
		}
	case b.hasFlag(t.Runtime, flagUncommon):
		uncommon := t.Runtime + b.baseSize(t.Kind)
		first, count, size = uncommon+uint64(b.image.Uint32(uncommon+8)), uint64(b.image.Uint16(uncommon+4)), methodSize
	}
	return func(yield func(uint64) bool) {
		for i := range count {
			if !yield(first + i*size) {
				return
			}
		}
	}
}

// MissingMethod names a method of an interface that t lacks, or returns "".
func (b *Binary) MissingMethod(t, iface *Type) string {
	name, _ := get(b, func() string {
		has := map[string]bool{}
		for at := range b.methods(t) {
			has[string(b.nameAt(at))] = true
		}
		for at := range b.methods(iface) {
			if name := string(b.nameAt(at)); !has[name] {
				return name
			}
		}
		return ""
	})
	return name
}

// HasMethod reports whether a type's descriptor lists a method.
func (b *Binary) HasMethod(t *Type, name string) bool {
	has, _ := get(b, func() bool {
		for at := range b.methods(t) {
			if string(b.nameAt(at)) == name {
				return true
			}
		}
		return false
	})
	return has
}

// methodType returns the parameters and results of a method, if the linker kept its type.
func (b *Binary) methodType(receiver *Type, method string) (params, results []*Type, ok bool) {
	for at := range b.methods(receiver) {
		off := int32(b.image.Uint32(at + 4))
		if string(b.nameAt(at)) != method || off <= 0 {
			continue
		}
		params, results = b.funcType(b.table.Types + uint64(off))
		return params, results, true
	}
	return nil, nil, false
}

func (b *Binary) funcType(addr uint64) (params, results []*Type) {
	in, out := b.arity(addr)
	list := addr + b.baseSize(reflect.Func)
	if b.hasFlag(addr, flagUncommon) {
		list += uncommonSize
	}
	types := make([]*Type, in+out)
	for j := range in + out {
		types[j] = b.typeAt(b.image.Pointer(list+8*j), 0)
	}
	return types[:in], types[in:]
}

func (b *Binary) arity(funcType uint64) (in, out uint64) {
	const variadic = 1 << 15
	return uint64(b.image.Uint16(funcType + descHeader)), uint64(b.image.Uint16(funcType+descHeader+2) &^ variadic)
}
