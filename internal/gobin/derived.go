package gobin

import (
	"debug/dwarf"
	"reflect"
	"strconv"

	"github.com/borescope/borescope/internal/gobin/dwarfmap"
)

// predeclared are types that a build need not describe. Types are told apart by
// Path, so these are the build's own as far as a check goes.
var predeclared = func() map[string]*Type {
	m := map[string]*Type{}
	zeros := []any{
		false, 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0),
		uint16(0), uint32(0), uint64(0), uintptr(0), float32(0), 0.0, "",
	}
	for _, v := range zeros {
		t := reflect.TypeOf(v)
		m[t.Name()] = &Type{Name: t.Name(), Path: t.Name(), Kind: t.Kind(), Size: int64(t.Size())}
	}
	m["byte"], m["rune"] = m["uint8"], m["int32"]
	return m
}()

// Predeclared returns the boolean, numeric or string type with a name, or nil.
func Predeclared(name string) *Type { return predeclared[name] }

// IsInteger reports whether a kind is an integer's, with or without a sign.
func IsInteger(k reflect.Kind) bool { return k >= reflect.Int && k <= reflect.Uintptr }

// IsSigned reports whether a kind is a signed integer's.
func IsSigned(k reflect.Kind) bool { return k >= reflect.Int && k <= reflect.Int64 }

// IsFloat reports whether a kind is float32 or float64.
func IsFloat(k reflect.Kind) bool { return k == reflect.Float32 || k == reflect.Float64 }

// PointerTo returns *elem.
func (b *Binary) PointerTo(elem *Type) *Type { return b.derive("*", reflect.Pointer, elem, 0) }

// SliceOf returns []elem.
func (b *Binary) SliceOf(elem *Type) *Type { return b.derive("[]", reflect.Slice, elem, 0) }

// ArrayOf returns [n]elem, or nil if there can be none.
func (b *Binary) ArrayOf(n int64, elem *Type) *Type {
	if n < 0 || n > maxTypeSize/max(elem.Size, 1) {
		return nil
	}
	return b.derive("["+strconv.FormatInt(n, 10)+"]", reflect.Array, elem, n)
}

// derive returns the build's own type if it has it, and otherwise makes one.
func (b *Binary) derive(prefix string, kind reflect.Kind, elem *Type, length int64) *Type {
	own, err := b.LookupType(prefix + elem.Path)
	if err == nil && own.Kind == kind && own.Elem().Path == elem.Path && own.Elem().Size == elem.Size {
		return own
	}
	t := &Type{Name: prefix + elem.Name, Path: prefix + elem.Path, Kind: kind, Size: kindSizes[kind]}
	parts := &typeParts{elem: elem, length: length, align: 8}
	if kind == reflect.Array {
		t.Size, parts.align = length*elem.Size, elem.parts().align
	}
	t.resolved.Store(parts)
	return t
}

// CallOf places the results of a call of a func value of some type, or of a
// method of an interface. It returns nil if the build does not describe them.
func (b *Binary) CallOf(t *Type, method string) []Param {
	results, _ := get(b, func() []Param {
		var in, out []*Type
		if t.Kind == reflect.Interface {
			in, out, _ = b.methodType(t, method)
			in = append([]*Type{pointerWord}, in...)
		} else if t.Kind == reflect.Func && t.Runtime != 0 {
			in, out = b.funcType(t.Runtime)
		} else if t.Kind == reflect.Func && t.die != 0 {
			in, out = b.describedFunc(t.die)
		}
		results := unnamed(out)
		assign(b.CPU, unnamed(in), results)
		return results
	})
	return results
}

// describedFunc returns the parameters and results of a func type in DWARF. An
// old Go does not mark the results, so it seems to have none.
func (b *Binary) describedFunc(die dwarfmap.Offset) (in, out []*Type) {
	for e := range b.dwarf().Children(b.definition(die)) {
		if e.Tag == dwarf.TagFormalParameter && e.Result {
			out = append(out, b.typeOf(e.Type))
		} else if e.Tag == dwarf.TagFormalParameter {
			in = append(in, b.typeOf(e.Type))
		}
	}
	return in, out
}

// ResultsOf places results of some types. Those that are not in registers are
// left nowhere, since their place depends on the parameters.
func (b *Binary) ResultsOf(types []*Type) []Param {
	results := unnamed(types)
	_ = b.do(func() error { // with an error they are nowhere
		ints, floats := 0, 0
		for i := range results {
			results[i].Pieces = inRegisters(b.CPU, results[i].Type, &ints, &floats)
		}
		return nil
	})
	return results
}

// IsItab reports whether addr is where the build has the method table of a type as an interface.
func (b *Binary) IsItab(addr uint64, iface, t *Type) bool {
	is, _ := get(b, func() bool {
		return iface.Runtime != 0 && addr%8 == 0 && len(b.image.From(addr)) >= 16 &&
			b.image.Pointer(addr) == iface.Runtime && b.image.Pointer(addr+8) == t.Runtime
	})
	return is
}

// PackageName returns what the package with an import path calls itself.
func (b *Binary) PackageName(importPath string) string {
	name, _ := get(b, func() string { return b.packageName(importPath) })
	return name
}
