package locate

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/term"
)

// A viewpoint is what can be read at one instruction.
type viewpoint struct {
	*function
	viewpointKey
	state   machine.State
	holders map[term.ID][]holder
	known   map[need]bool
}

type viewpointKey struct {
	inst      int
	suspended bool
}

// A holder is a place that has a term, in its low bytes and after an offset is taken off.
type holder struct {
	place        arch.Place
	size, offset int64
}

// A need is a term of which only so many low bytes matter. A pointer must come
// from where the collector has seen it, unless it is allowed to be stale.
type need struct {
	term           term.ID
	size           int64
	pointer, stale bool
}

const maxViewpoints = 512

func (f *function) viewpoint(inst int, suspended bool) *viewpoint {
	key := viewpointKey{inst, suspended}
	if v := f.viewpoints[key]; v != nil {
		return v
	}
	v := &viewpoint{function: f, viewpointKey: key, state: f.Before(inst), holders: map[term.ID][]holder{}, known: map[need]bool{}}
	for place, value := range v.state {
		if value != term.Unknown && v.shows(arch.Place(place)) {
			v.index(arch.Place(place), value)
			if unmasked := f.Pool.Unmask(value); unmasked != value {
				v.holders[unmasked] = append(v.holders[unmasked], holder{arch.Place(place), 8, 0})
			}
		}
	}
	if len(f.viewpoints) == maxViewpoints {
		clear(f.viewpoints)
	}
	f.viewpoints[key] = v
	return v
}

// shows reports whether a place can be read. BPF cannot read floating-point
// registers, a preemption writes below the stack pointer, and a callee its arguments.
func (v *viewpoint) shows(place arch.Place) bool {
	cpu := v.Binary.CPU
	slot, isSlot := v.Slot(place)
	if !isSlot {
		_, shown := cpu.Regs.Numbered(int(place))
		return shown && place < arch.FirstFloat && int(place) != cpu.SP && !v.suspended
	}
	return slot.Offset >= -int64(v.SP[v.inst])-cpu.Pushed && (!v.inCall() || !v.Outgoing(v.inst).Overlaps(slot))
}

func (v *viewpoint) inCall() bool { return v.suspended && v.Insts[v.inst].Flow == arch.Call }

func (v *viewpoint) index(place arch.Place, value term.ID) {
	p := v.Pool
	base, offset := p.Split(value)
	if inner := p.At(value); inner.Op == term.Low {
		base, offset = p.Split(inner.Args[0])
	}
	for size, last := v.Size(place), term.Unknown; size > 0; size /= 2 {
		if low := p.Low(value, size); low != last {
			v.holders[low], last = append(v.holders[low], holder{place, size, 0}), low
		}
		if offset != 0 && p.Low(p.Offset(base, offset), size) == p.Low(value, size) {
			low := p.Low(base, size)
			v.holders[low] = append(v.holders[low], holder{place, size, offset})
		}
	}
}

// held reports whether the collector has known of a word of the frame all along.
func (v *viewpoint) held(offset int64) bool {
	if v.inCall() {
		return v.Maps.Holds(v.inst, offset)
	}
	return v.Held(v.inst, offset)
}

// holdsAny is held for a variable, which is live as a whole or not at all.
func (v *viewpoint) holdsAny(e gobin.Extent) bool {
	const maxWords = 64
	for offset := e.Offset &^ 7; offset < e.Offset+min(e.Size, 8*maxWords); offset += 8 {
		if v.held(offset) {
			return true
		}
	}
	return false
}

func (v *viewpoint) holderOf(n need) (best holder, ok bool) {
	for _, h := range v.holders[v.Pool.Low(n.term, n.size)] {
		if slot, isSlot := v.Slot(h.place); isSlot && n.pointer && !n.stale && !v.held(slot.Offset) {
			continue
		}
		if !ok || best.offset != 0 && h.offset == 0 {
			best, ok = h, true
		}
	}
	return best, ok
}

// can reports whether a term can be had here, with no keeper.
func (v *viewpoint) can(n need) bool {
	known, ok := v.known[n]
	if !ok {
		if _, known = v.holderOf(n); !known {
			parts, ok := v.parts(n)
			known = ok && !slices.ContainsFunc(parts, func(part need) bool { return !v.can(part) })
		}
		v.known[n] = known
	}
	return known
}

// parts returns what a term can be worked out from here, one need for each argument that it uses.
func (v *viewpoint) parts(n need) (parts []need, ok bool) {
	t := v.Pool.At(n.term)
	switch {
	case t.Op == term.Const, t.Op == term.Bias, t.Op == term.CFA:
		return nil, true
	case t.Op == term.Load:
		return []need{{t.Args[0], 8, true, n.stale}}, v.isCurrent(n.term)
	case !t.Op.Computable() || v.mayBeFused(t):
		return nil, false
	}
	// Of the addends of a pointer, one is itself a pointer.
	isPointer := func(x term.ID) bool {
		op := v.Pool.At(x).Op
		return op == term.Bias || op == term.CFA || v.matched != nil && v.matched.Pointers[x]
	}
	baseKnown := slices.ContainsFunc(t.Args, isPointer)
	for i, arg := range t.Args {
		part := need{arg, 8, false, n.stale}
		switch t.Op {
		case term.Sum:
			part.size, part.pointer = n.size, n.pointer && t.Coefs[i] == 1 && (isPointer(arg) || !baseKnown)
		case term.Mul, term.And, term.Or, term.Xor:
			part.size = n.size
		case term.Low, term.Extend:
			part.size = min(n.size, t.K)
		case term.Select:
			if i > 0 {
				part.size, part.pointer = n.size, n.pointer
			}
		default:
		}
		parts = append(parts, part)
	}
	return parts, true
}

// isCurrent reports whether a load would read the same here: nothing has been
// stored or called since, or it is from a closure's object, which never changes.
func (v *viewpoint) isCurrent(load term.ID) bool {
	p, t := v.Pool, v.Pool.At(load)
	if v.InClosure(t.Args[0]) {
		return true
	}
	return !v.suspended && p.Load(t.Args[0], v.state[machine.MemoryPlace], t.K) == load
}

// mayBeFused reports whether the compiler may round a float's product and sum once, where we would twice.
func (v *viewpoint) mayBeFused(t term.Term) bool {
	if t.Op != term.FloatAdd && t.Op != term.FloatSub || !v.Binary.FusesFloats() {
		return false
	}
	return slices.ContainsFunc(t.Args, func(x term.ID) bool {
		op := v.Pool.At(x).Op
		return op == term.FloatMul || op == term.FloatDiv || op == term.Xor
	})
}

// inFloatRegister reports whether a floating-point register has a value.
func (v *viewpoint) inFloatRegister(value term.ID, size int64) bool {
	holds := func(x term.ID) bool { return v.Pool.Low(x, size) == value }
	return !v.suspended && slices.ContainsFunc(v.state[arch.FirstFloat:arch.FirstFloatHigh], holds)
}

// fetch returns, in another pool, the term that reads a holder.
func (v *viewpoint) fetch(out *term.Pool, h holder) term.ID {
	x := out.Raw(term.Fetch, int64(h.place))
	if slot, isSlot := v.Slot(h.place); isSlot {
		x = out.Raw(term.Peek, slot.Size, out.Frame(slot.Offset))
	}
	return out.Low(out.Offset(x, -h.offset), h.size)
}
