package goruntime

import (
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// With protobuf's opaque API, the generator hides a message's fields and packs them:
//
//	xxx_hidden_Items *[]*Item  // a list of messages is behind a pointer
//	xxx_hidden_Gift  bool      // whether an optional scalar is set is not in the field,
//	XXX_presence     [1]uint32 // but here: a bit for each hidden field, in order
//
// A lazy field whose bit is set stays nil until it is first read.
const (
	hiddenPrefix  = "xxx_hidden_"
	presenceField = "XXX_presence"
	presenceBits  = 32 // in each of its elements
)

// LazyReason says why a lazy field is missing.
const LazyReason = "it is a lazy field, which the program has not yet decoded"

var opaqueMessage = &Known{Matches: isOpaqueMessage, Copy: copyOpaque, Contents: opaqueContents}

func isHidden(f gobin.Field) bool { return strings.HasPrefix(f.Name, hiddenPrefix) }

func isOpaqueMessage(t *gobin.Type) bool {
	return isMessage(t) && slices.ContainsFunc(t.Fields(), isHidden)
}

// isIndirect matches a pointer that only the generator knows of, to a list or a string. It takes no depth.
func isIndirect(t *gobin.Type) bool { return pointsTo(t, reflect.Slice) || pointsTo(t, reflect.String) }

func pointsTo(t *gobin.Type, kind reflect.Kind) bool {
	return t.Kind == reflect.Pointer && t.Elem().Kind == kind
}

// A Presence is the bit of an opaque message that says whether a field is set. Its Mask is 0 if there is none.
type Presence struct {
	Offset, Mask int64 // in the message, of a uint32
	// Lazy says that the field may be set and still nil.
	Lazy bool

	element int64
}

// presenceOf returns that of a message's field. named looks up a type.
func presenceOf(t *gobin.Type, f gobin.Field, named func(string) *gobin.Type) Presence {
	bits, hasBits := FieldNamed(t, presenceField)
	if !hasBits || !isHidden(f) || isOneof(f.Type) {
		return Presence{}
	}
	var index int64
	for _, other := range t.Fields() {
		if other.Name == f.Name {
			break
		} else if isHidden(other) {
			index++
		}
	}
	p := Presence{element: index / presenceBits, Mask: 1 << (index % presenceBits)}
	p.Offset = bits.Offset + p.element*presenceBits/8
	if pointsTo(f.Type, reflect.Struct) || pointsTo(f.Type, reflect.Slice) {
		_, p.Lazy = FieldNamed(t, "XXX_lazyUnmarshalInfo") // the bit of one that is not lazy is never set
		if !p.Lazy {
			return Presence{}
		}
	} else if !hasMethod(named("*"+t.Path), "Has"+strings.TrimPrefix(f.Name, hiddenPrefix)) {
		return Presence{}
	}
	return p
}

func hasMethod(t *gobin.Type, name string) (found bool) {
	if t != nil {
		_, found = t.Method(name)
	}
	return found
}

func copyOpaque(c Copier) {
	for _, f := range c.Type().Fields() {
		if isHidden(f) && isIndirect(f.Type) {
			c.Field(f.Name).Follow(Copier.Show)
		} else if isHidden(f) {
			c.Field(f.Name).Show()
		}
	}
}

func opaqueContents(c Cursor) Contents {
	contents := Contents{AreFields: true}
	for _, f := range c.Type().Fields() {
		if !isHidden(f) {
			continue
		}
		part := Part{Name: strings.TrimPrefix(f.Name, hiddenPrefix), Value: c.Field(f.Name)}
		isNil := f.Type.Kind == reflect.Pointer && part.Value.IsNil()
		if p := presenceOf(c.Type(), f, c.Named); p.Mask != 0 {
			isSet := c.Field(presenceField).Index(p.element).Int()&p.Mask != 0
			if part.Unset = !isSet && !p.Lazy; p.Lazy && isSet && isNil {
				part.Unreadable = LazyReason
			}
		}
		if !isNil && isIndirect(f.Type) {
			part.Value = part.Value.Target()
		}
		contents.Parts = append(contents.Parts, part)
	}
	return contents
}
