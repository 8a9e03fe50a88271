package gobin

import (
	"bytes"
	"slices"

	"github.com/borescope/borescope/internal/gobin/code"
)

// place is an instruction at which variables are read.
type place struct {
	y         *body
	inst      int
	signature *Signature // of the function around any inlining; nil if unknown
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
