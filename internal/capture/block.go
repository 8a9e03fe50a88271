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
	Holes     []Hole
	Missing   *probes.Note // if set, it is not in the block at all
}

// ValueAt returns where in the block the value or its address is.
func (r *Root) ValueAt() int64 {
	if r.Dynamic {
		return r.At + 16
	}
	return r.At + 8
}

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
