package steps

import (
	"go/constant"
	"math"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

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
	name := map[constant.Kind]string{
		constant.Bool: "bool", constant.String: "string", constant.Int: "int", constant.Float: "float64",
	}[v.constant.Kind()]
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
	case gobin.IsInteger(t.Kind) && whole.Kind() == constant.Int:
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
	candidates := l.constantsStartingWith(s[0])
	if i := slices.IndexFunc(candidates, func(addr uint64) bool { return string(l.bin.Constant(addr, len(s))) == s }); i >= 0 {
		x = l.Address(candidates[i])
	} else if addr := l.bin.FindConstant(s); addr != 0 {
		x = l.Address(addr)
	}
	l.texts[s] = x
	return x
}

// constantsStartingWith returns some of the addresses that the code makes. A table has thousands of them, and as many literals.
func (l *lowerer) constantsStartingWith(first byte) []uint64 {
	if l.byFirstByte == nil {
		l.byFirstByte = map[byte][]uint64{}
		for _, addr := range l.addresses {
			if b := l.bin.Constant(addr, 1); b != nil {
				l.byFirstByte[b[0]] = append(l.byFirstByte[b[0]], addr)
			}
		}
	}
	return l.byFirstByte[first]
}

// pointerShaped reports whether an interface holds a value of a type itself, and not its address.
func pointerShaped(t *gobin.Type) bool {
	kinds := []reflect.Kind{reflect.Pointer, reflect.Map, reflect.Chan, reflect.Func, reflect.UnsafePointer}
	return t.Size == 8 && slices.Contains(kinds, t.Kind)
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
