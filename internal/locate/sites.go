package locate

import (
	"cmp"
	"maps"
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
		for _, site := range more {
			f.improve(site)
			f.keepApart(site, sites)
		}
		sites = append(sites, more...)
	}
	return sites, nil
}

// keepApart moves a site past those of earlier runs of its line in the same
// stretch, if it can. Traps on one instruction fire in no promised order.
func (f *function) keepApart(s *Site, others []*Site) {
	v := f.matched.Visits[f.program.Steps[s.step].Mark][s.visit]
	for _, other := range others {
		after := slices.Index(v.Stretch.Insts, other.inst)
		if s.onBranch || after < slices.Index(v.Stretch.Insts, s.inst) {
			continue
		}
		for _, inst := range f.windowOf(v) {
			if slices.Index(v.Stretch.Insts, inst) > after && f.canTest(v.Guard, inst) {
				s.inst, s.PC = inst, f.Insts[inst].PC
				break
			}
		}
	}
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
	for _, inst := range f.windowOf(v) {
		if f.canTest(v.Guard, inst) {
			return inst, false, true
		}
	}
	return v.Stretch.From.Inst, true, f.canUseBranch(v)
}

func (f *function) canUseBranch(v *match.Visit) bool {
	branch, guard := v.Stretch.From.Inst, f.guardOnBranch(v)
	usable := guard != term.Unknown && f.canTrap(branch) && !slices.ContainsFunc(v.Stretch.Insts, f.MayFault)
	return usable && f.canTest(guard, branch)
}

// windowOf is window for a visit, whose steps tell on which side of it an instruction is.
func (f *function) windowOf(v *match.Visit) []int {
	covered := func(list []*steps.Step, inst int) bool {
		at := f.program.PositionOf(f.Body, inst)
		return slices.ContainsFunc(list, func(s *steps.Step) bool { return s.Covers(at) })
	}
	return f.window(v.Stretch, func(fault int) side {
		for i := range f.Frames(fault) {
			switch before, after := covered(v.Before, i), covered(v.After, i); {
			case before && after:
				return either
			case before:
				return earlier
			case after:
				return later
			}
		}
		return either
	})
}

// side says whether an instruction is for what comes before a point in the source, or after.
type side uint8

const (
	either side = iota
	earlier
	later
)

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
// point, and no later than what may panic after it.
func (f *function) window(s *outline.Stretch, sideOf func(fault int) side) []int {
	from, to := 0, len(s.Insts)
	for i, inst := range s.Insts {
		if !f.MayFault(inst) {
			continue
		}
		// The node at the end of the stretch belongs to a step after the point.
		if where := sideOf(inst); where == earlier && (inst != s.To.Inst || !s.To.TakesInst()) {
			from = i + 1
		} else if where == later {
			to = min(to, i+1)
		}
	}
	// Where the compiler has reordered the two, the earlier line's panic decides.
	if to <= from {
		to = len(s.Insts)
	}
	window := slices.DeleteFunc(slices.Clone(s.Insts[from:to]), func(inst int) bool { return !f.canTrap(inst) })
	stepped := slices.DeleteFunc(slices.Clone(window), func(inst int) bool { return f.Insts[inst].Emulated })
	return append(slices.DeleteFunc(window, func(inst int) bool { return !f.Insts[inst].Emulated }), stepped...)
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
	for step := range f.program.Steps {
		mark := f.program.Steps[step].Mark
		if mark == nil {
			continue
		}
		more, ok := l.sitesOfMark(f, step)
		if !ok {
			unseen = append(unseen, Unseen{mark.Nodes[0], mark.Line})
		}
		sites = append(sites, more...)
	}
	lost, order := f.keepInOrder(sites), map[*Site]int{}
	for _, step := range slices.Sorted(maps.Keys(lost)) {
		mark := f.program.Steps[step].Mark
		unseen = append(unseen, Unseen{mark.Nodes[0], mark.Line})
	}
	sites = slices.DeleteFunc(sites, func(s *Site) bool { return lost[s.step] })
	for _, s := range sites {
		v := f.visitAt(s)
		if order[s] = slices.Index(f.matched.InStretch[v.Stretch], v); s.onBranch {
			order[s] += len(f.program.Steps)
		}
	}
	slices.SortStableFunc(sites, func(a, b *Site) int { return cmp.Or(cmp.Compare(a.PC, b.PC), cmp.Compare(order[a], order[b])) })
	return sites, unseen, nil
}
