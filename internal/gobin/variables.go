package gobin

import (
	"debug/dwarf"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin/dwarfmap"
	"github.com/borescope/borescope/internal/gobin/image"
)

// Variable is a variable in scope at an instruction.
type Variable struct {
	Name          string
	Type          *Type
	Param, Result bool
	Hidden        bool // .dict or .closureptr, which the compiler adds
	Indirect      bool // it was moved to the heap, and Pieces hold its address
	DictIndex     int  // the slot of the dictionary that holds its real type, or -1
	DeclLine      int
	ID            uint64 // of the History that Pieces come from, or 0
	// Pieces add up to the size of what they hold. They are nil where it is optimised out.
	Pieces []Piece
}

// Variables returns those of the innermost function at pc, which may be an
// inlined one, that are in scope, declared and not shadowed.
func (b *Binary) Variables(pc uint64) ([]Variable, error) { return b.SiteVariables(LineSite{PC: pc}) }

// SiteVariables is Variables for the function that a site's line is in.
func (b *Binary) SiteVariables(site LineSite) ([]Variable, error) {
	return get(b, func() []Variable { return b.variables(site.PC, site.Skip) })
}

// scoped is a variable's entry, and how deep in blocks it lies.
type scoped struct {
	Variable
	entry *dwarfmap.Entry // nil if this copy of the function has no trace of it
	depth int
}

func (b *Binary) variables(pc uint64, skip int) []Variable {
	d, frames := b.dwarf(), b.framesAt(pc)
	if skip >= len(frames) {
		return nil
	}
	y := b.body(b.table.Search(pc))
	scope := d.Func(y.f.Entry)
	for i := len(frames) - 2; i >= skip && scope != nil; i-- {
		scope = b.inlinedAt(scope, pc, frames[i].Function)
	}
	if scope == nil {
		return nil
	}
	frame := frames[skip]
	at := place{y: y, inst: y.at(pc)}
	at.node = y.node[slices.Collect(y.frames(at.inst))[skip]]
	_ = image.Guard(func() error { at.signature = b.signature(y.f); return nil }) // DWARF alone serves without it
	entry, whyNot := y.entrySite()
	atEntry := whyNot == "" && at.inst == entry && !frame.Inlined && at.signature != nil

	var vars []Variable
	for _, same := range byName(b.inScope(scope, pc, frame.Line)) {
		v := b.resolve(same, at)
		if atEntry && v.Param {
			if i := slices.IndexFunc(at.signature.Params, func(p Param) bool { return p.Name == v.Name }); i >= 0 {
				v.Pieces, v.Indirect, v.ID = at.signature.Params[i].Pieces, false, 0
			}
		}
		vars = append(vars, v)
	}
	if atEntry && at.signature.Dict {
		vars = slices.DeleteFunc(vars, func(v Variable) bool { return v.Name == ".dict" })
		vars = append(vars, Variable{Name: ".dict", Type: untypedWord(8, false), Hidden: true, DictIndex: -1, Pieces: at.signature.DictPieces})
	}
	return vars
}

// inlinedAt returns the call within scope that is inlined at pc, if DWARF and pclntab agree on it.
func (b *Binary) inlinedAt(scope *dwarfmap.Entry, pc uint64, function string) *dwarfmap.Entry {
	d := b.dwarf()
	for e := range d.Children(scope) {
		if e.Tag == dwarf.TagInlinedSubroutine && d.Covers(e, pc) && sameFunction(d.Entry(e.Origin).Name, []byte(function)) {
			return e
		}
	}
	return nil
}

const maxScopeDepth = 1000

// inScope returns the variables of a function whose blocks hold pc, and that are declared before line.
func (b *Binary) inScope(scope *dwarfmap.Entry, pc uint64, line int) (vars []scoped) {
	d := b.dwarf()
	seen := map[dwarfmap.Offset]bool{}
	add := func(e, entry *dwarfmap.Entry, depth int) {
		v := b.declaration(e)
		if entry != nil {
			v.ID = uint64(entry.Offset)
		}
		if (v.Param || v.Result || v.Hidden || v.DeclLine < line || e.ClosureOffset > 0) && (v.Hidden || !temporary(v.Name)) {
			vars = append(vars, scoped{v, entry, depth})
		}
	}
	for block, depth := scope, 0; block != nil && depth < maxScopeDepth; depth++ {
		var inner *dwarfmap.Entry
		for e := range d.Children(block) {
			switch entry := *e; {
			case e.Tag == dwarf.TagVariable, e.Tag == dwarf.TagFormalParameter:
				seen[e.Origin] = true
				add(e, &entry, depth)
			case e.Tag == dwarf.TagLexDwarfBlock && d.Covers(e, pc):
				inner = &entry
			}
		}
		block = inner
	}
	if scope.Tag == dwarf.TagInlinedSubroutine {
		for e := range d.Children(d.Entry(scope.Origin)) {
			if !seen[e.Offset] && e.Tag == dwarf.TagFormalParameter {
				add(e, nil, 0)
			}
		}
	}
	return vars
}

// origin returns the entry that has the name and type, which all copies of an inlinable function share.
func (b *Binary) origin(e *dwarfmap.Entry) *dwarfmap.Entry {
	if e.Origin != 0 {
		return b.dwarf().Entry(e.Origin)
	}
	return e
}

// declaration reads all of a variable but where it is.
func (b *Binary) declaration(e *dwarfmap.Entry) Variable {
	e = b.origin(e)
	v := Variable{Name: string(e.Name), Type: b.typeOf(e.Type), Result: e.Result, DictIndex: -1, DeclLine: e.DeclLine}
	v.Hidden = v.Name == ".dict" || v.Name == ".closureptr"
	v.Param = e.Tag == dwarf.TagFormalParameter && !e.Result && !v.Hidden
	if name, moved := strings.CutPrefix(v.Name, "&"); moved && v.Type.Kind == reflect.Pointer {
		v.Name, v.Type, v.Indirect = name, v.Type.load().elem, true
	} else if e.Type != 0 {
		v.DictIndex = b.dwarf().Entry(e.Type).DictIndex
	}
	return v
}

// temporary reports whether the compiler made a name up.
func temporary(name string) bool {
	return name == "" || name == "_" || strings.ContainsAny(name[:1], ".~#")
}

func byName(vars []scoped) (groups [][]scoped) {
	index := map[string]int{}
	for _, v := range vars {
		i, ok := index[v.Name]
		if !ok {
			i, index[v.Name], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], v)
	}
	return groups
}

// resolve locates the variable that a name means. It may have several entries:
// a result can be listed twice, and one that moves to the heap is x and &x.
func (b *Binary) resolve(same []scoped, at place) Variable {
	deepest := slices.MaxFunc(same, func(a, b scoped) int { return a.depth - b.depth }).depth
	same = slices.DeleteFunc(same, func(v scoped) bool { return v.depth < deepest })
	v := same[0].Variable
	var moved *scoped
	for i, s := range same {
		if s.Type != v.Type && s.Type.Path != v.Type.Path ||
			s.Indirect == same[0].Indirect && s.DeclLine != same[0].DeclLine {
			// An inlined function's blocks are lost, so either may be the one in scope.
			v = same[len(same)-1].Variable
			v.ID = 0
			return v
		}
		v.Param, v.Result, v.DictIndex = v.Param || s.Param, v.Result || s.Result, max(v.DictIndex, s.DictIndex)
		if s.Indirect {
			moved = &same[i]
		}
	}
	if moved != nil {
		v.ID = moved.ID
		if v.Pieces, v.Indirect = b.locate(*moved, at); v.Pieces != nil {
			return v
		}
	}
	for _, s := range same {
		// Once it has moved, what is left in its old place goes stale.
		pieces, indirect := b.locate(s, at)
		if pieces != nil && (moved == nil || indirect || !at.afterAllocation()) {
			v.Pieces, v.Indirect, v.ID = pieces, indirect, s.ID
			break
		}
	}
	return v
}
