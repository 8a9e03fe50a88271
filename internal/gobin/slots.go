package gobin

import (
	"bytes"
	"maps"
	"slices"

	"github.com/borescope/borescope/internal/gobin/code"
)

// place is an instruction at which variables are read.
type place struct {
	y         *body
	inst      int
	node      int32      // the inlined call whose variables they are, or -1
	signature *Signature // of the function around any inlining; nil if unknown
}

// pastPadding returns the address at which to look a place up in a location
// list. The assembler pads after the lists are made, so at a NOP they may not
// yet show what the instruction before it did.
func (at place) pastPadding() uint64 {
	y, i := at.y, at.inst
	for y.insts[i].Class == code.Nop && i+1 < y.graph.Blocks[y.graph.BlockOf[at.inst]].End {
		i++
	}
	return y.insts[i].PC
}

// stackHome returns where, from the CFA, the caller put a parameter that it passed on the stack.
func (at place) stackHome(v scoped, c *convention) (offset int64, ok bool) {
	if at.signature != nil {
		for _, p := range at.signature.Params {
			if p.die == v.entry.Offset {
				return c.firstArg + p.home, p.onStack
			}
		}
	}
	return 0, false
}

// addressedHome returns the spill slot of a register parameter whose address is
// taken, once it is there. It then lives and changes in that slot, while DWARF
// has only the registers that it came in.
func (at place) addressedHome(v scoped, c *convention) (Piece, bool) {
	if at.signature == nil || v.Indirect {
		return Piece{}, false
	}
	i := slices.IndexFunc(at.signature.Params, func(p Param) bool { return p.die == v.entry.Offset && !p.onStack })
	if i < 0 {
		return Piece{}, false
	}
	param, y := at.signature.Params[i], at.y
	home := Piece{Size: v.Type.Size, Kind: InFrame, Offset: c.firstArg + param.home}
	taken := false
	for i := y.checked; i < y.tail && !taken; i++ {
		taken = y.insts[i].Slot.Access == code.TakesAddress && y.touches(i, home)
	}
	offset := home.Offset
	for _, p := range param.Pieces {
		taken = taken && (p.Kind == Missing || at.written(Piece{Size: p.Size, Offset: offset}, false))
		offset += p.Size
	}
	return home, taken
}

// onStack reports whether the caller wrote the argument area at an offset.
func (s *Signature) onStack(offset int64) bool {
	return slices.ContainsFunc(s.Params, func(p Param) bool { return p.onStack && offset >= p.home && offset < p.home+p.Type.Size })
}

// touches reports whether an instruction names some of a piece of the frame.
func (y *body) touches(i int, p Piece) bool {
	slot := &y.insts[i].Slot
	if slot.Access == code.NoAccess {
		return false
	}
	offset := slot.Offset - int64(y.sp[i]) - conventions[y.f.b.Arch].pushed
	return offset < p.Offset+p.Size && p.Offset < offset+slot.Size
}

// written reports whether every path to the place stores to a piece of the
// frame, or takes its address. With once, only one instruction may store to
// it: spill slots are shared, so that a second store may be another value's.
func (at place) written(p Piece, once bool) bool {
	y := at.y
	writes := map[int32]bool{}
	before, stores := false, 0
	for i := y.checked; i < y.tail; i++ {
		if y.insts[i].Slot.Access != code.Loads && y.touches(i, p) {
			block := y.graph.BlockOf[i]
			writes[block], stores = true, stores+1
			before = before || block == y.graph.BlockOf[at.inst] && i < at.inst
		}
	}
	if stores == 0 || once && stores > 1 {
		return false
	}
	return before || !y.graph.Reach([]int32{0}, func(block int32) bool { return writes[block] })[y.graph.BlockOf[at.inst]]
}

// unshared is the size of the largest variable that always has a slot to itself.
const unshared = 24

// takenOver reports whether a variable's slot may by now be another's. Since
// Go 1.23, large variables and temporaries share one if they are never live
// together, and DWARF goes on placing a dead one there. Each starts by filling
// the slot, which an assignment to the whole variable cannot be told from.
func (at place) takenOver(slot Piece, declared int) bool {
	y, g := at.y, at.y.graph
	type fill struct {
		bytes int64
		first []int // the instructions that write the slot's first word
	}
	fills := map[int]fill{} // by line
	for i := y.checked; i < y.tail; i++ {
		s := &y.insts[i].Slot
		if s.Access == code.TakesAddress && y.touches(i, slot) && y.passesOn(i) {
			return false // a variable whose address the program takes shares no slot
		}
		if s.Access != code.Stores && s.Access != code.Fills || !y.touches(i, slot) {
			continue
		}
		line := y.lineIn(i, at.node)
		f := fills[line]
		if f.bytes += s.Size; s.Access == code.Fills {
			f.bytes += slot.Size
		}
		if y.touches(i, Piece{Offset: slot.Offset, Size: 8}) {
			f.first = append(f.first, i)
		}
		fills[line] = f
	}
	maps.DeleteFunc(fills, func(_ int, f fill) bool { return f.bytes <= unshared || f.first == nil })
	if len(fills) < 2 {
		return false
	}
	// Walk back from the place, to the latest fill on each path.
	own := map[int]bool{}
	for line, f := range fills {
		for _, i := range f.first {
			own[i] = line == declared
		}
	}
	seen := map[int32]bool{}
	for ends := []int{at.inst - 1, int(g.BlockOf[at.inst])}; len(ends) > 0; {
		i, block := ends[len(ends)-2], &g.Blocks[ends[len(ends)-1]]
		ends = ends[:len(ends)-2]
		for ; i >= block.Start && !own[i]; i-- {
			if _, foreign := own[i]; foreign {
				return true
			}
		}
		for _, pred := range block.Preds {
			if i < block.Start && !seen[pred] {
				seen[pred], ends = true, append(ends, g.Blocks[pred].End-1, int(pred))
			}
		}
	}
	return false
}

// passesOn reports whether the next call after an instruction, in its block, is not one that the compiler adds.
func (y *body) passesOn(i int) bool {
	for end := y.graph.Blocks[y.graph.BlockOf[i]].End; i < end; i++ {
		if in := &y.insts[i]; in.Flow == Call {
			callee := y.f.b.callee(in)
			return !bytes.HasPrefix(callee, []byte("runtime.")) && !bytes.HasPrefix(callee, []byte("type:"))
		}
	}
	return false
}

// lineIn returns the line of an inlined call, or of the function, to which an instruction belongs, or 0.
func (y *body) lineIn(inst int, node int32) int {
	for i := range y.frames(inst) {
		if y.node[i] == node {
			return int(y.line[i])
		}
	}
	return 0
}

// afterAllocation reports whether the function may have allocated by now, and so have moved its parameters to the heap.
func (at place) afterAllocation() bool {
	y := at.y
	if y.graph.BlockOf[at.inst] != y.graph.BlockOf[y.checked] {
		return true
	}
	return slices.ContainsFunc(y.insts[y.checked:at.inst], func(in Inst) bool {
		return in.Flow == Call && !bytes.HasPrefix(y.f.b.callee(&in), []byte("runtime.racefuncenter"))
	})
}
