package capture

import (
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// Block describes the start of one kind of record, which holds its variables.
type Block struct {
	Frames []gobin.Frame // open at the site, starting with the probed function
	Roots  []Root
	Bytes  int64
	// Groups are those that the snapshot has, even if they are empty.
	Groups []Group
	// Patches fill holes in the roots of the call's entry.
	Patches []Patch
	// Span, if set, is where the block has a trace ID and a span ID, or zeros.
	Span *int64
	// Step is set for the record of a recording's step.
	Step *Step
	// Text is set for the record of a line whose source was read.
	Text *TextFlow
	// Tells marks the end of a call whose function puts a secret in the text of an error or a panic.
	Tells bool

	Event Event
	// Each of these is where the block has a word, if it is set. Origin is an index in the
	// schema's Origins, which stands for Frames, and Repeats is as in a snapshot.
	Origin, Repeats *int64
	Dump            *Dump
}

// ReturnLineAt is where a return's block has its line.
const ReturnLineAt = 0

// Group is a part of a snapshot.
type Group uint8

// Message is the values of the log's expressions.
const (
	Args Group = iota
	Locals
	Results
	Watches
	Message
	Panic
	Error
)

// Root is a variable or a watch in a block. Its first word is 0 or the number
// of the reason why it could not be read. The next, if it is Dynamic, is its
// real type's descriptor or 0. Then comes the value, or its address.
type Root struct {
	Name      string
	Group     Group
	Index     int // in the group
	Type      *gobin.Type
	At        int64
	Dynamic   bool
	ByAddress bool
	Shared    bool // it may lie outside the frame, where another goroutine can write it
	IsError   bool // as in a probes.Value
	Holes     []Hole
	Missing   *probes.Note // if set, it is not in the block at all
	// Initial marks the first value of the variable before it, which is unproven.
	Initial    bool
	DeclaredAt int // the line of an Initial
	// Labels are the variables whose text may name this one as a secret.
	Labels []string
	// Surroundings, if not 0, is where the block says what text the value was taken from.
	Surroundings int64
	// Clipped marks a metric's label that is a part of a text, which may go on after it.
	Clipped bool
}

// ValueAt returns where in the block the value or its address is.
func (r *Root) ValueAt() int64 {
	if r.Dynamic {
		return r.At + 16
	}
	return r.At + 8
}

// The words of a root's surroundings. What marks a secret in a part of a text
// may lie outside the part, so the text around it is copied too.
const (
	SurroundingsText  = 0  // a string's header: from up to TextBefore bytes before the part, to the end of the whole
	SurroundingsFrom  = 16 // the address of the first byte that is not spent
	SurroundingsTo    = 24 // and of the end of those
	SurroundingsBytes = 32
)

// How much of the text around a part is searched.
const (
	TextBefore = 4096
	TextAfter  = 512
)

// Hole is bytes of a value that the site does not have. Padding may be one.
type Hole struct {
	Offset, Size int64
	Why          *probes.Note
}

// Patch is a float argument that was in a register at entry, and that the
// function has kept unchanged in its frame.
type Patch struct {
	Arg          int
	Offset, Size int64 // in the argument
	At           int64 // in the block: a word that is 0 if it was read, and then its bytes
}

// SpanBytes is the size of a trace ID and a span ID together.
const SpanBytes = 24
