package machine

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// A recovered panic resumes at a call of deferreturn, by an edge that the code does not show:
//
//	     CALL runtime.deferprocStack
//	     CALL f            // panics
//	     MOVQ AX, 8(SP)
//	here CALL runtime.deferreturn
//
// Along the code, 8(SP) holds f's result at "here". After the panic it holds
// anything. So only what was stored before the first defer is known there.

// resumesAtFirst is the Go from which that call is the function's first of
// deferreturn. Before it, each call that defers has a branch to one of its own.
const resumesAtFirst = 25

// recovery is where a function's recovered panics resume, and which places are not known there.
type recovery struct {
	at        []int
	unsettled []arch.Place
}

// Resumes reports whether a recovered panic may resume at an instruction.
func (m *Code) Resumes(inst int) bool { return slices.Contains(m.recovery.at, inst) }

func (m *Code) calls(inst int, prefix string) bool {
	return m.Callees[inst] != nil && strings.HasPrefix(m.Callees[inst].Name, prefix)
}

// Defers reports whether an instruction has the runtime note a deferred call.
func (m *Code) Defers(inst int) bool {
	return m.calls(inst, "runtime.deferproc") || m.calls(inst, "runtime.deferrangefunc")
}

func (m *Code) findRecovery() {
	var defers []int
	for i := range m.Insts {
		if m.Defers(i) {
			defers = append(defers, i)
		}
	}
	for i := range m.Insts {
		if len(defers) == 0 || !m.calls(i, "runtime.deferreturn") {
			continue
		}
		if m.Binary.GoMinor >= resumesAtFirst {
			m.recovery.at = []int{i}
			break
		}
		follows := func(call int) bool {
			return slices.Contains(m.Graph.Blocks[m.Graph.BlockOf[i]].Preds, m.Graph.BlockOf[call])
		}
		if slices.ContainsFunc(defers, follows) {
			m.recovery.at = append(m.recovery.at, i)
		}
	}
	if m.recovery.at != nil {
		m.recovery.unsettled = m.writtenAfter(defers)
	}
}

// writtenAfter returns memory, and the slots that may be written after any of some instructions.
func (m *Code) writtenAfter(starts []int) []arch.Place {
	places, seen := []arch.Place{MemoryPlace}, map[int]bool{}
	note := func(written gobin.Extent) {
		for from, to := m.frame.overlapping(written); from < to; from++ {
			places = append(places, firstSlot+arch.Place(from))
		}
	}
	for work := slices.Clone(starts); len(work) > 0; {
		start := work[len(work)-1]
		if work = work[:len(work)-1]; seen[start] {
			continue
		}
		seen[start] = true
		block := &m.Graph.Blocks[m.Graph.BlockOf[start]]
		for i := start; i < block.End; i++ {
			if note(m.frame.stored[i]); m.Effects[i].Call == Ordinary {
				note(m.Outgoing(i))
			}
		}
		for _, succ := range block.Succs {
			work = append(work, m.Graph.Blocks[succ].Start)
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// resume forgets what a recovered panic may have left otherwise, if one resumes at an instruction.
func (e *executor) resume(inst int) {
	if !e.Resumes(inst) {
		return
	}
	for _, p := range e.recovery.unsettled {
		e.state[p] = e.Pool.Low(e.Pool.Raw(term.Made, term.Pair(inst, int(firstResumed+p))), e.Size(p))
	}
}
