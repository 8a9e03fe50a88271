package gobin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/borescope/borescope/internal/gobin/code"
	"github.com/borescope/borescope/internal/gobin/image"
	"github.com/borescope/borescope/internal/gobin/pcln"
)

// Inst is an instruction, and Flow where control goes after it.
type (
	Inst = code.Inst
	Flow = code.Flow
)

// The flows.
const (
	Next     = code.Next
	Jump     = code.Jump
	Branch   = code.Branch
	Call     = code.Call
	Return   = code.Return
	Indirect = code.Indirect
	Trap     = code.Trap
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

// body is a decoded function. The slices that follow insts have an element for each.
type body struct {
	f     *Func
	p     pcln.Func
	insts []Inst

	sp, line, node []int32
	file           []pcln.FileID
	statement      []bool // nil until needed, and without DWARF

	graph    *code.Graph
	barriers map[int32]bool // blocks that run only while the collector marks
	// insts[:checked] is the stack check, and insts[tail:] grows the stack and starts over.
	checked, tail int

	sites map[string]map[int][]site // by file and line
}

// Decode returns a function's instructions. It fails unless they decode
// cleanly to its end, on the boundaries that pclntab knows.
func (b *Binary) Decode(f *Func) ([]Inst, error) {
	return get(b, func() []Inst { return b.body(f.index).insts })
}

func (b *Binary) body(index int) *body {
	if y := b.bodies[index]; y != nil {
		return y
	}
	y := &body{f: b.fn(index), p: b.table.Func(index), sites: map[string]map[int][]site{}}
	size := y.f.End - y.f.Entry
	if size == 0 || size > maxFuncSize {
		failUnsafe(y.f, "has %d bytes of code, and from 1 to %d can be decoded", size, maxFuncSize)
	}
	decode := code.DecodeAMD64
	if b.Arch == "arm64" {
		decode = code.DecodeARM64
	}
	var err error
	if y.insts, err = decode(slices.Clone(b.image.At(y.f.Entry, size)), y.f.Entry); err != nil {
		failUnsafe(y.f, "does not decode cleanly: %v", err)
	}
	y.sp, y.line, y.node = y.spread(y.p.SPDeltas()), y.spread(y.p.Lines()), y.spread(y.p.Inlines())
	y.file = make([]pcln.FileID, len(y.insts))
	for i, value := range y.spread(y.p.Files()) {
		y.file[i] = y.p.FileID(value)
	}
	b.link(y)
	if b.bodyInsts += len(y.insts); b.bodyInsts > maxCachedInsts {
		b.bodies, b.bodyInsts = map[int]*body{}, len(y.insts)
	}
	b.bodies[index] = y
	return y
}

// spread gives each instruction its value, and checks that the table changes only between instructions.
func (y *body) spread(table pcln.Values) []int32 {
	values := slices.Repeat([]int32{-1}, len(y.insts))
	i := 0
	for r := range table.Runs() {
		if i == len(y.insts) || y.insts[i].PC != r.Start {
			failUnsafe(y.f, "does not decode cleanly: no instruction starts at %#x, where pclntab has one", r.Start)
		}
		for ; i < len(y.insts) && y.insts[i].PC < r.End; i++ {
			values[i] = r.Value
		}
	}
	return values
}

// at returns the index of the instruction at pc.
func (y *body) at(pc uint64) int {
	i, ok := code.Search(y.insts, pc)
	if !ok {
		failUnsafe(y.f, "does not decode cleanly: no instruction starts at %#x", pc)
	}
	return i
}

func (y *body) holds(pc uint64) bool { return pc >= y.f.Entry && pc < y.f.End }

func (b *Binary) callee(in *Inst) []byte {
	if i := b.table.Search(in.Target); i >= 0 && in.Flow == Call {
		return b.table.Func(i).Name()
	}
	return nil
}

// link builds the graph, and finds the stack check.
func (b *Binary) link(y *body) {
	jumps := map[int][]int{}
	var table uint64
	var edges budget
	morestack := -1
	var barriers []int
	for i := range y.insts {
		switch in := &y.insts[i]; in.Flow {
		case Next:
			table = cmp.Or(in.Address, table)
		case Call:
			name := b.callee(in)
			if bytes.HasPrefix(name, []byte("runtime.morestack")) {
				morestack = i
			} else if neverReturns(name) {
				jumps[i] = nil
			} else if bytes.HasPrefix(name, []byte("runtime.wb")) || bytes.Contains(name, []byte("gcWriteBarrier")) {
				barriers = append(barriers, i)
			}
		case Indirect:
			jumps[i] = b.jumpTable(y, table)
			b.charge(&edges, len(jumps[i])*entrySize, "jump tables")
		default:
			var to []int
			if y.holds(in.Target) {
				to = append(to, y.at(in.Target))
			}
			if in.Flow == Branch && i+1 < len(y.insts) {
				to = append(to, i+1)
			}
			jumps[i] = to
		}
	}
	y.graph = code.NewGraph(len(y.insts), func(i int) ([]int, bool) {
		to, special := jumps[i]
		return to, !special
	})
	y.barriers = map[int32]bool{}
	for _, i := range barriers {
		y.barriers[y.graph.BlockOf[i]] = true
	}
	y.tail = len(y.insts)
	if morestack < 0 {
		return
	}
	block := y.graph.Blocks[y.graph.BlockOf[morestack]]
	y.tail = block.Start
	for _, pred := range block.Preds {
		if last := y.graph.Blocks[pred].End - 1; y.insts[last].Flow == Branch && y.sp[last] == 0 {
			y.checked = max(y.checked, last+1)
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
func (b *Binary) jumpTable(y *body, table uint64) (cases []int) {
	// A linker fills in all of a table or none. The zero after a full one is not
	// worth indexing the file's relocations for.
	read := b.image.Pointer
	if len(b.image.From(table)) >= 8 && b.image.Uint64(table) != 0 {
		read = b.image.Uint64
	}
	for n := 0; n < 1<<12 && len(b.image.From(table)) >= 8; n, table = n+1, table+8 {
		i, ok := code.Search(y.insts, read(table))
		if !ok || i == 0 {
			break
		}
		cases = append(cases, i)
	}
	slices.Sort(cases)
	return slices.Clip(slices.Compact(cases))
}

// EntrySite returns an instruction that runs once in each call, while the
// argument registers, the stack pointer and the stack arguments are as the
// caller left them. The entry itself runs again after the stack grows.
func (b *Binary) EntrySite(f *Func) (pc uint64, err error) {
	return get(b, func() uint64 {
		y := b.body(f.index)
		i, why := y.entrySite()
		if why != "" {
			failUnsafe(f, "%s", why)
		}
		return y.insts[i].PC
	})
}

func (y *body) entrySite() (i int, whyNot string) {
	i = y.checked
	block := y.graph.Blocks[y.graph.BlockOf[i]]
	if block.Start == i && slices.ContainsFunc(block.Preds, func(p int32) bool { return y.graph.Blocks[p].Start >= i }) {
		return 0, "has no frame and starts with a loop, so that no instruction runs once in each call"
	}
	if i = y.cheaper(i, func(int) bool { return true }); y.insts[i].Refused {
		return 0, "starts with an instruction that the kernel cannot probe, such as an atomic one"
	}
	return i, ""
}

// cheaper moves a site on to an emulated instruction, if those in between
// change nothing but the flags and ok accepts them.
func (y *body) cheaper(site int, ok func(i int) bool) int {
	end := y.graph.Blocks[y.graph.BlockOf[site]].End
	for site+1 < end && y.insts[site].Restarts && ok(site+1) {
		site++
	}
	for i := site; i < end && ok(i); i++ {
		in := &y.insts[i]
		if in.Emulated {
			return i
		}
		if in.Class != code.Compare && in.Class != code.Nop {
			break
		}
	}
	return site
}
