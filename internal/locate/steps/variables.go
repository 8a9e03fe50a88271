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

func (l *lowerer) declared(name string, line int) bool {
	return l.declarationsAt(nameOnLine{name, line}) != nil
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
	inRegisters := false
	for _, d := range found {
		v.onHeap = v.onHeap || d.Indirect
		if d.Home != nil && v.Home == nil && !d.Indirect && (!v.Param || l.copy != 0) {
			v.Home = &gobin.Extent{Offset: *d.Home, Size: v.Type.Size}
		}
		inRegisters = inRegisters || !d.Indirect && d.Home == nil && len(d.Spans) > 0 && !v.Param && !v.Result
	}
	if e.addressed && e.shared && v.Home == nil && !v.onHeap && !inRegisters && found != nil {
		v.Home = l.findHome(v, id.Obj)
	}
	// With a defer, a recovered panic returns what the results are at that moment.
	inMemory := e.addressed || !FitsRegisters(v.Type) || v.Result && l.defers != nil
	if v.onHeap || !inMemory || v.Type.Size == 0 || len(l.nodes[l.copy]) > 1 {
		v.Home = nil
	}
	v.assigned, v.Aliased = e.assigned, e.addressed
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
				named = append(named, Named{s.Start, s.Pieces[leaf]})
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

// A binding is a new variable with its first value.
type binding struct {
	v     *Var
	value value
}

// allocate adds the step that moves a new variable to the heap, if it may be there.
func (l *lowerer) allocate(v *Var) {
	if v.onHeap {
		l.emit(Step{Sets: []Set{{v.Address, l.allocation(v.Type)}}})
	}
}

// initialise gives new variables their first values.
func (l *lowerer) initialise(bound []binding) {
	var targets, values []value
	for _, b := range bound {
		values = append(values, l.stable(l.convert(b.value, b.v.Type)))
	}
	var first []Set
	for i, b := range bound {
		if b.v.Address != nil && b.v.Address.Assignments == 0 {
			l.allocate(b.v)
		}
		targets = append(targets, l.variable(b.v))
		targets[i].fresh = true
		for leaf, w := range b.v.Initial {
			if b.v.assigned && b.v.Words != nil {
				first = append(first, Set{w, l.read(b.v.Words[leaf])})
			} else if b.v.assigned {
				first = append(first, Set{w, l.word(values[i], leaf)})
			}
		}
	}
	l.assign(targets, values)
	if first != nil {
		l.emit(Step{Sets: first})
	}
}

// assign stores values, all of which are evaluated first.
func (l *lowerer) assign(targets, values []value) {
	var step, settle Step
	for i, to := range targets {
		from := l.convert(values[i], to.t)
		if v := to.root; v != nil {
			step.Sets = append(step.Sets, l.sets(to, from)...)
			if v.Home != nil {
				settle.Settles = append(settle.Settles, Fill{v, to.t == v.Type})
			}
		}
		if to.inMemory || to.root == nil && !to.blank {
			step.Writes = append(step.Writes, l.writes(to, from)...)
		}
		if to.inMemory || to.root == nil || to.root.Words == nil || !FitsRegisters(to.t) || to.root.Aliased {
			step.Can |= Stores | Helps
		}
	}
	step.Can |= l.take()
	if l.emit(step); step.Writes != nil {
		l.epoch++
	}
	if settle.Settles != nil {
		l.emit(settle)
	}
}

// sets returns the words of a variable that an assignment to a part of it changes.
func (l *lowerer) sets(to, from value) (sets []Set) {
	leaf := 0
	for _, w := range to.root.Words {
		switch {
		case to.t == nil:
			sets = append(sets, Set{w, term.Unknown})
		case w.Offset >= to.offset && w.Offset < to.offset+to.t.Size:
			x := l.word(from, leaf)
			sets, leaf = append(sets, Set{w, x}), leaf+1
			w.Copied = w.Copied || l.mayBeVariable(x, w)
		}
	}
	return sets
}

// mayBeVariable reports whether a value may be that of some named variable but this word's.
func (l *lowerer) mayBeVariable(x term.ID, own *Word) bool {
	t := l.At(x)
	for w := l.top; w != nil && t.Op == term.Word; w = w.Below {
		if w.Index == int(t.K) {
			return w != own && (w.Var != nil || w.Copied)
		}
	}
	return false
}

// writes lists the stores of an assignment, a leaf at a time, since the compiler may drop any one of them.
func (l *lowerer) writes(to, from value) (writes []Write) {
	whole := Write{Address: to.addr, Fresh: to.fresh}
	if to.root != nil && to.root.Home != nil {
		if whole.Home = to.root; to.offset >= 0 {
			whole.Address = l.Frame(to.root.Home.Offset + to.offset)
		}
	}
	if to.t == nil {
		return []Write{whole}
	}
	leaves, ok := to.t.Leaves()
	if !ok && to.t.Size > 0 && (!to.fresh || whole.Home != nil) {
		return []Write{whole}
	}
	for i, leaf := range leaves {
		// The allocator has zeroed a new object.
		if !to.fresh || whole.Home != nil || l.word(from, i) != l.Const(0) {
			writes = append(writes, Write{l.Offset(whole.Address, leaf.Offset), leaf.Size, whole.Home, to.fresh})
		}
	}
	return writes
}
