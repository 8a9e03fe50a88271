package goruntime

import (
	"iter"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
)

// Known is an entry of the table of known types: all that sets one type of the
// standard library, or of another, apart from plain fields. The planner copies
// by it, the decoder displays by it, and expressions call its methods by it.
//
// To add a type, add its entry to one of the lists in table, and nothing else.
// A big.Int keeps its digits in the slice abs, so its entry would be
//
//	{Name: "math/big.Int", Needs: []Need{{Field: "abs"}}, Display: displayBigInt}
//
// An entry names fields and never offsets, which come from the target's own
// types. Where a version of the library has other fields, the entry has no
// effect and the value is shown as plain fields.
type Known struct {
	// Name is the type's full name, as gobin.Type.Path has it. An entry for a
	// family of types, such as a generic one's instances, has Matches instead.
	Name    string
	Matches func(t *gobin.Type) bool

	// Fields returns a struct's fields as they are copied and shown: it may leave
	// some out, reorder them, or give one the type that it really has. An
	// expression still reaches them all.
	Fields func(t *gobin.Type) []gobin.Field

	// Needs and NeedsGlobals are what Display reads beyond the value's own bytes.
	// It is copied at any depth.
	Needs        []Need
	NeedsGlobals []Global
	// MinDepth is the least depth that an interface has left if it holds this type.
	MinDepth int
	// WhyPartial is the reason given for a field that another entry's Need left uncopied.
	WhyPartial string

	// Display returns what a Go programmer would print. It is not shown if it spoils the cursor.
	Display func(c Cursor) string
	// Transparent says that the type displays as its only field does.
	Transparent bool

	// Getters are the methods that only return a field, by name.
	Getters map[string]Getter

	// These are set for the types that play such a part.
	Error   *Error
	Context *Context
	// ContextField is the field of a request that has its context.Context.
	ContextField string
	// SpanField is the field of an OpenTelemetry span that has its SpanContext.
	SpanField string
}

// Need is a field whose references cost no depth.
type Need struct {
	Field string // or "" for the value itself
	// Only, if set, limits what is followed in the struct that Field points to.
	Only []Need
}

// Global names a package's variable.
type Global struct{ Package, Name string }

// Getter is a method that returns a field.
type Getter struct {
	Field   string
	NonZero bool // it returns whether the field is not zero
}

// table is every known type.
var table = slices.Concat(timeTypes, netTypes, fileTypes, syncTypes, errorTypes, contextTypes)

var named, families = indexTable()

func indexTable() (named map[string]*Known, families []*Known) {
	named = map[string]*Known{}
	for _, known := range table {
		if known.Matches != nil {
			families = append(families, known)
		} else {
			named[known.Name] = known
		}
	}
	return named, families
}

var plain = new(Known)

// Lookup returns a type's entry, which is empty if the type is not known or is nil.
func Lookup(t *gobin.Type) *Known {
	if t == nil {
		return plain
	}
	if known := named[t.Path]; known != nil {
		return known
	}
	for _, known := range families {
		if known.Matches(t) {
			return known
		}
	}
	return plain
}

// Described yields the wanted entries whose types have a descriptor in a build.
// Those are the ones that bytecode can recognise inside an interface.
func Described(bin *gobin.Binary, wanted func(*Known) bool) iter.Seq2[*Known, *gobin.Type] {
	return func(yield func(*Known, *gobin.Type) bool) {
		for _, known := range table {
			if known.Name == "" || !wanted(known) {
				continue
			}
			t, err := bin.LookupType(known.Name)
			if err == nil && t.Runtime != 0 && !yield(known, t) {
				return
			}
		}
	}
}

// Fields returns a struct's fields as they are copied and shown.
func Fields(t *gobin.Type) []gobin.Field {
	if view := Lookup(t).Fields; view != nil {
		return view(t)
	}
	return t.Fields()
}
