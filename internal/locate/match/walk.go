package match

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// A thread is the source's state on one stretch of code.
type thread struct {
	at    place
	words Words
	test  term.ID // the truth value of the step that it is within
	ledger
	// blind says that a silent node has changed memory, at a time that the source does not tell.
	blind bool
	// misread says that it has gone against a test, so a branch may be placed at one that never
	// ran. No test is believed until a call, a store or a return shows where the source is.
	misread bool
	// settled are the words that a lost thread still knows, since nothing can assign them again.
	settled map[*steps.Word]term.ID
}

func (t *thread) clone() *thread {
	c := *t
	c.words, c.debts, c.covered = slices.Clone(t.words), slices.Clone(t.debts), slices.Clip(t.covered)
	c.doubts, c.merged = slices.Clone(t.doubts), slices.Clip(t.merged)
	return &c
}

// A walker goes through the outline, and runs the source alongside.
type walker struct {
	*alignment
	*Result
	hurried bool // the passes are used up

	threads     map[*outline.Stretch]*thread // as each stretch is entered
	headers     map[*outline.Node]Words
	visited     []*Visit                // in order
	misplaced   map[*outline.Node]place // branches and stores, with where they should be
	anyLost     bool
	firstMemory term.ID

	refuted, likely map[guess]bool
	returned        map[guess]bool // the Phis that a round was seen to leave a word's value in
	tries           map[guess]int  // by header and word
	names           map[*steps.Word][]term.ID
	setters         map[*steps.Word][]int
	strays          map[*outline.Stretch]bool
	// grown are the results of growslice, which only the path that calls it has.
	grown map[*steps.Word]bool
}

func newWalker(a *alignment) *walker {
	w := &walker{
		alignment: a, firstMemory: a.Entry()[machine.MemoryPlace],
		refuted: map[guess]bool{}, likely: map[guess]bool{}, returned: map[guess]bool{}, tries: map[guess]int{},
		names: map[*steps.Word][]term.ID{}, setters: map[*steps.Word][]int{}, grown: map[*steps.Word]bool{},
		strays: map[*outline.Stretch]bool{},
	}
	for n := range a.Steps {
		for _, set := range a.Steps[n].Sets {
			w.setters[set.Word] = append(w.setters[set.Word], n)
		}
		for _, r := range a.Steps[n].Results {
			w.setters[r.Word] = append(w.setters[r.Word], n)
			w.grown[r.Word] = a.Steps[n].Helper.Prefix == steps.Grow
		}
	}
	return w
}

func (w *walker) walk() {
	w.Result = &Result{
		Visits: map[*steps.Mark][]*Visit{}, InStretch: map[*outline.Stretch][]*Visit{}, Spoilt: map[*steps.Mark]bool{},
		At: make([]Moment, len(w.Nodes)), ReturnLines: map[*outline.Node]int{},
		Heads: map[*outline.Node]int{}, Pointers: map[term.ID]bool{},
	}
	w.threads, w.headers, w.anyLost = map[*outline.Stretch]*thread{}, map[*outline.Node]Words{}, false
	w.visited, w.misplaced = nil, map[*outline.Node]place{}
	for _, n := range w.Nodes {
		t := w.enter(n)
		w.work.spend(len(n.Out) * len(t.words) / 16)
		for i, s := range n.Out {
			if w.threads[s] = t; i > 0 {
				w.threads[s] = t.clone()
			}
		}
	}
}

// enter returns the thread that leaves a node.
func (w *walker) enter(n *outline.Node) *thread {
	switch p := w.places[n.Index]; {
	case n.Kind == outline.Enters:
		return w.start()
	case p == lost:
		return w.lose(n.Forward())
	case n.Kind == outline.Joins:
		return w.join(n)
	case n.Kind == outline.Loops:
		return w.enterLoop(n)
	case p == silent:
		t := w.threads[n.In[0]]
		if t.at != lost && n.Kind != outline.Branches {
			t.blind = t.blind || !w.inFrame(n)
			w.store(t, n)
		}
		return t
	}
	t := w.arrive(n.In[0])
	t.misread = t.misread && n.Kind == outline.Branches
	s := &w.Steps[t.at.step()]
	if n.Kind == outline.Stores {
		w.At[n.Index] = w.moment(t, s, n.In[0])
		w.store(t, n)
		return t
	}
	t.ahead = 0
	t.settle(s.Unit)
	w.At[n.Index] = w.moment(t, s, n.In[0])
	if n.Kind == outline.Calls {
		w.call(t, s, n.Inst)
	} else if n.Kind == outline.Returns && w.blurred[t.at.step()] == 0 {
		w.ReturnLines[n] = s.ReturnLine
	}
	return t
}

func (w *walker) start() *thread {
	t := &thread{at: within(0), words: make(Words, w.Words)}
	entry, lossy := w.Entry(), w.ResumesWithoutArguments() != 0
	for _, r := range w.Steps[0].Results {
		if !lossy || r.Piece.Kind == gobin.InFrame || r.Piece.Reg == w.Binary.CPU.Context {
			w.set(t, r.Word, w.Read(entry, r.Piece))
		}
	}
	return t
}

func (w *walker) set(t *thread, word *steps.Word, value term.ID) {
	if t.words[word.Index] = value; word.Pointer {
		w.Pointers[value] = true
	}
}

// call names the results of a call, which the ABI places.
func (w *walker) call(t *thread, s *steps.Step, inst int) {
	if name := w.Helper(inst); name != "" && !onlyMakes(name) {
		w.forgive(t, s.Unit, inst)
	}
	t.credit, t.covered = 0, nil
	if !w.yieldsResults(s, inst) || w.blurred[t.at.step()] == allBlurred || len(s.Results) == 0 {
		return
	}
	after := w.After(inst)
	for _, r := range s.Results {
		piece := r.Piece
		piece.Offset -= int64(w.SP[inst]) + w.Binary.CPU.Pushed
		w.set(t, r.Word, w.Read(after, piece))
	}
}

// arrive runs a stretch's thread to the place of the node at its end.
func (w *walker) arrive(s *outline.Stretch) *thread {
	t, goal := w.threads[s], w.places[s.To.Index]
	if t.at != lost {
		if r := w.routeTo(s.To, t.at); r != nil {
			return w.run(r, s, r.stop(0, goal))
		}
		t = w.lose([]*outline.Stretch{s})
	}
	// The source is found again. What ran just before is not known.
	for step := range w.Steps {
		if mark := w.Steps[step].Mark; mark != nil {
			_, leads := w.reach(before(step))[goal.step()]
			w.Spoilt[mark] = w.Spoilt[mark] || leads
		}
	}
	found := &thread{at: goal, words: make(Words, w.Words)}
	for word := w.Steps[goal.step()].Live; word != nil; word = word.Below {
		found.words[word.Index] = t.settled[word]
	}
	return found
}

// lose gives up on where the source is after some stretches.
func (w *walker) lose(stretches []*outline.Stretch) *thread {
	w.anyLost = true
	var settled map[*steps.Word]term.ID
	for i, s := range stretches {
		t := w.threads[s]
		known := t.settled
		if t.at != lost {
			known = map[*steps.Word]term.ID{}
			for word := w.Steps[t.at.step()].Live; word != nil; word = word.Below {
				if setters := w.setters[word]; len(setters) == 1 && setters[0] < t.at.step() {
					known[word] = t.words[word.Index]
				}
			}
			for _, mark := range w.marksNear(t.at) {
				w.Spoilt[mark] = true
			}
		}
		common := map[*steps.Word]term.ID{}
		for word, value := range known {
			if i == 0 || settled[word] == value {
				common[word] = value
			}
		}
		settled = common
	}
	return &thread{at: lost, settled: settled}
}

// finish spoils the marks that may be in code that was not followed.
func (w *walker) finish() {
	for n := range w.Steps {
		s := &w.Steps[n]
		if s.Mark != nil && (w.blurred[n] == allBlurred || w.anyLost && len(w.Visits[s.Mark]) == 0 && len(s.Next) > 0) {
			w.Spoilt[s.Mark] = true
		}
	}
}

// moment copies the words that exist at a step of a stretch.
func (w *walker) moment(t *thread, s *steps.Step, in *outline.Stretch) Moment {
	m := Moment{Step: s, Behind: w.behind(t, in)}
	toHeap := func(d debt) bool { return d.home == nil && !isStatic(w.Pool, d.address) }
	m.OnlyStatic = t.ahead <= 0 && !t.blind && !slices.ContainsFunc(t.debts, toHeap) && !w.overwritesDoubt(t, in)
	if s.Live != nil {
		w.work.spend(s.Live.Index / 16)
		m.Words = slices.Clone(t.words[:s.Live.Index+1])
	}
	for _, d := range t.debts {
		if d.home != nil && d.home.Address.Index < len(m.Words) {
			m.Words[d.home.Address.Index] = term.Unknown
		}
	}
	return m
}

// memory returns the versions that memory has in a stretch. They differ only in
// parts of the frame that no variable has.
func (w *walker) memory(s *outline.Stretch) (versions []term.ID) {
	switch {
	case s.From.TakesInst():
		versions = append(versions, w.After(s.From.Inst)[machine.MemoryPlace])
	case s.From.Kind == outline.Enters:
		versions = append(versions, w.firstMemory)
	default:
		versions = append(versions, w.AtStart(w.Block(s.From))[machine.MemoryPlace])
	}
	for _, inst := range s.Insts {
		if w.Effects[inst].Stray {
			versions = append(versions, w.After(inst)[machine.MemoryPlace])
		}
	}
	return versions
}
