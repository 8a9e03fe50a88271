package steps

import (
	"go/ast"

	"github.com/borescope/borescope/internal/term"
)

// begin starts a statement, or a header, that spans some nodes.
func (l *lowerer) begin(from, to ast.Node) {
	first, last := l.file.line(from.Pos()), l.file.line(to.End()-1)
	l.beginLines(min(first, last), max(first, last))
}

func (l *lowerer) beginLines(first, last int) {
	l.statement = statement{first: first, last: last, helpers: map[Helper][]int{}}
	l.frame = &Frame{l.function, l.copy, l.scope, l.caller}
	l.newUnit()
}

func (l *lowerer) newUnit() {
	l.units++
	l.unit = l.units
}

// emit adds a step that goes on to the next one, and returns its number.
func (l *lowerer) emit(s Step) int {
	n := len(l.Steps)
	if n == maxSteps {
		panic(ErrTooLarge)
	}
	if len(l.open) != 1 || l.open[0].step != n-1 || l.Steps[n-1].IsTest() {
		l.newUnit()
	}
	s.Copy, s.First, s.Last, s.Unit, s.Live, s.Frame = l.copy, l.first, l.last, l.unit, l.top, l.frame
	if s.Next == nil {
		s.Next = []int{-1}
	}
	s.Test, s.Elements, l.elements = l.current(s.Test), l.elements, nil
	for i, set := range s.Sets {
		s.Sets[i].Value = l.current(set.Value)
		set.Word.Assignments++
	}
	for i, w := range s.Writes {
		s.Writes[i].Address = l.current(w.Address)
	}
	for _, r := range s.Results {
		r.Word.Assignments++
	}
	l.Steps = append(l.Steps, s)
	l.link(l.open, n)
	l.open = nil
	if len(s.Next) > 0 {
		l.open = []edge{{n, 0}}
	}
	return n
}

// current forgets a read of memory that the source spells before some call or
// store of the same statement: Go does not say which comes first.
func (l *lowerer) current(x term.ID) term.ID {
	return l.Rewrite(x, func(part term.ID) (term.ID, bool) {
		t := l.At(part)
		epoch, _ := term.Unpair(t.K)
		return term.Unknown, t.Op == term.Deref && epoch != l.epoch
	})
}

func (l *lowerer) link(edges []edge, to int) {
	for _, e := range edges {
		l.Steps[e.step].Next[e.slot] = to
	}
}

// leave returns the edges that are open, for a jump.
func (l *lowerer) leave() []edge {
	edges := l.open
	l.open = nil
	return edges
}

func (l *lowerer) join(edges []edge) { l.open = append(l.open, edges...) }

// take returns what the expressions since the last step need, for a step that does it.
func (l *lowerer) take() Ability {
	needs := l.needs
	l.needs = 0
	return needs
}

// flush adds a step for what the expressions so far need.
func (l *lowerer) flush() {
	if l.needs != 0 {
		l.emit(Step{Can: l.take()})
	}
}

// test adds a step that decides, and returns its two edges.
func (l *lowerer) test(truth term.ID, can Ability) (yes, no []edge) {
	if l.needs != 0 {
		can |= Helps // which tells it from a test that is one branch
	}
	n := l.emit(Step{Test: truth, Can: can | l.take(), Next: []int{-1, -1}})
	l.open = nil
	return []edge{{n, 0}}, []edge{{n, 1}}
}
