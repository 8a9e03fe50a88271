// Package machine works out which value each register and each slot of the
// frame holds at each instruction of a function, as a term.
//
// It is static single assignment form, recovered from the code. After
//
//	MOVQ AX, 8(SP)
//	CALL f(SB)
//	MOVQ 8(SP), CX
//	LEAQ 1(CX)(AX*2), DX
//
// the slot and CX hold "AX at entry", and DX holds that, plus twice "AX after
// the call", plus 1. Where paths with different values meet, a place holds a
// Phi, and places that agree on every path share it. A term means the latest
// run of the instructions that it names, so it is the same value wherever it is found.
package machine

import (
	"errors"
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// Places, after the CPU's own: the version of memory, and then the frame's slots.
const (
	MemoryPlace arch.Place = arch.Places
	firstSlot              = MemoryPlace + 1
)

// maxWords bounds the memory of one analysis: blocks times places.
const maxWords = 16 << 20

// ErrTooLarge refuses a function whose analysis would take too much time or memory.
var ErrTooLarge = errors.New("the function is too large to analyse")

// State is the value in each place.
type State []term.ID

// Options are what the source adds to the binary.
type Options struct {
	// Homes are the variables that live in the frame, and change there.
	Homes []gobin.Extent
	// Spills are parts of the frame that are known to be only copies of registers.
	Spills []gobin.Extent
	// Atomic reports whether a load may be an atomic one, which on amd64 looks like any other.
	Atomic func(inst int) bool
	// Recovers asks for states that hold after a recovered panic too.
	Recovers bool
}

// Code is an analysed function.
type Code struct {
	*gobin.Body
	Pool    *term.Pool
	Binary  *gobin.Binary
	Maps    *gobin.StackMaps
	Effects []Effect // by instruction
	// Start is the block after the stack check.
	Start int32

	options       Options
	frame         frame
	recovery      recovery
	entry         State
	entries, ends []State // by block; nil for one that does not run
	classes       map[int32][]int32
	states        map[int]State
	phis          map[int32][]term.ID
	makers        map[term.ID][]int
	used          map[term.ID]bool // the Phis that some instruction reads
}

// Effect is what an instruction does, beyond setting places.
type Effect struct {
	Call CallKind
	// Taken is the truth value of a branch, and FlagsFrom the last instruction of its block to set the flags, or -1.
	Taken     term.ID
	FlagsFrom int
	// Writes are its stores, other than to slots. A Size of 0 is unknown.
	Writes []Access
	// Stray says that they may be no more than a spill: the frame is not understood there.
	Stray bool
	// Atomic marks a load that orders memory.
	Atomic bool
	// Through is the pointer by which it reads or writes, if that could be nil.
	Through term.ID
	// Loaded is the last value that it reads from memory or the frame.
	Loaded term.ID
	// Shaded is a pointer that a write barrier tells the collector of.
	Shaded term.ID
}

// Access is a run of memory.
type Access struct {
	Address term.ID
	Size    int64
	Zero    bool // it is cleared
}

// Analyse follows every value through a function.
func Analyse(bin *gobin.Binary, y *gobin.Body, pool *term.Pool, o Options) (*Code, error) {
	maps, err := bin.StackMaps(y.Func)
	if err != nil {
		return nil, err
	}
	blocks := len(y.Graph.Blocks)
	m := &Code{
		Body: y, Pool: pool, Binary: bin, Maps: maps, Effects: make([]Effect, len(y.Insts)), Start: y.Graph.BlockOf[y.Checked], options: o,
		entries: make([]State, blocks), ends: make([]State, blocks), classes: map[int32][]int32{}, states: map[int]State{},
	}
	m.classifyCalls()
	if m.surveyFrame(); blocks*m.places() > maxWords {
		return nil, ErrTooLarge
	}
	if o.Recovers {
		m.findRecovery()
	}
	m.entry = m.entryState()
	return m, m.solve()
}

func (m *Code) places() int { return int(firstSlot) + len(m.frame.slots) }

// Runs reports whether a call can come to a block, short of a recovered panic or a growing stack.
func (m *Code) Runs(block int32) bool { return m.entries[block] != nil }

// Before returns the state before an instruction, which must not be changed, or nil if it does not run.
func (m *Code) Before(inst int) State {
	const maxCached = 1 << 10
	block := m.Graph.BlockOf[inst]
	if s, ok := m.states[inst]; ok || !m.Runs(block) {
		return s
	}
	from, known := m.lastKnown(inst)
	e := &executor{Code: m, state: slices.Clone(known)}
	for i := from; i < inst; i++ {
		e.run(i)
	}
	e.resume(inst)
	if len(m.states) == maxCached {
		clear(m.states)
	}
	m.states[inst] = e.state
	return e.state
}

// lastKnown returns the nearest instruction of a block, up to inst, whose state is at hand.
func (m *Code) lastKnown(inst int) (int, State) {
	block := m.Graph.BlockOf[inst]
	start := m.Graph.Blocks[block].Start
	for i := inst; i > start; i-- {
		if s, ok := m.states[i]; ok {
			return i, s
		}
	}
	return start, m.entries[block]
}

// After returns the state after an instruction that runs.
func (m *Code) After(inst int) State {
	e := &executor{Code: m, state: slices.Clone(m.Before(inst))}
	e.run(inst)
	return e.state
}

// Read returns the value of a piece in a state, zero-extended.
func (m *Code) Read(s State, p gobin.Piece) term.ID {
	switch p.Kind {
	case gobin.InRegister:
		return m.Pool.Low(s[p.Reg], p.Size)
	case gobin.InFloatRegister:
		return m.Pool.Low(s[arch.FirstFloat+arch.Place(p.Reg)], p.Size)
	case gobin.InFrame:
		if extent := (gobin.Extent{Offset: p.Offset, Size: p.Size}); !m.frame.isMemory(extent) {
			return m.readSlots(s, extent)
		}
		return m.Pool.Load(m.Pool.Frame(p.Offset), s[MemoryPlace], p.Size)
	default:
		return term.Unknown
	}
}

// Slot returns the part of the frame that a place is, if it is a slot.
func (m *Code) Slot(p arch.Place) (gobin.Extent, bool) {
	if p < firstSlot {
		return gobin.Extent{}, false
	}
	return m.frame.slots[p-firstSlot], true
}

// Size returns how many bytes a place holds.
func (m *Code) Size(p arch.Place) int64 {
	if slot, ok := m.Slot(p); ok {
		return slot.Size
	}
	return 8
}

// Held reports whether the collector has known of the pointer in a word of the
// frame ever since it was put there. If not, what it leads to may have been
// freed, or have moved with the stack. A word that is live at a call is live at
// every call since it was written, so the search ends at the last one.
func (m *Code) Held(inst int, offset int64) bool {
	g, seen := m.Graph, map[int32]bool{}
	for work := [][2]int{{int(g.BlockOf[inst]), inst}}; len(work) > 0; {
		block, i := int32(work[len(work)-1][0]), work[len(work)-1][1]-1
		work = work[:len(work)-1]
		for ; i >= g.Blocks[block].Start && !m.writesWord(i, offset); i-- {
			if m.Effects[i].Call == Ordinary {
				if !m.Maps.Holds(i, offset) {
					return false
				}
				break
			}
		}
		for _, pred := range g.Blocks[block].Preds {
			if i < g.Blocks[block].Start && !seen[pred] && m.Runs(pred) {
				seen[pred], work = true, append(work, [2]int{int(pred), g.Blocks[pred].End})
			}
		}
	}
	return true
}

func (m *Code) writesWord(inst int, offset int64) bool {
	word := gobin.Extent{Offset: offset, Size: 8}
	return m.frame.stored[inst].Overlaps(word) || m.Effects[inst].Call == Ordinary && m.Outgoing(inst).Overlaps(word)
}

// Makers returns the instructions that compute a value, or is empty for one that the code never makes.
func (m *Code) Makers(value term.ID) []int {
	if m.makers == nil {
		m.makers = map[term.ID][]int{}
		m.replay(func(e *executor, inst int) {
			e.noteMakers = true
			e.run(inst)
		})
	}
	return m.makers[value]
}

// replay goes through each instruction that runs, with an executor that is about to run it.
func (m *Code) replay(run func(e *executor, inst int)) {
	for _, block := range m.Graph.Order {
		if !m.Runs(block) {
			continue
		}
		e := &executor{Code: m, state: slices.Clone(m.entries[block])}
		for i := m.Graph.Blocks[block].Start; i < m.Graph.Blocks[block].End; i++ {
			run(e, i)
		}
	}
}

// Dominates reports whether every path to instruction j has passed i.
func (m *Code) Dominates(i, j int) bool {
	if a, b := m.Graph.BlockOf[i], m.Graph.BlockOf[j]; a != b {
		return m.Graph.Dominates(a, b)
	}
	return i < j
}
