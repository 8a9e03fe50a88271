package outline

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/term"
)

// Block returns the one that a node is in.
func (o *Outline) Block(n *Node) int32 { return o.Graph.BlockOf[n.Inst] }

// Condition returns the truth value that holds when a stretch that leaves a branch is entered, or term.Unknown.
func (o *Outline) Condition(s *Stretch) term.ID {
	switch {
	case s.From.Kind != Branches || o.Insts[s.From.Inst].Flow != arch.Branch:
		return term.Unknown
	case s.Taken:
		return o.Effects[s.From.Inst].Taken
	}
	return o.Pool.Not(o.Effects[s.From.Inst].Taken)
}

// MayFault reports whether an instruction can start a panic: it is a check, or
// the first on some path to go through a pointer.
func (o *Outline) MayFault(inst int) bool {
	if _, checks := o.Checks[inst]; checks {
		return true
	}
	pointer := o.Effects[inst].Through
	if pointer == term.Unknown || o.neverNil(pointer) {
		return false
	}
	isNil := o.Pool.IsZero(pointer)
	for i := range o.Dominators(inst) {
		if o.Effects[i].Through == pointer {
			return false
		}
		if s := o.stretchOf[i]; s != nil && s.Insts[0] == i && o.Condition(s) == o.Pool.Not(isNil) {
			return false
		}
	}
	s := o.stretchOf[inst]
	return s == nil || o.Condition(s) != o.Pool.Not(isNil)
}

// neverNil recognises a closure's object, and what the runtime allocates or finds in a map.
func (o *Outline) neverNil(pointer term.ID) bool {
	switch t := o.Pool.At(pointer); t.Op {
	case term.Made:
		inst, _ := term.Unpair(t.K)
		return o.Helper(inst) != ""
	case term.Entry:
		return int(t.K) == o.Binary.CPU.Context || int(t.K) == o.Binary.CPU.G
	default:
		return false
	}
}

// Dominators yields the instructions that every path to one has passed, nearest first.
func (o *Outline) Dominators(inst int) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for block, end := o.Graph.BlockOf[inst], inst; ; end = o.Graph.Blocks[block].End {
			for i := end - 1; i >= max(o.Graph.Blocks[block].Start, o.Checked); i-- {
				if !yield(i) {
					return
				}
			}
			if block = o.Graph.Blocks[block].Dominator; block < 0 {
				return
			}
		}
	}
}

// Loop returns the blocks of the loop that starts at a node.
func (o *Outline) Loop(header *Node) map[int32]bool {
	head := o.Block(header)
	blocks := map[int32]bool{head: true}
	var work []int32
	for _, s := range header.In {
		if s.Back {
			work = append(work, s.Pred)
		}
	}
	for len(work) > 0 {
		block := work[len(work)-1]
		if work = work[:len(work)-1]; !blocks[block] && o.Graph.Rank(block) > o.Graph.Rank(head) {
			blocks[block], work = true, append(work, o.Graph.Blocks[block].Preds...)
		}
	}
	return blocks
}

// Forward returns the stretches into a node that do not close a loop.
func (n *Node) Forward() []*Stretch {
	return slices.DeleteFunc(slices.Clone(n.In), func(s *Stretch) bool { return s.Back })
}

// HasSelects reports whether a node's block has a conditional move. Where one has
// taken the place of an if, the block's last instructions may be left with the if's line.
func (o *Outline) HasSelects(n *Node) bool {
	block := o.Graph.Blocks[o.Block(n)]
	return slices.ContainsFunc(o.Insts[block.Start:block.End], func(in arch.Inst) bool { return in.Selects })
}
