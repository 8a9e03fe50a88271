package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
)

// An error that is born in an inlined function often has its trap on the caller's code:
//
//	find:  TESTL BL, BL
//	find:  JEQ   missing                         the origin's position
//	       …
//	load:  missing: MOVQ ErrNotFound(SB), R8     the trap
//
// A branch changes nothing, so the variables at the trap are those at the branch.
// After a call, the frame is as it was during the call until something is stored.

// maxWayBack bounds the instructions between an origin's position and its trap.
const maxWayBack = 32

// sitesOfBirth returns the calls that are open at an origin which is on some line, and has its trap at pc.
// Those in passed have ended by the trap, and their variables may be gone. They still say whether the line handles a secret.
func (c *compiler) sitesOfBirth(pc uint64, line int) (sites, passed []*locate.Site, err error) {
	body, open := c.body(c.Binary.FuncAt(pc)), c.Binary.Frames(pc)
	onLine := func(f gobin.Frame) bool { return f.Line == line }
	inst, _ := arch.Search(body.Insts, pc)
	sameRegisters, sameMemory := true, true
	for back := 0; back < maxWayBack && !slices.ContainsFunc(open, onLine); back++ {
		if inst = onlyBefore(body, inst); inst < 0 {
			break
		}
		in := &body.Insts[inst]
		frames := c.Binary.Frames(in.PC)
		inner := max(len(frames)-len(open), 0)
		if (in.Flow == arch.Branch || in.Flow == arch.Call) && slices.ContainsFunc(frames[:inner], onLine) {
			there, err := c.locator.At(in.PC, in.Flow == arch.Branch)
			if err != nil || sameRegisters || sameMemory && in.Flow == arch.Call {
				return there, nil, err
			}
			passed = there[:min(inner, len(there))]
			break
		}
		idle := in.Flow == arch.Branch || in.Class == arch.Nop
		stores := in.Slot.Access != arch.NoAccess && in.Slot.Access != arch.Loads
		sameRegisters, sameMemory = sameRegisters && idle, sameMemory && (idle || in.Class != arch.Other && !stores)
	}
	sites, err = c.locator.AtLine(pc, line)
	return sites, passed, err
}

// onlyBefore returns the instruction that always runs just before another, or -1.
func onlyBefore(body *gobin.Body, inst int) int {
	switch block := &body.Graph.Blocks[body.Graph.BlockOf[inst]]; {
	case inst > block.Start:
		return inst - 1
	case len(block.Preds) == 1:
		return body.Graph.Blocks[block.Preds[0]].End - 1
	}
	return -1
}
