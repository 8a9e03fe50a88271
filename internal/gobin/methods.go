package gobin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Method is a method of a type that has a descriptor.
type Method struct {
	// Entry is the code that an interface calls, with its data word as the
	// receiver. It is 0 if the linker saw that no interface can, and dropped it.
	Entry uint64
	// Params and Results are known if there is an Entry.
	Params, Results []*Type
}

// methodEntryAt is where a method's record has the offset of that code.
const methodEntryAt = 8

// askedMethod is a list of the answers that Method has given for a type. Callers ask for few names.
type askedMethod struct {
	Method
	name  string
	found bool
	next  *askedMethod
}

// Method looks a method up by its name.
func (t *Type) Method(name string) (m Method, found bool) {
	if t.b == nil || t.Runtime == 0 || t.Kind == reflect.Interface {
		return m, false
	}
	for asked := t.asked.Load(); asked != nil; asked = asked.next {
		if asked.name == name {
			return asked.Method, asked.found
		}
	}
	b := t.b
	found, err := get(b, func() bool {
		at := b.methodRecord(t, name)
		if at == 0 {
			return false
		}
		var typed bool
		m.Params, m.Results, typed = b.methodType(t, name)
		if offset := int32(b.image.Uint32(at + methodEntryAt)); typed && offset >= 0 {
			m.Entry = b.table.TextAddr(uint32(offset))
		}
		return true
	})
	if err != nil {
		return Method{}, false
	}
	t.asked.Store(&askedMethod{m, name, found, t.asked.Load()})
	return m, found
}

func (b *Binary) isDirect(descriptor uint64) bool {
	if b.GoMinor < 26 {
		return b.image.At(descriptor, descHeader)[descKind]&flagDirect != 0
	}
	return b.hasFlag(descriptor, flagDirect)
}

func (b *Binary) methodRecord(t *Type, name string) uint64 {
	for at := range b.methods(t) {
		if string(b.nameAt(at)) == name {
			return at
		}
	}
	return 0
}

// MethodNames returns those of an interface, in the order of an itab's slots.
func (t *Type) MethodNames() []string {
	if t.b == nil {
		return nil
	}
	names, _ := get(t.b, func() (names []string) {
		for at := range t.b.methods(t) {
			names = append(names, string(t.b.nameAt(at)))
		}
		return names
	})
	return names
}

// MethodResult returns that of an interface's method, or nil unless it takes nothing and has one.
func (t *Type) MethodResult(name string) *Type {
	if t.b == nil {
		return nil
	}
	result, _ := get(t.b, func() *Type {
		if params, results, _ := t.b.methodType(t, name); len(params) == 0 && len(results) == 1 {
			return results[0]
		}
		return nil
	})
	return result
}

// PointersNamed returns the pointers to the named types whose Name starts with a prefix.
func (b *Binary) PointersNamed(prefix string) []*Type {
	pointerPrefix := []byte("*" + prefix)
	return b.pointers("prefix "+prefix, func(pointer uint64) bool {
		return bytes.HasPrefix(b.nameAt(pointer+descName), pointerPrefix)
	})
}

// PointersTo returns the pointers to the types that have some names, without a package or type arguments.
func (b *Binary) PointersTo(names map[string]bool) []*Type {
	return b.pointers("names "+strings.Join(slices.Sorted(maps.Keys(names)), " "), func(pointer uint64) bool {
		name, _, _ := bytes.Cut(b.nameAt(pointer+descName), []byte("["))
		return names[string(name[bytes.LastIndexByte(name, '.')+1:])]
	})
}

// PointersWithMethod returns the pointer types that have a method.
func (b *Binary) PointersWithMethod(name string) []*Type {
	return b.pointers("method "+name, func(pointer uint64) bool {
		return b.methodRecord(&Type{Runtime: pointer, Kind: reflect.Pointer}, name) != 0
	})
}

// maxSearches bounds the answers that are kept, since users' expressions have a say in the questions.
const maxSearches = 256

// pointers goes by the types that the linker lists, among which is a pointer to every named
// type. That takes longer than the rest of a plan, so the answer to a question is kept.
func (b *Binary) pointers(question string, wanted func(pointer uint64) bool) []*Type {
	types, _ := get(b, func() []*Type {
		types, known := b.pointerSearches[question]
		if known {
			return types
		}
		for addr := range b.linkedTypes() {
			if b.kindAt(addr) == reflect.Pointer && wanted(addr) {
				types = append(types, b.typeAt(addr, 0))
			}
		}
		if b.pointerSearches == nil || len(b.pointerSearches) == maxSearches {
			b.pointerSearches = map[string][]*Type{}
		}
		b.pointerSearches[question] = types
		return types
	})
	return slices.Clone(types)
}

// Mapped reports whether an address is in the executable's own code or data,
// and whether what is there stays as the file has it.
func (b *Binary) Mapped(addr uint64) (mapped, constant bool) {
	for i := range b.image.Sections {
		s := &b.image.Sections[i]
		if flags := elf.SectionFlag(s.Flags); flags&elf.SHF_ALLOC != 0 && flags&elf.SHF_TLS == 0 && addr-s.Addr < s.Size {
			onlyRelocated := strings.HasPrefix(s.Name, ".data.rel.ro") || addr >= b.table.Types && addr < b.table.TypesEnd
			return true, flags&elf.SHF_WRITE == 0 || onlyRelocated
		}
	}
	return false, false
}

// Tag returns that of a struct's field, which is known only from a descriptor.
func (t *Type) Tag(field string) (tag string, known bool) {
	const hasTag = 1 << 1 // among a name's flags. The tag then follows the name, with a length of its own
	i := slices.IndexFunc(t.Fields(), func(f Field) bool { return f.Name == field })
	if i < 0 || t.Runtime == 0 {
		return "", false
	}
	b := t.b
	tag, err := get(b, func() string {
		name := b.image.Pointer(b.image.Pointer(t.Runtime+descMembers) + uint64(i)*fieldSize + fieldName)
		text, flags := b.name(name)
		if flags&hasTag == 0 {
			return ""
		}
		// A name is read from its flags, so the tag is read from the byte before its length.
		text, _ = b.name(name + uint64(len(binary.AppendUvarint(nil, uint64(len(text))))+len(text)))
		return string(text)
	})
	return tag, err == nil
}
