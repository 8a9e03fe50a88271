package gobin

import (
	"debug/dwarf"
	"reflect"

	"github.com/borescope/borescope/internal/gobin/code"
	"github.com/borescope/borescope/internal/gobin/dwarfmap"
)

// History is all that a location list says of a variable that the compiler
// keeps in registers and spill slots.
type History struct {
	ID       uint64 // as in Variable
	DeclLine int
	Param    bool
	Kind     reflect.Kind
	Scope    uint64 // the same for the variables of one function, or of one inlined copy
	Leaves   []Leaf
	Spans    []Span
}

// Leaf is a part of a value that one register can hold.
type Leaf struct{ Offset, Size int64 }

// Span says where each leaf of a variable is, from Start to before End.
type Span struct {
	Start, End uint64
	Pieces     []Piece
}

// Graph returns the basic blocks of the instructions that Decode returns.
func (b *Binary) Graph(f *Func) (*code.Graph, error) {
	return get(b, func() *code.Graph { return b.body(f.index).graph })
}

// Histories returns those of a function's variables, and of the calls inlined in it.
func (b *Binary) Histories(f *Func) ([]History, error) {
	return get(b, func() (all []History) {
		d := b.dwarf()
		var visit func(block *dwarfmap.Entry, scope uint64, depth int)
		visit = func(block *dwarfmap.Entry, scope uint64, depth int) {
			for e := range d.Children(block) {
				switch entry := *e; {
				case e.Tag == dwarf.TagVariable, e.Tag == dwarf.TagFormalParameter:
					if h := b.history(&entry, scope); len(h.Spans) > 0 {
						all = append(all, h)
					}
				case depth < maxScopeDepth && e.Tag == dwarf.TagLexDwarfBlock:
					visit(&entry, scope, depth+1)
				case depth < maxScopeDepth && e.Tag == dwarf.TagInlinedSubroutine:
					visit(&entry, uint64(e.Offset), depth+1)
				}
			}
		}
		if root := d.Func(f.Entry); root != nil {
			visit(root, 0, 0)
		}
		return all
	})
}

func (b *Binary) history(e *dwarfmap.Entry, scope uint64) History {
	v := b.declaration(e)
	if v.Indirect {
		v.Type = pointerWord
	}
	h := History{ID: uint64(e.Offset), DeclLine: v.DeclLine, Param: v.Param, Kind: v.Type.Kind, Scope: scope}
	list, small := leaves(v.Type)
	if !small || !e.Optimized() || len(e.Fixed()) > 0 || !v.Hidden && temporary(v.Name) {
		return h
	}
	for _, l := range list {
		h.Leaves = append(h.Leaves, Leaf{l.offset, l.size})
	}
	split := b.everInRegister(e)
	for s := range b.dwarf().Locations(e) {
		raw, deref := b.parseLocation(s.Expression)
		if deref {
			return History{}
		}
		if len(raw) > 0 {
			h.Spans = append(h.Spans, Span{s.Low, s.High, ByLeaf(arrange(raw, v.Type, split), h.Leaves)})
		}
	}
	return h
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
