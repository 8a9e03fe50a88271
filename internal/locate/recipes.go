package locate

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// A reader turns terms of the machine into terms that a site can evaluate.
type reader struct {
	*viewpoint
	*Reading
	// chosen are the keepers that may be used, and keepers those that have been, as in Reading.Keepers.
	chosen, keepers []*viewpoint
	step            int // of the site's mark, or 0
	built           int // parts of the term at hand
}

// maxParts bounds the code for one word.
const maxParts = 64

// needs returns what a value's words need. A slice can be shown without its capacity.
func (s *soughtValue) needs() (all, vital []need) {
	leaves, _ := s.t.Leaves()
	for i, x := range s.words {
		all = append(all, need{term: x, size: leaves[i].Size, pointer: leaves[i].Pointer})
		if !isCapacity(s.t, leaves[i].Offset) {
			vital = append(vital, all[i])
		}
	}
	return all, vital
}

func isCapacity(t *gobin.Type, offset int64) bool {
	for _, f := range t.Fields() {
		if t.Kind == reflect.Struct && f.Offset <= offset && offset < f.Offset+f.Type.Size {
			return isCapacity(f.Type, offset-f.Offset)
		}
	}
	return t.Kind == reflect.Slice && offset == 16
}

// unheld returns the part of the frame that a pointer leads to, if the collector
// may have stopped looking at the pointers there. With a type, that is of what it points to.
func (v *viewpoint) unheld(pointer term.ID, t *gobin.Type) (gobin.Extent, bool) {
	offset, framed := v.Pool.Relative(pointer, term.CFA)
	e := gobin.Extent{Offset: offset, Size: 1}
	if i := slices.IndexFunc(v.Maps.Objects, e.Overlaps); framed && i >= 0 {
		e = v.Maps.Objects[i]
	} else if framed && t != nil && refers(t, true) {
		e.Size = t.Size
	} else {
		return e, false
	}
	return e, !v.holdsAny(e)
}

// value returns the recipe for a value: its words if the site has them all, else its address, else whatever there is.
func (r *reader) value(s soughtValue) Value {
	if s.unknown == uncaptured {
		return Value{Missing: uncaptured}
	} else if s.t == nil {
		return Value{Missing: noType}
	}
	if s.t.Size == 0 {
		return Value{Words: []Word{}}
	}
	address := need{term: s.address, size: 8, pointer: true}
	all, vital := s.needs()
	_, unheld := r.unheld(s.address, s.t)
	switch hasWords := s.words != nil && r.missing(r.chosen, vital...) == 0; {
	case s.address == term.Unknown, s.words != nil && r.missing(nil, all...) == 0:
	case r.can(address) && !unheld, !hasWords:
		if v, ok := r.inMemory(s); ok {
			return v
		}
	}
	if s.isUnproven() {
		return Value{Missing: s.unknown}
	}
	if s.words == nil {
		return Value{Missing: OptimizedOut}
	}
	return r.inWords(s)
}

func (r *reader) inMemory(s soughtValue) (v Value, ok bool) {
	v.Address, ok = r.word(need{term: s.address, size: 8, pointer: true}, &v)
	if e, unheld := r.unheld(s.address, s.t); unheld {
		v.Stale = append(v.Stale, Stale{Keeper: r.witnessOf(e)})
	}
	return v, ok
}

func (r *reader) inWords(s soughtValue) (v Value) {
	leaves, _ := s.t.Leaves()
	all, _ := s.needs()
	found := false
	for i, n := range all {
		w := Word{Leaf: leaves[i]}
		x, ok := r.word(n, &v)
		switch {
		case ok:
			w.Term, found = x, true
		case isCapacity(s.t, w.Offset):
			w.Missing = noCapacity
		case n.term == term.Unknown:
			w.Missing = s.unknown
		case w.Float && r.inFloatRegister(n.term, n.size):
			w.Missing = InFloat
		default:
			w.Missing = OptimizedOut
		}
		if e, unheld := r.unheld(n.term, nil); ok && w.Pointer && unheld {
			v.Stale = append(v.Stale, Stale{Keeper: r.witnessOf(e)})
		}
		v.Words = append(v.Words, w)
	}
	// An interface that is nil needs no second word, so only its first is vital.
	lacking := slices.IndexFunc(v.Words[:min(len(v.Words), 2)], func(w Word) bool { return w.Missing != nil })
	if !found || s.t.Kind != reflect.Struct && (lacking == 0 || lacking == 1 && s.t.Kind != reflect.Interface) {
		return Value{Missing: cmp.Or(v.Words[max(lacking, 0)].Missing, OptimizedOut)}
	}
	return v
}

// word returns the recipe for one word, and notes in v if it is a pointer that may be stale.
func (r *reader) word(n need, v *Value) (term.ID, bool) {
	if n.term == term.Unknown {
		return term.Unknown, false
	}
	var used []int
	if r.missing(r.chosen, n) > 0 {
		if n.stale = true; !n.pointer || !r.can(n) {
			return term.Unknown, false
		}
		used = append(used, -1)
	}
	r.built = 0
	x := r.Pool.Low(r.build(n, &used), n.size)
	for _, keeper := range used {
		stale := Stale{x, keeper}
		if r.hasLoad(n) {
			stale.Pointer = term.Unknown // it is read through the stale pointer
		}
		if !slices.Contains(v.Stale, stale) {
			v.Stale = append(v.Stale, stale)
		}
	}
	return x, x != term.Unknown
}

// hasLoad reports whether a term would be read from memory at the site, and not from a place or a keeper.
func (r *reader) hasLoad(n need) bool {
	if _, held := r.holderOf(n); held || !r.can(n) && slices.ContainsFunc(r.chosen, func(k *viewpoint) bool { return k.can(n) }) {
		return false
	}
	parts, _ := r.parts(n)
	return r.viewpoint.Pool.At(n.term).Op == term.Load || slices.ContainsFunc(parts, r.hasLoad)
}

// build writes a term that can be had. It adds to used the keepers that supply pointers.
func (r *reader) build(n need, used *[]int) term.ID {
	if !r.can(n) {
		for _, k := range r.chosen {
			if k.can(n) {
				return r.keep(k, n, used)
			}
		}
	}
	return r.buildAt(r.viewpoint, n, func(part need) term.ID { return r.build(part, used) })
}

// buildAt reads a term from its place at a viewpoint, or works it out from its parts.
func (r *reader) buildAt(v *viewpoint, n need, buildPart func(need) term.ID) term.ID {
	out, t := r.Pool, v.Pool.At(n.term)
	if r.built++; r.built > maxParts {
		return term.Unknown
	}
	_, static := v.Pool.Relative(n.term, term.Bias)
	if h, ok := v.holderOf(n); ok && t.Op != term.Const && !static {
		return v.fetch(out, h)
	}
	parts, _ := v.parts(n)
	args := make([]term.ID, len(parts))
	for i, part := range parts {
		args[i] = buildPart(part)
	}
	switch t.Op {
	case term.Load:
		return out.Raw(term.Peek, t.K, args[0])
	case term.Sum:
		sum := out.Const(t.K)
		for i, arg := range args {
			sum = out.Add(sum, out.Scale(arg, t.Coefs[i]))
		}
		return sum
	default:
		return out.Raw(t.Op, t.K, args...)
	}
}
