// Package errflow finds, in a function's machine code, the instructions that run
// only when something has failed. A trap there costs nothing while all is well.
//
// An error is two words, an itab and a pointer to its data, and it is nil if the
// itab is 0. Package machine names the value in every register, so an error can
// be followed from the call that returns it:
//
//	n, err := strconv.Atoi(s)           CALL  strconv.Atoi   BX, CX: a source
//	if err != nil {                     TESTQ BX, BX
//	                                    JEQ   ok             the other edge is failing
//		return 0, fmt.Errorf("%w", err) MOVQ  CX, 48(SP)     Received: CX is the error's data
//		                                CALL  fmt.Errorf     Wrapped, since CX is an operand
//	}                                   RET                  an Exit, from the failing edge on
//	return n, nil                   ok: XORL  BX, BX
//	                                    RET                  no Exit: the itab is 0
//
// [Exits] are the ways by which a function returns an error, and [Analyser.Origins]
// the places at which errors are born. What is found here decides where traps go.
// The code at a trap still tests the value, so a wrong guess costs time and
// never reports an error that is not there.
package errflow

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/term"
)

// function is one under analysis.
type function struct {
	*machine.Code
	tests []test
	// data has the data word of each error that came from a call or a caller, by its itab.
	data map[term.ID]term.ID
	// suspended says that the frame is not running, so that its registers are gone.
	suspended bool
	// isTypedSentinel, if set, is the Analyser's.
	isTypedSentinel func(itab, variable uint64) bool
}

// A test is an edge on which something is known of a word.
type test struct {
	from, to int32
	value    term.ID
	outcome  outcome
}

type outcome uint8

const (
	isNil    outcome = iota
	isNotNil         // and the other edge is isNil
	matches          // it equals an itab of the executable's, or a variable's, so it is not nil
)

func analyse(bin *gobin.Binary, body *gobin.Body, pool *term.Pool) (*function, error) {
	code, err := machine.Analyse(bin, body, pool, machine.Options{})
	if err != nil {
		return nil, err
	}
	f := &function{Code: code, data: map[term.ID]term.ID{}}
	for _, block := range f.Graph.Order {
		if b := &f.Graph.Blocks[block]; f.Runs(block) && f.Insts[b.End-1].Flow == arch.Branch && len(b.Succs) == 2 {
			f.noteTest(block, f.Effects[b.End-1].Taken, b.Succs[0], b.Succs[1])
		}
	}
	return f, nil
}

// noteTest notes a branch that goes to yes if truth is 1, and otherwise to no.
func (f *function) noteTest(block int32, truth term.ID, yes, no int32) {
	p := f.Pool
	if t := p.At(truth); t.Op == term.Xor && t.Args[1] == p.Const(1) {
		truth, yes, no = t.Args[0], no, yes
	}
	if p.At(truth).Op != term.IsZero {
		return
	}
	tested := p.At(truth).Args[0]
	difference := p.At(tested)
	if difference.Op != term.Sum {
		f.tests = append(f.tests, test{block, yes, tested, isNil}, test{block, no, tested, isNotNil})
		return
	}
	if len(difference.Args) != 2 {
		return
	}
	for i, other := range difference.Args {
		if _, isGlobal := f.global(other); isGlobal || p.At(other).Op == term.Bias {
			f.tests = append(f.tests, test{block, yes, difference.Args[1-i], matches})
		}
	}
}

// global returns the address of the package variable from which a word was loaded.
func (f *function) global(value term.ID) (addr uint64, ok bool) {
	t := f.Pool.At(value)
	if t.Op != term.Load || t.K != wordBytes {
		return 0, false
	}
	at, ok := f.Pool.Relative(t.Args[0], term.Bias)
	return uint64(at), ok
}

const wordBytes = 8

// preds returns the blocks from which a call can come to one.
func (f *function) preds(block int32) []int32 {
	return slices.DeleteFunc(slices.Clone(f.Graph.Blocks[block].Preds), func(pred int32) bool { return !f.Runs(pred) })
}

// governs reports whether every path to a block has come along a test's edge.
func (f *function) governs(t test, block int32) bool {
	return f.Graph.Dominates(t.to, block) && len(f.preds(t.to)) == 1
}

// failingAt reports whether a block runs only if some word that is wanted is not nil.
func (f *function) failingAt(block int32, wanted func(term.ID) bool) bool {
	return slices.ContainsFunc(f.tests, func(t test) bool { return t.outcome != isNil && f.governs(t, block) && wanted(t.value) })
}

// leadsOnlyTo reports whether each run of a block is followed by one of a later block, short of a panic.
func (f *function) leadsOnlyTo(block, later int32) bool {
	if block == later {
		return true
	}
	seen := map[int32]bool{later: true}
	for work := []int32{block}; len(work) > 0; {
		b := &f.Graph.Blocks[work[len(work)-1]]
		work = work[:len(work)-1]
		if f.Insts[b.End-1].Flow == arch.Return || slices.Contains(b.Succs, block) {
			return false
		}
		for _, next := range b.Succs {
			if !seen[next] && f.Graph.Blocks[next].Start != f.Tail {
				seen[next], work = true, append(work, next)
			}
		}
	}
	return true
}

// follows reports whether instruction j runs once after each run of i, and at no other time.
func (f *function) follows(i, j int) bool {
	return f.Dominates(i, j) && f.leadsOnlyTo(f.Graph.BlockOf[i], f.Graph.BlockOf[j])
}

// phiBlock returns the block at whose start a value is chosen, if it is a Phi.
func (f *function) phiBlock(value term.ID) (int32, bool) {
	t := f.Pool.At(value)
	block, _ := term.Unpair(t.K)
	return int32(block), t.Op == term.Phi
}

// input returns what a value is when a block is entered from pred.
func (f *function) input(value term.ID, block, pred int32) term.ID {
	if b, ok := f.phiBlock(value); ok && b == block {
		return f.Input(value, block, pred)
	}
	return value
}

// leaves returns all that a value can be, through Phis and conditional moves.
func (f *function) leaves(value term.ID) (list []term.ID) {
	if op := f.Pool.At(value).Op; op != term.Phi && op != term.Select {
		return []term.ID{value}
	}
	seen := map[term.ID]bool{}
	for work := []term.ID{value}; len(work) > 0; {
		v := work[len(work)-1]
		if work = work[:len(work)-1]; seen[v] {
			continue
		}
		seen[v] = true
		if block, ok := f.phiBlock(v); ok {
			for _, pred := range f.preds(block) {
				work = append(work, f.Input(v, block, pred))
			}
		} else if t := f.Pool.At(v); t.Op == term.Select {
			work = append(work, t.Args[1:]...)
		} else {
			list = append(list, v)
		}
	}
	return list
}

// resultOf returns the call that a value is a result of.
func (f *function) resultOf(value term.ID) (inst int, ok bool) {
	t := f.Pool.At(value)
	inst, _ = term.Unpair(t.K)
	return inst, t.Op == term.Made && f.Effects[inst].Call == machine.Ordinary
}

// wordOf returns one word of a parameter or a result. The callee's CFA is at shift from this function's.
func (f *function) wordOf(s machine.State, p *gobin.Param, word int, shift int64) term.ID {
	piece := p.Pieces[min(word, len(p.Pieces)-1)]
	if p.OnStack {
		piece.Offset, piece.Size = piece.Offset+shift+int64(word)*wordBytes, wordBytes
	}
	return f.Read(s, piece)
}

// calleeCFA returns the offset from this function's CFA of the one that an instruction calls.
func (f *function) calleeCFA(inst int) int64 { return -int64(f.SP[inst]) - f.Binary.CPU.Pushed }

// returns lists the RET instructions.
func (f *function) returns() (list []int) {
	for i := range f.Insts {
		if f.Insts[i].Flow == arch.Return {
			list = append(list, i)
		}
	}
	return list
}

// trappable returns the first instruction of a block, from inst on, that is fit for a site.
func (f *function) trappable(inst int) int {
	for end := f.Graph.Blocks[f.Graph.BlockOf[inst]].End; inst+1 < end; inst++ {
		if in := &f.Insts[inst]; !in.Refused && !in.Restarts && (in.Class != arch.Nop || in.Emulated) {
			break
		}
	}
	return inst
}
