package locate

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// A keeper saves a value at an emulated instruction that dominates the site. A
// term means the latest run of the instructions that it names, and those
// dominate the keeper, so what was last kept is what the term means at the site.

// Bounds on the keepers of one site.
const (
	maxKeepers = 6
	// MaxKept is how many words one keeper saves.
	MaxKept = 29
	// maxCandidates is how many are considered, besides the function's first.
	maxCandidates = 96
)

// candidates returns the viewpoints of possible keepers, nearest first. One in a
// loop that the site is not in would run many times for each hit.
func (r *reader) candidates() (list []*viewpoint) {
	for inst := range r.Dominators(r.inst) {
		usable := r.Insts[inst].Emulated && r.canTrap(inst) && r.StretchOf(inst) != nil
		if usable && (len(list) < maxCandidates || inst == r.Checked) && !r.inLoopWithout(inst, r.inst, r.step) {
			list = append(list, r.function.viewpoint(inst, false))
		}
	}
	return list
}

// missing counts the leaves of some terms that can be had neither at the site nor from some keepers.
func (r *reader) missing(keepers []*viewpoint, needs ...need) (n int) {
	seen := map[need]bool{}
	for work := slices.Clone(needs); len(work) > 0; work = work[1:] {
		x := work[0]
		if seen[x] || r.can(x) || slices.ContainsFunc(keepers, func(k *viewpoint) bool { return k.can(x) }) {
			continue
		}
		seen[x] = true
		if parts, ok := r.parts(x); ok && len(seen) <= maxParts*len(needs) {
			work = append(work, parts...)
		} else {
			n++
		}
	}
	return n
}

// A goal is a value that keepers can bring: some terms, and a time at which some parts of the frame were held.
type goal struct {
	needs  []need
	unheld []gobin.Extent
}

// goalOf returns what keepers must do for a value, if they can.
func (r *reader) goalOf(s soughtValue, all []*viewpoint) (g goal) {
	address := need{term: s.address, size: 8, pointer: true}
	e, unheld := r.unheld(s.address, s.t)
	_, vital := s.needs()
	wordsHere := s.words != nil && r.missing(nil, vital...) == 0
	switch {
	case s.address != term.Unknown && r.can(address) && !unheld:
		return goal{}
	case s.address != term.Unknown && !wordsHere && unheld:
		return goal{unheld: []gobin.Extent{e}}
	case s.address != term.Unknown && !wordsHere && r.missing(all, address) == 0:
		return goal{needs: []need{address}}
	}
	for _, n := range vital {
		if r.missing(all, n) == 0 {
			g.needs = append(g.needs, n)
		} else if leaves, _ := s.t.Leaves(); len(leaves) <= 3 && len(s.t.Fields()) == 0 {
			return goal{} // half a string is of no use
		}
		if e, unheld := r.unheld(n.term, nil); unheld && n.pointer {
			g.unheld = append(g.unheld, e)
		}
	}
	return g
}

// vouches reports whether a keeper ran while the collector still looked at a part of the frame, or before it was filled.
func vouches(k *viewpoint, e gobin.Extent) bool { return k.inst == k.Checked || k.holdsAny(e) }

// chooseKeepers takes, again and again, the candidate that brings the most.
func (r *reader) chooseKeepers(values []soughtValue) {
	if r.suspended {
		return
	}
	var all []*viewpoint
	var goals goal
	for _, s := range values {
		if _, vital := s.needs(); s.address == term.Unknown &&
			!slices.ContainsFunc(vital, func(n need) bool { return n.term != term.Unknown }) {
			continue
		}
		if all == nil {
			all = r.candidates()
		}
		g := r.goalOf(s, all)
		goals.needs, goals.unheld = append(goals.needs, g.needs...), append(goals.unheld, g.unheld...)
	}
	lacking := func(keepers []*viewpoint) int {
		n := r.missing(keepers, goals.needs...)
		for _, e := range goals.unheld {
			if !slices.ContainsFunc(keepers, func(k *viewpoint) bool { return vouches(k, e) }) {
				n++
			}
		}
		return n
	}
	for left := lacking(nil); left > 0 && len(r.chosen) < maxKeepers; {
		var best *viewpoint
		for _, k := range all {
			if n := lacking(append(slices.Clip(r.chosen), k)); n < left {
				best, left = k, n
			}
		}
		if best == nil {
			break
		}
		r.chosen = append(r.chosen, best)
	}
	// The nearest is asked first: its pointers are the freshest, and it is the likeliest to have run since the probe was armed.
	slices.SortFunc(r.chosen, func(a, b *viewpoint) int { return slices.Index(all, a) - slices.Index(all, b) })
}

// use returns the number of a keeper in the Reading, which lists only those that are used.
func (r *reader) use(k *viewpoint) int {
	if !slices.Contains(r.keepers, k) {
		r.keepers, r.Keepers = append(r.keepers, k), append(r.Keepers, Keeper{PC: r.Insts[k.inst].PC})
	}
	return slices.Index(r.keepers, k)
}

// keep has a keeper save a term, and returns the term that recalls it.
func (r *reader) keep(k *viewpoint, n need, used *[]int) term.ID {
	var build func(need) term.ID
	build = func(n need) term.ID { return r.buildAt(k, n, build) }
	x := build(n)
	if x == term.Unknown {
		return x
	}
	number := r.use(k)
	keeper := &r.Keepers[number]
	if !slices.Contains(keeper.Terms, x) {
		if len(keeper.Terms) == MaxKept {
			return term.Unknown
		}
		keeper.Terms = append(keeper.Terms, x)
	}
	if n.pointer {
		*used = append(*used, number)
	}
	return r.Pool.Raw(term.Kept, term.Pair(number, slices.Index(keeper.Terms, x)))
}

// witnessOf returns the number of a keeper that vouches for a part of the frame, or -1.
func (r *reader) witnessOf(e gobin.Extent) int {
	if i := slices.IndexFunc(r.chosen, func(k *viewpoint) bool { return vouches(k, e) }); i >= 0 {
		return r.use(r.chosen[i])
	}
	return -1
}
