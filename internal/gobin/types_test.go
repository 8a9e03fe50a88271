package gobin

import (
	"debug/dwarf"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/testutil/fixture"
)

func (b build) lookup(t *testing.T, name string) *Type {
	t.Helper()
	typ, err := b.LookupType(name)
	must(t, err)
	return typ
}

func checkCart(t *testing.T, b build) {
	cart := b.lookup(t, "main.Cart")
	var got []string
	for _, f := range cart.Fields() {
		got = append(got, fmt.Sprint(f.Offset, " ", f.Name, " ", f.Type.Kind, " ", f.Type.Name, " ", f.Embedded))
	}
	want := []string{
		"0 Logger ptr *lib.Logger true", "8 Items slice []main.Item false", "32 Counts map map[string]int false",
		"40 Large map map[main.Big]main.Big false", "48 Small map map[int8]int64 false", "56 Next ptr *main.Cart false",
		"64 Done chan chan<- error false", "72 Any interface interface {} false", "88 Err interface error false",
		"104 Hook func func(int, ...string) (bool, error) false", "112 When struct time.Time false", "136 Anon struct struct { X int; y int } false",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("main.Cart has\n%s", strings.Join(got, "\n"))
	}
	f := cart.Fields()
	if described, _ := b.TypeAt(cart.Runtime); described != cart || f[5].Type.Elem() != cart || b.lookup(t, "*main.Cart") != f[5].Type {
		t.Error("main.Cart has more than one *Type")
	}
	if f[0].Type.Path != "*"+libPath+".Logger" || !f[7].Type.EmptyInterface() || f[8].Type.EmptyInterface() || f[3].Type.Key().Fields()[0].Type.Len() != 20 {
		t.Errorf("the parts of main.Cart are wrong: %+v", f)
	}
	small, large := f[4].Type.Map(), f[3].Type.Map()
	if !slices.Contains([]MapLayout{
		{GroupSize: 88, KeysOffset: 8, KeyStride: 1, ElemsOffset: 16, ElemStride: 8, OverflowOffset: 80},
		{Swiss: true, GroupSize: 136, KeysOffset: 8, KeyStride: 16, ElemsOffset: 16, ElemStride: 16},
		{Swiss: true, GroupSize: 80, KeysOffset: 8, KeyStride: 1, ElemsOffset: 16, ElemStride: 8},
	}, small) || small.Swiss != b.RuntimeLayout().SwissMaps || !large.IndirectKey || !large.IndirectElem {
		t.Errorf("the maps are laid out as %+v and %+v", small, large)
	}
	header := "runtime.hmap"
	if small.Swiss {
		header = "internal/runtime/maps.table"
	}
	for _, name := range []string{"runtime.g", "runtime._panic", "runtime.hchan", "*io/fs.PathError", header} {
		b.lookup(t, name)
	}
}

func TestTypesAreReadWithAndWithoutDWARF(t *testing.T) {
	t.Run("DWARF", func(t *testing.T) { eachVariant(t, checkCart) })
	t.Run("stripped", func(t *testing.T) { eachVariant(t, checkCart, fixture.Stripped()) })
}

// The linker writes DWARF from the descriptors, so each is a check on our reading of the other.
func TestDescriptorsAgreeWithDWARF(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		compared := 0
		must(t, b.do(func() error {
			for e := range b.dwarf().Names() {
				if e.RuntimeType == 0 || e.Kind == 0 || e.Tag == dwarf.TagVariable {
					continue
				}
				described, plain := b.typeOf(e.Offset), *e
				plain.RuntimeType = 0
				fromDWARF := b.newType(&plain)
				if compared++; described.Runtime == 0 || shapeOf(described) != shapeOf(fromDWARF) {
					t.Errorf("%s is %s by its descriptor at %#x, and %s by DWARF", e.Name, shapeOf(described), described.Runtime, shapeOf(fromDWARF))
				}
			}
			return nil
		}))
		if compared < 300 {
			t.Errorf("compared only %d types", compared)
		}
	})
}

func shapeOf(t *Type) string {
	p := t.load()
	shape := fmt.Sprint(t.Kind, t.Size, p.align, p.length, p.empty, p.layout, p.elem, p.key)
	for _, f := range p.fields {
		shape += fmt.Sprint(f)
	}
	if !strings.ContainsAny(t.Name, "[{") { // those from DWARF spell type arguments and literals as best they can
		shape += t.Name
	}
	return shape
}

func TestRuntimeLayoutIsThatOfTheBuildsOwnStructs(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		l := b.RuntimeLayout()
		stripped := openPath(t, fixture.Build(t, shapesDir, fixture.Variant(b.variant), fixture.Stripped()), Options{}).RuntimeLayout()
		if l.GoID == 0 || stripped.GoID != l.GoID || stripped.GPanic != l.GPanic {
			t.Errorf("g is %+v, and stripped %+v", l, stripped)
		}
		var direct [2]bool
		for i, name := range []string{"*main.Cart", "main.Cart"} {
			flags, err := b.Read(b.lookup(t, name).Runtime+uint64(l.DirectByte), 1)
			must(t, err)
			direct[i] = flags[0]&l.DirectMask != 0
		}
		if direct != [2]bool{true, false} {
			t.Errorf("a pointer and a struct are direct: %v", direct)
		}
		if b.GoMinor < 21 {
			return // internal/abi has these from Go 1.21
		}
		for path, want := range map[string]int64{
			"Type.Size_": l.Size, "Type.PtrBytes": l.PtrBytes, "Type.TFlag": l.TFlag, "Type.Kind_": l.Kind,
			"PtrType.Elem": l.PtrElem, "SliceType.Elem": l.SliceElem, "ArrayType.Len": l.ArrayLen, "ChanType.Elem": l.ChanElem,
			"StructType.Fields": l.StructFields, "StructField.Typ": l.FieldType, "StructField.Offset": l.FieldOffset,
			"InterfaceType.Methods": l.InterfaceMethods,
		} {
			name, field, _ := strings.Cut(path, ".")
			if got := b.lookup(t, "internal/abi."+name).parts().field(field); got == nil || got.Offset != want {
				t.Errorf("abi.%s is %+v, want it at %d", path, got, want)
			}
		}
	})
}

func TestGlobalsAndConstantsAreFoundByImportPath(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		addr, level, ok := b.Global(libPath, "Verbose")
		if data, _ := b.Read(addr, 1); !ok || level.Name != "lib.Level" || level.Kind != reflect.Int8 || data[0] != 1 {
			t.Fatalf("lib.Verbose is %v at %#x", level, addr)
		}
		got := map[string]int64{}
		for _, c := range b.Constants(level) {
			got[c.Name] = c.Value
		}
		if c, _ := b.Const(libPath, "Debug"); c.Value != -1 || c.Type != level || !reflect.DeepEqual(got, map[string]int64{"Debug": -1, "Info": 0, "Warn": 1}) {
			t.Errorf("lib.Debug is %+v, among %v", c, got)
		}
		if got := fmt.Sprint(b.Packages("lib"), b.Members(libPath)); got != "["+libPath+"] [Debug Info Level Logger Verbose Warn]" {
			t.Errorf("lib is %s", got)
		}
	})
}
