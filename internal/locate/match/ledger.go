package match

import (
	"math"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// A ledger compares the source's stores with the machine's. In
//
//	p.n = 1
//	q.m = 2
//	p.n = 3
//
// the compiler drops the first, so at the second line memory is behind the
// source. It also merges neighbours into one of them. Both happen only
// among the stores of one block. All stores to a variable that is never read are dropped too.
type ledger struct {
	debts []debt
	// doubts are for bytes that may have been written, by stores whose addresses did not show it.
	doubts []debt
	// merged are debts that a wider store of another statement may have paid, unless it was for a later one's.
	merged []debt
	// The statement at hand has stored so many bytes that no debt has claimed, and has written these parts of the frame.
	credit  int64
	covered []written
	// ahead is how many bytes a merged store has written for steps that are yet to come.
	ahead int64
}

type written struct {
	gobin.Extent
	zero bool
}

// A debt is a store of the source that the machine has not made.
type debt struct {
	address term.ID
	size    int64
	home    *steps.Var
	unit    int
	visits  int // how many there had been
	// nonZero says that clearing does not pay it. A literal is cleared and then filled in, and the filling may be dropped.
	nonZero bool
}

// overlaps reports whether a debt is surely for some of the bytes at an address. A size of 0 is any.
func (d debt) overlaps(p *term.Pool, address term.ID, size int64) bool {
	apart, same := p.Constant(p.Sub(address, d.address))
	return same && (d.size == 0 || size == 0 || apart < d.size && -apart < size)
}

// unlimited is the credit of a store of unknown size.
const unlimited = math.MaxInt32

func (w *walker) owe(t *thread, s *steps.Step, write steps.Write, address, value term.ID) {
	if write.Fresh && write.Home == nil && address == term.Unknown {
		return // the object may not exist, and nothing that we can show leads to it
	}
	if write.Home == nil {
		write.Home = w.homeAt(s, address)
	}
	// The store that makes up for a dropped one may be dropped too, if it puts back what was there.
	for i, d := range slices.Concat(t.debts, t.merged) {
		mayOverlap := i >= len(t.debts) && (d.address == term.Unknown || address == term.Unknown)
		if d.home == nil && (mayOverlap || d.overlaps(w.Pool, address, write.Size)) {
			for _, v := range w.visited[d.visits:] {
				v.OnlyStatic = (v.OnlyStatic || !v.Behind) && isStatic(w.Pool, address)
				v.Behind = true
			}
		}
	}
	d := debt{address, write.Size, write.Home, s.Unit, len(w.visited), value != w.Pool.Const(0)}
	if t.ahead > 0 && write.Size > 0 {
		t.ahead, t.merged = t.ahead-write.Size, append(t.merged, d)
		return
	}
	t.debts = append(t.debts, d)
	t.pay(w.Pool)
}

// homeAt returns the variable of the frame that a pointer leads into, or nil.
func (w *walker) homeAt(s *steps.Step, address term.ID) *steps.Var {
	offset, framed := w.Pool.Relative(address, term.CFA)
	if !framed {
		return nil
	}
	for word := s.Live; word != nil; word = word.Below {
		if v := word.Var; v != nil && word == v.Address && v.Aliased && v.Home != nil && v.Home.Overlaps(gobin.Extent{Offset: offset, Size: 1}) {
			return v
		}
	}
	return nil
}

// store notes a node's stores. One that the source does not make to a variable
// ends that variable's time in its home, which the compiler has given to another.
func (w *walker) store(t *thread, n *outline.Node) {
	s := &w.Steps[t.at.step()]
	if w.places[n.Index] != silent {
		t.ahead += w.surplus(t, s, w.Effects[n.Inst].Writes)
	}
	for _, access := range w.Effects[n.Inst].Writes {
		if t.credit += access.Size - t.payExactly(w.Pool, access); access.Size == 0 {
			t.credit = unlimited
		}
		offset, framed := w.Pool.Relative(access.Address, term.CFA)
		if !framed {
			continue
		}
		extent := gobin.Extent{Offset: offset, Size: max(access.Size, 1)}
		t.covered = append(t.covered, written{extent, access.Zero})
		for word := s.Live; word != nil; word = word.Below {
			v := word.Var
			if v == nil || word != v.Address || v.Home == nil || !v.Home.Overlaps(extent) {
				continue
			}
			meant := slices.ContainsFunc(s.Writes, func(write steps.Write) bool { return write.Home == v })
			if w.places[n.Index] == silent || !meant && !v.Aliased {
				t.words[word.Index] = term.Unknown
			}
		}
	}
	t.pay(w.Pool)
}

// surplus returns how many bytes a store writes beyond the one that its step asks for, and those that are owed.
// Offsets alone are compared, since the two may spell their bases differently.
func (w *walker) surplus(t *thread, s *steps.Step, accesses []machine.Access) (bytes int64) {
	if len(accesses) == 0 || len(s.Writes) == 0 || s.Writes[0].Fresh ||
		slices.ContainsFunc(t.debts, func(d debt) bool { return d.size == 0 }) {
		return 0
	}
	var stored gobin.Extent
	var asked, owed int64
	_, stored.Offset = w.Pool.Split(accesses[0].Address)
	for _, access := range accesses {
		stored.Size += access.Size
	}
	for _, write := range s.Writes {
		if asked += write.Size; len(s.Writes) > 1 {
			asked += -write.Size & 7 // padding may be written too
		}
	}
	// A dead store's debt is for the same bytes as the next, and one of unknown address may be.
	offsets := map[int64]bool{}
	for _, d := range t.debts {
		_, offset := w.Pool.Split(d.address)
		if d.address == term.Unknown && d.unit == s.Unit {
			owed += d.size
		} else if d.address != term.Unknown && !offsets[offset] && stored.Overlaps(gobin.Extent{Offset: offset, Size: d.size}) {
			owed, offsets[offset] = owed+d.size, true
		}
	}
	if owed == 0 || stored.Size <= asked {
		return 0
	}
	for _, d := range t.debts {
		if d.unit != s.Unit {
			t.merged = append(t.merged, d)
		}
	}
	return max(stored.Size-owed, 0)
}

// payExactly drops the debts that are for the very bytes of a store outside the homes. It returns how many of them it has used.
func (l *ledger) payExactly(p *term.Pool, access machine.Access) (used int64) {
	isPaid := func(d debt) bool {
		into, same := p.Constant(p.Sub(d.address, access.Address))
		return same && d.home == nil && d.size > 0 && into >= 0 && into+d.size <= access.Size && (!d.nonZero || !access.Zero)
	}
	l.doubts = slices.DeleteFunc(l.doubts, isPaid)
	l.debts = slices.DeleteFunc(l.debts, func(d debt) bool {
		paid := isPaid(d)
		if paid {
			used = min(used+d.size, access.Size)
		}
		return paid
	})
	return used
}

func (l *ledger) pay(p *term.Pool) {
	l.debts = slices.DeleteFunc(l.debts, func(d debt) bool {
		offset, framed := p.Relative(d.address, term.CFA)
		switch {
		case d.size == 0 || l.credit >= unlimited/2:
			return l.credit > 0
		case isStatic(p, d.address):
			return false // the code spells such an address just as we do
		case framed:
			return l.covers(gobin.Extent{Offset: offset, Size: d.size}, d.nonZero)
		case l.credit < d.size:
			return false
		}
		if l.credit -= d.size; d.address != term.Unknown {
			l.doubts = append(l.doubts, d)
		}
		return true
	})
}

func isStatic(p *term.Pool, address term.ID) bool {
	_, static := p.Relative(address, term.Bias)
	return static
}

func (l *ledger) covers(e gobin.Extent, nonZero bool) bool {
	for at := e.Offset; at < e.Offset+e.Size; at++ {
		pays := func(w written) bool { return w.Overlaps(gobin.Extent{Offset: at, Size: 1}) && (!nonZero || !w.zero) }
		if !slices.ContainsFunc(l.covered, pays) {
			return false
		}
	}
	return true
}

// forgive drops a unit's debts, since an instruction has called the runtime to make its stores.
// That can write a home only if it is given its address.
func (w *walker) forgive(t *thread, unit, call int) {
	isGiven := func(home gobin.Extent) bool {
		return slices.ContainsFunc(w.Binary.CPU.IntArgs, func(reg int) bool {
			offset, framed := w.Pool.Relative(w.Before(call)[reg], term.CFA)
			return framed && home.Overlaps(gobin.Extent{Offset: offset, Size: 1})
		})
	}
	t.debts = slices.DeleteFunc(t.debts, func(d debt) bool { return d.unit == unit && (d.home == nil || isGiven(*d.home.Home)) })
}

// onlyMakes reports whether a function of the runtime returns a new value, and leaves it to its caller to store that.
func onlyMakes(helper string) bool {
	makers := []string{"newobject", "mallocgc", "convT", "make", "concat", "slicebyteto", "stringto", "intstring"}
	return slices.ContainsFunc(makers, func(prefix string) bool { return strings.HasPrefix(helper, prefix) })
}

// release drops the debts on a home whose address the source has just vouched for.
func (l *ledger) release(word *steps.Word) {
	l.debts = slices.DeleteFunc(l.debts, func(d debt) bool { return d.home != nil && d.home.Address == word })
}

func (l *ledger) absorb(other ledger) {
	for _, d := range other.doubts {
		if !slices.Contains(l.doubts, d) {
			l.doubts = append(l.doubts, d)
		}
	}
	for _, d := range other.debts {
		if !slices.Contains(l.debts, d) {
			l.debts = append(l.debts, d)
		}
	}
}

// settle ends the debts of all units but one, where no later store can pay them.
func (t *thread) settle(unit int) {
	t.abandonHomes(unit)
	earlier := func(d debt) bool { return d.unit != unit }
	t.debts, t.doubts, t.merged = slices.DeleteFunc(t.debts, earlier), slices.DeleteFunc(t.doubts, earlier), nil
}

// abandonHomes is settle for the homes alone. One with such a debt is out of date.
func (t *thread) abandonHomes(unit int) {
	t.debts = slices.DeleteFunc(t.debts, func(d debt) bool {
		abandoned := d.unit != unit && d.home != nil
		if abandoned {
			t.words[d.home.Address.Index] = term.Unknown
		}
		return abandoned
	})
}
