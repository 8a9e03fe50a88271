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
			other.settle(0)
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
		w.Heads[n], t.at = t.at.step(), within(t.at.step())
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

// maxTries is how many guesses at one word may fail.
const maxTries = 4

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
	spent := w.hurried || w.tries[guess{header: n, word: word}] >= maxTries
	if value := first(unchanged); len(setters) == 0 && value != term.Unknown || spent {
		return value
	}
	var list []term.ID
	if len(setters) == 1 && known {
		list = w.counters(n, in, word, values, &w.Steps[setters[0]])
	}
	if phi := w.namedPhi(n, word); phi != term.Unknown && w.unrefuted(n, in, phi, values) {
		list = append(list, phi)
	}
	var nameless []term.ID
	if known {
		for _, phi := range w.fitting(n, in, values, word.Size) {
			if w.strideOf(n, phi, word.Size) != 0 {
				continue // it is another's counter
			} else if slices.Contains(w.named(word), phi) || w.returned[guess{n, word, phi}] {
				list = append(list, phi)
			} else if len(word.Spans) == 0 {
				nameless = append(nameless, phi)
			}
		}
	}
	for _, value := range list {
		w.likely[guess{n, word, value}] = true
	}
	return first(slices.Concat(list, []term.ID{unchanged}, nameless)...)
}

// strideOf returns the constant that every round adds to a Phi, or 0.
func (w *walker) strideOf(n *outline.Node, phi term.ID, size int64) (stride int64) {
	for _, s := range n.In {
		if !s.Back {
			continue
		}
		k, ok := w.Pool.Constant(w.Pool.Extend(w.Pool.Sub(w.entering(n, s, phi), phi), size))
		if !ok || stride != 0 && k != stride {
			return 0
		}
		stride = k
	}
	return stride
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
	for _, phi := range w.Phis(w.Block(n)) {
		own := w.strideOf(n, phi, word.Size)
		if own == 0 || stride%own != 0 {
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

// A failure is a guess that did not hold in a pass.
type failure struct {
	guess
	// blame is higher the likelier the guess is to be wrong itself, and not to have been spoilt by another.
	blame int
}

// checkLoops runs the stretches that close loops, and reports whether every
// guess has held. If not, it refutes those that are most to blame.
func (w *walker) checkLoops() bool {
	var failures []failure
	most := 0
	for _, n := range w.Nodes {
		for _, s := range n.In {
			if s.Back && w.places[n.Index] == lost {
				w.lose([]*outline.Stretch{s})
			} else if s.Back {
				failures = append(failures, w.checkRound(n, s)...)
			}
		}
	}
	for _, f := range failures {
		most = max(most, f.blame)
	}
	for _, f := range failures {
		if (f.blame == most || w.hurried) && !w.refuted[f.guess] {
			w.refuted[f.guess] = true
			w.tries[guess{header: f.header, word: f.word}]++
		}
	}
	w.finish()
	return len(failures) == 0
}

func (w *walker) checkRound(n *outline.Node, back *outline.Stretch) (failures []failure) {
	t := w.arrive(back)
	if !t.at.begun() {
		t.settle(0)
	}
	for word := w.Steps[t.at.step()].Live; word != nil; word = word.Below {
		guessed, got := w.headers[n][word.Index], t.words[word.Index]
		if guessed == term.Unknown || got != term.Unknown && w.same(w.entering(n, back, guessed), got) {
			continue
		}
		if guessed == w.namedPhi(n, word) && w.unrefuted(n, []*outline.Stretch{back}, guessed, []term.ID{got}) {
			continue
		}
		if got != term.Unknown && got != guessed {
			for _, phi := range w.fitting(n, []*outline.Stretch{back}, []term.ID{got}, word.Size) {
				w.returned[guess{n, word, phi}] = true
			}
		}
		f := failure{guess: guess{n, word, guessed}}
		if !w.likely[f.guess] && len(w.settersIn(w.places[n.Index], word)) > 0 {
			f.blame = 2
		} else if got != term.Unknown {
			f.blame = 1
		}
		failures = append(failures, f)
	}
	return failures
}
