package machine

import (
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// CallKind says how much a call may change.
type CallKind uint8

// The compiler's own helpers change less than an Ordinary call, and the collector does not stop in them.
const (
	NoCall      CallKind = iota
	Ordinary             // every register, the outgoing arguments and memory
	Barrier              // gcWriteBarrier: a few registers
	BulkBarrier          // wbMove and wbZero: every register
	Sanitizer            // of the race detector and its kin: every register
	Duff                 // a few registers, and the memory that one points to
)

func kindOf(callee *gobin.Func) CallKind {
	if callee == nil {
		return Ordinary
	}
	name, inRuntime := strings.CutPrefix(callee.Name, "runtime.")
	switch {
	case strings.HasPrefix(name, "gcWriteBarrier"):
		return Barrier
	case !inRuntime:
	case name == "wbMove", name == "wbZero":
		return BulkBarrier
	case name == "duffzero", name == "duffcopy":
		return Duff
	case callee.Sanitizes():
		return Sanitizer
	}
	return Ordinary
}

func (m *Code) classifyCalls() {
	m.frame.barriers = map[int32]bool{}
	for i := range m.Insts {
		if m.Insts[i].Flow != arch.Call {
			continue
		}
		kind := kindOf(m.Callees[i])
		if m.Effects[i].Call = kind; kind == Barrier || kind == BulkBarrier {
			m.frame.barriers[m.Graph.BlockOf[i]] = true
		}
	}
}

// IsBarrier reports whether a block runs only while the collector marks.
func (m *Code) IsBarrier(block int32) bool { return m.frame.barriers[block] }

// barriersOnlyNote is the Go from which a write barrier leaves the store to the code after it.
const barriersOnlyNote = 21

// call applies a call's effects.
func (e *executor) call(kind CallKind) {
	cpu := e.Binary.CPU
	switch kind {
	case Barrier:
		e.forget(cpu.BarrierWrites)
		if e.Binary.GoMinor < barriersOnlyNote {
			e.state[MemoryPlace] = e.made(MemoryPlace)
		}
	case Duff:
		to := cpu.DuffCopyTo
		if e.Callees[e.inst].Name == "runtime.duffzero" {
			to = cpu.DuffZeroTo
		}
		e.Store(e.Get(arch.Place(to)), 0, term.Unknown)
		e.forget(cpu.DuffWrites)
	default:
		g := e.state[cpu.G]
		clear(e.state[:arch.Places])
		e.state[cpu.G] = g
		for _, zero := range cpu.Zero {
			e.state[zero] = e.Pool.Const(0)
		}
		if kind == Ordinary {
			e.results()
		}
	}
}

func (e *executor) results() {
	for _, reg := range e.Binary.CPU.IntArgs {
		e.Set(arch.Place(reg), term.Unknown)
	}
	for reg := range arch.Place(e.Binary.CPU.FloatArgs) {
		e.Set(arch.FirstFloat+reg, term.Unknown)
	}
	e.Set(MemoryPlace, term.Unknown)
	from, to := e.frame.overlapping(e.Outgoing(e.inst))
	for i := from; i < to; i++ {
		e.Set(firstSlot+arch.Place(i), term.Unknown)
	}
}

func (e *executor) forget(places []arch.Place) {
	for _, p := range places {
		e.state[p] = term.Unknown
	}
}
