package steps

import (
	"go/constant"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// value is an operand. The zero value is one of which nothing is known.
type value struct {
	t *gobin.Type
	// words are its leaves. If they are nil they may still be read from memory.
	words    []term.ID
	inMemory bool
	addr     term.ID

	constant constant.Value // with no type if it is untyped
	isNil    bool

	// root is the variable that it is a part of, at an offset that is -1 if it is not constant.
	root   *Var
	offset int64
	blank  bool // it is _
	fresh  bool // it is memory that has just been allocated
}

var (
	boolType = gobin.Predeclared("bool")
	intType  = gobin.Predeclared("int")
)

func (v value) kind() reflect.Kind {
	if v.t == nil {
		return reflect.Invalid
	}
	return v.t.Kind
}

func (v value) unassignable() value {
	v.root = nil
	return v
}

func scalar(t *gobin.Type, x term.ID) value { return value{t: t, words: []term.ID{x}} }

// at returns the value at an address.
func (l *lowerer) at(t *gobin.Type, addr term.ID) value {
	return value{t: t, inMemory: true, addr: addr}
}

// indirect returns what a pointer leads to.
func (l *lowerer) indirect(p value) value {
	if p.kind() != reflect.Pointer {
		return value{}
	}
	return l.at(p.t.Elem(), l.word(p, 0))
}

func (l *lowerer) deref(addr term.ID, size int64) term.ID {
	return l.Raw(term.Deref, term.Pair(l.epoch, int(size)), addr)
}

// load reads a value's words from memory, if that is where they are.
func (l *lowerer) load(v value) value {
	if v.words != nil || !v.inMemory || v.t == nil {
		return v
	}
	if leaves, ok := v.t.Leaves(); ok {
		v.words = []term.ID{}
		for _, leaf := range leaves {
			v.words = append(v.words, l.deref(l.Offset(v.addr, leaf.Offset), leaf.Size))
		}
	}
	return v
}

func (l *lowerer) word(v value, leaf int) term.ID {
	if v = l.load(v); leaf < len(v.words) {
		return v.words[leaf]
	}
	return term.Unknown
}

// number returns an integer, extended to 64 bits as its type says.
func (l *lowerer) number(v value) term.ID {
	if v.t == nil && v.constant != nil {
		v = l.convert(v, intType)
	}
	switch {
	case gobin.IsSigned(v.kind()):
		return l.Extend(l.word(v, 0), v.t.Size)
	case gobin.IsInteger(v.kind()):
		return l.word(v, 0)
	}
	return term.Unknown
}

// stable returns a value that no later step changes, by reading now what it needs from memory.
func (l *lowerer) stable(v value) value {
	v = l.load(v)
	var step Step
	words := slices.Clone(v.words)
	for i, x := range words {
		reads := false
		l.Visit(x, func(part term.ID) bool {
			reads = reads || l.At(part).Op == term.Deref
			return !reads
		})
		if reads {
			leaves, _ := v.t.Leaves()
			w := l.newWord(leaves[i])
			step.Sets, words[i] = append(step.Sets, Set{w, x}), l.read(w)
		}
	}
	if step.Sets != nil {
		l.emit(step)
	}
	return value{t: v.t, words: words, constant: v.constant, isNil: v.isNil}
}

// hold copies a value, so that it outlasts assignments to the variables that it was made from.
func (l *lowerer) hold(v value) value {
	if v.constant != nil || v.t == nil {
		return v
	}
	held := l.temporary(v.t)
	l.emit(Step{Sets: l.sets(l.variable(held), v)})
	return l.variable(held).unassignable()
}

func (l *lowerer) zero(t *gobin.Type) value {
	v := value{t: t}
	if t == nil {
		return v
	}
	if leaves, ok := t.Leaves(); ok {
		v.words = slices.Repeat([]term.ID{l.Const(0)}, len(leaves))
	}
	return v
}

// part returns the field or the element at an offset.
func (l *lowerer) part(v value, t *gobin.Type, offset int64) value {
	p := value{t: t, inMemory: v.inMemory, addr: l.Offset(v.addr, offset), root: v.root, offset: v.offset + offset}
	if v.offset < 0 {
		p.offset = -1
	}
	if leaves, ok := v.t.Leaves(); ok && v.words != nil {
		p.words = []term.ID{}
		for i, leaf := range leaves {
			if leaf.Offset >= offset && leaf.Offset < offset+t.Size {
				p.words = append(p.words, v.words[i])
			}
		}
	}
	return p
}

func (l *lowerer) follow(v value, path []gobin.Field) value {
	for _, f := range path {
		if v.kind() == reflect.Pointer {
			v = l.indirect(v)
		}
		v = l.part(v, f.Type, f.Offset)
	}
	return v
}

// help adds a step that is expected to call the runtime, and returns the results, which are in the first registers.
func (l *lowerer) help(h Helper, leaves ...gobin.Leaf) (results []term.ID) {
	step := Step{Can: Helps | Stores | l.take(), Helper: h}
	for i, leaf := range leaves {
		w := l.newWord(leaf)
		step.Results = append(step.Results, Result{w, gobin.Piece{Kind: gobin.InRegister, Reg: l.bin.CPU.IntArgs[i], Size: leaf.Size}})
		results = append(results, l.read(w))
	}
	l.helpers[h] = append(l.helpers[h], l.emit(step))
	// The compiler need not make its own calls in the source's order, so of two neither is known.
	for _, n := range l.helpers[h] {
		if len(l.helpers[h]) > 1 {
			l.Steps[n].Helper = Helper{}
		}
	}
	return results
}

// allocation returns the address of a new object, which is unknown if that is in the frame.
func (l *lowerer) allocation(t *gobin.Type) term.ID {
	if t != nil && t.Runtime == 0 {
		t, _ = l.bin.LookupType(t.Path) // nil with an error
	}
	if t == nil || t.Runtime == 0 {
		l.needs |= Helps | Stores
		return term.Unknown
	}
	return l.help(Helper{Allocate, t.Runtime}, pointerLeaf)[0]
}
