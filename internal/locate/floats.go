package locate

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/term"
)

// Floats finds in a function's frame the floats that BPF cannot read in their registers. It needs no source.
type Floats struct{ code *outline.Outline }

// FloatsOf analyses a function. One that is too large has none to be found.
func FloatsOf(bin *gobin.Binary, fn *gobin.Func) Floats {
	code, _ := Outline(bin, fn) // nil with an error
	return Floats{code}
}

// Current returns the offset from the CFA of a part of the frame that, at pc, equals a piece in a register.
func (f Floats) Current(pc uint64, p gobin.Piece) (int64, bool) {
	return f.inFrame(pc, p.Size, func(now machine.State) term.ID { return f.code.Read(now, p) })
}

// Saved is Current for what the register held at the function's entry.
func (f Floats) Saved(pc uint64, p gobin.Piece) (int64, bool) {
	return f.inFrame(pc, p.Size, func(machine.State) term.ID { return f.code.Read(f.code.Entry(), p) })
}

// inFrame prefers the highest, as the caller's frame outlives the function's.
func (f Floats) inFrame(pc uint64, size int64, which func(machine.State) term.ID) (best int64, found bool) {
	if f.code == nil {
		return 0, false
	}
	inst, ok := arch.Search(f.code.Insts, pc)
	if !ok || f.code.Before(inst) == nil {
		return 0, false
	}
	now := f.code.Before(inst)
	value := which(now)
	for _, offset := range f.offsets(now) {
		there := f.code.Read(now, gobin.Piece{Kind: gobin.InFrame, Offset: offset, Size: size})
		if value != term.Unknown && there == value && (!found || offset > best) {
			best, found = offset, true
		}
	}
	return best, found
}

// offsets returns those of the slots, and of the latest stores to variables in the frame.
func (f Floats) offsets(now machine.State) (list []int64) {
	for place := range now {
		if slot, ok := f.code.Slot(arch.Place(place)); ok {
			list = append(list, slot.Offset)
		}
	}
	p := f.code.Pool
	for store := p.At(now[machine.MemoryPlace]); store.Op == term.Store; store = p.At(store.Args[0]) {
		if offset, ok := p.Relative(store.Args[1], term.CFA); ok {
			list = append(list, offset)
		}
	}
	return list
}

// AfterSpills returns the first instruction from the entry site on at which
// all the floats among args are in the frame, provided that it runs once in a
// call and that nothing else of the arguments or of memory has changed by then.
func (f Floats) AfterSpills(entry uint64, args []gobin.Piece) (uint64, bool) {
	if f.code == nil {
		return 0, false
	}
	y, cpu, best := f.code.Body, f.code.Binary.CPU, -1
	i, _ := arch.Search(y.Insts, entry)
	for end := y.Graph.Blocks[y.Graph.BlockOf[i]].End; i+1 < end && cpu.KeepsArguments(&y.Insts[i]); i++ {
		in, next := &y.Insts[i], &y.Insts[i+1]
		stored := gobin.Extent{Offset: in.Slot.Offset - int64(y.SP[i]) - cpu.Pushed, Size: in.Slot.Size}
		if in.Slot.Access == arch.Stores && slices.ContainsFunc(args, func(p gobin.Piece) bool {
			return p.Kind == gobin.InFrame && stored.Overlaps(gobin.Extent{Offset: p.Offset, Size: p.Size})
		}) {
			break
		}
		better := !next.Refused && (best < 0 || next.Emulated && !y.Insts[best].Emulated)
		if better && !slices.ContainsFunc(args, func(p gobin.Piece) bool {
			_, saved := f.Saved(next.PC, p)
			return p.Kind == gobin.InFloatRegister && !saved
		}) {
			best = i + 1
		}
	}
	if best < 0 {
		return 0, false
	}
	return y.Insts[best].PC, true
}
