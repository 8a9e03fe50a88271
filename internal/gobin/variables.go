package gobin

import (
	"debug/dwarf"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin/dwarfmap"
)

// Declaration is what DWARF says of a variable. Its location list names values
// that the variable has at some time, and not the value that it has now.
type Declaration struct {
	Name          string
	Type          *Type
	Node          int32 // the inlined call that it belongs to, or -1
	Param, Result bool
	Hidden        bool // .dict or .closureptr, which the compiler adds
	Temporary     bool // it has no name in the source
	Indirect      bool // it was moved to the heap, and Spans are those of its address
	Unoptimized   bool // it was compiled with -N, which keeps every variable in memory
	DictIndex     int  // the slot of the dictionary that holds its real type, or -1
	DeclLine      int
	Depth         int // how many blocks it is in

	// Home, if it has one, is the only place that DWARF gives it, from the CFA.
	Home  *int64
	Spans []Span

	block []dwarfmap.Span
}

// Span says where each of a variable's Leaves is, from Start to before End.
type Span struct {
	Start, End uint64
	Pieces     []Piece
}

// Covers reports whether an instruction is in the variable's block.
func (d *Declaration) Covers(pc uint64) bool {
	return slices.ContainsFunc(d.block, func(s dwarfmap.Span) bool { return s.Contains(pc) })
}

const maxScopeDepth = 1000

// Declarations returns the variables of a function, and of the calls inlined in it.
func (b *Binary) Declarations(f *Func) ([]Declaration, error) {
	y, err := b.Body(f)
	if err != nil {
		return nil, err
	}
	return get(b, func() []Declaration {
		r := declarationReader{Binary: b, y: y}
		if root := b.dwarf().Func(f.Entry); root != nil {
			r.function(root, -1, 0)
		}
		return r.all
	})
}

type declarationReader struct {
	*Binary
	y    *Body
	all  []Declaration
	size budget
}

// function reads the function itself or an inlined copy, which may leave out variables that its origin has.
func (r *declarationReader) function(e *dwarfmap.Entry, node int32, nesting int) {
	seen := map[dwarfmap.Offset]bool{}
	r.block(e, node, 0, nesting, seen)
	if e.Origin == 0 {
		return
	}
	for v := range r.dwarf().Children(r.dwarf().Entry(e.Origin)) {
		if !seen[v.Offset] && (v.Tag == dwarf.TagVariable || v.Tag == dwarf.TagFormalParameter) {
			d := r.declaration(v)
			if d.Node = node; d.Param {
				d.block = slices.Collect(r.dwarf().Ranges(e))
			}
			r.add(d)
		}
	}
}

func (r *declarationReader) add(d Declaration) {
	r.charge(&r.size, entrySize*(1+len(d.Spans)), "variables")
	r.all = append(r.all, d)
}

func (r *declarationReader) block(block *dwarfmap.Entry, node int32, depth, nesting int, seen map[dwarfmap.Offset]bool) {
	ranges := slices.Collect(r.dwarf().Ranges(block))
	for e := range r.dwarf().Children(block) {
		switch entry := *e; {
		case e.Tag == dwarf.TagVariable, e.Tag == dwarf.TagFormalParameter:
			d := r.declaration(&entry)
			d.Node, d.Depth, d.block, seen[e.Origin] = node, depth, ranges, true
			d.Unoptimized = !entry.Optimized()
			r.locations(&d, &entry)
			r.add(d)
		case nesting >= maxScopeDepth:
		case e.Tag == dwarf.TagLexDwarfBlock:
			r.block(&entry, node, depth+1, nesting+1, seen)
		case e.Tag == dwarf.TagInlinedSubroutine:
			if inner, ok := r.nodeOf(&entry, node); ok {
				r.function(&entry, inner, nesting+1)
			}
		}
	}
}

// nodeOf returns pclntab's number for a call that is inlined in another, if the two tables agree on it.
func (r *declarationReader) nodeOf(e *dwarfmap.Entry, parent int32) (int32, bool) {
	y, name := r.y, r.dwarf().Entry(e.Origin).Name
	for s := range r.dwarf().Ranges(e) {
		start, ok := arch.Search(y.Insts, s.Low)
		if !ok {
			break
		}
		for i := range y.Frames(start) {
			if call, inlined := y.Inlined[y.Node[i]]; inlined && y.Node[call.At] == parent {
				return y.Node[i], sameFunction(name, []byte(call.Name))
			}
		}
	}
	return 0, false
}

func (r *declarationReader) locations(d *Declaration, e *dwarfmap.Entry) {
	t, split := d.Type, r.everInRegister(e)
	if d.Indirect {
		t = pointerWord
	}
	list, _ := leaves(t)
	homes := map[int64]bool{}
	note := func(start, end uint64, expression dwarfmap.Cursor) {
		raw, deref := r.parseLocation(expression)
		if d.Indirect = d.Indirect || deref; len(raw) == 0 || deref {
			return
		}
		if raw[0].Size == unsized && raw[0].Kind == InFrame {
			homes[raw[0].Offset] = true
		} else {
			split = split || len(raw) > 1
		}
		if end != 0 {
			d.Spans = append(d.Spans, Span{start, end, ByLeaf(arrange(raw, t, split), list)})
		}
	}
	note(0, 0, e.Fixed())
	for s := range r.dwarf().Locations(e) {
		note(s.Low, s.High, s.Expression)
	}
	for offset := range homes {
		if len(homes) == 1 && !split {
			d.Home = &offset
		}
	}
}

// ByLeaf returns a piece for each leaf of a value.
func ByLeaf(pieces []Piece, leaves []Leaf) []Piece {
	out := make([]Piece, len(leaves))
	for i, l := range leaves {
		var offset int64
		for _, p := range pieces {
			if into := l.Offset - offset; into == 0 && p.Size == l.Size || p.Kind == InFrame && into >= 0 && into+l.Size <= p.Size {
				out[i] = p
				out[i].Offset += into
			}
			offset += p.Size
		}
		out[i].Size = l.Size
	}
	return out
}

// origin returns the entry that has the name and type, which all copies of an inlinable function share.
func (b *Binary) origin(e *dwarfmap.Entry) *dwarfmap.Entry {
	if e.Origin != 0 {
		return b.dwarf().Entry(e.Origin)
	}
	return e
}

// declaration reads all of a variable but where it is.
func (b *Binary) declaration(e *dwarfmap.Entry) Declaration {
	e = b.origin(e)
	v := Declaration{Name: string(e.Name), Type: b.typeOf(e.Type), Result: e.Result, DictIndex: -1, DeclLine: e.DeclLine}
	v.Hidden = v.Name == ".dict" || v.Name == ".closureptr"
	v.Param = e.Tag == dwarf.TagFormalParameter && !e.Result && !v.Hidden
	if name, moved := strings.CutPrefix(v.Name, "&"); moved && v.Type.Kind == reflect.Pointer {
		v.Name, v.Type, v.Indirect = name, v.Type.load().elem, true
	} else if e.Type != 0 {
		v.DictIndex = b.dwarf().Entry(e.Type).DictIndex
	}
	v.Temporary = temporary(v.Name)
	return v
}

// temporary reports whether the compiler made a name up.
func temporary(name string) bool {
	return name == "" || name == "_" || strings.ContainsAny(name[:1], ".~#")
}
