// Package steps turns the source of one compiled function, with the calls that
// were inlined in it, into a graph of small steps over words.
//
// The statement
//
//	total += price(item) * 2
//
// becomes a mark for its line, a step that calls price and names its result, and
// a step that sets total's word to total + 2·result. Memory is not modelled: a
// read of it is a Deref, which takes its meaning from the machine code.
//
// Types come from the binary, since the source of imports is not at hand. What
// cannot be typed, or is not modelled, is term.Unknown.
package steps

import (
	"go/token"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// Program is the steps of a function. Step 0 is its entry, and only an edge that closes a loop leads to a lower number.
type Program struct {
	Steps []Step
	Vars  []*Var
	Words int // how many are live at most

	// Copies numbers the function itself (node -1) and its inlined calls. Two
	// calls of one function on one line share a number.
	Copies  map[int32]Copy
	Lowered map[Copy]bool
	// Lacks says that the source of some inlined call was not to be had.
	Lacks bool
	// Atomic are the lines that call sync/atomic.
	Atomic map[Position]bool
	// Dict holds the address of a generic function's dictionary, or is nil.
	Dict *Word
}

// Copy is the function itself, or one place at which another is inlined in it.
type Copy int32

// Position is a line in a copy.
type Position struct {
	Copy Copy
	Line int
}

// Ability is a kind of machine code that a step may have been compiled to.
type Ability uint8

// Helps is a call that the compiler adds, and Calls one whose callee the source does not name.
// Encloses is all that an inlined call does, whose source we have not followed.
const (
	Helps Ability = 1 << iota
	Stores
	Branches
	Calls
	Encloses
	Anything = Helps | Stores | Branches | Calls | Encloses
)

// Step is one action. It reads the words as they are when it starts.
type Step struct {
	Copy        Copy
	First, Last int   // lines
	Also        []int // other lines that its code may have
	Can         Ability
	// Unit is the same for the steps of one statement that run straight through.
	Unit int
	// Live is the top of the stack of words that exist.
	Live  *Word
	Frame *Frame

	Next []int // after a test, where true leads and then where false does
	Test term.ID
	// Retest marks a test of the outcome of && or ||, which the compiler nearly always jumps past.
	Retest bool
	// Compares says what a test whose truth value is unknown asks of two values.
	Compares Comparison
	Sets     []Set

	Callee  string // the last part of the name of the function that it calls
	Helper  Helper
	Results []Result // of the call or the helper; of the entry, its arguments

	Writes []Write
	// Elements are those of slice literals and appends, which the code may copy, store one by one, or leave as zeros.
	Elements []Write
	Settles  []Fill

	Mark *Mark
	// Head says that an edge from a later step leads here. LoopEnd is the last such step.
	Head    bool
	LoopEnd int
	// Exit says that the function returns, by a statement on ReturnLine.
	Exit       bool
	ReturnLine int
}

// Comparison is == or != on strings or on interfaces, or any Other test.
type Comparison uint8

// The kinds of test.
const (
	Other Comparison = iota
	Equal
	Unequal
)

// IsTest reports whether the step chooses between two others.
func (s *Step) IsTest() bool { return len(s.Next) == 2 }

// IsPlainTest reports whether the step is a test that takes one branch at most.
func (s *Step) IsPlainTest() bool { return s.IsTest() && s.Can == Branches }

// Covers reports whether the step's code may be at a position.
func (s *Step) Covers(at Position) bool {
	return s.Copy == at.Copy && (s.First <= at.Line && at.Line <= s.Last || slices.Contains(s.Also, at.Line))
}

// Frame is a function that is running, as it is at the start of a statement.
type Frame struct {
	Function string
	Copy     Copy
	Scope    *Var   // the last variable declared
	Caller   *Frame // in which it is inlined, or nil
}

// Set gives a word a value.
type Set struct {
	Word  *Word
	Value term.ID
}

// Result gives a word what a call leaves in some place. A place in the frame is counted from the callee's CFA.
type Result struct {
	Word  *Word
	Piece gobin.Piece
}

// Helper is a function of the runtime that a step is expected to call.
type Helper struct {
	Prefix string // of its name, after "runtime."
	Type   uint64 // the descriptor of what it allocates
}

// The helpers that need more than their results read.
const (
	Allocate = "newobject"
	Grow     = "growslice"
)

// Write is a store to memory. A Size of 0 is unknown.
type Write struct {
	Address term.ID
	Size    int64
	Value   term.ID
	Home    *Var // the variable in the frame that it names, or nil
	Fresh   bool // it gives an object its first value
}

// Fill ends an assignment to a variable that has a home.
type Fill struct {
	Var   *Var
	Whole bool
}

// Word is one leaf of a variable or of a temporary. Its value is zero-extended.
type Word struct {
	gobin.Leaf
	Index int
	Below *Word

	Var *Var // or nil
	// Spans are where DWARF has values that it gives this word's name.
	Spans []Named
	// Assignments counts the steps that set it. Copied says that one of them may
	// give it another variable's value, which DWARF then knows by both names.
	Assignments int
	Copied      bool
	// Volatile says that an inlined closure assigns it.
	Volatile bool
}

// Named says that the value in a place at an instruction has a word's name.
type Named struct {
	PC, End uint64
	Piece   gobin.Piece
}

// Var is a variable.
type Var struct {
	Name          string
	Type          *gobin.Type // nil if neither the binary nor the source tells
	Line          int
	Param, Result bool
	DictIndex     int
	Outer         *Var // the one that was declared before it, and is still in scope

	// Words have its leaves, unless it is too large or something else may write it.
	// Initial have those with which it was declared.
	Words, Initial []*Word
	// Address, if it lives in memory, has where. That is unknown while its home is out of date.
	Address *Word
	Home    *gobin.Extent
	// Aliased says that its address is taken, so that it shares its home with no other.
	Aliased bool
	// Deferred says that a deferred closure may change it.
	Deferred bool

	// Uncaptured says that it belongs to a function around this one, which does not use it.
	Uncaptured bool

	onHeap, assigned bool
	top              *Word // the last of its words
}

// Mark is the start of a statement that is the first on its line, or of an inlined function.
type Mark struct {
	File  string
	Pos   token.Pos
	Line  int
	Nodes []int32 // the inlined calls that its copy stands for
	Entry bool
}
