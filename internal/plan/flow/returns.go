package flow

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
)

// Approach is one way to a RET, from a site before it. The kernel single-steps
// a RET on amd64, which costs over ten times what emulating a jump does, so
// the site is a jump or a NOP, and Replay works out the rest.
type Approach struct {
	Site  uint64
	first gobin.Inst
	taken bool         // whether first, if it is a branch, leads to the RET by being taken
	rest  []gobin.Inst // from after first up to the RET
}

// Bounds on what one RET is replaced with.
const (
	maxApproaches = 4
	maxReplayed   = 24
)

// Approaches returns emulated sites such that a call which reaches the RET at
// ret passes exactly one of them on its way there, and never before its entry
// site. It returns nil if there are none.
func (f *Func) Approaches(entry, ret uint64) []Approach {
	i, ok := f.index(ret)
	if !ok || !f.amd64 || f.tabled {
		return nil
	}
	var found []Approach
	// cover finds sites for all the ways into instruction i, from which rest leads on.
	var cover func(i int, rest []gobin.Inst) bool
	from := func(j int, taken bool, rest []gobin.Inst) bool {
		in := f.insts[j]
		switch {
		case in.PC == entry || len(rest) > maxReplayed || in.Flow == gobin.Call || in.Flow == gobin.Branch && !isJcc(in):
			return false
		case in.Emulated && (in.Flow != gobin.Branch || !f.inLoop(j)):
			found = append(found, Approach{in.PC, in, taken, rest})
			return len(found) <= maxApproaches && x86(in).Op != x86asm.PUSH
		}
		return replayable(in) && cover(j, append([]gobin.Inst{in}, rest...))
	}
	cover = func(i int, rest []gobin.Inst) bool {
		falls := f.fallsThrough(i - 1)
		return (falls || len(f.jumps[i]) > 0) && (!falls || from(i-1, false, rest)) &&
			!slices.ContainsFunc(f.jumps[i], func(j int) bool { return !from(j, true, rest) })
	}
	if ret == entry || !cover(i, nil) {
		return nil
	}
	return found
}

// inLoop reports whether a branch may run many times in a call, when a site on
// it would cost more than it saves. The jump back to the entry, after the
// stack has grown, is no loop.
func (f *Func) inLoop(i int) bool {
	seen := map[int]bool{}
	for work := []int{i}; len(work) > 0; {
		j := work[len(work)-1]
		work = work[:len(work)-1]
		var next []int
		if to, ok := f.target(j); ok && to != 0 {
			next = append(next, to)
		}
		if f.fallsThrough(j) && j+1 < len(f.insts) {
			next = append(next, j+1)
		}
		for _, n := range next {
			if n == i {
				return true
			}
			if !seen[n] {
				seen[n], work = true, append(work, n)
			}
		}
	}
	return false
}

// Epilogue returns the approach from where the function gives up its frame.
// It is no cheaper than the RET, but there the frame can still be read.
func (f *Func) Epilogue(ret uint64) []Approach {
	i, ok := f.index(ret)
	if !ok || !f.amd64 || i < 2 || len(f.jumps[i])+len(f.jumps[i-1]) > 0 {
		return nil
	}
	if add, pop := x86(f.insts[i-2]), x86(f.insts[i-1]); add.Args[0] != x86asm.RSP || pop.Op != x86asm.POP || !replayable(f.insts[i-2]) {
		return nil
	}
	return []Approach{{Site: f.insts[i-2].PC, rest: f.insts[i-2 : i]}}
}

// ReturnLine returns the line of the return statement that leads to a RET, or
// 0. When the compiler turns an if into a conditional move, it merges the block
// after it into the one before, and the epilogue takes the if's position, which
// may be an inlined call's. The statement's line then survives only on a move
// that puts a result in place.
func (f *Func) ReturnLine(ret uint64) int {
	end, _ := f.index(ret)
	own := f.bin.Frames(ret)
	if len(own) == 0 {
		return 0
	}
	latest, last, selects := own[len(own)-1].Line, -1, false
	for i := end - 1; i >= 0 && len(f.jumps[i+1]) == 0 && (f.insts[i].Flow == gobin.Next || f.insts[i].Flow == gobin.Call); i-- {
		frames := f.framesAt(i)
		if last < 0 && !slices.Equal(frames, own) {
			last = i
		}
		if f.runsDefers(i) && f.bin.GoMinor >= deferreturnAtBrace {
			return f.lineBeforeDefers(i, own[0].Line)
		}
		if len(frames) > 0 {
			latest, selects = max(latest, frames[len(frames)-1].Line), selects || f.selects(i)
		}
	}
	if len(own) == 1 && (latest == own[0].Line || !selects) {
		return own[0].Line
	}
	if last >= 0 && f.insts[last].Class == code.Move && f.insts[last].Slot.Access != code.Stores {
		if frames := f.framesAt(last); len(frames) == 1 && frames[0].Line == latest {
			return latest
		}
	}
	return 0
}

// From this Go on, a return that calls deferreturn has the closing brace's position.
const deferreturnAtBrace = 25

// lineBeforeDefers is ReturnLine for a return that calls deferreturn at an
// instruction. Only a return statement can store results that have no names.
// A recovered panic resumes at the first such call, which may be a return's.
func (f *Func) lineBeforeDefers(call, brace int) int {
	if !f.fallsThrough(call-1) && len(f.jumps[call]) == 0 {
		return brace
	}
	first := 0
	for !f.runsDefers(first) {
		first++
	}
	sig, err := f.bin.Signature(f.fn)
	if call == first || err != nil || !f.bin.HasDWARF() || len(sig.Results) == 0 || sig.Results[0].Name != "" || len(f.jumps[call]) > 0 {
		return 0
	}
	if frames := f.framesAt(call - 1); len(frames) == 1 && f.insts[call-1].Slot.Access == code.Stores {
		return frames[0].Line
	}
	return 0
}

// selects reports whether an instruction makes a value from the flags.
func (f *Func) selects(i int) bool {
	if !f.amd64 {
		return word(f.insts[i])>>21&0x1ff == 0xd4 || word(f.insts[i])&0xff200c00 == 0x1e200c00 // CSEL and its kin, FCSEL
	}
	op := x86(f.insts[i]).Op
	return op >= x86asm.CMOVA && op <= x86asm.CMOVS || op >= x86asm.SETA && op <= x86asm.SETS
}
