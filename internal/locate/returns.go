package locate

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
)

// Approach is one way to a RET, from a site before it. The kernel single-steps
// a RET on amd64, which costs over ten times what emulating a jump does, so
// the site is a jump or a NOP, and Replay works out the rest.
type Approach struct {
	Site     uint64
	replayer arch.Replayer
	first    arch.Inst
	taken    bool        // whether first, if it is a branch, leads to the RET by being taken
	rest     []arch.Inst // from after first up to the RET
}

// Replay writes code that brings the machine's copies of the registers to what
// they will be at the RET, or goes to elsewhere if this run does not lead there.
func (w Approach) Replay(a *vm.Asm, elsewhere vm.Label) {
	w.replayer.Replay(a, &w.first, w.taken, w.rest, elsewhere)
}

// Bounds on what one RET is replaced with.
const (
	maxApproaches = 4
	maxReplayed   = 24
)

// A way is an instruction that can run just before another.
type way struct {
	inst  int
	jumps bool
}

func waysInto(y *gobin.Body, inst int) (ways []way) {
	block := y.Graph.Blocks[y.Graph.BlockOf[inst]]
	if inst > block.Start {
		return []way{{inst: inst - 1}}
	}
	for _, pred := range block.Preds {
		last := y.Graph.Blocks[pred].End - 1
		in := &y.Insts[last]
		jumps := in.Flow == arch.Indirect || in.Flow != arch.Call && in.Target == y.Insts[inst].PC
		ways = append(ways, way{last, jumps && !slices.Contains(ways, way{last, true})})
	}
	return ways
}

// Approaches returns emulated sites such that a call which reaches the RET at
// ret passes exactly one of them on its way there, and never before its entry
// site. It returns nil if there are none.
func Approaches(bin *gobin.Binary, y *gobin.Body, entry, ret uint64) []Approach {
	replayer := bin.CPU.Replayer
	end, ok := arch.Search(y.Insts, ret)
	if !ok || replayer == nil || ret == entry || slices.ContainsFunc(y.Insts, func(in arch.Inst) bool { return in.Flow == arch.Indirect }) {
		return nil
	}
	var found []Approach
	// cover finds sites for all the ways into an instruction, from which rest leads on.
	var cover func(inst int, rest []arch.Inst) bool
	from := func(w way, rest []arch.Inst) bool {
		switch in := y.Insts[w.inst]; {
		case in.PC == entry || len(rest) > maxReplayed || in.Flow == arch.Call:
			return false
		case in.Emulated && (in.Flow != arch.Branch || !inLoop(y, w.inst)):
			found = append(found, Approach{in.PC, replayer, in, w.jumps, rest})
			return len(found) <= maxApproaches && replayer.CanStart(&in)
		default:
			return (in.Class == arch.Nop || replayer.CanReplay(&in)) && cover(w.inst, append([]arch.Inst{in}, rest...))
		}
	}
	cover = func(inst int, rest []arch.Inst) bool {
		ways := waysInto(y, inst)
		return len(ways) > 0 && !slices.ContainsFunc(ways, func(w way) bool { return !from(w, rest) })
	}
	if !cover(end, nil) {
		return nil
	}
	return found
}

// inLoop reports whether a branch may run many times in a call, when a site on
// it would cost more than it saves. The jump back to the entry, after the
// stack has grown, is no loop.
func inLoop(y *gobin.Body, branch int) bool {
	block := y.Graph.BlockOf[branch]
	return y.Graph.Reach(y.Graph.Blocks[block].Succs, func(b int32) bool { return y.Graph.Blocks[b].Start >= y.Tail })[block]
}

// Epilogue returns the approach from where the function gives up its frame.
// It is no cheaper than the RET, but there the frame can still be read.
func Epilogue(bin *gobin.Binary, y *gobin.Body, ret uint64) []Approach {
	replayer := bin.CPU.Replayer
	end, ok := arch.Search(y.Insts, ret)
	if !ok || replayer == nil || end < 2 || y.Graph.BlockOf[end-2] != y.Graph.BlockOf[end] ||
		!replayer.GivesUpFrame(&y.Insts[end-2], &y.Insts[end-1]) {
		return nil
	}
	return []Approach{{Site: y.Insts[end-2].PC, replayer: replayer, rest: y.Insts[end-2 : end]}}
}
