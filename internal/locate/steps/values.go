package steps

import (
	"go/constant"
	"math"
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
	boolType   = gobin.Predeclared("bool")
	intType    = gobin.Predeclared("int")
	stringType = gobin.Predeclared("string")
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

func isInteger(k reflect.Kind) bool { return k >= reflect.Int && k <= reflect.Uintptr }
func isSigned(k reflect.Kind) bool  { return k >= reflect.Int && k <= reflect.Int64 }
func isFloat(k reflect.Kind) bool   { return k == reflect.Float32 || k == reflect.Float64 }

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
	case isSigned(v.kind()):
		return l.Extend(l.word(v, 0), v.t.Size)
	case isInteger(v.kind()):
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

// sameLayout reports whether the words of one type serve as those of another.
func sameLayout(a, b *gobin.Type) bool {
	x, ok := a.Leaves()
	y, _ := b.Leaves()
	return a == b || a.Kind == b.Kind && a.Size == b.Size && (!ok || slices.Equal(x, y))
}

// convert applies what an assignment to a type implies.
func (l *lowerer) convert(v value, t *gobin.Type) value {
	switch {
	case t == nil:
		if v.constant == nil && !v.isNil {
			l.needs |= Helps | Stores | Branches // it may be put in an interface
		}
		return value{}
	case v.isNil:
		return l.zero(t)
	case v.constant != nil && v.t == nil && t.Kind != reflect.Interface:
		return l.typed(v.constant, t)
	case t.Kind == reflect.Interface && (v.t == nil || v.t.Path != t.Path):
		return l.toInterface(l.defaulted(v), t)
	case v.t == nil || !sameLayout(v.t, t):
		return value{t: t}
	}
	v.t = t
	return v
}

// defaulted gives an untyped constant its default type. That of a rune cannot be told from an int's.
func (l *lowerer) defaulted(v value) value {
	if v.constant == nil || v.t != nil {
		return v
	}
	name := map[constant.Kind]string{constant.Bool: "bool", constant.String: "string", constant.Int: "int", constant.Float: "float64"}[v.constant.Kind()]
	if name == "" {
		return value{}
	}
	return l.typed(v.constant, gobin.Predeclared(name))
}

// typed returns a constant of a type.
func (l *lowerer) typed(k constant.Value, t *gobin.Type) value {
	v := value{t: t, constant: k}
	switch whole, float := constant.ToInt(k), constant.ToFloat(k); {
	case t.Kind == reflect.Bool && k.Kind() == constant.Bool:
		v.words = []term.ID{l.Bool(constant.BoolVal(k))}
	case t.Kind == reflect.String && k.Kind() == constant.String:
		text := constant.StringVal(k)
		v.words = []term.ID{l.text(text), l.Const(int64(len(text)))}
	case isInteger(t.Kind) && whole.Kind() == constant.Int:
		bits, _ := constant.Uint64Val(constant.BinaryOp(whole, and, constant.MakeUint64(math.MaxUint64)))
		v.constant, v.words = whole, []term.ID{l.Low(l.Const(int64(bits)), t.Size)}
	case t.Kind == reflect.Float64 && float.Kind() == constant.Float:
		f, _ := constant.Float64Val(float)
		v.constant, v.words = constant.MakeFloat64(f), []term.ID{l.Const(int64(math.Float64bits(f + 0)))}
	case t.Kind == reflect.Float32 && float.Kind() == constant.Float:
		f, _ := constant.Float32Val(float)
		v.constant, v.words = constant.MakeFloat64(float64(f)), []term.ID{l.Const(int64(math.Float32bits(f + 0)))}
	default:
		return value{t: t}
	}
	return v
}

// text returns an address at which the executable has a string, for choice one that the function uses.
func (l *lowerer) text(s string) term.ID {
	if s == "" {
		return l.Const(0)
	}
	x, known := l.texts[s]
	if known {
		return x
	}
	if i := slices.IndexFunc(l.addresses, func(addr uint64) bool { return string(l.bin.Constant(addr, len(s))) == s }); i >= 0 {
		x = l.Address(l.addresses[i])
	} else if addr := l.bin.FindConstant(s); addr != 0 {
		x = l.Address(addr)
	}
	l.texts[s] = x
	return x
}

// pointerShaped reports whether an interface holds a value of a type itself, and not its address.
func pointerShaped(t *gobin.Type) bool {
	return t.Size == 8 && slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Map, reflect.Chan, reflect.Func, reflect.UnsafePointer}, t.Kind)
}

// boxed reports whether an interface surely holds the address of a value of a type.
func boxed(t *gobin.Type) bool {
	return !pointerShaped(t) && (t.Size != 8 || t.Kind != reflect.Struct && t.Kind != reflect.Array) && !isShape(t)
}

// typeWord returns the first word of an interface that holds a type.
func (l *lowerer) typeWord(iface, t *gobin.Type) term.ID {
	if t.Runtime == 0 {
		if described, err := l.bin.LookupType(t.Path); err == nil {
			t = described
		}
	}
	if t.Runtime == 0 || isShape(t) || t.Kind == reflect.Interface {
		return term.Unknown
	}
	if iface.EmptyInterface() {
		if !slices.Contains(l.addresses, t.Runtime) {
			return term.Unknown
		}
		return l.Address(t.Runtime)
	}
	if i := slices.IndexFunc(l.addresses, func(addr uint64) bool { return l.bin.IsItab(addr, iface, t) }); i >= 0 {
		return l.Address(l.addresses[i])
	}
	return term.Unknown
}

func (l *lowerer) toInterface(v value, t *gobin.Type) value {
	switch {
	case v.t == nil || isShape(v.t) || isShape(t):
		l.needs |= Helps | Stores | Branches
		return value{t: t}
	case v.t.Kind == reflect.Interface:
		l.needs |= Helps | Branches
		return value{t: t, words: []term.ID{term.Unknown, l.word(v, 1)}}
	case pointerShaped(v.t):
		return value{t: t, words: []term.ID{l.typeWord(t, v.t), l.word(v, 0)}}
	case v.constant != nil:
		return value{t: t} // its default type may not be the one that we took
	}
	l.needs |= Helps | Stores
	return value{t: t, words: []term.ID{l.typeWord(t, v.t), l.help(Helper{Prefix: "convT"}, pointerLeaf)[0]}}
}

var (
	pointerLeaf = gobin.Leaf{Size: 8, Pointer: true}
	intLeaf     = gobin.Leaf{Size: 8}
)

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
