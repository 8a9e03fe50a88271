package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/term"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// recipes writes the code that follows a site's Reading.
type recipes struct {
	*compiler
	*locate.Reading
	fn *gobin.Func
	pc uint64
	sp vm.Reg
	// firstSlot is the key under which the first keeper saves.
	firstSlot int
}

// variable says how the code finds a value. What is not simply in a place is put together in scratch memory.
func (r *recipes) variable(t *gobin.Type, value locate.Value) eval.Variable {
	v, words := eval.Variable{Type: t}, value.Words
	switch offset, framed := r.Pool.Relative(value.Address, term.CFA); {
	case value.Missing != nil:
		v.Pieces = eval.Absent(t.Size, *value.Missing)
		return v
	case framed:
		v.Pieces = eval.At(t, r.sp, r.cfa(r.fn, r.pc)+offset).Pieces
	case value.Address != term.Unknown:
		v.Hops, words = []int64{0}, []locate.Word{{Leaf: gobin.Leaf{Size: 8}, Term: value.Address}}
	}
	for _, w := range words {
		v.Pieces = append(v.Pieces, r.piece(w))
	}
	if len(value.Stale) == 0 && !slices.ContainsFunc(v.Pieces, isComputed) {
		return v
	}
	v.Doubtful = slices.ContainsFunc(value.Stale, func(s locate.Stale) bool { return s.Keeper < 0 })
	v.Compute = func(to, work int64, fail func(probes.Note) vm.Label) {
		w := &termWriter{recipes: r, cfa: r.cfa(r.fn, r.pc), work: work, fail: fail}
		w.recall(value, words)
		for _, stale := range value.Stale {
			w.check(stale)
		}
		for _, word := range words {
			if isComputed(r.piece(word)) {
				free := r.a.Scope()
				r.a.Store(vm.Imm(to+word.Offset), w.write(word.Term))
				free()
			}
		}
	}
	return v
}

func isComputed(p eval.Piece) bool { return p.Where == eval.InScratch }

func (r *recipes) piece(w locate.Word) eval.Piece {
	p, t := eval.Piece{Offset: w.Offset, Size: w.Size, Missing: w.Missing}, r.Pool.At(w.Term)
	if t.Op == term.Low && t.K >= w.Size {
		t = r.Pool.At(t.Args[0])
	}
	switch {
	case w.Missing != nil:
		return p
	case t.Op == term.Fetch:
		p.Where = eval.InRegister
		p.Reg, _ = r.arch.Numbered(int(t.K))
		return p
	case t.Op == term.Peek && t.K >= w.Size:
		if offset, framed := r.Pool.Relative(t.Args[0], term.CFA); framed {
			p.Where, p.Reg, p.At = eval.InTarget, r.sp, r.cfa(r.fn, r.pc)+offset
			return p
		}
	}
	p.Where, p.At = eval.InScratch, w.Offset
	return p
}

// guard writes code that goes to elsewhere unless the site's place is being reached.
func (r *recipes) guard(elsewhere vm.Label) {
	if r.Guard == r.Pool.Const(1) {
		return
	}
	defer r.a.Scope()()
	w := &termWriter{recipes: r, cfa: r.cfa(r.fn, r.pc), fail: func(probes.Note) vm.Label { return elsewhere }}
	r.a.JumpIf(vm.OpEq, w.write(r.Guard), vm.RegZero, elsewhere)
}
