package gobin

import (
	"bytes"
	"debug/elf"
	"reflect"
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

// TypesNamed returns the named types whose Name starts with a prefix, and that have descriptors.
func (b *Binary) TypesNamed(prefix string) []*Type {
	pointerPrefix := []byte("*" + prefix)
	return b.namedTypes(func(pointer uint64) bool { return bytes.HasPrefix(b.nameAt(pointer+descName), pointerPrefix) })
}

// TypesWithMethod returns the types T for which *T has a method, and that have descriptors.
func (b *Binary) TypesWithMethod(name string) []*Type {
	return b.namedTypes(func(pointer uint64) bool {
		return b.methodRecord(&Type{Runtime: pointer, Kind: reflect.Pointer}, name) != 0
	})
}

// namedTypes goes by the pointer types that the linker lists, among which is one to every named type.
func (b *Binary) namedTypes(wanted func(pointer uint64) bool) []*Type {
	types, _ := get(b, func() (types []*Type) {
		for addr := range b.linkedTypes() {
			if b.kindAt(addr) == reflect.Pointer && wanted(addr) {
				types = append(types, b.typeAt(b.image.Pointer(addr+descElem), 0))
			}
		}
		return types
	})
	return types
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
