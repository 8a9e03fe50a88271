package gobin

import (
	"reflect"
	"slices"
	"strings"
)

// Closure is what DWARF leaves out of a closure's object. The function that makes
// the closure has the rest: the type of the object, and its own variables.
type Closure struct {
	// Copies are the captured structs and arrays that the code reads straight from
	// the object. Where several variables have the type, the name is "a or b".
	Copies []Field
	// Dict is the offset of the pointer to a generic function's dictionary, or 0.
	Dict int64
	// Outer are the variables that it could capture.
	Outer []Declaration
}

// Closure describes a closure whose object is on the heap. For others it is zero.
func (b *Binary) Closure(f *Func) (c Closure) {
	if !IsClosure(BaseName(f.Name)) || b.GoMinor < 23 || !b.HasDWARF() {
		return c
	}
	listed, err := b.Captured(f)
	maker, pc, object := b.closureMaker(f)
	if err != nil || object == nil {
		return c
	}
	fields := slices.Clone(object.Fields()[1:])
	for _, known := range listed {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Offset == known.Offset && f.Type.Size == known.Type.Size })
		if i < 0 {
			return c
		}
		fields = slices.Delete(fields, i, i+1)
	}
	all, _ := b.Declarations(maker) // none with an error
	c.Outer = slices.DeleteFunc(slices.Clone(all), func(d Declaration) bool { return !d.Covers(pc) })
	around := b.Closure(maker)
	for _, copied := range around.Copies {
		c.Outer = append(c.Outer, Declaration{Name: copied.Name, Type: copied.Type, DictIndex: around.DictIndex(copied.Name, copied.Type)})
	}
	for _, field := range fields {
		t := field.Type
		pointsToWords := t.Kind == reflect.Pointer && strings.HasSuffix(t.Name, "]uintptr")
		if strings.Contains(f.Name, "[go.shape.") && field.Offset == object.Size-8 && pointsToWords {
			c.Dict = field.Offset // the compiler captures it last
		}
		var names []string
		for _, v := range c.Outer {
			isIt := func(f Field) bool { return strings.TrimPrefix(f.Name, "&") == v.Name }
			fits := v.Type == t && !v.Indirect && v.DeclLine <= f.Line
			if fits && !slices.Contains(names, v.Name) && !slices.ContainsFunc(listed, isIt) {
				names = append(names, v.Name)
			}
		}
		if field.Name = strings.Join(names, " or "); names != nil && (t.Kind == reflect.Struct || t.Kind == reflect.Array) {
			c.Copies = append(c.Copies, field)
		}
	}
	return c
}

// DictIndex returns the slot of the dictionary that holds a captured variable's real type, or -1.
func (c Closure) DictIndex(name string, t *Type) int {
	if i := slices.IndexFunc(c.Outer, func(v Declaration) bool { return v.Name == name && v.Type == t }); i >= 0 {
		return c.Outer[i].DictIndex
	}
	return -1
}

// closureMaker finds where a closure's object is allocated, and its type. The
// closure's name starts with that of the function that does it.
func (b *Binary) closureMaker(f *Func) (maker *Func, pc uint64, object *Type) {
	for name := f.Name; strings.Contains(name, "."); {
		name = name[:strings.LastIndexByte(name, '.')]
		for _, maker := range b.FuncsNamed(name) {
			if len(maker.Name) >= len(f.Name) {
				continue
			}
			insts, _ := b.Decode(maker) // none with an error
			var last uint64
			for _, in := range insts {
				switch {
				case b.isDescriptor(in.Address):
					last = in.Address
				case b.isCode(in.Address) && in.Address != f.Entry:
					last = 0 // it was another closure's
				case in.Address == f.Entry:
					t, err := b.TypeAt(last)
					if err == nil && strings.HasPrefix(t.Name, "struct { F uintptr; X0 ") {
						return maker, in.PC, t
					}
					return nil, 0, nil
				}
			}
		}
	}
	return nil, 0, nil
}

func (b *Binary) isCode(addr uint64) bool { return addr != 0 && b.FuncAt(addr) != nil }
