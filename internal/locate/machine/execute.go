package machine

import (
	"encoding/binary"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// executor applies instructions to a state. It is an arch.State.
type executor struct {
	*Code
	state      State
	inst       int
	effect     Effect
	flagsFrom  int // plus one
	unnamed    arch.Place
	noteMakers bool
	noteUses   bool
}

// Values that a recovered panic leaves, and those that an instruction makes in no place, are numbered from these.
const (
	firstResumed arch.Place = 1 << 23
	firstUnnamed arch.Place = 1 << 24
)

func (e *executor) run(inst int) Effect {
	e.inst, e.unnamed, e.effect = inst, firstUnnamed, Effect{Call: e.Effects[inst].Call, FlagsFrom: e.flagsFrom - 1}
	if e.effect.Call != NoCall {
		e.resume(inst)
		e.call(e.effect.Call)
	} else {
		e.effect.Taken = e.Binary.CPU.Execute(e.Pool, &e.Insts[inst], e)
	}
	return e.effect
}

func (e *executor) made(p arch.Place) term.ID {
	return e.Pool.Low(e.Pool.Raw(term.Made, term.Pair(e.inst, int(p))), e.Size(p))
}

// named returns a value, or if it is unknown, a new name for it.
func (e *executor) named(v term.ID) term.ID {
	if v == term.Unknown {
		e.unnamed++
		return e.Pool.Raw(term.Made, term.Pair(e.inst, int(e.unnamed)))
	}
	return v
}

// stackPointer returns its offset from the CFA before an instruction.
func (m *Code) stackPointer(inst int) int64 { return -int64(m.SP[inst]) - m.Binary.CPU.Pushed }

func (e *executor) Get(p arch.Place) term.ID {
	if int(p) == e.Binary.CPU.SP {
		return e.Pool.Frame(e.stackPointer(e.inst))
	}
	if e.state[p] = e.named(e.state[p]); e.noteUses {
		e.use(e.state[p])
	}
	return e.state[p]
}

func (e *executor) Set(p arch.Place, v term.ID) {
	if v == term.Unknown {
		v = e.made(p)
	}
	if p == arch.FlagsPlace {
		e.flagsFrom = e.inst + 1
	}
	if int(p) != e.Binary.CPU.SP {
		e.state[p] = v
	}
	in := &e.Insts[e.inst]
	makes := in.Class != arch.Move || in.Slot.Access == arch.TakesAddress || in.Address != 0
	if e.noteMakers && p < arch.FirstFloatHigh && makes {
		e.noteMaker(v)
	}
}

func (e *executor) noteMaker(v term.ID) {
	for size, last := int64(8), term.Unknown; size > 0; size /= 2 {
		if low := e.Pool.Low(v, size); low != last {
			e.makers[low], last = append(e.makers[low], e.inst), low
		}
	}
}

func (e *executor) Load(addr term.ID, size int64) term.ID {
	e.effect.Loaded = e.load(addr, size)
	return e.effect.Loaded
}

func (e *executor) load(addr term.ID, size int64) term.ID {
	p := e.Pool
	if offset, ok := p.Relative(addr, term.CFA); ok {
		return e.Read(e.state, gobin.Piece{Kind: gobin.InFrame, Offset: offset, Size: size})
	}
	if at, ok := p.Relative(addr, term.Bias); ok && e.Insts[e.inst].Float {
		if data := e.Binary.Constant(uint64(at), int(size)); data != nil {
			return p.Const(int64(binary.LittleEndian.Uint64(append(data, make([]byte, 8)...))))
		}
	}
	e.noteThrough(addr)
	if e.options.Atomic != nil && e.options.Atomic(e.inst) {
		e.effect.Atomic, e.state[MemoryPlace] = true, e.made(MemoryPlace)
		return p.Low(e.named(term.Unknown), size)
	}
	if e.InClosure(addr) {
		return p.Load(addr, p.Raw(term.Entry, int64(MemoryPlace)), size)
	}
	return p.Load(addr, e.state[MemoryPlace], size)
}

// InClosure reports whether an address is in the object of the closure that is running, which never changes.
func (m *Code) InClosure(addr term.ID) bool {
	base, _ := m.Pool.Split(addr)
	t := m.Pool.At(base)
	return t.Op == term.Entry && int(t.K) == m.Binary.CPU.Context
}

// noteThrough notes an access at a small offset from one pointer. An index has been checked against its bounds.
func (e *executor) noteThrough(addr term.ID) {
	base, _ := e.Pool.Split(addr)
	if op := e.Pool.At(base).Op; op != term.Sum && op != term.Bias && op != term.CFA {
		e.effect.Through = base
	}
}

func (e *executor) Store(addr term.ID, size int64, value term.ID) {
	p := e.Pool
	if offset, ok := p.Relative(addr, term.CFA); ok {
		extent := gobin.Extent{Offset: offset, Size: max(size, 1)}
		if e.writeSlots(extent, value); !e.frame.isMemory(extent) {
			return
		}
		e.effect.Stray = !e.frame.isObject(extent)
	} else if e.IsBarrier(e.Graph.BlockOf[e.inst]) && e.Binary.GoMinor >= barriersOnlyNote {
		e.effect.Shaded = value // it goes to the collector's buffer
		return
	}
	addr = p.Unmask(addr)
	e.noteThrough(addr)
	e.effect.Writes = append(e.effect.Writes, Access{addr, size, value == p.Const(0)})
	after := term.Unknown
	if size > 0 {
		after = p.Raw(term.Store, size, e.state[MemoryPlace], addr, p.Low(e.named(value), size))
	}
	e.Set(MemoryPlace, after)
}

func (e *executor) writeSlots(extent gobin.Extent, value term.ID) {
	from, to := e.frame.overlapping(extent)
	for i := from; i < to; i++ {
		slot, part := e.frame.slots[i], term.Unknown
		if into := slot.Offset - extent.Offset; into >= 0 && into+slot.Size <= extent.Size {
			part = e.Pool.Part(value, into, slot.Size)
		}
		e.Set(firstSlot+arch.Place(i), part)
	}
}

// readSlots puts together the slots that an extent covers, or takes a part of one.
func (m *Code) readSlots(s State, extent gobin.Extent) term.ID {
	p, covered := m.Pool, int64(0)
	value := p.Const(0)
	from, to := m.frame.overlapping(extent)
	for i := from; i < to; i++ {
		slot := m.frame.slots[i]
		start, end := max(slot.Offset, extent.Offset), min(slot.Offset+slot.Size, extent.Offset+extent.Size)
		part := p.Part(s[firstSlot+arch.Place(i)], start-slot.Offset, end-start)
		value, covered = p.Binary(term.Or, value, p.Scale(part, 1<<(8*(start-extent.Offset)))), covered+end-start
	}
	if covered != extent.Size {
		return term.Unknown
	}
	return value
}
