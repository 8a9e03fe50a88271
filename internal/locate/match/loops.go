package match

import (
	"slices"

	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// A guess says what a word holds at the start of every round of a loop.
//
// It is proven by induction. In
//
//	for i := 1; i < n; i++ { sum += i }
//
// we guess that i is a Phi whose input from before the loop is 1, and run the
// body. If i comes back as that Phi's input from the back edge, and every other
// guess holds likewise, all are true. One that fails is refuted, and the
// function is walked again with the next.
type guess struct {
	header *outline.Node
	word   *steps.Word
	value  term.ID
}

// enterLoop returns the thread with which every round starts.
func (w *walker) enterLoop(n *outline.Node) *thread {
	in := n.Forward()
	var threads []*thread
	for _, s := range in {
		threads = append(threads, w.arrive(s))
	}
	t, values := threads[0], make([]term.ID, len(in))
	s := &w.Steps[t.at.step()]
	for _, other := range threads {
		if !t.at.begun() {
			w.settle(other, 0)
		}
	}
	for word := s.Live; word != nil; word = word.Below {
		for i, other := range threads {
			values[i] = other.words[word.Index]
		}
		w.set(t, word, w.guess(n, in, word, values))
	}
	w.headers[n] = slices.Clone(t.words)
	if s.Head {
		t.at = within(t.at.step())
	}
	return t
}

// settersIn returns the steps that assign a word in the innermost loop of the source around a place.
func (w *walker) settersIn(at place, word *steps.Word) []int {
	if at.begun() {
		return nil // the loop is hidden in one step
	}
	head := at.step()
	for head > 0 && (!w.Steps[head].Head || w.Steps[head].LoopEnd < at.step()) {
		head--
	}
	return slices.DeleteFunc(slices.Clone(w.setters[word]), func(step int) bool { return step < head || step > w.Steps[head].LoopEnd })
}

// guess returns the likeliest value for a word that is not refuted.
func (w *walker) guess(n *outline.Node, in []*outline.Stretch, word *steps.Word, values []term.ID) term.ID {
	setters := w.settersIn(w.places[n.Index], word)
	known := !slices.Contains(values, term.Unknown)
	unchanged := term.Unknown
	if known && allEqual(values) {
		unchanged = values[0]
	}
	first := func(list ...term.ID) term.ID {
		for _, value := range list {
			if value != term.Unknown && !w.refuted[guess{n, word, value}] {
				return value
			}
		}
		return term.Unknown
	}
	if value := first(unchanged); len(setters) == 0 && value != term.Unknown || !w.guessing {
		return value
	}
	var list []term.ID
	if len(setters) == 1 && known {
		list = w.counters(n, in, word, values, &w.Steps[setters[0]])
	}
	if phi := w.namedPhi(n, word); phi != term.Unknown && w.unrefuted(n, in, phi, values) {
		list = append(list, phi)
	}
	if known {
		exact := w.fitting(n, in, values, word.Size)
		for _, phi := range exact {
			if slices.Contains(w.named(word), phi) {
				list = append(list, phi)
			}
		}
		if len(w.named(word)) == 0 {
			list = append(list, unchanged)
		}
		list = append(list, exact...)
	}
	return first(append(list, unchanged)...)
}

// counters returns terms for a word to which each round adds a constant. Any
// Phi that does so too will serve, even one that counts down.
func (w *walker) counters(n *outline.Node, in []*outline.Stretch, word *steps.Word, values []term.ID, s *steps.Step) (list []term.ID) {
	p := w.Pool
	i := slices.IndexFunc(s.Sets, func(set steps.Set) bool { return set.Word == word })
	if i < 0 {
		return nil
	}
	stride, ok := p.Constant(p.Extend(p.Sub(s.Sets[i].Value, p.Raw(term.Word, int64(word.Index))), word.Size))
	if !ok {
		return nil
	}
	back := n.In[slices.IndexFunc(n.In, func(s *outline.Stretch) bool { return s.Back })]
	for _, phi := range w.Phis(w.Block(n)) {
		own, ok := p.Constant(p.Extend(p.Sub(w.Input(phi, w.Block(n), back.Pred), phi), word.Size))
		if !ok || own == 0 || stride%own != 0 {
			continue
		}
		starts := make([]term.ID, len(in))
		for k, from := range in {
			starts[k] = p.Low(p.Sub(values[k], p.Scale(w.Input(phi, w.Block(n), from.Pred), stride/own)), word.Size)
		}
		if !allEqual(starts) {
			continue
		}
		if value := p.Low(p.Add(starts[0], p.Scale(phi, stride/own)), word.Size); value == p.Low(phi, word.Size) {
			list = slices.Insert(list, 0, value)
		} else {
			list = append(list, value)
		}
	}
	return list
}

// checkLoops runs the stretches that close loops, and reports whether every guess has held.
func (w *walker) checkLoops() bool {
	held := true
	for _, n := range w.Nodes {
		for _, s := range n.In {
			switch {
			case !s.Back:
			case w.places[n.Index] == lost:
				w.lose([]*outline.Stretch{s})
			case !w.checkRound(n, s):
				held = false
			}
		}
	}
	w.finish()
	return held
}

func (w *walker) checkRound(n *outline.Node, back *outline.Stretch) (held bool) {
	t := w.arrive(back)
	if !t.at.begun() {
		w.settle(t, 0)
	}
	held = true
	for word := w.Steps[t.at.step()].Live; word != nil; word = word.Below {
		guessed, got := w.headers[n][word.Index], t.words[word.Index]
		if guessed == term.Unknown || got != term.Unknown && got == w.entering(n, back, guessed) {
			continue
		}
		if guessed != w.namedPhi(n, word) || !w.unrefuted(n, []*outline.Stretch{back}, guessed, []term.ID{got}) {
			w.refuted[guess{n, word, guessed}], held = true, false
		}
	}
	return held
}
