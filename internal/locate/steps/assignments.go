package steps

import (
	"github.com/borescope/borescope/internal/term"
)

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
		if value := l.word(from, i); !to.fresh || whole.Home != nil || value != l.Const(0) {
			writes = append(writes, Write{
				Address: l.Offset(whole.Address, leaf.Offset), Size: leaf.Size, Value: value, Home: whole.Home, Fresh: to.fresh,
			})
		}
	}
	return writes
}
