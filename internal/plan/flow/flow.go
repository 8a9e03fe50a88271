// Package flow works things out from a function's instructions: which value a
// variable has where its location list is stale, where a float that BPF cannot
// read in its register is also in the frame, and which cheap site shows the
// same state as a costly one.
package flow

import (
	"encoding/binary"
	"fmt"
	"slices"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
)

// Func is a function's decoded instructions.
type Func struct {
	bin    *gobin.Binary
	fn     *gobin.Func
	insts  []gobin.Inst
	amd64  bool
	jumps  map[int][]int // the jumps and branches to each instruction
	tabled bool          // it has a jump table, so any instruction may be a target

	graph    *code.Graph
	spDeltas []int32

	// Once they are asked for.
	callees   map[uint64]*gobin.Func
	madeFrom  map[int32][]value
	frames    map[int][]gobin.Frame
	effects   []effect
	histories []gobin.History
	numbering *numbering
	stories   map[storyKey]*story
	seen      []bool
	steps     map[int32]bool
	tellers   map[value][]*story
	merged    map[value]bool
	purposes  map[lineKey]purpose
	unclaimed map[value][]int // the arithmetic on each value whose result has no name
}

// Of analyses a function.
func Of(bin *gobin.Binary, fn *gobin.Func) (*Func, error) {
	insts, err := bin.Decode(fn)
	if err != nil {
		return nil, err
	}
	f := &Func{bin: bin, fn: fn, insts: insts, amd64: bin.Arch == "amd64", jumps: map[int][]int{}, callees: map[uint64]*gobin.Func{}, madeFrom: map[int32][]value{}, frames: map[int][]gobin.Frame{}}
	if f.graph, err = bin.Graph(fn); err != nil {
		return nil, err
	}
	if f.spDeltas, err = fn.SPDeltas(insts); err != nil {
		return nil, err
	}
	for i, in := range insts {
		if to, ok := f.target(i); ok {
			f.jumps[to] = append(f.jumps[to], i)
		}
		f.tabled = f.tabled || in.Flow == gobin.Indirect
	}
	return f, nil
}

func (f *Func) index(pc uint64) (int, bool) { return code.Search(f.insts, pc) }

// framesAt returns the calls that are open at an instruction, innermost first.
func (f *Func) framesAt(i int) []gobin.Frame {
	if f.frames[i] == nil {
		f.frames[i] = f.bin.Frames(f.insts[i].PC)
	}
	return f.frames[i]
}

// callee returns the function that a call names, or nil.
func (f *Func) callee(i int) *gobin.Func {
	target := f.insts[i].Target
	if _, ok := f.callees[target]; !ok {
		f.callees[target] = f.bin.FuncAt(target)
	}
	return f.callees[target]
}

// unseen returns a set of blocks that is empty, and lasts until the next call.
func (f *Func) unseen() []bool {
	if clear(f.seen); f.seen == nil {
		f.seen = make([]bool, len(f.graph.Blocks))
	}
	return f.seen
}

// target returns where an instruction jumps or branches to within the function.
func (f *Func) target(i int) (int, bool) {
	if in := f.insts[i]; in.Flow == gobin.Jump || in.Flow == gobin.Branch {
		return f.index(in.Target)
	}
	return 0, false
}

func (f *Func) fallsThrough(i int) bool {
	return i >= 0 && slices.Contains([]gobin.Flow{gobin.Next, gobin.Branch, gobin.Call}, f.insts[i].Flow)
}

// x86 decodes an instruction again, which has been decoded once without error.
func x86(in gobin.Inst) x86asm.Inst {
	x, _ := x86asm.Decode(in.Bytes, 64)
	return x
}

func word(in gobin.Inst) uint32 { return binary.LittleEndian.Uint32(in.Bytes) }

// Operation describes what an instruction computes, without the registers and
// addresses that change with the code around it. It is empty for a mere move.
func Operation(arch string, in gobin.Inst) string {
	if in.Class == code.Nop || in.Flow == gobin.Jump || in.Slot.Access != code.NoAccess {
		return ""
	}
	if arch != "amd64" {
		if x, err := arm64asm.Decode(in.Bytes); err == nil && in.Class != code.Move {
			return x.Op.String()
		}
		return ""
	}
	x := x86(in)
	for _, arg := range x.Args {
		if imm, ok := arg.(x86asm.Imm); ok && x.Args[0] != x86asm.RSP {
			return fmt.Sprint(x.Op, " ", imm)
		}
	}
	if in.Class == code.Move {
		return ""
	}
	return x.Op.String()
}
