// Package match lays a function's source over its machine code. For each
// statement it finds the stretches of code in which that starts, and what each
// variable then holds, as a term over the machine's values.
//
// Take
//
//	1  n := size(a)
//	2  if n > max {
//	3      n = max
//	4  }
//	5  use(n + 1)
//
// which compiles to CALL size; CMPQ AX, BX; CMOVQGT BX, AX; INCQ AX; CALL use.
// First the two calls are aligned with the steps that make them. Then the steps
// between are run on terms. No branch stands for line 2, so both ways are taken.
// Lines 2, 3 and 5 all start between the calls, line 3 under the guard
// max < result, and at line 5 n is select(max < result, max, result). The machine
// has that very term in AX after the CMOV. Where it has none, it can be computed.
//
// The source alone says which assignments reach a line. The debug info's names
// only fill in a value that we could not model; see witness.go. Whatever is in
// doubt is term.Unknown, or a visit that is Spoilt.
package match

import (
	"maps"

	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// Words is the value of each word of the source's variables, by Index.
type Words []term.ID

// Moment is the state of the source at some point.
type Moment struct {
	Step  *steps.Step
	Words Words
	// Behind says that the compiler has dropped or put off a store, so that
	// memory does not yet hold what the source has written.
	Behind bool
	// OnlyStatic says that those stores are all to package variables.
	OnlyStatic bool
}

// Visit is a run of a mark within one stretch.
type Visit struct {
	Moment
	Stretch *outline.Stretch
	// Guard is the truth value of the mark's running, when the stretch does.
	Guard term.ID
	// Before and After are the steps of the stretch on either side of the mark.
	Before, After []*steps.Step
}

// Result is what is known of a function.
type Result struct {
	// Visits are by mark, and InStretch in the order in which they happen.
	Visits    map[*steps.Mark][]*Visit
	InStretch map[*outline.Stretch][]*Visit
	// Spoilt are the marks that may also run where they have no visit.
	Spoilt map[*steps.Mark]bool
	// At is the source just before a node, or has no Step.
	At []Moment
	// ReturnLines has the line of the statement that leads to each return, where that is sure.
	ReturnLines map[*outline.Node]int
	// Heads has the step at which each loop starts, if that is one of the source's.
	Heads map[*outline.Node]int
	// Pointers are the terms that some variable holds as a pointer.
	Pointers map[term.ID]bool
}

// maxPasses bounds the tries at the values of variables in loops. From then on nothing is guessed.
const maxPasses = 32

// maxAlignments bounds the tries at placing nodes that the values show to be misplaced.
const maxAlignments = 4

// Of matches a function's steps with its outline.
func Of(o *outline.Outline, p *steps.Program) (_ *Result, err error) {
	defer func() {
		if r := recover(); r == machine.ErrTooLarge { //nolint:errorlint // it is the very value that was thrown
			err = machine.ErrTooLarge
		} else if r != nil {
			panic(r)
		}
	}()
	pinned := map[*outline.Node]place{}
	for tries := 1; ; tries++ {
		w := newWalker(align(o, p, pinned))
		w.walkUntilSettled()
		if len(w.misplaced) == 0 || tries == maxAlignments {
			return w.Result, nil
		}
		maps.Copy(pinned, w.misplaced)
	}
}

func (w *walker) walkUntilSettled() {
	for pass := 1; ; pass++ {
		w.hurried = pass >= maxPasses
		if w.walk(); w.checkLoops() {
			return
		}
	}
}

// maxWork bounds the steps that are searched or run for one function.
const maxWork = 8 << 20

type budget int

func (b *budget) spend(n int) {
	if *b += budget(n); *b > maxWork {
		panic(machine.ErrTooLarge)
	}
}
