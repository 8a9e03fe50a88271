package gobin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin/image"
	"github.com/borescope/borescope/internal/gobin/pcln"
)

// ErrUnsafe means that there is no safe site for a probe. It comes in an *UnsafeError.
var ErrUnsafe = errors.New("unsafe to probe")

// UnsafeError says which function cannot be probed, and why.
type UnsafeError struct{ Function, Reason string }

func (e *UnsafeError) Error() string { return PrintName(e.Function) + " " + e.Reason }

// Unwrap returns ErrUnsafe.
func (e *UnsafeError) Unwrap() error { return ErrUnsafe }

func failUnsafe(f *Func, format string, args ...any) {
	image.Fail(&UnsafeError{f.Name, fmt.Sprintf(format, args...)})
}

const (
	maxFuncSize    = 8 << 20 // bytes of code
	maxCachedInsts = 1 << 16
)

// Body is a decoded function. The slices that follow Insts have an element for each.
type Body struct {
	Func  *Func
	Insts []arch.Inst
	// SP is how far the stack pointer is below its value at entry. Node is the
	// inlined call that an instruction is from, or -1.
	SP, Line, Node []int32
	Graph          *arch.Graph
	// Insts[:Checked] is the stack check, and Insts[Tail:] grows the stack and starts over.
	Checked, Tail int

	Inlined map[int32]InlinedCall // by node
	Callees map[int]*Func         // of the direct calls, by instruction

	p    pcln.Func
	file []pcln.FileID
}

// InlinedCall is one copy of a function within another.
type InlinedCall struct {
	Name, File string
	Line       int // of its func keyword, or 0 before Go 1.20
	Wrapper    bool
	At         int // an instruction that has the position of the call
}

// Body decodes a function as Decode does, and adds what pclntab says of each instruction.
func (b *Binary) Body(f *Func) (*Body, error) {
	insts := b.decodeUnlocked(f)
	return get(b, func() *Body {
		y := b.bodyOf(f.index, insts)
		if y.Inlined != nil {
			return y
		}
		inlined, callees := map[int32]InlinedCall{}, map[int]*Func{}
		for i, node := range y.Node {
			if _, known := inlined[node]; node >= 0 && !known {
				call := y.p.Call(node)
				inlined[node] = InlinedCall{
					b.inlinedName(call), b.path(y.file[i]), call.StartLine, call.ID == b.wrapperID, y.at(call.ParentPC),
				}
				if y.Node[inlined[node].At] >= node {
					image.Failf("the inline tree of %s has a cycle", f.Name)
				}
			}
			if in := &y.Insts[i]; in.Flow == arch.Call && b.table.Search(in.Target) >= 0 {
				callees[i] = b.fn(b.table.Search(in.Target))
			}
		}
		y.Inlined, y.Callees = inlined, callees
		return y
	})
}

// Frames yields an instruction, and then one at each call through which it was inlined.
func (y *Body) Frames(i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for yield(i) && y.Node[i] >= 0 {
			i = y.Inlined[y.Node[i]].At
		}
	}
}

// FunctionOf returns the name, the file and the first line of a node's function.
func (y *Body) FunctionOf(node int32) InlinedCall {
	if node < 0 {
		return InlinedCall{Name: y.Func.Name, File: y.Func.File, Line: y.Func.Line, Wrapper: y.Func.Wrapper}
	}
	return y.Inlined[node]
}

// ResumesWithoutArguments returns where morestack returns to, if no register is
// loaded there before the function starts again, and otherwise 0. A function
// that uses none of its arguments does not save them while its stack grows.
func (y *Body) ResumesWithoutArguments() uint64 {
	tail := y.Insts[y.Tail:]
	call := slices.IndexFunc(tail, func(in arch.Inst) bool { return in.Flow == arch.Call })
	next := slices.IndexFunc(tail[call+1:], func(in arch.Inst) bool { return in.Class != arch.Nop })
	if call < 0 || next < 0 || tail[call+1+next].Flow != arch.Jump {
		return 0
	}
	return tail[call+1].PC
}

// Decode returns a function's instructions. It fails unless they decode
// cleanly to its end, on the boundaries that pclntab knows.
func (b *Binary) Decode(f *Func) ([]arch.Inst, error) {
	return get(b, func() []arch.Inst { return b.body(f.index).Insts })
}

// decodeUnlocked does the slow part of making a body without the lock, so that functions can be analysed side by side.
// It returns nil if the body is at hand, or if there is an error, which bodyOf then meets.
func (b *Binary) decodeUnlocked(f *Func) (insts []arch.Inst) {
	_ = image.Guard(func() error {
		if code := b.codeUnlessDecoded(f); code != nil {
			insts, _ = b.CPU.Decode(code, f.Entry)
		}
		return nil
	})
	return insts
}

func (b *Binary) codeUnlessDecoded(f *Func) []byte {
	b.lock()
	defer b.mu.Unlock()
	if b.err != nil || b.bodies[f.index] != nil {
		return nil
	}
	return b.code(f)
}

func (b *Binary) code(f *Func) []byte {
	size := f.End - f.Entry
	if size == 0 || size > maxFuncSize {
		failUnsafe(f, "has %d bytes of code, and from 1 to %d can be decoded", size, maxFuncSize)
	}
	return slices.Clone(b.image.At(f.Entry, size))
}

func (b *Binary) body(index int) *Body { return b.bodyOf(index, nil) }

// bodyOf takes the function's instructions, if they have been decoded already.
func (b *Binary) bodyOf(index int, insts []arch.Inst) *Body {
	if y := b.bodies[index]; y != nil {
		return y
	}
	y := &Body{Func: b.fn(index), Insts: insts, p: b.table.Func(index)}
	if insts == nil {
		var err error
		if y.Insts, err = b.CPU.Decode(b.code(y.Func), y.Func.Entry); err != nil {
			failUnsafe(y.Func, "does not decode cleanly: %v", err)
		}
	}
	y.SP, y.Line, y.Node = y.spread(y.p.SPDeltas()), y.spread(y.p.Lines()), y.spread(y.p.Inlines())
	y.file = make([]pcln.FileID, len(y.Insts))
	for i, value := range y.spread(y.p.Files()) {
		y.file[i] = y.p.FileID(value)
	}
	b.link(y)
	if b.bodyInsts += len(y.Insts); b.bodyInsts > maxCachedInsts {
		b.bodies, b.bodyInsts = map[int]*Body{}, len(y.Insts)
	}
	b.bodies[index] = y
	return y
}

// spread gives each instruction its value, and checks that the table changes only between instructions.
func (y *Body) spread(table pcln.Values) []int32 {
	values := slices.Repeat([]int32{-1}, len(y.Insts))
	i := 0
	for r := range table.Runs() {
		if i == len(y.Insts) || y.Insts[i].PC != r.Start {
			failUnsafe(y.Func, "does not decode cleanly: no instruction starts at %#x, where pclntab has one", r.Start)
		}
		for ; i < len(y.Insts) && y.Insts[i].PC < r.End; i++ {
			values[i] = r.Value
		}
	}
	return values
}

// at returns the index of the instruction at pc.
func (y *Body) at(pc uint64) int {
	i, ok := arch.Search(y.Insts, pc)
	if !ok {
		failUnsafe(y.Func, "does not decode cleanly: no instruction starts at %#x", pc)
	}
	return i
}

func (y *Body) holds(pc uint64) bool { return pc >= y.Func.Entry && pc < y.Func.End }

func (b *Binary) callee(in *arch.Inst) []byte {
	if i := b.table.Search(in.Target); i >= 0 && in.Flow == arch.Call {
		return b.table.Func(i).Name()
	}
	return nil
}

// link builds the graph, and finds the stack check.
func (b *Binary) link(y *Body) {
	jumps := map[int][]int{}
	var table uint64
	var edges budget
	morestack := -1
	for i := range y.Insts {
		switch in := &y.Insts[i]; in.Flow {
		case arch.Next:
			table = cmp.Or(in.Address, table)
		case arch.Call:
			name := b.callee(in)
			if bytes.HasPrefix(name, []byte("runtime.morestack")) {
				morestack = i
			} else if neverReturns(name) {
				jumps[i] = nil
			}
		case arch.Indirect:
			jumps[i] = b.jumpTable(y, table)
			b.charge(&edges, len(jumps[i])*entrySize, "jump tables")
		default:
			var to []int
			if y.holds(in.Target) {
				to = append(to, y.at(in.Target))
			}
			if in.Flow == arch.Branch && i+1 < len(y.Insts) {
				to = append(to, i+1)
			}
			jumps[i] = to
		}
	}
	y.Graph = arch.NewGraph(len(y.Insts), func(i int) ([]int, bool) {
		to, special := jumps[i]
		return to, !special
	})
	y.Tail = len(y.Insts)
	if morestack < 0 {
		return
	}
	block := y.Graph.Blocks[y.Graph.BlockOf[morestack]]
	y.Tail = block.Start
	for _, pred := range block.Preds {
		if last := y.Graph.Blocks[pred].End - 1; y.Insts[last].Flow == arch.Branch && y.SP[last] == 0 {
			y.Checked = max(y.Checked, last+1)
		}
	}
}

func neverReturns(callee []byte) bool {
	rest, ok := bytes.CutPrefix(callee, []byte("runtime."))
	switch string(rest) {
	case "gopanic", "throw", "fatal", "block", "Goexit":
		return ok
	}
	return ok && (bytes.HasPrefix(rest, []byte("goPanic")) ||
		bytes.HasPrefix(rest, []byte("panic")) && !bytes.HasPrefix(rest, []byte("panicCheck")))
}

// jumpTable returns the cases of a switch, whose table's address is computed just before its jump.
func (b *Binary) jumpTable(y *Body, table uint64) (cases []int) {
	// A linker fills in all of a table or none. The zero after a full one is not
	// worth indexing the file's relocations for.
	read := b.image.Pointer
	if len(b.image.From(table)) >= 8 && b.image.Uint64(table) != 0 {
		read = b.image.Uint64
	}
	for n := 0; n < 1<<12 && len(b.image.From(table)) >= 8; n, table = n+1, table+8 {
		i, ok := arch.Search(y.Insts, read(table))
		if !ok || i == 0 {
			break
		}
		cases = append(cases, i)
	}
	slices.Sort(cases)
	return slices.Clip(slices.Compact(cases))
}
