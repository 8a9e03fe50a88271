package goruntime

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// MessageGetter is a getter of a protobuf message. The linker drops those that
// are always inlined or never called, so they are known by what the generator writes:
//
//	func (x *Order) GetCard() *Card {
//		if x != nil {
//			if choice, ok := x.Payment.(*Order_Card); ok {
//				return choice.Card
//			}
//		}
//		return nil
//	}
type MessageGetter struct {
	Field gobin.Field // of the message
	// Choice, if set, is what the field, a oneof, must hold: a pointer to a struct whose one field is the result.
	Choice *gobin.Type
	// Optional says that the field points to the result.
	Optional bool
	Presence Presence
	// Tests says that the method is the Has of the field, and not its Get.
	Tests bool

	Result *gobin.Type
	// Default is the result's first word where nothing is set. The others are zero.
	Default      int64
	KnowsDefault bool
}

// MessageGetter looks up a method of a struct that may be a message.
func (ts *Types) MessageGetter(t *gobin.Type, method string) (g MessageGetter, found bool) {
	name, isGetter := strings.CutPrefix(method, "Get")
	if !isGetter {
		name, g.Tests = strings.CutPrefix(method, "Has")
	}
	if !isMessage(t) || !isGetter && (!g.Tests || !hasMethod(ts.Named("*"+t.Path), method)) {
		return g, false
	}
	if g.Field, found = FieldNamed(t, name); !found {
		g.Field, found = FieldNamed(t, hiddenPrefix+name)
	}
	owner := t
	if found {
		name, g.Result, g.Presence = g.Field.Name, g.Field.Type, presenceOf(t, g.Field, ts.Named)
		if g.Optional = g.Result.Kind == reflect.Pointer && g.Result.Elem().Kind != reflect.Struct; g.Optional {
			g.Result = g.Result.Elem()
		}
	} else if g.Field, g.Choice = ts.choice(t, name); g.Choice != nil {
		owner = g.Choice.Elem()
		g.Result = owner.Fields()[0].Type
	} else {
		return g, false
	}
	if tag, known := owner.Tag(name); known {
		g.Default, g.KnowsDefault = defaultOf(reflect.StructTag(tag).Get("protobuf"), g)
	}
	return g, true
}

// HiddenFields returns the names that the author of an opaque message gave its fields.
func HiddenFields(t *gobin.Type) (names []string) {
	if isOpaqueMessage(t) {
		for _, f := range t.Fields() {
			if name, hidden := strings.CutPrefix(f.Name, hiddenPrefix); hidden {
				names = append(names, name)
			}
		}
	}
	return names
}

// choice returns the oneof that has a choice with a name, and its type. The
// generator ends that type's name with _ if a nested message has taken it, and starts it
// in lower case for the opaque API.
func (ts *Types) choice(t *gobin.Type, name string) (gobin.Field, *gobin.Type) {
	message := t.Path
	if first := strings.LastIndexByte(message, '.') + 1; isOpaqueMessage(t) && first < len(message) {
		message = message[:first] + strings.ToLower(message[first:first+1]) + message[first+1:]
	}
	for _, suffix := range []string{"", "_"} {
		choice := ts.Named("*" + message + "_" + name + suffix)
		if choice == nil || choice.Runtime == 0 || len(choice.Elem().Fields()) != 1 || choice.Elem().Fields()[0].Name != name {
			continue
		}
		holds := func(f gobin.Field) bool {
			return isOneof(f.Type) && f.Type.Runtime != 0 && ts.bin.MissingMethod(choice, f.Type) == ""
		}
		if i := slices.IndexFunc(t.Fields(), holds); i >= 0 {
			return t.Fields()[i], choice
		}
	}
	return gobin.Field{}, nil
}

// defaultOf reads a tag such as "varint,3,opt,name=size,def=10". Before proto3,
// an enum with no default has its first value, which need not be 0.
func defaultOf(tag string, g MessageGetter) (_ int64, known bool) {
	if _, text, has := strings.Cut(tag, ",def="); has {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil && g.Result.Kind >= reflect.Bool && g.Result.Kind <= reflect.Uint64
	}
	mayBeClosed := strings.Contains(tag, ",enum=") && !strings.Contains(tag, ",proto3")
	return 0, !mayBeClosed || !g.Optional && g.Choice == nil && g.Presence.Mask == 0
}
