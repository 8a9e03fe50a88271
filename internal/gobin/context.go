package gobin

import (
	"maps"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/term"
)

// contextUses returns the offsets in a closure's object that its code reads, or takes the address of.
func (b *Binary) contextUses(y *Body) []int64 {
	pool := term.NewPool()
	t := &contextTracker{pool: pool, object: pool.Raw(term.Entry, 0), sp: arch.Place(b.CPU.SP)}
	type arrival struct {
		block int32
		holdings
	}
	first := holdings{map[arch.Place]term.ID{arch.Place(b.CPU.Context): t.object}, map[term.ID]term.ID{}}
	seen := map[int32]bool{}
	// One way into each block is enough, since all have the object's address in the same places.
	for work := []arrival{{y.Graph.BlockOf[y.Checked], first}}; len(work) > 0; work = work[1:] {
		if seen[work[0].block] {
			continue
		}
		seen[work[0].block] = true
		t.holdings = holdings{maps.Clone(work[0].registers), maps.Clone(work[0].slots)}
		block := y.Graph.Blocks[work[0].block]
		for i := block.Start; i < block.End; i++ {
			if t.depth = int64(y.SP[i]); y.Insts[i].Flow != arch.Call {
				b.CPU.Execute(pool, &y.Insts[i], t)
			} else if callee := y.Callees[i]; callee == nil || !keepsRegisters(callee.Name) {
				clear(t.registers)
			}
		}
		for _, next := range block.Succs {
			work = append(work, arrival{next, t.holdings})
		}
	}
	return t.uses
}

func keepsRegisters(function string) bool {
	return strings.Contains(function, "gcWriteBarrier") || strings.HasPrefix(function, "runtime.duff")
}

// holdings are the registers and the slots of the frame that hold an address within the object.
type holdings struct {
	registers map[arch.Place]term.ID
	slots     map[term.ID]term.ID
}

// A contextTracker is an arch.State that knows only the address of a closure's object.
type contextTracker struct {
	holdings
	pool   *term.Pool
	object term.ID
	sp     arch.Place
	depth  int64
	uses   []int64
}

// note reports whether an address is within the object.
func (t *contextTracker) note(addr term.ID) bool {
	base, offset := t.pool.Split(addr)
	indexed := t.pool.At(base).Op == term.Sum && slices.Contains(t.pool.At(base).Args, t.object)
	if base != t.object && !indexed {
		return false
	}
	t.uses = append(t.uses, offset)
	return true
}

func (t *contextTracker) Get(p arch.Place) term.ID {
	if p == t.sp {
		return t.pool.Frame(-t.depth)
	} else if addr, ok := t.registers[p]; ok {
		return addr
	}
	return t.pool.Raw(term.Made, int64(p)) // it may be an index
}

func (t *contextTracker) Set(p arch.Place, value term.ID) {
	if delete(t.registers, p); t.note(value) {
		t.registers[p] = value
	}
}

func (t *contextTracker) Load(addr term.ID, _ int64) term.ID {
	t.note(addr)
	return t.slots[addr]
}

func (t *contextTracker) Store(addr term.ID, _ int64, value term.ID) {
	_, inFrame := t.pool.Relative(addr, term.CFA)
	if delete(t.slots, addr); inFrame && t.note(value) {
		t.slots[addr] = value
	}
}
