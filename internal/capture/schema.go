// Package capture is the schema of a record: package plan writes to it, and
// package record reads by it, so neither needs the other.
//
// A record is a header, a block and items. The block holds the roots, which are
// the variables and watches themselves. The items are untyped copies of the
// memory that the roots lead to.
package capture

import (
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/probes"
)

// Schema describes every record of one plan. It is read-only once the plan is made.
type Schema struct {
	Binary   *gobin.Binary
	Runtime  *goruntime.Layout
	Redact   *redact.Rules
	Limits   probes.Limits
	Captures []Block // by the number in a record's header
	Reasons  Reasons
	Watches  []string // their text
	Template []string // the log's text, around its expressions

	Recording *Recording      // nil unless the probe records
	Origins   [][]gobin.Frame // of a probe on errors: the calls that are open at each
	// Frames plans the variables of a frame that a dump has. It is safe for concurrent use.
	Frames func(FrameAt) *FramePlan
}

// SmallBytes is the most of a type that is copied in one piece. A larger one is
// copied around its large arrays, of which only the first elements are wanted.
const SmallBytes = 2048

// Changing stands in a record for the second word of a string, a slice or an
// interface that was different when it was read again. It is no length and no address.
const Changing = -0x3b56_0c1d_4a7e_9f02

// Lost stands for the second word of an error of which the program has kept only the first.
const Lost = Changing + 1
