package pcln

import (
	"encoding/binary"
	"iter"

	"github.com/borescope/borescope/internal/gobin/image"
)

// Flags of a function.
const (
	TopFrame = 1 << iota
	WritesSP
	Assembly
)

// Indexes of a function's tables.
const (
	pcdataStackMap    = 1
	pcdataInlineIndex = 2
	funcdataArgs      = 0
	funcdataLocals    = 1
	funcdataObjects   = 2
	funcdataInlines   = 3
	funcdataArgInfo   = 5
)

// Func is one function's record.
type Func struct {
	Index int
	Entry uint64
	Limit uint64 // the next function's entry

	t   *Table
	rec []byte
}

// Func returns the i-th function, by address.
func (t *Table) Func(i int) Func {
	return Func{i, t.entry(i), t.entry(i + 1), t, t.funcs[le.Uint32(t.funcs[8*i+4:]):]}
}

func (f Func) field(off int) uint32 { return le.Uint32(f.rec[off:]) }

// tail is the record from funcID on. Go 1.20 put the start line before it.
func (f Func) tail() []byte {
	if f.t.minor < 20 {
		return f.rec[36:]
	}
	return f.rec[40:]
}

// NameOffset identifies the function's name, also among inlined calls.
func (f Func) NameOffset() uint32 { return f.field(4) }

// Name returns the symbol. The bytes are the file's.
func (f Func) Name() []byte { return f.t.Name(f.NameOffset()) }

// ArgsSize returns the size of the stack arguments, stack results and spill slots.
func (f Func) ArgsSize() int { return int(int32(f.field(8))) }

// ID returns the FuncID, whose numbers shift between releases.
func (f Func) ID() uint8 { return f.tail()[0] }

// Flags returns TopFrame, WritesSP and Assembly.
func (f Func) Flags() uint8 { return f.tail()[1] }

// StartLine returns the line of the func keyword. Before Go 1.20 it is that of the first instruction.
func (f Func) StartLine() int {
	if f.t.minor < 20 {
		return max(0, int(f.Lines().At(f.Entry)))
	}
	return int(int32(f.field(36)))
}

// SPDeltas says how far the stack pointer is below its value at entry.
func (f Func) SPDeltas() Values { return f.values(f.field(16)) }

// Files says which file each instruction is from, for FileID.
func (f Func) Files() Values { return f.values(f.field(20)) }

// Lines says which line each instruction is from.
func (f Func) Lines() Values { return f.values(f.field(24)) }

// Inlines says which inlined call each instruction is from, or -1.
func (f Func) Inlines() Values { return f.pcdata(pcdataInlineIndex) }

// StackMapIndexes says which of the StackMaps holds at each call.
func (f Func) StackMapIndexes() Values { return f.pcdata(pcdataStackMap) }

func (f Func) pcdata(table uint32) Values {
	if f.field(28) <= table {
		return Values{}
	}
	return f.values(le.Uint32(f.tail()[4+4*table:]))
}

// StackMaps returns bytes that start with the bitmaps of the live pointers among
// the arguments and the locals, and with the list of stack objects. Each may be nil.
func (f Func) StackMaps() (args, locals, objects []byte) {
	return f.funcdata(funcdataArgs), f.funcdata(funcdataLocals), f.funcdata(funcdataObjects)
}

// unit is where its compile unit's list of files starts.
func (f Func) unit() uint32 { return f.field(32) }

// FileID resolves a value of Files.
func (f Func) FileID(value int32) FileID {
	if value < 0 {
		return NoFile
	}
	return FileID(le.Uint32(f.t.units[4*(int(f.unit())+int(value)):]))
}

// FileAt returns the file of the instruction at pc.
func (f Func) FileAt(pc uint64) FileID { return f.FileID(f.Files().At(pc)) }

func (f Func) funcdata(i int) []byte {
	tail := f.tail()
	if i >= int(tail[3]) {
		return nil
	}
	off := le.Uint32(tail[4+4*(int(f.field(28))+i):])
	if off == ^uint32(0) {
		return nil
	}
	return f.t.image.From(f.t.funcData + uint64(off))
}

// ArgInfo returns bytes that start with the layout of the arguments, or nil.
func (f Func) ArgInfo() []byte { return f.funcdata(funcdataArgInfo) }

// Call is a node of a function's inline tree.
type Call struct {
	NameOffset uint32
	ID         uint8
	ParentPC   uint64 // an instruction whose position is the call site
	StartLine  int    // 0 before Go 1.20
}

// Call returns the node that a value of Inlines names.
func (f Func) Call(i int32) Call {
	tree := f.funcdata(funcdataInlines)
	if f.t.minor < 20 {
		node := tree[20*int(i):]
		return Call{le.Uint32(node[12:]), node[2], f.Entry + uint64(le.Uint32(node[16:])), 0}
	}
	node := tree[16*int(i):]
	return Call{le.Uint32(node[4:]), node[0], f.Entry + uint64(le.Uint32(node[8:])), int(int32(le.Uint32(node[12:])))}
}

// Calls returns the size of the inline tree.
func (f Func) Calls() int32 {
	n := int32(0)
	for r := range f.Inlines().Runs() {
		n = max(n, r.Value+1)
	}
	if uint64(n) > f.Limit-f.Entry { // each call has an instruction that marks it
		image.Failf("the function at %#x has more inlined calls than bytes", f.Entry)
	}
	return n
}

// Values gives each instruction of a function a number.
type Values struct {
	data                  []byte
	entry, limit, quantum uint64
}

// Run is a range of instructions with one value.
type Run struct {
	Start, End uint64
	Value      int32
}

func (f Func) values(off uint32) Values {
	if off == 0 {
		return Values{}
	}
	return Values{f.t.values[off:], f.Entry, f.Limit, f.t.quantum}
}

// Runs yields the runs in order.
func (v Values) Runs() iter.Seq[Run] {
	return func(yield func(Run) bool) {
		r, empty := Run{End: v.entry, Value: -1}, 0
		for data := v.data; len(data) > 0 && (data[0] != 0 || len(data) == len(v.data)); {
			change, n := binary.Varint(data)
			size, m := binary.Uvarint(data[max(n, 0):])
			if size == 0 {
				empty++
			} else {
				empty = 0
			}
			if n <= 0 || m <= 0 || empty > 64 || size > (v.limit-r.End)/v.quantum {
				image.Failf("a table of the function at %#x runs past its end", v.entry)
			}
			data = data[n+m:]
			r = Run{r.End, r.End + size*v.quantum, r.Value + int32(change)}
			if size > 0 && !yield(r) {
				return
			}
		}
	}
}

// At returns the value at pc, or -1.
func (v Values) At(pc uint64) int32 {
	for r := range v.Runs() {
		if pc < r.End {
			return r.Value
		}
	}
	return -1
}

// End returns where the last run ends, or 0 if there is none.
func (v Values) End() (end uint64) {
	for r := range v.Runs() {
		end = r.End
	}
	return end
}
