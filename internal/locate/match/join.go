package match

import (
	"slices"

	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// join runs the threads that come to a join until they meet in the source too, and makes one of them.
func (w *walker) join(n *outline.Node) *thread {
	var from []place
	for _, s := range n.In {
		from = append(from, w.threads[s].at)
	}
	if slices.Contains(from, lost) {
		return w.lose(n.In)
	}
	route := w.routeTo(n, from...)
	if route == nil {
		return w.lose(n.In)
	}
	meeting := nowhere
	for _, s := range n.In {
		meeting = route.meeting(meeting, w.pastComparison(route, s))
	}
	if meeting == end {
		return w.lose(n.In)
	}
	s := &w.Steps[meeting.step()]
	var threads []*thread
	for _, in := range n.In {
		threads = append(threads, w.run(route, in, meeting))
		threads[len(threads)-1].settle(s.Unit)
	}
	t, values := threads[0], make([]term.ID, len(threads))
	t.ahead = 0
	for word := s.Live; word != nil; word = word.Below {
		for i, other := range threads {
			values[i] = other.words[word.Index]
		}
		if !allEqual(values) || values[0] == term.Unknown {
			w.set(t, word, w.merge(n, word, values, route, meeting))
		}
	}
	for _, other := range threads[1:] {
		t.blind, t.misread = t.blind || other.blind, t.misread || other.misread
		if other.test != t.test {
			t.test = term.Unknown
		}
		t.absorb(other.ledger)
	}
	return t
}

func allEqual(values []term.ID) bool {
	return !slices.ContainsFunc(values, func(v term.ID) bool { return v != values[0] })
}

// merge returns a term that has each of a word's values on the stretch that it comes from.
func (w *walker) merge(n *outline.Node, word *steps.Word, values []term.ID, route *route, meeting stop) term.ID {
	if !slices.Contains(values, term.Unknown) || w.grown[word] {
		if v := w.fit(n, n.In, values, word.Size, maxAlike); v != term.Unknown {
			return v
		}
	}
	// The Phi that has the word's name may belong to a later join of the source, if that shares its block.
	if phi := w.namedPhi(n, word); phi != term.Unknown {
		ahead := route.ahead(meeting)
		assignedAhead := slices.ContainsFunc(w.setters[word], func(step int) bool { return ahead[step] })
		if !assignedAhead && w.unrefuted(n, n.In, phi, values) {
			return phi
		}
	}
	return w.byBranch(n, values)
}

// maxAlike is how deep fit looks into terms that differ only in their parts.
const maxAlike = 4

// fit returns a term over a node's Phis that has the given values, or term.Unknown. An unknown value fits anything.
func (w *walker) fit(n *outline.Node, in []*outline.Stretch, values []term.ID, size int64, depth int) term.ID {
	p := w.Pool
	if allEqual(values) {
		return values[0]
	}
	if exact := w.fitting(n, in, values, size); len(exact) > 0 {
		return exact[0]
	}
	if slices.Contains(values, term.Unknown) || depth == 0 {
		return term.Unknown
	}
	for _, phi := range w.Phis(w.Block(n)) {
		if offset := w.offsetFrom(n, in, phi, values, size); offset != term.Unknown {
			return p.Low(p.Add(phi, offset), size)
		}
	}
	first := p.At(values[0])
	if len(first.Args) == 0 || slices.ContainsFunc(values, func(v term.ID) bool {
		t := p.At(v)
		return t.Op != first.Op || t.K != first.K || len(t.Args) != len(first.Args) || !slices.Equal(t.Coefs, first.Coefs)
	}) {
		return term.Unknown
	}
	args := make([]term.ID, len(first.Args))
	for k := range args {
		parts := make([]term.ID, len(values))
		for i, v := range values {
			parts[i] = p.At(v).Args[k]
		}
		if args[k] = w.fit(n, in, parts, 8, depth-1); args[k] == term.Unknown {
			return term.Unknown
		}
	}
	return p.With(values[0], args)
}

// fitting returns the Phis of a node that have the given values.
func (w *walker) fitting(n *outline.Node, in []*outline.Stretch, values []term.ID, size int64) (phis []term.ID) {
	w.work.spend(len(w.Phis(w.Block(n))) / 4)
next:
	for _, phi := range w.Phis(w.Block(n)) {
		for i, s := range in {
			if values[i] != term.Unknown && !w.same(w.Pool.Low(w.Input(phi, w.Block(n), s.Pred), size), values[i]) {
				continue next
			}
		}
		phis = append(phis, w.Pool.Low(phi, size))
	}
	return phis
}

// same reports whether the machine's term is one of the source.
func (w *walker) same(machine, source term.ID) bool {
	return machine == source || w.Pool.Unmask(machine) == w.Pool.Unmask(source)
}

// offsetFrom returns the constant by which the values differ from a Phi's, or term.Unknown.
func (w *walker) offsetFrom(n *outline.Node, in []*outline.Stretch, phi term.ID, values []term.ID, size int64) term.ID {
	p, offsets := w.Pool, make([]term.ID, len(in))
	for i, s := range in {
		offsets[i] = p.Low(p.Sub(values[i], w.Input(phi, w.Block(n), s.Pred)), size)
		if _, constant := p.Constant(offsets[i]); !constant || offsets[i] != offsets[0] {
			return term.Unknown
		}
	}
	return offsets[0]
}

// entering returns what a term over a node's Phis is when the node is entered by a stretch.
func (w *walker) entering(n *outline.Node, s *outline.Stretch, x term.ID) term.ID {
	return w.Pool.Rewrite(x, func(part term.ID) (term.ID, bool) {
		t := w.Pool.At(part)
		if block, _ := term.Unpair(t.K); t.Op != term.Phi || int32(block) != w.Block(n) {
			return part, false
		}
		return w.Input(part, w.Block(n), s.Pred), true
	})
}

// byBranch selects among values by the conditions of the branches that lead to a join.
func (w *walker) byBranch(n *outline.Node, values []term.ID) term.ID {
	const maxWays = 6
	if len(values) > maxWays || slices.Contains(values, term.Unknown) {
		return term.Unknown
	}
	conditions := make([]term.ID, len(values))
	for i, s := range n.In {
		conditions[i] = w.pathCondition(s, w.Graph.Blocks[w.Block(n)].Dominator)
	}
	// One way needs no condition, being what is left.
	rest := max(slices.Index(conditions, term.Unknown), 0)
	value := values[rest]
	for i := range values {
		if values[i] != values[rest] {
			value = w.Pool.Select(conditions[i], values[i], value)
		}
	}
	return value
}

// pathCondition returns the truth value of going from the end of a block to a stretch, if one path does.
func (w *walker) pathCondition(s *outline.Stretch, from int32) term.ID {
	truth := w.Pool.Const(1)
	for range maxFacts {
		if s.From.Kind == outline.Branches {
			// An inner condition has no value unless the outer ones hold, so it is selected and not combined.
			if truth = w.Pool.Select(w.Condition(s), truth, w.Pool.Const(0)); w.Block(s.From) == from {
				return truth
			}
		}
		if !s.From.TakesInst() {
			break
		}
		s = s.From.In[0]
	}
	return term.Unknown
}
