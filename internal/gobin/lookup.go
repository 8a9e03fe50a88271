package gobin

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin/dwarfmap"
	"github.com/borescope/borescope/internal/goname"
)

// ErrNoType means that a build has no type of that name.
var ErrNoType = errors.New("no such type in the build")

// LookupType finds a type by its Path, such as "*io/fs.PathError".
func (b *Binary) LookupType(name string) (*Type, error) {
	t, err := get(b, func() *Type { return b.lookupType(goname.Unescape(name)) })
	if t == nil && err == nil {
		return nil, fmt.Errorf("%s: %w", name, ErrNoType)
	}
	return t, err
}

func (b *Binary) lookupType(name string) *Type {
	var fromDWARF *Type
	if b.debugImage != nil {
		if e := b.namedType(name); e != nil {
			if fromDWARF = b.typeOf(e.Offset); fromDWARF.Runtime != 0 {
				return fromDWARF
			}
		}
	}
	if t := b.lookupDescriptor(name); t != nil {
		return t
	}
	return fromDWARF
}

func (b *Binary) namedType(name string) *dwarfmap.Entry {
	for e := range b.dwarf().Named(name) {
		if e.Tag != dwarf.TagVariable && e.Tag != dwarf.TagConstant {
			return e
		}
	}
	return nil
}

// typeKey is the end of a type's name, which is the same in its Name, its Path and a pointer to it.
func typeKey(name string) string { return name[strings.LastIndexAny(name, "./*")+1:] }

// lookupDescriptor searches the unnamed types that the linker lists. Every named type has a pointer among them.
func (b *Binary) lookupDescriptor(name string) (found *Type) {
	if b.typeIndex == nil {
		var x index
		for addr := range b.linkedTypes() {
			name := b.nameAt(addr + descName)
			x.add(nameHash(name[bytes.LastIndexAny(name, "./*")+1:]), uint32(addr-b.table.Types))
		}
		b.typeIndex = x.done()
	}
	for off := range b.typeIndex.find([]byte(typeKey(name))) {
		t := b.typeAt(b.table.Types+uint64(off), 0)
		if t.Path != name && t.Kind == reflect.Pointer {
			t = b.typeAt(b.image.Pointer(t.Runtime+descElem), 0)
		}
		if t.Path == name {
			if found != nil && found != t {
				return nil // types declared inside functions can share a name
			}
			found = t
		}
	}
	return found
}

func (b *Binary) linkedTypes() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for link := range slices.Chunk(b.table.Typelinks, 4) {
			if !yield(b.table.Types + uint64(binary.LittleEndian.Uint32(link))) {
				return
			}
		}
		for off := uint64(8); off < b.table.TypesLinked && yield(b.table.Types+off); {
			off += (b.descriptorSize(b.table.Types+off) + 7) &^ 7
		}
	}
}

func (b *Binary) descriptorSize(addr uint64) uint64 {
	kind := b.kindAt(addr)
	size := b.baseSize(kind)
	if b.hasFlag(addr, flagUncommon) {
		size += uncommonSize + methodSize*uint64(b.image.Uint16(addr+size+4))
	}
	switch kind {
	case reflect.Func:
		in, out := b.arity(addr)
		size += 8 * (in + out)
	case reflect.Interface:
		size += 8 * uint64(b.image.Uint32(addr+descMembers+8))
	case reflect.Struct:
		size += fieldSize * uint64(b.image.Uint32(addr+descMembers+8))
	default:
	}
	return size
}

// Global finds a package-level variable by its package's import path and its name.
func (b *Binary) Global(pkg, name string) (addr uint64, t *Type, ok bool) {
	t, _ = get(b, func() *Type {
		for e := range b.dwarf().Named(pkg + "." + name) {
			if at := e.Fixed(); e.Tag == dwarf.TagVariable && len(at) == 9 && at[0] == opAddr {
				if addr, ok = b.ownAddress(binary.LittleEndian.Uint64(at[1:])); ok {
					return b.typeOf(e.Type)
				}
			}
		}
		return nil
	})
	return addr, t, t != nil
}

// Const is a package-level integer constant. DWARF has no others.
type Const struct {
	Name  string // without its package
	Value int64
	Type  *Type
}

func (b *Binary) constant(e *dwarfmap.Entry) Const {
	return Const{string(e.Name[bytes.LastIndexByte(e.Name, '.')+1:]), e.Value, b.typeOf(e.Type)}
}

// Const finds a constant by its package's import path and its name.
func (b *Binary) Const(pkg, name string) (Const, bool) {
	c, _ := get(b, func() Const {
		for e := range b.dwarf().Named(pkg + "." + name) {
			if e.Tag == dwarf.TagConstant {
				return b.constant(e)
			}
		}
		return Const{}
	})
	return c, c.Type != nil
}

// Constants returns the constants of a named type.
func (b *Binary) Constants(t *Type) []Const {
	if t.Kind < reflect.Int || t.Kind > reflect.Uintptr || !strings.Contains(t.Path, ".") {
		return nil
	}
	if list := t.constants.Load(); list != nil {
		return *list
	}
	list, err := get(b, func() (list []Const) {
		if e := b.namedType(t.Path); e != nil && b.typeOf(e.Offset).Kind == t.Kind {
			for c := range b.dwarf().Constants(e.Offset) {
				list = append(list, b.constant(c))
			}
		}
		return list
	})
	if err == nil {
		t.constants.Store(&list)
	}
	return list
}

// Packages returns the import paths of the packages with a name.
func (b *Binary) Packages(name string) []string {
	paths, _ := get(b, func() (paths []string) {
		if b.debugImage == nil {
			return b.packagesOfTypes(name)
		}
		for path, n := range b.packageNames() {
			if n == name {
				paths = append(paths, path)
			}
		}
		return paths
	})
	slices.Sort(paths)
	return paths
}

// packagesOfTypes serves a stripped build, in which only a type's name says what its package is called.
func (b *Binary) packagesOfTypes(name string) (paths []string) {
	prefix := []byte("*" + name + ".")
	for addr := range b.linkedTypes() {
		if b.kindAt(addr) != reflect.Pointer || !bytes.HasPrefix(b.nameAt(addr+descName), prefix) {
			continue
		}
		t := b.typeAt(addr, 0)
		if path := strings.TrimSuffix(t.Path, t.Name[len(prefix)-1:])[1:]; !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Members returns the names of a package's variables, constants and types, in order.
func (b *Binary) Members(pkg string) []string {
	names, _ := get(b, func() (names []string) {
		prefix := []byte(pkg + ".")
		for e := range b.dwarf().Names() {
			name, ok := bytes.CutPrefix(dwarfmap.Unescape(e.Name), prefix)
			if ok && !bytes.ContainsAny(name, "./[·") {
				names = append(names, string(name))
			}
		}
		return names
	})
	slices.Sort(names)
	return slices.Compact(names)
}
