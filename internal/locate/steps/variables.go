package steps

import (
	"go/ast"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// declarations returns DWARF's entries for a variable. It may have several: a
// result can be listed twice, and one that moves to the heap is x and &x.
func (l *lowerer) declarations(id *ast.Ident) []gobin.Declaration {
	at := nameOnLine{id.Name, l.file.line(id.Pos())}
	if l.file.twins[at] > 1 {
		return nil
	}
	return l.declarationsAt(at)
}

func (l *lowerer) declarationsAt(at nameOnLine) (found []gobin.Declaration) {
	for _, d := range l.decls[l.copy] {
		if d.Name == at.name && d.DeclLine == at.line && d.Type.Kind != reflect.Invalid {
			if found != nil && found[0].Type.Path != d.Type.Path {
				return nil
			}
			found = append(found, d)
		}
	}
	return found
}

// typeOfName returns the type that DWARF gives a variable that is being declared, or nil.
func (l *lowerer) typeOfName(id *ast.Ident) *gobin.Type {
	if found := l.declarations(id); found != nil {
		return found[0].Type
	}
	return nil
}

// FitsRegisters reports whether the compiler keeps values of a type in registers. It follows ssa.CanSSA.
func FitsRegisters(t *gobin.Type) bool {
	const maxFields, maxSize = 4, 32
	switch {
	case t.Size > maxSize:
		return false
	case t.Kind == reflect.Array:
		return t.Len() == 0 || t.Len() == 1 && FitsRegisters(t.Elem())
	case t.Kind == reflect.Struct:
		return len(t.Fields()) <= maxFields && !slices.ContainsFunc(t.Fields(), func(f gobin.Field) bool { return !FitsRegisters(f.Type) })
	}
	return true
}

func sizeOf(t *gobin.Type) int64 {
	if t == nil {
		return 0
	}
	return t.Size
}

// declare brings a variable into scope. It has no value until initialise. The
// type serves where DWARF has none, and adjust may give it a role or a home.
func (l *lowerer) declare(id *ast.Ident, t *gobin.Type, adjust func(*Var)) *Var {
	return l.declareAs(id, l.declarations(id), t, adjust)
}

func (l *lowerer) declareAs(id *ast.Ident, found []gobin.Declaration, t *gobin.Type, adjust func(*Var)) *Var {
	v := l.enter(id, found, t)
	defer func() { v.top = l.top }()
	if adjust != nil {
		adjust(v)
	}
	if v.Type == nil {
		v.Home = nil
		return v
	}
	e := l.exposureOf(id.Obj, v.Type)
	inRegisters, unoptimized := false, false
	for _, d := range found {
		v.onHeap = v.onHeap || d.Indirect
		if d.Home != nil && v.Home == nil && !d.Indirect && (!v.Param || l.copy != 0) {
			v.Home = &gobin.Extent{Offset: *d.Home, Size: v.Type.Size}
			unoptimized = d.Unoptimized
		}
		inRegisters = inRegisters || !d.Indirect && d.Home == nil && len(d.Spans) > 0 && !v.Param && !v.Result
	}
	if e.addressed && e.shared && v.Home == nil && !v.onHeap && !inRegisters && found != nil {
		v.Home = l.findHome(v, id.Obj)
	}
	// With a defer, a recovered panic returns what the results are at that moment.
	inMemory := unoptimized || e.addressed || !FitsRegisters(v.Type) || v.Result && l.defers != nil
	if v.onHeap || !inMemory || v.Type.Size == 0 || len(l.nodes[l.copy]) > 1 {
		v.Home = nil
	}
	v.assigned, v.Aliased, v.Deferred = e.assigned, e.addressed, e.deferred
	v.onHeap = v.onHeap || e.addressed && v.Home == nil && !inRegisters
	if !e.shared {
		v.Words = l.newWords(v, found)
	}
	for _, w := range v.Words {
		w.Volatile = e.volatile
	}
	if v.Initial = v.Words; e.assigned {
		v.Initial = l.newWords(v, nil)
	}
	if v.Home != nil || v.onHeap {
		l.giveAddress(v, found)
	}
	return v
}

func (l *lowerer) enter(id *ast.Ident, found []gobin.Declaration, t *gobin.Type) *Var {
	v := &Var{Name: id.Name, Type: t, Line: l.file.line(id.Obj.Pos()), DictIndex: -1, Outer: l.scope}
	for _, d := range found {
		if v.Type = d.Type; l.copy == 0 {
			v.DictIndex = max(v.DictIndex, d.DictIndex)
		}
	}
	l.scope, l.vars[id.Obj], l.Vars = v, v, append(l.Vars, v)
	return v
}

func (l *lowerer) newWords(v *Var, found []gobin.Declaration) []*Word {
	leaves, ok := v.Type.Leaves()
	if !ok {
		return nil
	}
	words := []*Word{}
	for i, leaf := range leaves {
		w := l.newWord(leaf)
		w.Var, w.Spans = v, l.spans(found, i, false)
		words = append(words, w)
	}
	return words
}

func (l *lowerer) giveAddress(v *Var, found []gobin.Declaration) {
	v.Address = l.newWord(gobin.Leaf{Size: 8, Pointer: true})
	v.Address.Var, v.Address.Spans = v, l.spans(found, 0, true)
}

// spans returns where DWARF names a leaf of a variable, or its address. Of two
// copies that share a number, either might be meant, so they have none.
func (l *lowerer) spans(found []gobin.Declaration, leaf int, indirect bool) (named []Named) {
	for _, d := range found {
		if d.Indirect != indirect || len(l.nodes[l.copy]) > 1 || d.Home != nil && !FitsRegisters(d.Type) {
			continue
		}
		for _, s := range d.Spans {
			if leaf < len(s.Pieces) && s.Pieces[leaf].Kind != gobin.Missing {
				named = append(named, Named{s.Start, s.End, s.Pieces[leaf]})
			}
		}
	}
	return named
}

// declareCaptured declares a variable of an enclosing function. One that is captured by value never changes.
func (l *lowerer) declareCaptured(id *ast.Ident, from value, byReference bool) *Var {
	found := l.declarationsAt(nameOnLine{id.Name, l.file.line(id.Obj.Pos())})
	v := l.enter(id, found, from.t)
	if v.Type == nil {
		return v
	}
	byReference = byReference || slices.ContainsFunc(found, func(d gobin.Declaration) bool { return d.Indirect })
	if !byReference && (from.t != nil || !l.exposureOf(id.Obj, v.Type).assigned) {
		v.Words = l.newWords(v, found)
	}
	if v.Aliased = true; byReference || from.inMemory {
		l.giveAddress(v, found)
		l.emit(Step{Can: Stores, Sets: []Set{{v.Address, from.addr}}})
	}
	return v
}

// temporary returns a variable that has no name.
func (l *lowerer) temporary(t *gobin.Type) *Var {
	v := &Var{Type: t}
	if t != nil {
		v.Words = l.newWords(v, nil)
	}
	for _, w := range v.Words {
		w.Var = nil
	}
	return v
}

// lookup returns nil for a variable of the package, or of a function that is not this one.
func (l *lowerer) lookup(obj *object) *Var {
	for in := l.instance; in != nil; in = in.outer {
		if v := in.vars[obj]; v != nil && (in == l.instance || l.isLive(v)) {
			return v
		}
	}
	return nil
}

// isLive reports whether a variable's words have not been given to another.
func (l *lowerer) isLive(v *Var) bool {
	w := l.top
	for w != nil && v.top != nil && w.Index > v.top.Index {
		w = w.Below
	}
	return v.top == nil || w == v.top
}

// variable returns a variable as an operand.
func (l *lowerer) variable(v *Var) value {
	x := value{t: v.Type, root: v}
	if v.Address != nil {
		x.inMemory, x.addr = true, l.read(v.Address)
	}
	if v.Words != nil {
		x.words = []term.ID{}
	}
	for _, w := range v.Words {
		x.words = append(x.words, l.read(w))
	}
	return x
}
