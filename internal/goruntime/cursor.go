package goruntime

import "github.com/borescope/borescope/internal/gobin"

// Cursor is a value of the target, as an entry of the table reads it. The decoder provides it.
//
// No method fails. The first thing that is missing, or that is not as expected
// in this version of a library, spoils the cursor and all that came from the same
// one. A spoiled cursor gives zeros, and what was made from it is thrown away.
type Cursor interface {
	// OK reports whether the cursor is unspoiled.
	OK() bool
	// Need spoils the cursor unless a condition holds, and returns OK.
	Need(holds bool) bool
	// Try returns a cursor at the same value whose failure does not spoil this one.
	Try() Cursor

	// Type is nil at a field that does not exist.
	Type() *gobin.Type
	// Has and Field take a path through nested structs.
	Has(path ...string) bool
	Field(path ...string) Cursor
	// Target is what a pointer points to.
	Target() Cursor
	// Held is what an interface holds.
	Held() Cursor
	// Elements returns all those of a slice, which must have at most limit.
	Elements(limit int64) []Cursor
	// Global is a variable among the entry's NeedsGlobals.
	Global(g Global) Cursor

	// Int reads an integer, a bool or an address.
	Int() int64
	// IsNil is for any kind that can be nil.
	IsNil() bool
	// Text reads a string. It ends in an ellipsis if a limit cut it.
	Text() string
	// ErrorText returns what an error's Error would, and adds the error to the chain that is shown.
	ErrorText() string
	// Describes returns the type whose descriptor a pointer points to, or nil.
	Describes() *gobin.Type
}
