package match

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// decide goes on from a test. If both ways are possible it takes both, and returns where they meet.
func (r *runner) decide(t *thread, at stop, guard term.ID) stop {
	p, s := r.Pool, &r.Steps[at.step()]
	ways := [2]stop{r.route.follow(at, s.Next[0]), r.route.follow(at, s.Next[1])}
	truth := r.given(t.test, at)
	if t.misread && !slices.Contains(ways[:], nowhere) {
		truth = term.Unknown
	}
	k, decided := p.Constant(truth)
	if way := 1 - k&1; decided && ways[way] != nowhere {
		return r.cross(at, s.Next[way])
	}
	if closed := slices.Index(ways[:], nowhere); closed >= 0 {
		// A test that is decided the other way leaves this stretch dead, or shows that we have misread it.
		if decided || s.Can != 0 && !s.Retest && at.place != r.places[r.stretch.From.Index] {
			r.assume(t, s.Next[closed])
			r.assumed.tests = append(r.assumed.tests, passedTest{at.place, t.test})
			r.assumed.contradicted = r.assumed.contradicted || decided || r.wentBothWays(at.place)
		}
		return r.cross(at, s.Next[1-closed])
	}
	meeting, other := r.route.postDominator(at), t.clone()
	r.work.spend(len(t.words) / 16)
	r.advance(t, r.cross(at, s.Next[0]), meeting, p.Binary(term.And, guard, truth))
	r.advance(other, r.cross(at, s.Next[1]), meeting, p.Binary(term.And, guard, p.Not(truth)))
	for word := r.Steps[meeting.step()].Live; word != nil; word = word.Below {
		if yes, no := t.words[word.Index], other.words[word.Index]; yes != no {
			r.set(t, word, r.agreed(word, p.Select(truth, yes, no), s))
		}
	}
	t.test = p.Select(truth, t.test, other.test)
	t.absorb(other.ledger)
	return meeting
}

// wentBothWays reports whether both ways of a test's own branch lead to the stretch, past only silent nodes.
func (r *runner) wentBothWays(test place) bool {
	ways, seen := map[*outline.Node]int{}, map[*outline.Node]bool{}
	for work := []*outline.Stretch{r.stretch}; len(work) > 0; work = work[1:] {
		r.work.spend(1)
		switch n := work[0].From; {
		case n.Kind == outline.Branches && r.places[n.Index] == test:
			if ways[n]++; ways[n] == len(n.Out) {
				return true
			}
		case r.places[n.Index] == silent && !seen[n]:
			seen[n], work = true, append(work, n.In...)
		}
	}
	return false
}

// maxFacts is how many of the branches that led to a stretch are consulted.
const maxFacts = 32

// given simplifies a test's truth value by the branches that led to the stretch.
func (r *runner) given(truth term.ID, at stop) term.ID {
	step, own := &r.Steps[at.step()], r.leavesTest(r.stretch, at.place)
	if truth == term.Unknown {
		if own && step.Compares != steps.Other {
			return r.byEquality(step, r.stretch)
		}
		return truth
	}
	s := r.stretch
	for range maxFacts {
		truth = r.Pool.Given(r.Condition(s), truth)
		if len(s.From.In) != 1 || s.From.Kind == outline.Loops {
			break
		}
		s = s.From.In[0]
	}
	// The branch that is this very test may spell it in another way.
	if _, decided := r.Pool.Constant(truth); own && step.IsPlainTest() && !decided && r.Condition(r.stretch) != term.Unknown {
		if samples := r.Pool.Compare(truth, r.Condition(r.stretch)); samples.Varied && min(samples.Same, samples.Different) == 0 {
			return r.Pool.Bool(samples.Different == 0)
		}
	}
	return truth
}

// leavesTest reports whether a stretch starts at a branch that surely belongs to the test at a place.
func (w *walker) leavesTest(s *outline.Stretch, test place) bool {
	return s.From.Kind == outline.Branches && test == w.places[s.From.Index] && !w.unsure[s.From]
}

// pastComparison returns where a stretch's thread is, or where it goes next if its
// branch ends a comparison. Threads that met inside one would forget how it came out.
func (w *walker) pastComparison(route *route, s *outline.Stretch) stop {
	at := route.stop(0, w.threads[s].at)
	step := &w.Steps[at.step()]
	if step.Compares == steps.Other || at.lap == lastLap || !w.leavesTest(s, at.place) || w.threads[s].test != term.Unknown {
		return at
	}
	if k, decided := w.Pool.Constant(w.byEquality(step, s)); decided {
		if next := route.follow(at, step.Next[1-k&1]); next != nowhere {
			return next
		}
	}
	return at
}

// byEquality decides a comparison of strings or interfaces by the last of its
// branches. They are unequal once two parts differ or the runtime says so, and otherwise equal.
func (w *walker) byEquality(step *steps.Step, stretch *outline.Stretch) term.ID {
	p, zero := w.Pool, true
	t := p.At(w.Condition(stretch))
	if t.Op == term.Xor {
		t, zero = p.At(t.Args[0]), false
	}
	if t.Op != term.IsZero {
		return term.Unknown
	}
	if t = p.At(t.Args[0]); t.Op == term.Low {
		t = p.At(t.Args[0])
	}
	equal := zero
	switch inst, _ := term.Unpair(t.K); {
	case t.Op == term.Made && strings.Contains(w.Helper(inst), "eq"):
		equal = !zero
	case t.Op != term.Sum:
		return term.Unknown
	}
	if equal && slices.ContainsFunc(stretch.Insts, func(inst int) bool { return w.Insts[inst].Selects }) {
		return term.Unknown // the last parts may be compared without a branch
	}
	return p.Bool(equal == (step.Compares == steps.Equal))
}

// An assumption is made at a test that has to go one way, for no reason that we
// can see. Nearly always the compiler has proved it.
type assumption struct {
	words        Words
	visits       int
	abandoned    []int
	tests        []passedTest
	contradicted bool
}

type passedTest struct {
	place
	truth term.ID
}

// checkPlace notes if the branch that ends the stretch computes a test that was passed on the way, and not its own.
// In a && b || c the compiler may have proved the first or the last, and the lines do not tell which.
func (r *runner) checkPlace(t *thread) {
	branch := r.stretch.To
	if branch.Kind != outline.Branches || t.at != r.places[branch.Index] {
		return
	}
	if r.retestsInstead(t) {
		r.misplaced[branch] = silent
	}
	if r.assumed == nil {
		return
	}
	computes := func(truth term.ID) bool {
		taken := r.Effects[branch.Inst].Taken
		if truth == term.Unknown || taken == term.Unknown {
			return false
		}
		samples := r.Pool.Compare(truth, taken)
		return samples.Varied && min(samples.Same, samples.Different) == 0
	}
	i := slices.IndexFunc(r.assumed.tests, func(passed passedTest) bool { return computes(passed.truth) })
	if i >= 0 && !computes(t.test) && slices.Contains(r.candidates(branch), r.assumed.tests[i].place) {
		r.misplaced[branch] = r.assumed.tests[i].place
	}
}

// retestsInstead reports whether the branch that ends the stretch tests an outcome
// that paths have just merged, while its step's test is known and has no part in that.
func (r *runner) retestsInstead(t *thread) bool {
	step, join := &r.Steps[t.at.step()], r.stretch.From
	if !step.IsPlainTest() || step.Retest || join.Kind != outline.Joins || t.test == term.Unknown {
		return false
	}
	merged := func(leaf term.ID) bool {
		block, _ := term.Unpair(r.Pool.At(leaf).K)
		return r.Pool.At(leaf).Op == term.Phi && int32(block) == r.Block(join)
	}
	return r.testsPhi(r.stretch.To) && r.anyOrigin(r.Effects[r.stretch.To.Inst].Taken, merged) && !r.anyOrigin(t.test, merged)
}

func (r *runner) assume(t *thread, abandoned int) {
	if r.assumed == nil {
		r.assumed = &assumption{words: slices.Clone(t.words), visits: len(r.visits)}
	}
	r.assumed.abandoned = append(r.assumed.abandoned, abandoned)
}

// mayBeFused reports whether the branch that ends the stretch may test more
// than its own step does, as when a <= x && x < b becomes x-a < b-a.
func (r *runner) mayBeFused(t *thread) bool {
	if r.stretch.To.Kind != outline.Branches {
		return false
	}
	p, taken := r.Pool, r.Effects[r.stretch.To.Inst].Taken
	if taken != term.Unknown && (taken == t.test || taken == p.Not(t.test)) {
		return false
	}
	fused := taken == term.Unknown
	p.Visit(taken, func(part term.ID) bool {
		op := p.At(part).Op
		fused = fused || op == term.Below || op == term.Or
		return op.Computable()
	})
	return fused
}

// retract undoes what followed from an assumption, on either of its ways.
func (r *runner) retract(t *thread) {
	for _, v := range r.visits[r.assumed.visits:] {
		r.Spoilt[v.Step.Mark] = true
	}
	for word := r.Steps[t.at.step()].Live; word != nil; word = word.Below {
		if t.words[word.Index] != r.assumed.words[word.Index] && word.Assignments > 1 {
			t.words[word.Index] = term.Unknown
		}
	}
	later := r.reach(t.at)
	for _, abandoned := range r.assumed.abandoned {
		for step := range r.reach(before(abandoned)) {
			if _, seen := later[step]; seen {
				continue
			}
			if mark := r.Steps[step].Mark; mark != nil {
				r.Spoilt[mark] = true
			}
			for _, set := range r.Steps[step].Sets {
				if set.Word.Assignments > 1 {
					t.words[set.Word.Index] = term.Unknown
				}
			}
		}
	}
}
