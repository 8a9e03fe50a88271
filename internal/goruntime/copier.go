package goruntime

import "github.com/borescope/borescope/internal/gobin"

// Copier is a value that has been copied, as an entry of the table says what
// else to copy. The planner provides it. An entry's Copy runs when a probe is
// planned, and each method writes the bytecode that does what it says at a hit.
//
// At a field that does not exist, or whose name is a secret's, methods do nothing.
type Copier interface {
	// Type is nil at such a field.
	Type() *gobin.Type
	// Named returns the build's type with a full name, or nil.
	Named(name string) *gobin.Type
	// Field takes a path through nested structs.
	Field(path ...string) Copier

	// Show copies what the value leads to, as far as the depth goes.
	Show()
	// Need is Show with so many levels more, for what a display reads at any depth.
	Need(levels int)
	// Plain is Show for a value as if it had no entry.
	Plain()
	// Global copies a variable that is one word.
	Global(g Global)

	// Follow copies the bytes that a pointer points to, and no more than then says. It takes no depth.
	Follow(then func(target Copier))
	// FollowAs is Follow for an untyped pointer to a t.
	FollowAs(t *gobin.Type, then func(target Copier))
	// Elements shows as many values as count says, from where a pointer points.
	Elements(count Copier)
	// Window copies the text between two indexes of a string, a []byte or a *byte. A nil index is the usual one.
	Window(from, to Copier)
	// Described shows a value of the type whose descriptor another pointer points to. This one is the
	// address of the value if flags has the bit indirect, and otherwise the value itself.
	Described(descriptor, flags Copier, indirect int64)

	// Switch runs the case for the type that an empty interface holds, and otherwise the default.
	Switch(cases []Case, otherwise func())
	// If runs then if an integer, a bool or a pointer is not zero, and if not, otherwise. Either may be nil.
	If(then, otherwise func())

	// Walk copies a linked structure, depth first from this pointer to a t, until it has the limit of items.
	Walk(t *gobin.Type, visit func(node Node))
}

// Case is one of a Switch. Copy is given the interface's data word, as a Type.
type Case struct {
	Type string
	Copy func(data Copier)
}

// Node is a struct in a linked structure, whose bytes have been copied.
type Node interface {
	Copier
	// As copies the larger struct that the node is the start of.
	As(t *gobin.Type) Copier
	// Link has the nodes visited that a pointer, or an array of pointers, points to. The first is visited first.
	Link(pointers Copier)
	// Count counts an item, and ends the walk at the limit.
	Count()
}
