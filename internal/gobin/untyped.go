package gobin

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/arch"
)

// Variable is an argument that only pclntab describes.
type Variable struct {
	Name   string
	Type   *Type
	Pieces []Piece // nil if its place is not known
}

// ArgWords returns a function's arguments at its entry without DWARF. The
// receiver has its type where the runtime has it, and the rest are Untyped.
//
// The code that saves registers while the stack grows tells which holds what.
// A function without it has its words named after the registers that may hold
// them. If there are more than pclntab describes, the last is named "...".
func (b *Binary) ArgWords(f *Func) ([]Variable, bool) {
	vars, err := get(b, func() []Variable { return b.argWords(f) })
	return vars, err == nil
}

func (b *Binary) argWords(f *Func) []Variable {
	info := b.table.Func(f.index).ArgInfo()
	if info == nil { // it has no parameters
		return []Variable{}
	}
	info = argInfo(info)
	all := parseArgs(&info)
	c, saved := b.CPU, b.savedRegisters(b.body(f.index))
	vars := []Variable{}
	add := func(name string, t *Type, pieces []Piece) {
		vars = append(vars, Variable{Name: name, Type: t, Pieces: pieces})
	}

	shapes, first, ints, floats := all.parts, 0, 0, 0
	generic := strings.Contains(f.Name, "[")
	receiver, _, isMethod := methodOf(f.Name)
	switch {
	case generic && (isMethod || IsClosure(f.Name)):
		// ArgInfo leaves out the first parameter for a dictionary, whatever it is. A method's comes second.
		if first = 1; isMethod && len(shapes) > 0 {
			shapes = shapes[1:]
		}
		add("arg0", untypedWord(8, false), nil)
	case isMethod && len(shapes) > 0:
		if t := b.lookupDescriptor(receiver); t != nil {
			params := []Param{{Type: t}}
			assign(c, params, nil)
			inRegisters(c, t, &ints, &floats)
			add("receiver", t, params[0].Pieces)
			shapes, first = shapes[1:], 1
		}
	}
	if saved == nil {
		words := len(argShape{composite: true, parts: shapes}.words())
		if generic {
			words += 1 + first
		}
		for i := ints; i < min(ints+words, len(c.IntArgs)); i++ {
			add(c.IntArgNames[i], untypedWord(8, false), []Piece{{Size: 8, Kind: InRegister, Reg: c.IntArgs[i]}})
		}
		all.cut = all.cut || ints+words > len(c.IntArgs)
		shapes = nil
	}
	for i, shape := range shapes {
		t, pieces := locateWords(c, shape, saved)
		add("arg"+strconv.Itoa(first+i), t, pieces)
	}
	if all.cut {
		add("...", untypedWord(8, false), nil)
	}
	return vars
}

// locateWords gives an argument's words as one flat value.
func locateWords(c *arch.Arch, shape argShape, saved map[int64]arch.Reg) (*Type, []Piece) {
	t, words := untyped(argShape{composite: true, parts: flat(shape)}, saved), shape.words()
	if !shape.composite && !shape.cut {
		t = untyped(shape, saved)
	}
	if len(words) == 0 {
		if shape.cut {
			return t, nil
		}
		return t, []Piece{{Kind: InFrame}}
	}
	start := words[0].Offset
	for i := range words {
		words[i].Offset -= start
	}
	return t, assemble(t.Size, words, func(i int) Piece {
		switch reg, ok := saved[start+words[i].Offset]; {
		case !ok:
			return Piece{Kind: InFrame, Offset: c.FirstArgAt + start + words[i].Offset}
		case reg.Float:
			return Piece{Kind: InFloatRegister, Reg: reg.Number}
		default:
			return Piece{Kind: InRegister, Reg: reg.Number}
		}
	})
}

func flat(shape argShape) (parts []argShape) {
	for _, w := range shape.words() {
		parts = append(parts, argShape{offset: w.Offset, size: w.Size})
	}
	return parts
}

// savedRegisters returns the register that is saved at each offset of the
// argument area before the stack grows, or nil if there is none.
func (b *Binary) savedRegisters(y *Body) map[int64]arch.Reg {
	if y.Tail == len(y.Insts) {
		return nil
	}
	c := b.CPU
	saved := map[int64]arch.Reg{}
	for _, in := range y.Insts[y.Tail:] {
		for i, reg := range in.Slot.Regs {
			saved[in.Slot.Offset-c.Pushed-c.FirstArgAt+int64(i)*in.Slot.Size/int64(len(in.Slot.Regs))] = reg
		}
	}
	if len(saved) == 0 { // a function that uses none of its registers saves none
		return nil
	}
	return saved
}

func untypedWord(size int64, float bool) *Type {
	t := &Type{Name: "untyped word", Size: size, Untyped: true}
	t.Kind = map[int64]reflect.Kind{1: reflect.Uint8, 2: reflect.Uint16, 4: reflect.Uint32, 8: reflect.Uint64}[size]
	if float {
		t.Kind = map[int64]reflect.Kind{4: reflect.Float32, 8: reflect.Float64}[size]
	}
	if t.Kind == reflect.Invalid {
		return invalidType
	}
	t.Path = t.Name
	t.resolved.Store(&typeParts{align: size})
	return t
}

// untyped makes a type that has a shape, with floats where a floating-point register is saved.
func untyped(shape argShape, saved map[int64]arch.Reg) *Type {
	if !shape.composite {
		return untypedWord(shape.size, saved[shape.offset].Float)
	}
	t, p := &Type{Name: "untyped words", Path: "untyped words", Kind: reflect.Struct, Untyped: true}, &typeParts{align: 1}
	words := shape.words()
	for i, part := range shape.parts {
		f := Field{Name: strconv.Itoa(i), Type: untyped(part, saved), Offset: t.Size}
		if own := part.words(); len(own) > 0 {
			f.Offset = max(t.Size, own[0].Offset-words[0].Offset)
		}
		t.Size, p.align, p.fields = f.Offset+f.Type.Size, max(p.align, f.Type.load().align), append(p.fields, f)
	}
	t.Size = (t.Size + p.align - 1) / p.align * p.align
	t.resolved.Store(p)
	return t
}
