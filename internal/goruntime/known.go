package goruntime

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// Known is an entry of the table of known types: all that sets one type of the
// standard library, or of another, apart from plain fields. The planner copies
// by it, the decoder shows by it, and expressions call its methods by it.
//
// To add a type, add its entry to one of the lists in table, and nothing else.
// A big.Int keeps its digits in the slice abs, and is shown as a number alone:
//
//	{
//		Name:     "math/big.Int",
//		Layout:   []string{"neg", "abs"},
//		Copy:     func(c Copier) { c.Field("abs").Need(1) },
//		Display:  func(c Cursor) string { return readBigInt(c).String() },
//		Contents: nothing,
//	}
//
// An entry names fields and never offsets, which come from the target's own
// types. An expression reaches every field, whatever the entry shows.
type Known struct {
	// Name is the type's full name, as gobin.Type.Path has it. That of a generic
	// type ends in "[...]". An entry for another family of types has Matches instead.
	Name    string
	Matches func(t *gobin.Type) bool
	// Layout lists the fields that the entry is written for, such as "m.root". If
	// one is missing, the next entry with the name is tried, and then plain fields.
	Layout []string

	// Fields returns a struct's fields as they are copied and shown: it may leave
	// some out, reorder them, or give one the type that it really has.
	Fields func(t *gobin.Type) []gobin.Field
	// Copy, if set, says what is copied beyond the value's own bytes, in place of all that its fields lead to.
	Copy func(c Copier)

	// Display returns what a Go programmer would print.
	Display func(c Cursor) string
	// Stringer says that Display returns exactly what String does, so it serves an Error method that calls that.
	Stringer bool
	// Contents returns what the value is shown to have in place of its fields.
	// If it or Display spoils the cursor, the fields are shown after all.
	Contents func(c Cursor) Contents
	// Transparent says that the type displays as its only child does, or as the text that it is shown as.
	Transparent bool

	// Free says that it takes no depth to reach the type through a pointer or an interface.
	// Such a type must lead to another of its kind only through something that does take depth,
	// or through as many as the program chose to nest.
	Free bool
	// Lends is the depth that is added inside the type, for levels that a user does not count.
	Lends int
	// MinDepth is the least depth that an interface has left if it holds this type.
	MinDepth int
	// LendsToInterfaces is Lends for the interfaces after this field of a struct. It
	// serves where bytecode must recognise a family of interfaces without their names.
	LendsToInterfaces int

	// Getters are the methods that only return a field, by name.
	Getters map[string]Getter
	// Lookups are those of a map of lists of strings that take a key.
	Lookups map[string]KeyLookup
	// HexGroups is for an array of bytes whose String is in hex: how many are between each two hyphens.
	HexGroups []int64

	// These are set for the types that play such a part.
	Error   *Error
	Context *Context
	// ContextField is the field of a request that has its context.Context.
	ContextField string
	// SpanField is the field of an OpenTelemetry span that has its SpanContext.
	SpanField string
}

// MaxLent is the most that Lends and Need add to the depth at once.
const MaxLent = 2

// Global names a package's variable.
type Global struct{ Package, Name string }

// Getter is a method that returns a field.
type Getter struct {
	Field   string
	NonZero bool // it returns whether the field is not zero
	// UnlessNil says that it returns something else for a field that is nil.
	UnlessNil bool
}

// KeyLookup is a method that returns the list for a key.
type KeyLookup struct {
	Canonical func(key string) string // if set, what it does to the key first
	First     bool                    // it returns the list's first string, or ""
}

// table is every known type.
var table = slices.Concat(
	timeTypes, netTypes, httpTypes, syncTypes, errorTypes, contextTypes, numberTypes, dataTypes,
	bufferTypes, containerTypes, boxTypes, protobufTypes, grpcTypes,
)

// An index finds entries by type.
type index struct {
	named    map[string][]*Known
	families []*Known
}

var builtIn index

func init() { builtIn = newIndex(table) } // entries look others up

// genericSuffix ends the Name of a generic type's entry.
const genericSuffix = "[...]"

func newIndex(entries []*Known) index {
	x := index{named: map[string][]*Known{}}
	for _, known := range entries {
		if known.Matches != nil {
			x.families = append(x.families, known)
		} else {
			name := strings.TrimSuffix(known.Name, genericSuffix)
			x.named[name] = append(x.named[name], known)
		}
	}
	return x
}

// find returns the first entry with a name that fits t, or nil.
func (x index) find(name string, t *gobin.Type) *Known {
	name, _, _ = strings.Cut(name, "[")
	for _, known := range x.named[name] {
		if known.fits(t) {
			return known
		}
	}
	return nil
}

func (k *Known) fits(t *gobin.Type) bool {
	for _, path := range k.Layout {
		inner := t
		for name := range strings.SplitSeq(path, ".") {
			_, inner = Member(inner, name)
		}
		if inner == nil {
			return false
		}
	}
	return true
}

var plain = new(Known)

// Lookup returns a type's entry, which is empty if the type is not known or is nil.
func Lookup(t *gobin.Type) *Known {
	if t == nil {
		return plain
	}
	if known := builtIn.find(t.Path, t); known != nil {
		return known
	}
	for _, known := range builtIn.families {
		if known.Matches(t) && known.fits(t) {
			return known
		}
	}
	return plain
}

// Fields returns a struct's fields as they are copied and shown.
func Fields(t *gobin.Type) []gobin.Field {
	if view := Lookup(t).Fields; view != nil {
		return view(t)
	}
	return t.Fields()
}

// only is the Fields of a struct whose other fields mean nothing to a user.
func only(names ...string) func(*gobin.Type) []gobin.Field {
	return func(t *gobin.Type) []gobin.Field {
		var fields []gobin.Field
		for _, name := range names {
			if f, found := FieldNamed(t, name); found {
				fields = append(fields, f)
			}
		}
		return fields
	}
}

// nothing is the Contents of a type whose display says it all.
func nothing(Cursor) Contents { return Contents{} }

// noMore is the Copy of a type whose own bytes are enough.
func noMore(Copier) {}
