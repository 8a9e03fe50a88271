package goruntime

import (
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
)

// Cursor is a value of the target, as an entry of the table reads it. The decoder provides it.
//
// No method fails. The first thing that is missing, or that is not as expected
// in this version of a library, spoils the cursor and all that came from the same
// one. A spoiled cursor gives zeros, and what was made from it is thrown away.
// So is a number that is secret. A text that is secret reads as a mark.
type Cursor interface {
	// OK reports whether the cursor is unspoiled.
	OK() bool
	// Need spoils the cursor unless a condition holds, and returns OK.
	Need(holds bool) bool
	// Try returns a cursor at the same value whose failure does not spoil this one.
	Try() Cursor

	// Type is nil at a field that does not exist.
	Type() *gobin.Type
	// Named returns the build's type with a full name, or nil.
	Named(name string) *gobin.Type
	// Items is the probe's limit on elements.
	Items() int64

	// Has and Field take a path through nested structs.
	Has(path ...string) bool
	Field(path ...string) Cursor
	// As is the same bytes as another type.
	As(t *gobin.Type) Cursor
	// Target is what a pointer points to, and TargetAs what an untyped one does.
	Target() Cursor
	TargetAs(t *gobin.Type) Cursor
	// Held is what an interface holds.
	Held() Cursor
	// Index is an element of a slice or an array, or one of those from where a pointer points.
	Index(i int64) Cursor
	// Elements returns all those of a slice or an array, which must have at most limit.
	Elements(limit int64) []Cursor
	// Entries returns those of a map that were copied, up to Items.
	Entries() []Part
	// Window is the string between two indexes of a string, a []byte or a *byte.
	Window(from, to int64) Cursor
	// Global is a variable that the entry's Copy has asked for.
	Global(g Global) Cursor
	// Bool is a value that the target does not have.
	Bool(b bool) Cursor

	// Int reads an integer, a bool or an address, or the bits of a float.
	Int() int64
	// IsNil is for any kind that can be nil.
	IsNil() bool
	// Len is for a string, a slice, an array or a map.
	Len() int64
	// Text reads a string. It ends in an ellipsis if a limit cut it.
	Text() string
	// Brief is any value as a log would have it.
	Brief() string
	// ErrorText returns what an error's Error would, and adds the error to the chain that is shown.
	ErrorText() string
	// Constants returns those of an integer's type.
	Constants() []gobin.Const
	// Describes returns the type whose descriptor a pointer points to, or nil.
	Describes() *gobin.Type
}

// Contents is what a value is shown to have in place of its fields.
type Contents struct {
	// Instead, if set, is a value to show under this one's name and type.
	Instead Cursor

	Parts []Part
	// Kind is reflect.Map or reflect.Slice for a collection, which has Len parts in
	// all. Len is UnknownLen if there are more than Parts, and nothing says how many.
	Kind reflect.Kind
	Len  int64
	// Truncated says that a value that is no collection has more parts.
	Truncated bool
	// AreFields says that the parts are a struct's fields as its author declared them, so it is not synthetic.
	AreFields bool
}

// UnknownLen is a value of Contents.Len.
const UnknownLen = -1

// Part is a child of a value. It has a Name, a Key or, in a list, neither.
type Part struct {
	Name  string
	Key   Cursor
	Value Cursor
	// List stands for Value, for strings that the target does not keep in one slice.
	List []Cursor
	// Display, if set, stands for the value's own.
	Display string
	// Unset says that the value is shown as nil. Unreadable, if set, is why it is not shown.
	Unset      bool
	Unreadable string
}
