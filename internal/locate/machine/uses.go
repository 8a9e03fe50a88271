package machine

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// Every place that two paths leave with different values gets a Phi, but only
// some of those are the compiler's. The rest are leftovers, as CX is here:
//
//	MOVQ  24(SP), CX    // n - m
//	CMOVG CX, BX        MOVQ CX, BX    // n
//	          MOVQ BX, AX
//
// The debug info sees a value of n in CX on both paths, and so says that n is
// in CX where they meet. What tells the two apart is that no code reads a leftover.

// IsLeftover reports whether a value is a Phi that nothing uses.
func (m *Code) IsLeftover(value term.ID) bool {
	phi := m.asPhi(value)
	if phi == term.Unknown {
		return false
	}
	if m.used == nil {
		m.findUses()
	}
	return !m.used[phi]
}

// asPhi returns the Phi that a value is, or is the low bytes of, or else term.Unknown.
func (m *Code) asPhi(value term.ID) term.ID {
	if t := m.Pool.At(value); t.Op == term.Low {
		value = t.Args[0]
	}
	if m.Pool.At(value).Op != term.Phi {
		return term.Unknown
	}
	return value
}

func (m *Code) findUses() {
	m.used = map[term.ID]bool{}
	m.replay(func(e *executor, inst int) {
		e.noteUses = true
		e.useRegistersPassed(inst)
		m.use(e.run(inst).Loaded)
	})
}

// use notes a value that is read, and with a Phi those that lead to it.
func (m *Code) use(value term.ID) {
	for work := []term.ID{value}; len(work) > 0; work = work[1:] {
		phi := m.asPhi(work[0])
		if phi == term.Unknown || m.used[phi] {
			continue
		}
		m.used[phi] = true
		block, place := term.Unpair(m.Pool.At(phi).K)
		forward, back := m.inputs(int32(block))
		for _, state := range slices.Concat(forward, back) {
			work = append(work, state[place])
		}
	}
}

// useRegistersPassed notes the arguments of a direct call, and the results at a return.
func (e *executor) useRegistersPassed(inst int) {
	var passed []gobin.Param
	if callee := e.Callees[inst]; callee != nil {
		if sig, err := e.Binary.Signature(callee); err == nil {
			passed = sig.Params
		}
	} else if e.Insts[inst].Flow == arch.Return {
		if sig, err := e.Binary.Signature(e.Func); err == nil {
			passed = sig.Results
		}
	}
	for _, param := range passed {
		for _, piece := range param.Pieces {
			if piece.Kind != gobin.InFrame {
				e.use(e.Read(e.state, piece))
			}
		}
	}
}
