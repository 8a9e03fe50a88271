package recorder

import (
	"encoding/hex"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

func bits(v reflect.Value) string {
	return unsafe.String((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}

// particular reports whether a type's contents depend on the build or the scheduler.
func particular(t reflect.Type) bool {
	path := t.PkgPath()
	return t.Kind() == reflect.Uintptr || t.Kind() == reflect.Struct && (path == "reflect" || path == "sync" ||
		path == "os" || path == "runtime" || strings.HasPrefix(path, "internal/"))
}

func describe(v reflect.Value, depth int) ID {
	if particular(v.Type()) {
		return 0
	}
	n := Node{Kind: v.Kind()}
	switch n.Kind {
	case reflect.Struct:
		for i, name := range fieldNames(v.Type()) {
			n.Names, n.Children = append(n.Names, name), append(n.Children, describe(v.Field(i), depth))
		}
	case reflect.String:
		n.Len, n.Text = v.Len(), v.String()[:min(v.Len(), String)]
		n.Text = strings.Clone(n.Text)
	case reflect.Array:
		n.Len, n.Children = v.Len(), elements(v, depth)
	case reflect.Slice:
		n.Nil, n.Len = v.IsNil(), v.Len()
		if v.Type().Elem().Kind() == reflect.Uint8 {
			n.Text = string(v.Bytes()[:min(n.Len, String)])
		} else if depth > 0 {
			n.Children = elements(v, depth-1)
		}
	case reflect.Pointer, reflect.Interface:
		n.Nil = v.IsNil()
		if !n.Nil && depth > 0 {
			n.Children = []ID{describe(v.Elem(), depth-1)}
		}
	case reflect.Map, reflect.Chan:
		n.Nil, n.Len = v.IsNil(), v.Len()
	case reflect.Func, reflect.UnsafePointer:
		n.Nil = v.IsNil()
	default:
		n.Text = scalar(v)
	}
	id := n.hash()
	record.Nodes[id] = n
	return id
}

var fields = map[reflect.Type][]string{}

func fieldNames(t reflect.Type) []string {
	names, ok := fields[t]
	if !ok {
		for i := 0; i < t.NumField(); i++ {
			names = append(names, t.Field(i).Name)
		}
		fields[t] = names
	}
	return names
}

func elements(v reflect.Value, depth int) []ID {
	ids := make([]ID, min(v.Len(), Items))
	for i := range ids {
		ids[i] = describe(v.Index(i), depth)
	}
	return ids
}

func scalar(v reflect.Value) string {
	switch {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())
	case v.CanComplex():
		return strconv.FormatComplex(v.Complex(), 'g', -1, v.Type().Bits())
	}
	return strconv.FormatBool(v.Bool())
}

// hash is FNV-1a over words, with a shift to carry their high bits down.
func (n Node) hash() ID {
	h := uint64(14695981039346656037)
	mix := func(word uint64) {
		h = (h ^ word) * 1099511628211
		h ^= h >> 29
	}
	text := func(s string) {
		mix(uint64(len(s)))
		for i := 0; i < len(s); i++ {
			mix(uint64(s[i]))
		}
	}
	mix(uint64(n.Kind))
	mix(uint64(n.Len))
	text(strconv.FormatBool(n.Nil))
	text(n.Text)
	for _, name := range n.Names {
		text(name)
	}
	mix(uint64(len(n.Children))) // or a child could cancel the state of its parent
	for _, child := range n.Children {
		mix(uint64(child))
	}
	return ID(h | 1)
}

// String gives a node without its children, for a message.
func (n Node) String() string {
	switch {
	case n.Nil:
		return "nil"
	case n.Kind == reflect.String || n.Kind == reflect.Slice || n.Kind == reflect.Map:
		text := strconv.Quote(n.Text)
		if !utf8.ValidString(n.Text) {
			text = hex.EncodeToString([]byte(n.Text))
		}
		return n.Kind.String() + " " + text + " of length " + strconv.Itoa(n.Len)
	case n.Text == "":
		return "a " + n.Kind.String() + " that is not nil"
	}
	return n.Text
}
