package machine

import (
	"slices"
	"sort"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// frame divides a function's frame. A slot changes only when an instruction
// names it. The rest is memory, which anything that has its address may change.
type frame struct {
	slots   []gobin.Extent // in order
	objects []gobin.Extent // memory whose bounds are known
	vague   []gobin.Extent // memory from an address that is taken, up to whatever is known to come next

	stored   []gobin.Extent // what each instruction writes there
	indirect int64          // the size of the outgoing arguments of a call whose callee is not known
	barriers map[int32]bool
}

func (f *frame) isObject(e gobin.Extent) bool { return slices.ContainsFunc(f.objects, e.Overlaps) }

func (f *frame) isMemory(e gobin.Extent) bool {
	from, to := f.overlapping(e)
	return from == to && (f.isObject(e) || slices.ContainsFunc(f.vague, e.Overlaps))
}

// overlapping returns the range of slots that share a byte with an extent.
func (f *frame) overlapping(e gobin.Extent) (from, to int) {
	from = sort.Search(len(f.slots), func(i int) bool { return f.slots[i].Offset+f.slots[i].Size > e.Offset })
	for to = from; to < len(f.slots) && f.slots[to].Overlaps(e); {
		to++
	}
	return from, to
}

// Outgoing returns the part of the frame that holds a call's arguments and results.
func (m *Code) Outgoing(inst int) gobin.Extent {
	area := gobin.Extent{Offset: m.stackPointer(inst) + m.Binary.CPU.FirstArgAt, Size: m.frame.indirect}
	if callee := m.Callees[inst]; callee != nil && callee.ArgsSize >= 0 {
		area.Size = int64(callee.ArgsSize)
	}
	return area
}

// survey is an arch.State that notes how straight runs of code use the frame.
type survey struct {
	*Code
	inst     int
	regs     [arch.Places]term.ID
	accessed []gobin.Extent
	taken    []gobin.Extent // addresses; with a Size if that is known
	indexed  []int64
}

func (s *survey) Get(p arch.Place) term.ID {
	if int(p) == s.Binary.CPU.SP {
		return s.Pool.Frame(s.stackPointer(s.inst))
	}
	if s.regs[p] != term.Unknown {
		return s.regs[p]
	}
	return s.Pool.Raw(term.Entry, int64(p))
}

func (s *survey) Set(p arch.Place, v term.ID) {
	cpu := s.Binary.CPU
	s.regs[p] = v
	if int(p) == cpu.SP || int(p) == cpu.FP || int(p) == cpu.Scratch {
		return
	}
	if offset, ok := s.Pool.Relative(v, term.CFA); !ok {
		s.noteIndexed(v)
	} else if s.SP[s.inst] > 0 || offset >= 0 { // a prologue works out the new stack pointer
		s.taken = append(s.taken, gobin.Extent{Offset: offset, Size: s.bufferSize(p)})
	}
}

func (s *survey) noteIndexed(addr term.ID) {
	if t := s.Pool.At(addr); t.Op == term.Sum && slices.Contains(t.Args, s.Pool.Raw(term.CFA, 0)) {
		s.indexed = append(s.indexed, t.K)
	}
}

// tempBuffer is the size of the buffer that the compiler gives the runtime for a string that does not escape.
const tempBuffer = 32

// bufferSize recognises such a buffer, which is the first argument of the next call.
func (s *survey) bufferSize(reg arch.Place) int64 {
	for i := s.inst + 1; i < len(s.Insts) && int(reg) == s.Binary.CPU.IntArgs[0]; i++ {
		if callee := s.Callees[i]; callee != nil {
			for _, helper := range []string{"concatstring", "concatbyte", "slicebytetostring", "stringtoslicebyte"} {
				if strings.HasPrefix(callee.Name, "runtime."+helper) {
					return tempBuffer
				}
			}
		}
		if s.Insts[i].Flow != arch.Next {
			break
		}
	}
	return 0
}

func (s *survey) Load(addr term.ID, size int64) term.ID {
	if offset, ok := s.Pool.Relative(addr, term.CFA); ok {
		s.accessed = append(s.accessed, gobin.Extent{Offset: offset, Size: size})
	} else {
		s.noteIndexed(addr)
	}
	return term.Unknown
}

func (s *survey) Store(addr term.ID, size int64, _ term.ID) {
	s.Load(addr, size)
	if offset, ok := s.Pool.Relative(addr, term.CFA); ok {
		stored := &s.frame.stored[s.inst]
		if stored.Size == 0 {
			stored.Offset = offset
		}
		stored.Size += size
	}
}

func (m *Code) surveyFrame() {
	const maxArgWords = 64
	m.frame.stored = make([]gobin.Extent, len(m.Insts))
	s := &survey{Code: m}
	for s.inst = m.Checked; s.inst < len(m.Insts); s.inst++ {
		if m.Graph.Blocks[m.Graph.BlockOf[s.inst]].Start == s.inst || m.Insts[s.inst].Flow == arch.Call {
			clear(s.regs[:])
		}
		if m.Graph.BlockOf[s.inst] != m.Graph.BlockOf[min(m.Tail, len(m.Insts)-1)] || m.Tail == len(m.Insts) {
			m.Binary.CPU.Execute(m.Pool, &m.Insts[s.inst], s)
		}
	}
	for word := range int64(min(m.Func.ArgsSize/8, maxArgWords)) {
		s.accessed = append(s.accessed, gobin.Extent{Offset: m.Binary.CPU.FirstArgAt + 8*word, Size: 8})
	}
	s.findMemory()
	s.cutSlots()
	s.measureIndirect()
}

// boundaries returns, in order, the offsets at which something in the frame is known to start.
func (s *survey) boundaries() []int64 {
	cpu := s.Binary.CPU
	list := []int64{s.Maps.Locals.Offset, cpu.LocalsEnd, cpu.FirstArgAt + int64(s.Func.ArgsSize)}
	for _, e := range slices.Concat(s.frame.objects, s.options.Spills) {
		list = append(list, e.Offset)
	}
	slices.Sort(list)
	return list
}

func (s *survey) findMemory() {
	// The compiler folds a constant in an index into the offset, which may then lie before the array.
	const maxFolded = 64
	f := &s.frame
	f.objects = slices.Concat(s.options.Homes, s.Maps.Objects)
	for _, e := range s.taken {
		if e.Size > 0 && !f.isObject(gobin.Extent{Offset: e.Offset, Size: 1}) {
			f.objects = append(f.objects, e)
		}
	}
	bounds := s.boundaries()
	add := func(start, atLeast int64) {
		if i, _ := slices.BinarySearch(bounds, atLeast+1); i < len(bounds) {
			if e := (gobin.Extent{Offset: start, Size: bounds[i] - start}); !slices.Contains(f.vague, e) {
				f.vague = append(f.vague, e)
			}
		}
	}
	for _, e := range s.taken {
		if !f.isObject(gobin.Extent{Offset: e.Offset, Size: 1}) {
			add(e.Offset, e.Offset)
		}
	}
	for _, offset := range s.indexed {
		if !slices.ContainsFunc(f.objects, func(o gobin.Extent) bool {
			return o.Offset == offset || o.Offset < offset && offset+maxFolded < o.Offset+o.Size
		}) {
			add(offset, offset)
			add(offset, offset+maxFolded)
		}
	}
}

// cutSlots divides what is not memory wherever some access starts or ends.
func (s *survey) cutSlots() {
	f := &s.frame
	private := slices.DeleteFunc(s.accessed, func(e gobin.Extent) bool {
		return e.Size == 0 || f.isObject(e) || slices.ContainsFunc(f.vague, e.Overlaps) && !slices.Contains(s.options.Spills, e)
	})
	open := map[int64]int{} // how many more accesses start at an offset than end there
	var cuts []int64
	for _, e := range private {
		open[e.Offset]++
		open[e.Offset+e.Size]--
		cuts = append(cuts, e.Offset, e.Offset+e.Size)
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	for i, depth := 0, 0; i+1 < len(cuts); i++ {
		if depth += open[cuts[i]]; depth > 0 {
			f.slots = append(f.slots, gobin.Extent{Offset: cuts[i], Size: cuts[i+1] - cuts[i]})
		}
	}
}

// measureIndirect bounds the outgoing arguments of calls through a pointer.
// They are one run from the bottom of the frame, below every local. Results may
// follow them, in slots that the function itself never writes.
func (s *survey) measureIndirect() {
	f := &s.frame
	bottom := -int64(slices.Max(s.SP)) - s.Binary.CPU.Pushed + s.Binary.CPU.FirstArgAt
	lowestLocal, end := s.boundaries()[0], bottom
	for _, slot := range f.slots {
		if slot.Offset < bottom {
			continue
		}
		if slot.Offset >= lowestLocal || slot.Offset >= end+8 && slices.ContainsFunc(f.stored, slot.Overlaps) {
			break
		}
		end = slot.Offset + slot.Size
	}
	f.indirect = end - bottom
}
