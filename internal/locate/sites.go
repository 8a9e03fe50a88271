package locate

import (
	"cmp"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/match"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// marked returns the sites of the marks of a copy that are wanted.
func (l *Locator) marked(f *function, c steps.Copy, wanted func(*steps.Mark) bool) (sites []*Site, err error) {
	for step := range f.program.Steps {
		s := &f.program.Steps[step]
		if s.Mark == nil || s.Copy != c || !wanted(s.Mark) {
			continue
		}
		more, ok := l.sitesOfMark(f, step)
		if !ok {
			return nil, errMerged
		}
		sites = append(sites, more...)
	}
	return sites, nil
}

// sitesOfMark returns a site for each visit of a mark, or false if some run of it would have none.
func (l *Locator) sitesOfMark(f *function, step int) (sites []*Site, ok bool) {
	mark := f.program.Steps[step].Mark
	if f.matched.Spoilt[mark] {
		return nil, false
	}
	for i, v := range f.matched.Visits[mark] {
		inst, onBranch, ok := f.choose(v)
		if !ok {
			return nil, false
		}
		s := l.newSite(f.Body, mark.Nodes[0], mark.Line, inst)
		s.Entry, s.step, s.visit, s.onBranch = mark.Entry, step, i, onBranch
		sites = append(sites, s)
	}
	return sites, true
}

// choose picks the instruction for a visit. Where its stretch has none, the
// branch that leads there will do, under the guard that it goes that way.
func (f *function) choose(v *match.Visit) (inst int, onBranch, ok bool) {
	covered := func(list []*steps.Step, inst int) bool {
		at := f.program.PositionOf(f.Body, inst)
		return slices.ContainsFunc(list, func(s *steps.Step) bool { return s.Covers(at) })
	}
	window := f.window(v.Stretch, func(fault int) int {
		for i := range f.Frames(fault) {
			if before, after := covered(v.Before, i), covered(v.After, i); before != after {
				return map[bool]int{true: -1, false: +1}[before]
			} else if before {
				break
			}
		}
		return 0
	})
	for _, inst := range window {
		if f.canTest(v.Guard, inst) {
			return inst, false, true
		}
	}
	branch, guard := v.Stretch.From.Inst, f.guardOnBranch(v)
	usable := guard != term.Unknown && f.canTrap(branch) && !slices.ContainsFunc(v.Stretch.Insts, f.MayFault)
	return branch, true, usable && f.canTest(guard, branch)
}

// canTest reports whether a truth value can be worked out at an instruction, with no keeper.
func (f *function) canTest(guard term.ID, inst int) bool {
	if guard == f.Pool.Const(1) {
		return true
	}
	r, n := &reader{viewpoint: f.viewpoint(inst, false), Reading: &Reading{Pool: term.NewPool()}}, need{term: guard, size: 8}
	return r.can(n) && r.build(n, nil) != term.Unknown
}

func (f *function) guardOnBranch(v *match.Visit) term.ID {
	return f.Pool.Binary(term.And, f.Condition(v.Stretch), v.Guard)
}

// window returns the instructions of a stretch that can stand for a point in
// it, emulated ones first. A site must come after whatever may panic before the
// point, and no later than what may panic after it: side says which an instruction is, or 0.
func (f *function) window(s *outline.Stretch, side func(fault int) int) []int {
	from, to := 0, len(s.Insts)
	for i, inst := range s.Insts {
		if !f.MayFault(inst) {
			continue
		}
		// The node at the end of the stretch belongs to a step after the point.
		if where := side(inst); where < 0 && (inst != s.To.Inst || !s.To.TakesInst()) {
			from = i + 1
		} else if where > 0 {
			to = min(to, i+1)
		}
	}
	// Where the compiler has reordered the two, the earlier line's panic decides.
	if to <= from {
		to = len(s.Insts)
	}
	window := slices.DeleteFunc(slices.Clone(s.Insts[from:to]), func(inst int) bool { return !f.canTrap(inst) })
	cost := func(inst int) int { return map[bool]int{true: 0, false: 1}[f.Insts[inst].Emulated] }
	slices.SortStableFunc(window, func(a, b int) int { return cmp.Compare(cost(a), cost(b)) })
	return window
}

// canTrap reports whether an instruction can be a site: the kernel takes it, and the frame is whole there or not yet begun.
func (f *function) canTrap(inst int) bool {
	const prologue = 3
	whole := f.SP[inst] == f.frameSize && (f.frameSize == 0 || inst >= f.Checked+prologue || f.Binary.CPU.Pushed > 0)
	return !f.Insts[inst].Refused && f.Regular(inst) && (whole || inst == f.Checked)
}

// Unseen is a line of a copy that may run without passing a site.
type Unseen struct {
	Node int32
	Line int
}

// Sites returns those of all the lines of a compiled function, and of the calls
// that are inlined in it. Sites on one instruction are in the order in which
// their lines run. The error says why there is no source.
func (l *Locator) Sites(fn *gobin.Func) (sites []*Site, unseen []Unseen, err error) {
	f, err := l.function(fn)
	if err != nil {
		return nil, nil, err
	}
	if f.program == nil {
		return nil, nil, f.noSource
	}
	order := map[*Site]int{}
	for step := range f.program.Steps {
		mark := f.program.Steps[step].Mark
		if mark == nil {
			continue
		}
		more, ok := l.sitesOfMark(f, step)
		if !ok {
			unseen = append(unseen, Unseen{mark.Nodes[0], mark.Line})
		}
		for _, s := range more {
			v := f.matched.Visits[mark][s.visit]
			if order[s] = slices.Index(f.matched.InStretch[v.Stretch], v); s.onBranch {
				order[s] += len(f.program.Steps)
			}
		}
		sites = append(sites, more...)
	}
	slices.SortStableFunc(sites, func(a, b *Site) int { return cmp.Or(cmp.Compare(a.PC, b.PC), cmp.Compare(order[a], order[b])) })
	return sites, unseen, nil
}
