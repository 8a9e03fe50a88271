package locate

import (
	"fmt"
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/locate/match"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// AtCall is At for the call that returns to an address, while it is in progress.
func (l *Locator) AtCall(returnPC uint64) ([]*Site, error) {
	fn := l.bin.FuncAt(returnPC - 1)
	if fn == nil {
		return nil, fmt.Errorf("%#x is not in Go code", returnPC)
	}
	insts, err := l.bin.Decode(fn)
	if err != nil {
		return nil, err
	}
	next, _ := arch.Search(insts, returnPC)
	if next == 0 || insts[next-1].Flow != arch.Call || insts[next-1].PC+uint64(insts[next-1].Len) != returnPC {
		return nil, fmt.Errorf("no call returns to %#x", returnPC)
	}
	return l.At(insts[next-1].PC, false)
}

// At returns a site for each call that is open at any instruction, innermost
// first, as Binary.Frames has them. Without registers, variables are read from
// the frame alone. Their Readings have no guard, and no keeper should be asked for.
func (l *Locator) At(pc uint64, registers bool) ([]*Site, error) {
	fn := l.bin.FuncAt(pc)
	if fn == nil {
		return nil, fmt.Errorf("%#x is not in Go code", pc)
	}
	f, err := l.function(fn)
	if err != nil {
		return nil, err
	}
	inst, ok := arch.Search(f.Insts, pc)
	if !ok || f.Before(inst) == nil {
		return nil, fmt.Errorf("%#x is not an instruction of the body of %s", pc, fn.Name)
	}
	source, frame := f.sourceAt(inst)
	return l.sitesAt(f, inst, registers, source, frame), nil
}

func (l *Locator) sitesAt(f *function, inst int, registers bool, source Site, frame *steps.Frame) (sites []*Site) {
	for i := range f.Frames(inst) {
		s := l.newSite(f.Body, f.Node[i], int(f.Line[i]), inst)
		s.suspended = !registers
		for depth, in := 0, frame; in != nil; depth, in = depth+1, in.Caller {
			if in.Copy == f.program.Copies[f.Node[i]] {
				s.step, s.visit, s.node, s.frame = source.step, source.visit, source.node, depth
			}
		}
		sites = append(sites, s)
	}
	return sites
}

// AtLine is At, with registers, for an instruction that stands for a line which may not be its own.
// If the line's site could be that instruction, the variables are as they are just before the line runs.
func (l *Locator) AtLine(pc uint64, line int) ([]*Site, error) {
	sites, err := l.At(pc, true)
	if err != nil || len(sites) == 0 {
		return sites, err
	}
	f, err := l.function(l.bin.FuncAt(pc))
	if err != nil || f.program == nil {
		return sites, err
	}
	inst := sites[0].inst
	for _, v := range f.matched.InStretch[f.StretchOf(inst)] {
		mark := v.Step.Mark
		if mark.Line != line || v.Guard != f.Pool.Const(1) || f.matched.Spoilt[mark] || !slices.Contains(f.windowOf(v), inst) {
			continue
		}
		source := Site{visit: slices.Index(f.matched.Visits[mark], v)}
		for f.program.Steps[source.step].Mark != mark {
			source.step++
		}
		return l.sitesAt(f, inst, true, source, v.Step.Frame), nil
	}
	return sites, nil
}

// sourceAt returns where the source is at an instruction, in a site's terms, or a nil frame.
func (f *function) sourceAt(inst int) (Site, *steps.Frame) {
	for check, raises := range f.Checks {
		if raises == inst {
			inst = check
		}
	}
	stretch := f.StretchOf(inst)
	if f.program == nil || stretch == nil || f.Resumes(inst) {
		return Site{}, nil
	}
	if at := f.matched.At[stretch.To.Index]; stretch.To.Inst == inst && at.Step != nil {
		// In a function of one line, a call of the runtime may pass for the prologue's, which has no variables yet.
		if at.Step == &f.program.Steps[0] {
			return Site{}, nil
		}
		return Site{node: stretch.To.Index}, at.Step.Frame
	}
	covers := func(s *steps.Step) bool { return s.Covers(f.program.PositionOf(f.Body, inst)) }
	for _, v := range slices.Backward(f.matched.InStretch[stretch]) {
		mark := v.Step.Mark
		if v.Guard == f.Pool.Const(1) && covers(v.Step) && slices.ContainsFunc(v.After, covers) && !f.matched.Spoilt[mark] {
			step := slices.IndexFunc(f.program.Steps, func(s steps.Step) bool { return s.Mark == mark })
			return Site{step: step, visit: slices.Index(f.matched.Visits[mark], v)}, v.Step.Frame
		}
	}
	if at := f.matched.At[stretch.From.Index]; at.Step != nil && covers(at.Step) && len(f.matched.InStretch[stretch]) == 0 {
		return Site{node: stretch.From.Index}, at.Step.Frame
	}
	return Site{}, nil
}

// moment returns the state of the source at a site, with its guard and its last variable, or false if that is not known.
func (f *function) moment(s *Site) (m match.Moment, guard term.ID, scope *steps.Var, ok bool) {
	guard = f.Pool.Const(1)
	switch {
	case s.step != 0:
		v := f.matched.Visits[f.program.Steps[s.step].Mark][s.visit]
		if m, guard = v.Moment, v.Guard; s.onBranch {
			guard = f.guardOnBranch(v)
		}
	case s.node != 0:
		// What the step itself assigns is under way.
		m = f.matched.At[s.node]
		m.Words = slices.Clone(m.Words)
		for _, set := range m.Step.Sets {
			m.Words[set.Word.Index] = term.Unknown
		}
		for _, write := range m.Step.Writes {
			if write.Home != nil {
				m.Words[write.Home.Address.Index] = term.Unknown
			}
		}
	default:
		return m, guard, nil, false
	}
	frame := m.Step.Frame
	for range s.frame {
		frame = frame.Caller
	}
	return m, guard, frame.Scope, true
}
