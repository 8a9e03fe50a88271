package match

import (
	"slices"

	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// A runner runs the steps that one stretch stands for.
type runner struct {
	*walker
	route    *route
	stretch  *outline.Stretch
	versions []term.ID // of memory, once they are needed

	trace  []*steps.Step
	visits []runVisit
	// assumed is set at the first test that had to go one way, for no reason that we can see.
	assumed *assumption
}

type runVisit struct {
	*Visit
	traced, lap int
}

// run takes a stretch's thread to a stop.
func (w *walker) run(route *route, s *outline.Stretch, to stop) *thread {
	t := w.threads[s]
	r := &runner{walker: w, route: route, stretch: s}
	if t.at.begun() {
		r.trace = append(r.trace, &w.Steps[t.at.step()])
	}
	r.advance(t, route.stop(0, t.at), to, w.Pool.Const(1))
	r.checkPlace(t)
	if r.assumed != nil && (r.assumed.contradicted || r.mayBeFused(t)) {
		r.retract(t)
		t.misread = t.misread || r.assumed.contradicted
	}
	for _, v := range r.visits {
		v.Before, v.After = r.trace[:v.traced], r.trace[v.traced:]
		w.Visits[v.Step.Mark], w.InStretch[s] = append(w.Visits[v.Step.Mark], v.Visit), append(w.InStretch[s], v.Visit)
	}
	t.blind = t.blind && s.To.Kind == outline.Joins
	return t
}

// advance runs steps from one stop to another, which every path passes.
func (r *runner) advance(t *thread, at, to stop, guard term.ID) {
	for at != to {
		r.work.spend(1)
		s := &r.Steps[at.step()]
		switch {
		case !at.begun():
			r.begin(t, at, guard)
			at = r.route.stop(at.lap, within(at.step()))
		case s.IsTest():
			at = r.decide(t, at, guard)
		default:
			at = r.cross(at, s.Next[0])
		}
	}
	t.at = to.place
}

// cross follows an edge. A loop that goes round where the code does not has become something else.
func (r *runner) cross(from stop, next int) stop {
	if head := &r.Steps[next]; next <= from.step() && !r.owners[next] && !r.leadsToHead(next) && r.stretch.To.Kind != outline.Loops {
		for _, s := range r.Steps[next : head.LoopEnd+1] {
			if s.Mark != nil {
				r.Spoilt[s.Mark] = true
			}
		}
	}
	return r.route.follow(from, next)
}

// begin applies a step, but for the results of its call.
func (r *runner) begin(t *thread, at stop, guard term.ID) {
	s := &r.Steps[at.step()]
	if s.Mark != nil {
		r.visit(t, at, guard)
		return
	}
	r.trace = append(r.trace, s)
	blurred := r.blurred[at.step()]
	reads := blurred == 0 && !t.blind && !r.behind(t, r.stretch)
	t.test = r.instantiate(t, s.Test, reads)
	values := make([]term.ID, len(s.Sets))
	for i, set := range s.Sets {
		if values[i] = r.instantiate(t, set.Value, reads); blurred == allBlurred {
			values[i] = term.Unknown
		} else if s.Can == steps.Anything {
			continue // it stands for any number of assignments
		} else if values[i] == term.Unknown {
			values[i] = r.witness(set.Word, at.step(), r.stretch)
		} else {
			values[i] = r.agreed(set.Word, values[i], s)
		}
	}
	for _, write := range s.Writes {
		address := r.instantiate(t, write.Address, reads)
		r.claim(address, within(at.step()))
		r.owe(t, s, write, address, r.instantiate(t, write.Value, reads))
	}
	for _, write := range s.Elements {
		t.doubts = append(t.doubts, debt{address: r.instantiate(t, write.Address, reads), size: write.Size, unit: s.Unit})
	}
	for i, set := range s.Sets {
		r.set(t, set.Word, values[i])
		t.release(set.Word)
	}
	for _, result := range s.Results {
		t.words[result.Word.Index] = term.Unknown
	}
	for _, fill := range s.Settles {
		if fill.Whole && blurred != allBlurred {
			t.words[fill.Var.Address.Index] = r.Pool.Frame(fill.Var.Home.Offset)
		}
	}
}

// claim moves a store that was placed too early to the step that writes its address.
// Otherwise the steps between, as of an inlined call, would read what it has yet to write.
func (r *runner) claim(address term.ID, at place) {
	writesThere := func(n *outline.Node) bool {
		return n.Kind == outline.Stores && slices.ContainsFunc(r.Effects[n.Inst].Writes, func(w machine.Access) bool { return w.Address == address })
	}
	store := r.stretch.From
	if address == term.Unknown || !writesThere(store) || writesThere(r.stretch.To) || !r.places[store.Index].isKnown() {
		return
	}
	assigns := slices.ContainsFunc(r.Steps[r.places[store.Index].step()].Writes, func(w steps.Write) bool { return !w.Fresh })
	if !assigns && slices.Contains(r.candidates(store), at) {
		r.misplaced[store] = at
	}
}

func (r *runner) visit(t *thread, at stop, guard term.ID) {
	s := &r.Steps[at.step()]
	if r.stretch.To.Kind != outline.Stores {
		t.abandonHomes(0)
	}
	t.credit, t.covered = 0, nil
	moment := r.moment(t, s, r.stretch)
	moment.Behind = moment.Behind || t.blind
	if guard == term.Unknown {
		r.Spoilt[s.Mark] = true
	}
	i := slices.IndexFunc(r.visits, func(v runVisit) bool { return v.Step == s })
	if i < 0 {
		r.visits = append(r.visits, runVisit{&Visit{Moment: moment, Stretch: r.stretch, Guard: guard}, len(r.trace), at.lap})
		r.visited = append(r.visited, r.visits[len(r.visits)-1].Visit)
		return
	}
	// Two ways lead here, as with a || b.
	v := r.visits[i]
	for k := range v.Words {
		v.Words[k] = r.Pool.Select(guard, moment.Words[k], v.Words[k])
	}
	v.Guard = r.Pool.Binary(term.Or, v.Guard, guard)
	v.Behind, v.OnlyStatic = v.Behind || moment.Behind, v.OnlyStatic && moment.OnlyStatic
	r.Spoilt[s.Mark] = r.Spoilt[s.Mark] || v.lap != at.lap
}

// instantiate puts a term of the source in terms of the machine.
func (r *runner) instantiate(t *thread, x term.ID, reads bool) term.ID {
	p := r.Pool
	return p.Rewrite(x, func(part term.ID) (term.ID, bool) {
		switch node := p.At(part); {
		case node.Op == term.Word:
			return t.words[node.K], true
		case node.Op != term.Deref:
			return part, false
		default:
			_, size := term.Unpair(node.K)
			addr := r.instantiate(t, node.Args[0], reads)
			if r.InClosure(addr) {
				return p.Load(addr, r.firstMemory, int64(size)), true
			} else if !reads {
				return term.Unknown, true
			}
			return r.load(t, addr, int64(size)), true
		}
	})
}

// load reads memory as it is in the stretch, in the version that the code itself reads if there are several.
func (r *runner) load(t *thread, addr term.ID, size int64) (value term.ID) {
	if addr == term.Unknown || t.owesAt(r.Pool, addr, size) {
		return term.Unknown
	}
	if r.versions == nil {
		r.versions = r.memory(r.stretch)
	}
	for _, version := range r.versions {
		if value = r.Pool.Load(addr, version, size); len(r.versions) > 1 && len(r.Makers(value)) > 0 {
			break
		}
	}
	return value
}
