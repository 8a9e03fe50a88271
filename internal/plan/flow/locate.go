package flow

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
)

// Locate returns a site's variables, each with the pieces that hold its present
// value. One whose value is in doubt has none.
func (f *Func) Locate(site gobin.LineSite, vars []gobin.Variable) []gobin.Variable {
	now := f.stateAt(site.PC)
	if now == nil {
		return vars
	}
	if f.stories == nil {
		f.tellStories()
		f.findSteps()
		f.readLines()
	}
	at, _ := f.index(site.PC)
	q := query{Func: f, site: site, vars: vars, at: at, now: now, live: f.numbering.liveAt(f.graph, at)}
	q.line = q.lineOf(at)
	vars = slices.Clone(vars)
	for i, v := range vars {
		if first := f.stories[storyKey{v.ID, 0}]; first != nil {
			vars[i].Pieces = q.pieces(v, first.Leaves)
		}
	}
	return vars
}

func (q *query) pieces(v gobin.Variable, leaves []gobin.Leaf) (pieces []gobin.Piece) {
	var end int64
	for leaf, p := range gobin.ByLeaf(v.Pieces, leaves) {
		if _, tracked := q.numbering.placeOf(p); tracked || p.Kind == gobin.Missing {
			p = q.leaf(q.stories[storyKey{v.ID, leaf}], p)
		}
		if offset := leaves[leaf].Offset; offset > end {
			pieces = append(pieces, gobin.Piece{Size: offset - end})
		}
		pieces, end = append(pieces, p), leaves[leaf].Offset+p.Size
	}
	if !slices.ContainsFunc(pieces, func(p gobin.Piece) bool { return p.Kind != gobin.Missing }) {
		return nil
	}
	return pieces
}

// Arrived returns where the value is at pc that a register had at the function's entry.
func (f *Func) Arrived(pc uint64, p gobin.Piece) (gobin.Piece, bool) {
	now := f.stateAt(pc)
	if now == nil {
		return p, false
	}
	from, _ := f.numbering.placeOf(p)
	place := slices.IndexFunc(now, func(c cell) bool { return c.value == value{inst: atEntry, place: from} && int64(c.width) >= p.Size })
	return f.numbering.pieceAt(int32(max(place, 0)), p.Size), place >= 0
}

// A query is about one site.
type query struct {
	*Func
	site     gobin.LineSite
	vars     []gobin.Variable
	at, line int
	now      state
	live     placeSet
}

// lineOf returns an instruction's line in the site's function, or 0 if it is outside that.
func (q *query) lineOf(i int) int {
	for _, frame := range q.framesAt(i) {
		if frame.Function == q.site.Function {
			return frame.Line
		}
	}
	return 0
}

func (q *query) leaf(s *story, listed gobin.Piece) gobin.Piece {
	missing := gobin.Piece{Size: listed.Size}
	v, sure := q.current(s)
	if !sure {
		return missing
	}
	holds := func(place int32) bool { return q.now[place].value == v && int64(q.now[place].width) >= listed.Size }
	if place, ok := q.numbering.placeOf(listed); ok {
		if holds(place) {
			return listed
		}
		return missing // the list and the code disagree
	}
	// A slot that is not read again may hold a pointer that the collector has
	// forgotten, or one into a stack that has moved.
	for place := range int32(len(q.now)) {
		if holds(place) && (place < registers || q.live.has(place)) {
			return q.numbering.pieceAt(place, listed.Size)
		}
	}
	return missing
}

// current returns the value that a variable has at the site, if that is sure.
func (q *query) current(s *story) (v value, sure bool) {
	own, copies := q.reaching(s)
	switch {
	case len(own) == 0 && len(copies) == 1 && s.Scope == 0 && copies[0].inst != atEntry && !q.declaredFrom(s, copies[0]):
		return v, false // var x T; …; x = y
	case len(own) == 0 && len(copies) == 1 && (len(s.values) > 1 || !s.Param && q.merges(copies[0])):
		return v, false // which of its assignments have happened leaves no trace
	case len(own) == 0 && len(copies) == 1:
		own, copies = copies, nil // x := y
	case len(own) != 1:
		return v, false
	}
	v = own[0]
	if !v.join && v.inst != atEntry && q.lineOf(int(v.inst)) >= q.line && !q.steps[v.inst] {
		return v, false // computed ahead of its line
	}
	if q.rivalLives(s, v) || q.misnamed(s, v) || q.borrowed(s, v) || q.lostAssignment(s, v) {
		return v, false
	}
	carried, overtaken := q.future(s, v)
	if q.assignedHere(v, carried) || carried && q.steppedEarly(s, v) {
		return v, false
	}
	if carried {
		return v, true
	}
	return v, len(copies) == 0 && !overtaken && !q.succeeded(v)
}

// madeAt returns the story's values that an instruction makes, or that the
// join before it does.
func (s *story) madeAt(i int, join bool) (own, copies []value) {
	for _, v := range s.values {
		if int(v.inst) != i || v.join != join {
			continue
		}
		if slices.Contains(s.copies, v) {
			copies = append(copies, v)
		} else {
			own = append(own, v)
		}
	}
	return own, copies
}

// reaching walks back from the site. It returns the last value that is made for
// the variable on each path, and the copies that are made after those.
func (q *query) reaching(s *story) (own, copies []value) {
	g := q.graph
	add := func(i int, join bool) bool {
		o, c := s.madeAt(i, join)
		own, copies = appendNew(own, o), appendNew(copies, c)
		return len(o) > 0
	}
	seen, unset := q.unseen(), false
	type stretch struct {
		block int32
		end   int
	}
walk:
	for work := []stretch{{g.BlockOf[q.at], q.at}}; len(work) > 0; {
		w := work[0]
		work = work[1:]
		block := g.Blocks[w.block]
		for i := w.end - 1; i >= block.Start && slices.Contains(s.blocks, w.block); i-- {
			if add(i, false) {
				continue walk
			}
		}
		if add(block.Start, true) {
			continue
		}
		if w.block == 0 {
			unset = !add(atEntry, false)
			continue
		}
		for _, p := range block.Preds {
			if !seen[p] && q.numbering.leaving[p] != nil {
				seen[p], work = true, append(work, stretch{p, g.Blocks[p].End})
			}
		}
	}
	if unset && len(own) > 0 {
		return nil, nil
	}
	return own, copies
}

func appendNew(list, more []value) []value {
	for _, v := range more {
		if !slices.Contains(list, v) {
			list = append(list, v)
		}
	}
	return list
}
