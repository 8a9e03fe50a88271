package flow

import (
	"math"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/code"
)

// A floatState says which floating-point registers and frame slots hold the
// same value on every path to an instruction. A value is named by where it was
// made: 1+n is what register n held at entry, and 0 is unknown.
type floatState struct {
	regs  [floatRegs]int32
	slots []floatSlot
}

const floatRegs = 32

type floatSlot struct {
	offset, size int64 // from the CFA
	value        int32
}

// Current returns the offset from the CFA of a slot that, at pc, equals the
// low bytes of a floating-point register.
func (f *Func) Current(pc uint64, reg int, size int64) (int64, bool) {
	s := f.stateAt(pc)
	if s == nil || reg < 0 || reg >= floatRegs {
		return 0, false
	}
	return s.find(s.regs[reg], size)
}

// Saved is Current for what the register held at the function's entry.
func (f *Func) Saved(pc uint64, reg int, size int64) (int64, bool) {
	if s := f.stateAt(pc); s != nil {
		return s.find(int32(1+reg), size)
	}
	return 0, false
}

// find prefers the highest slot, as the caller's frame outlives the function's.
func (s *floatState) find(value int32, size int64) (offset int64, found bool) {
	for _, slot := range s.slots {
		if slot.value == value && slot.size >= size && (!found || slot.offset > offset) {
			offset, found = slot.offset, true
		}
	}
	return offset, found
}

func (f *Func) stateAt(pc uint64) *floatState {
	if f.floats == nil {
		f.trackFloats()
	}
	if i, ok := f.index(pc); ok {
		return f.floats[i]
	}
	return nil
}

func (f *Func) trackFloats() {
	f.floats = make([]*floatState, len(f.insts))
	entry, err := f.bin.EntrySite(f.fn)
	start, _ := f.index(entry)
	if err != nil {
		return
	}
	t := floatTracker{Func: f, localsTaken: math.MaxInt64, argsTaken: math.MaxInt64}
	for i := range f.insts {
		if offset, taken := f.takesAddress(i); taken && offset < 0 {
			t.localsTaken = min(t.localsTaken, offset)
		} else if taken {
			t.argsTaken = min(t.argsTaken, offset)
		}
	}
	f.floats[start] = new(floatState)
	for n := range f.floats[start].regs {
		f.floats[start].regs[n] = int32(1 + n)
	}
	for work := []int{start}; len(work) > 0; {
		i := work[len(work)-1]
		work = work[:len(work)-1]
		if f.tabled && f.insts[i].Flow != gobin.Next {
			return // from here on the paths are unknown
		}
		after := t.step(i, *f.floats[i])
		if to, ok := f.target(i); ok && f.merge(to, after) {
			work = append(work, to)
		}
		if f.fallsThrough(i) && i+1 < len(f.insts) && (!f.tabled || len(f.jumps[i+1]) == 0) && f.merge(i+1, after) {
			work = append(work, i+1)
		}
	}
}

// merge keeps at an instruction what also holds in s, and reports a change.
func (f *Func) merge(i int, s floatState) bool {
	old := f.floats[i]
	if old == nil {
		f.floats[i] = &s
		return true
	}
	both := floatState{slots: slices.DeleteFunc(slices.Clone(old.slots), func(slot floatSlot) bool { return !slices.Contains(s.slots, slot) })}
	for n, value := range old.regs {
		if s.regs[n] == value {
			both.regs[n] = value
		}
	}
	f.floats[i] = &both
	return both.regs != old.regs || len(both.slots) != len(old.slots)
}

// fromCFA turns an instruction's offset from the stack pointer into one from the CFA.
func (f *Func) fromCFA(i int, offset int64) int64 {
	if offset -= int64(f.fn.SPDelta(f.insts[i].PC)); f.amd64 {
		offset -= 8
	}
	return offset
}

type floatTracker struct {
	*Func
	// A pointer to a slot may reach any above it, so none from these on is trusted.
	localsTaken, argsTaken int64
}

func (t floatTracker) trusted(offset, size int64) bool {
	return size <= 8 && (offset < 0 && offset+size <= t.localsTaken || offset >= 0 && offset+size <= t.argsTaken)
}

// step returns the state after an instruction. States share slices, so none is changed in place.
func (t floatTracker) step(i int, s floatState) floatState {
	in, e := t.insts[i], t.floatEffect(i)
	at := t.fromCFA(i, in.Slot.Offset)
	forget := func(gone func(floatSlot) bool) { s.slots = slices.DeleteFunc(slices.Clone(s.slots), gone) }
	// fresh names a value after this instruction. In a loop, an older value has that name.
	fresh := func(part int) int32 {
		value := int32(1 + floatRegs + 2*i + part)
		forget(func(slot floatSlot) bool { return slot.value == value })
		for n := range s.regs {
			if s.regs[n] == value {
				s.regs[n] = 0
			}
		}
		return value
	}

	if in.Slot.Access == code.Stores {
		forget(func(slot floatSlot) bool { return slot.offset < at+in.Slot.Size && at < slot.offset+slot.size })
		for part, r := range in.Slot.Regs {
			size := in.Slot.Size / int64(len(in.Slot.Regs))
			if offset := at + int64(part)*size; r.Float && t.trusted(offset, size) {
				if s.regs[r.Number] == 0 {
					s.regs[r.Number] = fresh(part)
				}
				s.slots = append(s.slots, floatSlot{offset, size, s.regs[r.Number]})
			}
		}
	}
	if in.Flow == gobin.Call {
		// A callee may write its arguments and its spill space, at the bottom of this frame.
		reach := int64(0)
		if callee := t.bin.FuncAt(in.Target); callee != nil && callee.ArgsSize >= 0 {
			if reach = t.fromCFA(i, int64(callee.ArgsSize)); !t.amd64 {
				reach += 8
			}
		}
		forget(func(slot floatSlot) bool { return slot.offset < min(reach, 0) })
	}

	switch {
	case e.all || in.Flow == gobin.Call:
		s.regs = [floatRegs]int32{}
	case e.copies:
		s.regs[e.writes[0]] = s.regs[e.from]
	default:
		for part, reg := range e.writes {
			s.regs[reg] = 0
			size := in.Slot.Size / int64(len(e.writes))
			if offset := at + int64(part)*size; e.loads && t.trusted(offset, size) {
				// The register is the slot's value only as far as it was loaded, so
				// a wider slot is no twin of it.
				k := slices.IndexFunc(s.slots, func(slot floatSlot) bool { return slot.offset == offset && slot.size == size })
				if k >= 0 {
					s.regs[reg] = s.slots[k].value
					continue
				}
				s.regs[reg] = fresh(part)
				s.slots = append(s.slots, floatSlot{offset, size, s.regs[reg]})
			}
		}
	}
	return s
}

// AfterSpills returns the first instruction from the entry site on at which
// all the floats among args are in the frame, provided that it runs once in a
// call and that nothing else of the arguments or of memory has changed by then.
func (f *Func) AfterSpills(entry uint64, args []gobin.Piece) (uint64, bool) {
	best := -1
	i, _ := f.index(entry)
	for ; i+1 < len(f.insts) && len(f.jumps[i+1]) == 0 && f.keepsArguments(i); i++ {
		in, next := f.insts[i], f.insts[i+1]
		at := f.fromCFA(i, in.Slot.Offset)
		if in.Slot.Access == code.Stores && slices.ContainsFunc(args, func(p gobin.Piece) bool {
			return p.Kind == gobin.InFrame && p.Offset < at+in.Slot.Size && at < p.Offset+p.Size
		}) {
			break
		}
		if !next.Refused && (best < 0 || next.Emulated && !f.insts[best].Emulated) && !slices.ContainsFunc(args, func(p gobin.Piece) bool {
			_, saved := f.Saved(next.PC, p.Reg, p.Size)
			return p.Kind == gobin.InFloatRegister && !saved
		}) {
			best = i + 1
		}
	}
	if best < 0 {
		return 0, false
	}
	return f.insts[best].PC, true
}
