package steps

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// findHome returns the home of a variable whose address is taken and that DWARF
// gives no place, or nil. It is the one part of the frame that the declaration's
// line writes, and whose address is made on a line where the source takes the variable's.
func (l *lowerer) findHome(v *Var, obj *object) *gobin.Extent {
	y := l.body
	var takes []int
	for _, u := range l.file.uses[obj] {
		if l.effectOn(v.Type, u) == takesAddress && len(u.path) <= 1 && (len(u.path) == 0 || u.kind == reads) {
			takes = append(takes, l.file.line(u.pos))
		}
	}
	var written, addressed []int64
	for i := y.Checked; i < y.Tail; i++ {
		slot, at := y.Insts[i].Slot, l.PositionOf(y, i)
		offset := slot.Offset - int64(y.SP[i]) - l.bin.CPU.Pushed
		switch {
		case at.Copy != l.copy || offset+v.Type.Size > l.bin.CPU.LocalsEnd:
		case at.Line == v.Line && (slot.Access == arch.Stores || slot.Access == arch.Fills):
			written = append(written, offset)
		case slot.Access == arch.TakesAddress && at.Line != v.Line && slices.Contains(takes, at.Line):
			addressed = append(addressed, offset)
		}
	}
	slices.Sort(addressed)
	addressed = slices.DeleteFunc(slices.Compact(addressed), func(offset int64) bool { return !slices.Contains(written, offset) })
	if len(addressed) != 1 || l.file.declarationsOn[v.Line] > 1 {
		return nil
	}
	return &gobin.Extent{Offset: addressed[0], Size: v.Type.Size}
}

// resultHome returns the home of one of the function's results, if the code shows it.
func (l *lowerer) resultHome(results []gobin.Param, i int) *gobin.Extent {
	switch {
	case i >= len(results):
		return nil
	case results[i].OnStack:
		return &gobin.Extent{Offset: l.bin.CPU.FirstArgAt + results[i].Home, Size: results[i].Type.Size}
	case l.defers != nil && len(results[i].Pieces) == 1:
		return l.loadedAfterDefers(results[i].Pieces[0], results[i].Type.Size)
	}
	return nil
}

// loadedAfterDefers returns the home of a result of one register, which DWARF leaves out.
// A recovered panic resumes at code that takes it from there:
//
//	CALL runtime.deferreturn
//	MOVQ 8(SP), AX
//	RET
//
// With -race, the register is saved across one more call on the way.
func (l *lowerer) loadedAfterDefers(result gobin.Piece, size int64) *gobin.Extent {
	y, place := l.body, arch.Place(result.Reg)
	if result.Kind == gobin.InFloatRegister {
		place += arch.FirstFloat
	} else if result.Kind != gobin.InRegister || result.Size != size {
		return nil
	}
	i := len(y.Insts) - 1
	for i >= 0 && (y.Callees[i] == nil || y.Callees[i].Name != "runtime.deferreturn") {
		i--
	}
	if i < 0 {
		return nil
	}
	s := &frameLoads{pool: l.Pool, cpu: l.bin.CPU, from: map[term.ID]gobin.Extent{}, saved: map[gobin.Extent]term.ID{}}
	for i++; i < len(y.Insts); i++ {
		if callee := y.Callees[i]; callee != nil && callee.Sanitizes() {
			clear(s.places[:])
			continue
		} else if y.Insts[i].Flow != arch.Next {
			break
		}
		s.stackPointer = -int64(y.SP[i]) - l.bin.CPU.Pushed
		l.bin.CPU.Execute(l.Pool, &y.Insts[i], s)
	}
	home, loaded := s.from[l.Low(s.places[place], size)]
	if !loaded || s.stores || home.Size != size || i == len(y.Insts) || y.Insts[i].Flow != arch.Return {
		return nil
	}
	return &home
}

// frameLoads is an arch.State that knows only which values were loaded from the frame.
type frameLoads struct {
	pool         *term.Pool
	cpu          *arch.Arch
	stackPointer int64 // from the CFA
	places       [arch.Places]term.ID
	from         map[term.ID]gobin.Extent
	saved        map[gobin.Extent]term.ID
	stores       bool // it has done more than save whole values in the frame
}

func (s *frameLoads) Get(p arch.Place) term.ID {
	if int(p) == s.cpu.SP {
		return s.pool.Frame(s.stackPointer)
	}
	return s.places[p]
}

func (s *frameLoads) Set(p arch.Place, v term.ID) { s.places[p] = v }

func (s *frameLoads) Store(addr term.ID, size int64, value term.ID) {
	offset, inFrame := s.pool.Relative(addr, term.CFA)
	slot := gobin.Extent{Offset: offset, Size: size}
	for other := range s.saved {
		s.stores = s.stores || other.Overlaps(slot)
	}
	s.saved[slot], s.stores = s.pool.Low(value, size), s.stores || !inFrame
}

func (s *frameLoads) Load(addr term.ID, size int64) term.ID {
	offset, inFrame := s.pool.Relative(addr, term.CFA)
	if !inFrame {
		return term.Unknown
	}
	slot := gobin.Extent{Offset: offset, Size: size}
	for other, value := range s.saved {
		if other == slot {
			return value
		} else if other.Overlaps(slot) {
			return term.Unknown
		}
	}
	value := s.pool.Load(addr, s.pool.Raw(term.Entry, 0), size)
	s.from[value] = slot
	return value
}

// AddressTaken reports whether a function hands on the address of a part of its frame.
func AddressTaken(bin *gobin.Binary, y *gobin.Body, e gobin.Extent) bool {
	for i := y.Checked; i < len(y.Insts); i++ {
		slot := y.Insts[i].Slot
		if slot.Access >= arch.TakesAddress && e.Overlaps(gobin.Extent{Offset: slot.Offset - int64(y.SP[i]) - bin.CPU.Pushed, Size: 1}) {
			return true
		}
	}
	return false
}
