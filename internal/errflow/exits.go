package errflow

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// Exit is one way by which a function may return an error. A call that comes to
// one of its starts leaves by its end, unless it panics.
type Exit struct {
	Starts []Start
	End    uint64 // the RET, or the last instruction before one that other ways share
	Return uint64 // the RET
	// Between is what a site at End has to replay to have the registers of the RET.
	Between []arch.Inst
	// Undecided says that calls which succeed may come this way too.
	Undecided bool
}

// Start is an instruction that stands in for the entry of a call that is about to fail.
type Start struct {
	PC uint64
	// Arguments has the pieces of each parameter's value at entry, and Dict those of a generic's dictionary.
	Arguments [][]gobin.Piece
	Dict      []gobin.Piece
}

// Exits returns the ways by which a function's last result can be other than nil.
// complete is false if there is another, which every call takes.
func Exits(bin *gobin.Binary, fn *gobin.Func, sig *gobin.Signature) (exits []Exit, complete bool, err error) {
	body, err := bin.Body(fn)
	if err != nil {
		return nil, false, err
	}
	f, err := analyse(bin, body, term.NewPool())
	if err != nil {
		return nil, false, err
	}
	complete = true
	for _, ret := range f.returns() {
		for _, way := range f.waysTo(ret, &sig.Results[len(sig.Results)-1]) {
			starts := f.startsOf(way.end)
			if len(starts) == 0 {
				complete = false
				continue
			}
			exit := Exit{End: f.Insts[way.end].PC, Return: f.Insts[ret].PC, Between: way.between, Undecided: way.verdict == undecided}
			for _, inst := range starts {
				exit.Starts = append(exit.Starts, f.start(inst, sig))
			}
			exits = append(exits, exit)
		}
	}
	return exits, complete, nil
}

// ArgumentsAt returns what a frame alone has left of the values that its function was called with:
// before an instruction or, with atCall, during the call that returns to one.
func ArgumentsAt(bin *gobin.Binary, fn *gobin.Func, sig *gobin.Signature, pc uint64, atCall bool) (Start, error) {
	body, err := bin.Body(fn)
	if err != nil {
		return Start{}, err
	}
	f, err := analyse(bin, body, term.NewPool())
	if err != nil {
		return Start{}, err
	}
	inst, _ := arch.Search(f.Insts, pc)
	if atCall {
		inst--
	}
	f.suspended = true
	return f.start(min(max(inst, 0), len(f.Insts)-1), sig), nil
}

func (f *function) start(inst int, sig *gobin.Signature) Start {
	s := Start{PC: f.Insts[inst].PC}
	for i := range sig.Params {
		s.Arguments = append(s.Arguments, f.arrived(inst, &sig.Params[i]))
	}
	if len(sig.DictPieces) == 1 && f.Before(inst) != nil {
		if dict := f.word(inst, f.Read(f.Entry(), sig.DictPieces[0]), false); dict.Kind == InPlace {
			s.Dict = []gobin.Piece{dict.Piece}
		}
	}
	return s
}

type verdict uint8

const (
	succeeds verdict = iota // proven
	fails                   // as good as certainly
	undecided
)

type way struct {
	end     int
	between []arch.Inst
	verdict verdict
}

// waysTo returns the ways to a RET that do not succeed.
func (f *function) waysTo(ret int, result *gobin.Param) []way {
	block := f.Graph.BlockOf[ret]
	if !f.Runs(block) {
		return []way{{end: ret, verdict: fails}} // it follows a recovered panic
	}
	value := f.wordOf(f.Before(ret), result, 0, 0)
	v := f.judge(value, block, block, map[term.ID]bool{})
	if v == undecided {
		if ways, ok := f.waysInto(block, value); ok {
			return ways
		}
	}
	if v == succeeds {
		return nil
	}
	return []way{{end: ret, verdict: v}}
}

// waysInto tells apart the ways into a block that only returns a value which each of them has chosen.
func (f *function) waysInto(block int32, value term.ID) (ways []way, ok bool) {
	replayer, b := f.Binary.CPU.Replayer, f.Graph.Blocks[block]
	cannotReplay := func(in arch.Inst) bool { return in.Class != arch.Nop && !replayer.CanReplay(&in) }
	epilogue := f.Insts[b.Start : b.End-1]
	if chosenAt, isPhi := f.phiBlock(value); !isPhi || chosenAt != block || replayer == nil || slices.ContainsFunc(epilogue, cannotReplay) {
		return nil, false
	}
	for _, pred := range f.preds(block) {
		w := way{end: f.Graph.Blocks[pred].End - 1, between: epilogue}
		if w.verdict = f.judge(f.Input(value, block, pred), pred, block, map[term.ID]bool{}); w.verdict == succeeds {
			continue
		}
		if last := f.Insts[w.end]; last.Flow != arch.Jump {
			if last.Flow != arch.Next || last.Class == arch.Nop && !last.Emulated || cannotReplay(last) {
				return nil, false
			}
			w.between = append([]arch.Inst{last}, epilogue...)
		}
		w.between = slices.DeleteFunc(slices.Clone(w.between), func(in arch.Inst) bool { return in.Class == arch.Nop })
		ways = append(ways, w)
	}
	return ways, true
}

// judge says whether a value is nil on the way from a block to the next, which may be the block itself.
func (f *function) judge(value term.ID, block, next int32, seen map[term.ID]bool) verdict {
	if value == f.Pool.Const(0) {
		return succeeds
	}
	for _, t := range f.tests {
		if t.value == value && (t.from == block && t.to == next && block != next || f.governs(t, block)) {
			if t.outcome == isNil {
				return succeeds
			}
			return fails
		}
	}
	if chosenAt, isPhi := f.phiBlock(value); isPhi && !seen[value] {
		seen[value] = true
		var all []verdict
		for _, pred := range f.preds(chosenAt) {
			all = append(all, f.judge(f.Input(value, chosenAt, pred), pred, chosenAt, seen))
		}
		if all = slices.Compact(all); len(all) == 1 && all[0] != undecided {
			return all[0]
		}
	}
	if call, ok := f.resultOf(value); ok && f.Callees[call] != nil && isConstructor(f.Callees[call].Name) {
		return fails
	}
	if f.fixedWord(value).Kind != Lost {
		return fails
	}
	return undecided
}

// startsOf returns the earliest instruction from which a call can only come to end,
// or none if that is the function's own start.
func (f *function) startsOf(end int) []int {
	last := f.Graph.BlockOf[end]
	first := last
	for above := f.Graph.Blocks[first].Dominator; first != f.Start && above >= 0 && f.leadsOnlyTo(above, last); {
		first, above = above, f.Graph.Blocks[above].Dominator
	}
	if first == f.Start {
		return nil
	}
	starts := []int{min(f.trappable(f.Graph.Blocks[first].Start), f.lastOf(first, end))}
	for f.Insts[starts[0]].Refused && f.Insts[starts[0]].Class == arch.Nop { // a block of padding
		starts[0]++
	}
	// A recovered panic resumes at the function's first call of deferreturn, which may be this return's.
	for i := range f.Insts {
		if callee := f.Callees[i]; callee != nil && callee.Name == "runtime.deferreturn" {
			if f.Runs(last) && f.Graph.BlockOf[i] == last && i > starts[0] {
				starts = append(starts, i)
			}
			break
		}
	}
	return starts
}

// lastOf returns a block's last instruction, or end if that is in it.
func (f *function) lastOf(block int32, end int) int {
	if f.Graph.BlockOf[end] == block {
		return end
	}
	return f.Graph.Blocks[block].End - 1
}
