package gobin

import (
	"debug/dwarf"
	"path"
	"reflect"
	"regexp"
	"strings"

	"github.com/borescope/borescope/internal/gobin/dwarfmap"
	"github.com/borescope/borescope/internal/gobin/image"
	"github.com/borescope/borescope/internal/goname"
)

// typeOf returns the type that a DWARF entry describes.
func (b *Binary) typeOf(off dwarfmap.Offset) *Type {
	if t := b.dieTypes[off]; t != nil {
		return t
	}
	if off == 0 {
		return invalidType
	}
	e := b.definition(off)
	t := b.dieTypes[e.Offset]
	if t == nil {
		t = b.newType(e)
	}
	b.dieTypes[off], b.dieTypes[e.Offset] = t, t
	return t
}

// definition follows typedefs, but for those by which Go defines maps, channels and interfaces.
func (b *Binary) definition(off dwarfmap.Offset) *dwarfmap.Entry {
	for range 8 {
		e := b.dwarf().Entry(off)
		if e.Tag != dwarf.TagTypedef || e.Kind != 0 {
			return e
		}
		off = e.Type
	}
	image.Failf("its debug info has a cycle of typedefs at %#x", off)
	return nil
}

// tagKinds serves the types that the linker makes up, which have no kind.
var tagKinds = map[dwarf.Tag]reflect.Kind{
	dwarf.TagPointerType: reflect.Pointer, dwarf.TagStructType: reflect.Struct, dwarf.TagArrayType: reflect.Array,
}

var localTypeNumber = regexp.MustCompile(`·\d+`)

func (b *Binary) newType(e *dwarfmap.Entry) *Type {
	t := &Type{Kind: reflect.Kind(e.Kind), Size: e.Size, b: b, die: e.Offset}
	t.Path = strings.ReplaceAll(goname.Unescape(string(e.Name[:min(len(e.Name), maxTypeName)])), "noalg.", "")
	t.Path = localTypeNumber.ReplaceAllString(t.Path, "")
	switch {
	case e.Tag == dwarf.TagPointerType && e.Type == 0:
		t.Kind = reflect.UnsafePointer
	case t.Path == "uintptr":
		t.Kind = reflect.Uintptr
	case t.Kind == reflect.Invalid:
		t.Kind = tagKinds[e.Tag]
	}
	if t.Size == 0 && int(t.Kind) < len(kindSizes) {
		t.Size = kindSizes[t.Kind]
	}
	if !t.plausible() {
		return invalidType
	}
	if described := b.descriptorOf(t, e.RuntimeType); described != nil {
		return described
	}
	b.charge(&b.typeBytes, 2*len(t.Path)+entrySize, "types")
	t.Name = b.printedName(t.Path)
	return t
}

// descriptorOf returns the type at the address that DWARF gives for t, if it is
// t. That is an offset since Go 1.21, and wrong under some linkers.
func (b *Binary) descriptorOf(t *Type, addr uint64) (described *Type) {
	if addr == 0 {
		return nil
	}
	for _, addr := range []uint64{b.table.Types + addr, addr} {
		_ = image.Guard(func() error { // what is no descriptor may not parse
			if !b.isDescriptor(addr) || b.kindAt(addr) != t.Kind || int64(b.image.Uint64(addr+descSize)) != t.Size {
				return nil
			}
			// The two qualify the names within a literal type differently.
			d := b.typeAt(addr, 0)
			if d.Path == t.Path || strings.ContainsAny(t.Path, "({[") && unqualified(d.Name) == unqualified(t.Path) {
				described = d
			}
			return nil
		})
		if described != nil {
			break
		}
	}
	return described
}

func unqualified(name string) string { return qualifier.ReplaceAllString(name, "") }

var (
	qualifier     = regexp.MustCompile(`[\pL\pN_./~+-]+\.|[\pL\pN_]+ = |·\d+`)
	qualifiedName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./~+-]*`)
	memberPrefix  = regexp.MustCompile(`([{;] )[\pL\pN_./~+-]+\.([\p{Ll}_][\pL\pN_]*(\(| [^;}]))`)
)

// printedName turns import paths into package names as reflect does: not within type arguments.
func (b *Binary) printedName(full string) string {
	if strings.HasPrefix(full, "go.shape.") {
		return full
	}
	var out strings.Builder
	for rest := memberPrefix.ReplaceAllString(full, "$1$2"); rest != ""; {
		word := qualifiedName.FindString(rest)
		n := max(1, len(word))
		dot := strings.LastIndexByte(word, '.')
		if dot > 0 && !strings.HasPrefix(word, "go.shape.") {
			out.WriteString(b.packageName(word[:dot]))
			for depth := 0; n < len(rest) && (depth > 0 || n == len(word) && rest[n] == '['); n++ {
				depth += strings.Count(rest[n:n+1], "[") - strings.Count(rest[n:n+1], "]")
			}
		}
		if dot <= 0 || strings.HasPrefix(word, "go.shape.") {
			dot = 0
		}
		out.WriteString(rest[dot:n])
		rest = rest[n:]
	}
	return out.String()
}

func (b *Binary) packageNames() map[string]string {
	if b.packages == nil {
		b.packages = b.dwarf().Packages()
	}
	return b.packages
}

func (b *Binary) packageName(importPath string) string {
	if name, ok := b.packageNames()[importPath]; ok {
		return name
	}
	return path.Base(importPath)
}

func (b *Binary) dwarfParts(t *Type, p *typeParts, depth int) {
	d := b.dwarf()
	e := d.Entry(t.die)
	switch t.Kind {
	case reflect.Pointer:
		p.elem = b.typeOf(e.Type)
	case reflect.Slice, reflect.Chan:
		p.elem = b.typeOf(e.Elem)
	case reflect.Array:
		p.elem = b.typeOf(e.Type)
		for c := range d.Children(e) {
			p.length = c.Count
		}
	case reflect.Map:
		p.key, p.elem = b.typeOf(e.Key), b.typeOf(e.Elem)
		p.layout = mapLayout(p, b.groupOf(e, depth+1), depth)
	case reflect.Interface:
		p.empty = b.typeOf(e.Type).Path == "runtime.eface"
	case reflect.Struct:
		for c := range d.Children(e) {
			if len(p.fields) == maxFields {
				image.Failf("the type %s has over %d fields", t.Name, maxFields)
			}
			b.charge(&b.typeBytes, len(c.Name)+entrySize, "types")
			p.fields = append(p.fields, Field{string(c.Name), b.typeOf(c.Type), c.MemberOffset, c.Embedded})
		}
	default:
	}
}

// groupOf finds a map's group or bucket, through the structs that the linker makes up for debuggers.
func (b *Binary) groupOf(e *dwarfmap.Entry, depth int) *Type {
	t := b.typeOf(e.Type)
	for range 10 {
		p := t.loadWithin(depth)
		if t.Kind == reflect.Pointer {
			t = p.elem
		} else if f := p.field("buckets", "dirPtr", "groups", "data"); f != nil {
			t = f.Type
		} else {
			break
		}
	}
	return t
}
