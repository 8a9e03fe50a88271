package flow

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
)

// A value is what a register or a slot holds, named by where it was made: by
// an instruction, at the entry, or at a join of paths on which the place held
// different values. Two places with one value are equal on every path.
type value struct {
	inst  int32 // atEntry, or for a join the first of its block
	place int32 // a register, or registers plus the index of a slot
	join  bool
}

const atEntry = -1

// A cell is a place's contents: so many low bytes of a value.
type cell struct {
	value
	width int8
}

// state has a cell for each place.
type state []cell

// Bounds on the analysis of one function. Past them nothing is known of it.
const (
	maxCells  = 1 << 21 // blocks times places
	maxRounds = 64
)

// numbering is the values throughout a function.
type numbering struct {
	slots    []slot
	steps    []step // by instruction
	entering []state
	leaving  []state
	live     []placeSet // on entering each block: the places that may yet be read
}

// step is an instruction's effect on places.
type step struct {
	effect
	changed []int32 // slots, as places
	moves   []move
	loads   []int32 // slots that it reads
}

type move struct {
	to, from int32
	width    int8
}

type placeSet []uint64

func (s placeSet) has(place int32) bool { return s[place/64]>>(place%64)&1 == 1 }

// numbered returns the function's values, or nil.
func (f *Func) numbered() *numbering {
	if f.effects == nil {
		f.histories, _ = f.bin.Histories(f.fn) // none without DWARF
		f.effects = make([]effect, len(f.insts))
		for i := range f.insts {
			f.effects[i] = f.effect(i)
		}
		n := &numbering{slots: f.findSlots()}
		if len(f.graph.Blocks)*n.places() <= maxCells {
			for i := range f.insts {
				n.steps = append(n.steps, f.step(n, i))
			}
			if n.findLive(f.graph); n.solve(f) {
				f.numbering = n
			}
		}
	}
	return f.numbering
}

func (n *numbering) places() int { return registers + len(n.slots) }

// placeOf returns the place that a piece is in, if it is tracked.
func (n *numbering) placeOf(p gobin.Piece) (int32, bool) {
	switch p.Kind {
	case gobin.InRegister:
		return int32(p.Reg), p.Reg < firstFloat
	case gobin.InFloatRegister:
		return int32(firstFloat + p.Reg), p.Reg < registers-firstFloat
	case gobin.InFrame:
		i, ok := slices.BinarySearchFunc(n.slots, p.Offset, func(s slot, offset int64) int { return int(s.offset - offset) })
		return int32(registers + i), ok
	default:
		return 0, false
	}
}

func (n *numbering) pieceAt(place int32, size int64) gobin.Piece {
	switch {
	case place >= registers:
		return gobin.Piece{Size: size, Kind: gobin.InFrame, Offset: n.slots[place-registers].offset}
	case place >= firstFloat:
		return gobin.Piece{Size: size, Kind: gobin.InFloatRegister, Reg: int(place - firstFloat)}
	}
	return gobin.Piece{Size: size, Kind: gobin.InRegister, Reg: int(place)}
}

func (f *Func) step(n *numbering, i int) step {
	in, s := f.insts[i], step{effect: f.effects[i]}
	if in.Slot.Access == code.NoAccess && in.Flow != gobin.Call {
		for _, to := range s.into {
			s.moves = append(s.moves, move{int32(to), int32(s.from), int8(s.width)})
		}
		return s
	}
	from, to := f.fromCFA(i, in.Slot.Offset), f.fromCFA(i, in.Slot.Offset+in.Slot.Size)
	var reach int64
	if in.Flow == gobin.Call {
		reach = f.outgoing(i)
	}
	for k, slot := range n.slots {
		overlaps := slot.offset < to && from < slot.offset+slot.size
		if in.Flow == gobin.Call && slot.offset < reach || overlaps && in.Slot.Access == code.Stores {
			s.changed = append(s.changed, int32(registers+k))
		}
		if in.Flow == gobin.Call && slot.offset < reach || overlaps && len(in.Slot.Regs) == 0 && (in.Slot.Access != code.Stores || in.Class != code.Move) {
			s.loads = append(s.loads, int32(registers+k))
		}
	}
	at := func(part int, width int64) (int32, bool) {
		place, ok := n.placeOf(gobin.Piece{Kind: gobin.InFrame, Offset: from + int64(part)*width})
		return place, ok && width <= n.slots[place-registers].size
	}
	for part, to := range s.into {
		if place, ok := at(part, s.width); ok {
			s.moves = append(s.moves, move{int32(to), place, int8(s.width)})
		}
	}
	for part, r := range in.Slot.Regs {
		width := in.Slot.Size / int64(len(in.Slot.Regs))
		if r.Float {
			r.Number += firstFloat
		}
		// The zero register is no value of any variable until it is stored.
		if place, ok := at(part, width); ok && r.Number != map[bool]int{true: firstFloat + 15, false: 31}[f.amd64] {
			s.moves = append(s.moves, move{place, int32(r.Number), int8(width)})
		}
	}
	return s
}

// apply changes s to the state after an instruction.
func (n *numbering) apply(s state, i int) {
	step := &n.steps[i]
	var moved [2]cell
	for k, m := range step.moves {
		moved[k] = cell{s[m.from].value, min(s[m.from].width, m.width)}
	}
	for place := range step.writes.all() {
		s[place] = cell{value{int32(i), place, false}, 8}
	}
	for _, place := range step.changed {
		s[place] = cell{value{int32(i), place, false}, 8}
	}
	for k, m := range step.moves {
		s[m.to] = moved[k]
	}
}

// solve goes round the blocks until their states settle. It starts from the
// guess that a loop changes nothing, so only what it does change gets a join.
func (n *numbering) solve(f *Func) bool {
	g := f.graph
	n.entering, n.leaving = make([]state, len(g.Blocks)), make([]state, len(g.Blocks))
	entry := make(state, n.places())
	for place := range entry {
		entry[place] = cell{value{atEntry, int32(place), false}, 8}
	}
	for range maxRounds {
		settled := true
		for _, b := range g.Order {
			s := entry // also after the stack has grown, which restores the arguments
			if b != 0 {
				s = n.join(g, b)
			}
			if s == nil || slices.Equal(s, n.entering[b]) {
				continue
			}
			settled, n.entering[b], n.leaving[b] = false, s, slices.Clone(s)
			for i := g.Blocks[b].Start; i < g.Blocks[b].End; i++ {
				n.apply(n.leaving[b], i)
			}
		}
		if settled {
			return true
		}
	}
	return false
}

// join returns the state on entering a block. Places that are equal on each
// path into it share one value, named after a live one if there is any.
func (n *numbering) join(g *code.Graph, b int32) state {
	var paths []state
	for _, p := range g.Blocks[b].Preds {
		if n.leaving[p] != nil {
			paths = append(paths, n.leaving[p])
		}
	}
	if len(paths) == 0 {
		return nil
	}
	s := slices.Clone(paths[0])
	named := map[value][]int32{} // by what they hold on the first path
	for _, live := range []bool{true, false} {
		for place := range int32(len(s)) {
			if n.live[b].has(place) != live {
				continue
			}
			first, differs := paths[0][place].value, false
			for _, path := range paths[1:] {
				s[place].width, differs = min(s[place].width, path[place].width), differs || path[place].value != first
			}
			if !differs {
				continue
			}
			twin := slices.IndexFunc(named[first], func(other int32) bool {
				return !slices.ContainsFunc(paths, func(path state) bool { return path[other].value != path[place].value })
			})
			if twin < 0 {
				twin, named[first] = len(named[first]), append(named[first], place)
			}
			s[place].value = value{int32(g.Blocks[b].Start), named[first][twin], true}
		}
	}
	return s
}

func (n *numbering) findLive(g *code.Graph) {
	n.live = make([]placeSet, len(g.Blocks))
	for b := range n.live {
		n.live[b] = make(placeSet, (n.places()+63)/64)
	}
	for settled := false; !settled; {
		settled = true
		for _, b := range slices.Backward(g.Order) {
			if live := n.liveAt(g, g.Blocks[b].Start); !slices.Equal(live, n.live[b]) {
				settled, n.live[b] = false, live
			}
		}
	}
}

// liveAt returns the places that may be read from an instruction on.
func (n *numbering) liveAt(g *code.Graph, at int) placeSet {
	block := g.Blocks[g.BlockOf[at]]
	live := make(placeSet, (n.places()+63)/64)
	for _, next := range block.Succs {
		for k, word := range n.live[next] {
			live[k] |= word
		}
	}
	for i := block.End - 1; i >= at; i-- {
		step := &n.steps[i]
		live[0] = live[0]&^uint64(step.writes) | uint64(step.reads)
		for _, place := range step.changed {
			live[place/64] &^= 1 << (place % 64)
		}
		for _, place := range step.loads {
			live[place/64] |= 1 << (place % 64)
		}
	}
	return live
}

// stateAt returns the state before the instruction at pc, or nil.
func (f *Func) stateAt(pc uint64) state {
	n := f.numbered()
	at, ok := f.index(pc)
	if n == nil || !ok {
		return nil
	}
	b := f.graph.BlockOf[at]
	s := slices.Clone(n.entering[b])
	for i := f.graph.Blocks[b].Start; i < at && s != nil; i++ {
		n.apply(s, i)
	}
	return s
}
