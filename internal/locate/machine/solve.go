package machine

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/term"
)

// maxPasses is far more than loops are ever nested.
const maxPasses = 48

// solve runs the function until its assumptions about loops hold.
//
// It starts by assuming that no place changes in a loop. A place for which the
// loop's back edge refutes that joins a class, with the others that came back
// with the same value, and the next pass gives the class a Phi. A class is split
// likewise. So a counter and its spill slot share one Phi.
func (m *Code) solve() error {
	for range maxPasses {
		for _, block := range m.Graph.Order {
			entry := m.enter(block)
			if entry == nil || slices.Equal(entry, m.entries[block]) { // as in the last pass
				continue
			}
			m.entries[block] = entry
			e := &executor{Code: m, state: slices.Clone(m.entries[block])}
			for i := m.Graph.Blocks[block].Start; i < m.Graph.Blocks[block].End; i++ {
				m.Effects[i] = e.run(i)
			}
			m.ends[block] = e.state
		}
		settled := true
		for _, block := range m.Graph.Order {
			if _, back := m.inputs(block); len(back) > 0 && m.Runs(block) && m.refine(block, back) {
				settled = false
			}
		}
		if settled {
			return nil
		}
	}
	return ErrTooLarge
}

// Entry returns the state in which the function starts, which must not be changed.
func (m *Code) Entry() State { return m.entry }

func (m *Code) entryState() State {
	s := make(State, m.places())
	for p := range arch.Place(len(s)) {
		if slot, ok := m.Slot(p); !ok || slot.Offset >= 0 {
			s[p] = m.Pool.Low(m.Pool.Raw(term.Entry, int64(p)), m.Size(p))
		}
	}
	for _, zero := range m.Binary.CPU.Zero {
		s[zero] = m.Pool.Const(0)
	}
	return s
}

// inputs returns the states on the edges into a block.
func (m *Code) inputs(block int32) (forward, back []State) {
	if block == m.Start {
		forward = append(forward, m.Entry())
	}
	for _, pred := range m.Graph.Blocks[block].Preds {
		switch {
		case m.ends[pred] == nil:
		case m.Graph.Forward(pred, block):
			forward = append(forward, m.ends[pred])
		default:
			back = append(back, m.ends[pred])
		}
	}
	return forward, back
}

// follows reports whether a place holds the low bytes of another in each of some states.
func (m *Code) follows(states []State, place, leader arch.Place) bool {
	size := m.Size(place)
	return size <= m.Size(leader) && !slices.ContainsFunc(states, func(s State) bool {
		return s[place] == term.Unknown || s[place] != m.Pool.Low(s[leader], size)
	})
}

func (m *Code) enter(block int32) State {
	forward, _ := m.inputs(block)
	classes := m.classes[block]
	if len(forward) == 0 {
		return nil
	} else if len(forward) == 1 && classes == nil {
		return forward[0]
	}
	s := slices.Clone(forward[0])
	var leaders []arch.Place
	for p := range arch.Place(len(s)) {
		switch {
		case slices.ContainsFunc(forward, func(in State) bool { return in[p] == term.Unknown }):
			s[p] = term.Unknown
			continue
		case (classes == nil || classes[p] == 0) && !slices.ContainsFunc(forward, func(in State) bool { return in[p] != s[p] }):
			continue
		}
		i := slices.IndexFunc(leaders, func(l arch.Place) bool {
			return (classes == nil || classes[l] == classes[p]) && m.follows(forward, p, l)
		})
		if i < 0 {
			i, leaders = len(leaders), append(leaders, p)
		}
		s[p] = m.Pool.Low(m.Pool.Raw(term.Phi, term.Pair(int(block), int(leaders[i]))), m.Size(p))
	}
	return s
}

// phiPlace returns the place after which a value is named, if the value is one of a block's Phis.
func (m *Code) phiPlace(block int32, v term.ID) (arch.Place, bool) {
	t := m.Pool.At(v)
	if t.Op == term.Low {
		t = m.Pool.At(t.Args[0])
	}
	b, place := term.Unpair(t.K)
	return arch.Place(place), t.Op == term.Phi && int32(b) == block
}

// refine checks a loop's assumptions, and reports whether it had to change them.
func (m *Code) refine(block int32, back []State) (changed bool) {
	s := m.entries[block]
	if m.classes[block] == nil {
		m.classes[block] = make([]int32, len(s))
	}
	classes, old := m.classes[block], slices.Clone(m.classes[block])
	next := slices.Max(old) + 1
	var leaders []arch.Place
	for p := range arch.Place(len(s)) {
		leader, isPhi := m.phiPlace(block, s[p])
		if s[p] == term.Unknown || isPhi && (leader == p || m.follows(back, p, leader)) ||
			!isPhi && !slices.ContainsFunc(back, func(in State) bool { return in[p] != s[p] }) {
			continue
		}
		i := slices.IndexFunc(leaders, func(l arch.Place) bool { return old[l] == old[p] && m.follows(back, p, l) })
		if i < 0 {
			i, leaders = len(leaders), append(leaders, p)
		}
		classes[p] = next + int32(i)
	}
	return len(leaders) > 0
}

// Phis returns those of a block.
func (m *Code) Phis(block int32) []term.ID {
	if list, ok := m.phis[block]; ok {
		return list
	}
	var list []term.ID
	for p, v := range m.entries[block] {
		if leader, ok := m.phiPlace(block, v); ok && int(leader) == p && leader != arch.FlagsPlace {
			list = append(list, v)
		}
	}
	if m.phis == nil {
		m.phis = map[int32][]term.ID{}
	}
	m.phis[block] = list
	return list
}

// Input returns the value that one of a block's Phis has when the block is
// entered from pred, which is -1 for the function's entry.
func (m *Code) Input(phi term.ID, block, pred int32) term.ID {
	place, _ := m.phiPlace(block, phi)
	if pred < 0 {
		return m.Entry()[place]
	}
	return m.ends[pred][place]
}

// AtStart returns the state in which a block is entered.
func (m *Code) AtStart(block int32) State { return m.entries[block] }
