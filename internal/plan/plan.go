// Package plan compiles a probe for one build: it gives the verdict, chooses
// the sites, and writes the program that runs at them. It needs no root, no
// kernel and no process.
package plan

import (
	"time"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Plan is a compiled probe. It is read-only, and serves every process of its build.
type Plan struct {
	Program   vm.Program
	Functions []Function
	Warnings  []probes.Note
	Skipped   []probes.Skipped
	// Anchor describes the code around a line probe; see Options.Anchor.
	Anchor string
	// Duration says that a metric's value is a time.Duration.
	Duration bool

	// What the decoder needs.
	Binary   *gobin.Binary
	Runtime  *walk.Runtime
	Redact   *redact.Rules
	Limits   probes.Limits
	Captures []Capture
	Reasons  eval.Reasons
	Watches  []string // their text
	Template []string // the log's text, around its expressions
}

// Function is code that a plan has sites in.
type Function struct {
	Name   string
	Offset uint64 // in the file
	Size   int
}

// Capture describes the block of one kind of record.
type Capture struct {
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

// Reason returns the text for a number that the kernel side recorded, or "" for 0.
func (p *Plan) Reason(n uint32) string {
	if n == 0 {
		return ""
	}
	return p.Reasons.Get(uint64(n)).Reason
}

// Traps are what an empty uprobe costs on this host.
type Traps struct{ Emulated, Stepped time.Duration }

// What the interpreter adds to a trap, roughly.
const (
	missCost     = 100 * time.Nanosecond
	recordCost   = 1000 * time.Nanosecond
	variableCost = 300 * time.Nanosecond
)

// Cost estimates one hit: the mean over its entry sites, and over its returns.
func (p *Plan) Cost(t Traps) probes.Cost {
	var sum, count [2]time.Duration
	for _, s := range p.Program.Sites {
		if s.Function < 0 {
			continue
		}
		count[s.Role]++
		if sum[s.Role] += missCost; s.Emulated {
			sum[s.Role] += t.Emulated
		} else {
			sum[s.Role] += t.Stepped
		}
	}
	miss := sum[vm.Entry]/max(count[vm.Entry], 1) + sum[vm.Return]/max(count[vm.Return], 1)
	roots := 0
	for _, c := range p.Captures {
		roots = max(roots, len(c.Roots))
	}
	snapshot := miss + recordCost + time.Duration(roots)*variableCost
	if count[vm.Return] > 0 {
		snapshot += recordCost
	}
	return probes.Cost{MissNS: int64(miss), SnapshotNS: int64(snapshot)}
}
