package steps

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// The compiler makes a function of the body of a loop over a function, and
// passes it to the iterator. A jump out of the body becomes "note which jump,
// and return false", and is made once the iterator has returned.

// A rangeLoop is such a loop, all of which has been inlined.
type rangeLoop struct {
	stmt  *ast.RangeStmt
	label string
	in    *instance
	// next is 0, or the number of the jump that is pending, from 1.
	next  *Word
	jumps []ast.Stmt
}

// IsRangeBody reports whether a function is the body of a loop over a function.
func IsRangeBody(symbol string) bool { return strings.Contains(LastName(symbol), "-range") }

// hasRangeBody reports whether the compiler has made a function of a loop's body.
func (l *lowerer) hasRangeBody(s *ast.RangeStmt) bool {
	line := l.file.line(s.Pos())
	for _, call := range l.body.Inlined {
		if IsRangeBody(call.Name) && call.Line == line && call.File == l.file.Name {
			return true
		}
	}
	return l.compiledApart(s)
}

// compiledApart reports whether a function literal, or a loop's body, has code outside the functions that it is inlined in.
func (l *lowerer) compiledApart(n ast.Node) bool {
	apart, known := l.apart[n]
	if !known {
		line := l.file.line(n.Pos())
		_, loop := n.(*ast.RangeStmt)
		funcs, err := l.bin.FuncsOnLines(l.file.Name, line, line)
		apart = err != nil || slices.ContainsFunc(funcs, func(f *gobin.Func) bool {
			return f.Line == line && f.File == l.file.Name && IsRangeBody(f.Name) == loop && gobin.IsClosure(gobin.BaseName(f.Name))
		})
		l.apart[n] = apart
	}
	return apart
}

// rangeOverFunc lowers a loop over a function that has been evaluated.
func (l *lowerer) rangeOverFunc(s *ast.RangeStmt, label string) {
	iterator := l.iteratorOf(s)
	if iterator == nil {
		l.opaqueRange(s)
		return
	}
	loop := &rangeLoop{stmt: s, label: label, in: l.instance, next: l.newWord(intLeaf), jumps: l.jumpsOutOf(s)}
	loop.next.Volatile = true
	l.emit(Step{Can: l.take(), Sets: []Set{{loop.next, l.Const(0)}}})
	// Some call of the body may not be followed.
	for _, v := range l.assignedIn(s, loop.jumps) {
		for _, w := range v.Words {
			w.Volatile = true
		}
	}
	l.ranges[s] = loop
	l.inline(iterator, make([]value, len(iterator.types)), nil)
	delete(l.ranges, s)
	for i, jump := range loop.jumps {
		l.beginLines(l.file.line(s.Pos()), l.file.line(s.Body.Rbrace))
		yes, no := l.test(l.Equal(l.read(loop.next), l.Const(int64(i+1)), 8), Branches)
		l.Steps[len(l.Steps)-1].Retest = true
		l.join(yes)
		l.resume(jump, l.file.line(s.Body.Rbrace))
		l.join(no)
	}
}

// iteratorOf returns a loop's iterator if both it and the body are only ever inlined, or nil.
func (l *lowerer) iteratorOf(s *ast.RangeStmt) *callee {
	if l.compiledApart(s) {
		return nil
	}
	var found []int32
	for node, call := range l.body.Inlined {
		if !IsRangeBody(call.Name) || call.Line != l.file.line(s.Pos()) || call.File != l.file.Name {
			continue
		}
		for i := range l.body.Frames(call.At) {
			if l.PositionOf(l.body, i).Copy == l.copy {
				found = append(found, node)
				break
			}
			node = l.body.Node[i]
		}
	}
	if len(found) == 0 || slices.ContainsFunc(found, func(node int32) bool { return l.Copies[node] != l.Copies[found[0]] }) {
		return nil
	}
	return l.prepare(slices.Min(found))
}

// yielded lowers the start of an inlined body: it assigns the loop's variables, if it does not declare them.
func (l *lowerer) yielded(s *ast.RangeStmt, args []value) {
	if s.Tok == token.ASSIGN {
		l.bindRange(s, append(args, value{}, value{})...)
	}
}

// leaveBody ends a round of an inlined body by a jump, or with nil at its end.
func (l *lowerer) leaveBody(jump ast.Stmt) {
	loop := l.loopOf
	step := Step{Can: Stores | l.take()}
	branch, _ := jump.(*ast.BranchStmt)
	own := branch != nil && branch.Tok != token.GOTO && (branch.Label == nil || branch.Label.Name == loop.label)
	goesOn := jump == nil || own && branch.Tok == token.CONTINUE
	if jump != nil && !own {
		step.Sets = append(step.Sets, Set{loop.next, l.Const(int64(slices.Index(loop.jumps, jump) + 1))})
	}
	step.Sets = append(step.Sets, Set{l.results[0].Words[0], l.Bool(goesOn)})
	l.emit(step)
	*l.returns = append(*l.returns, l.leave()...)
}

// resume makes a jump that a body has put off. A return's results have been assigned.
func (l *lowerer) resume(jump ast.Stmt, brace int) {
	if branch, ok := jump.(*ast.BranchStmt); ok {
		l.branch(branch)
		return
	}
	l.beginLines(l.file.line(jump.Pos()), brace)
	l.finish(jump)
}

// opaqueRange takes a loop for one step, which forgets what the body assigns, and may end in any of the body's jumps.
func (l *lowerer) opaqueRange(s *ast.RangeStmt) {
	l.begin(s, s)
	jumps := l.jumpsOutOf(s)
	step := Step{Can: Anything}
	for _, v := range l.assignedIn(s, jumps) {
		step.Sets = append(step.Sets, l.sets(value{root: v}, value{})...)
	}
	l.needs = 0
	l.emit(l.opaque(step))
	l.epoch++
	for _, jump := range jumps {
		yes, no := l.test(term.Unknown, 0)
		l.join(yes)
		if branch, ok := jump.(*ast.BranchStmt); ok {
			l.branch(branch)
		} else if l.finish(jump); l.Steps[len(l.Steps)-1].Exit {
			l.Steps[len(l.Steps)-1].ReturnLine = 0
		}
		l.join(no)
	}
}

// assignedIn returns the variables from outside a loop that its body may assign.
func (l *lowerer) assignedIn(s *ast.RangeStmt, jumps []ast.Stmt) (list []*Var) {
	for in := l.instance; in != nil; in = in.outer {
		for obj, v := range in.vars {
			changes := func(u use) bool { return u.pos > s.Pos() && u.pos < s.End() && l.effectOn(v.Type, u) != reads }
			if v.Type != nil && l.isLive(v) && slices.ContainsFunc(in.file.uses[obj], changes) {
				list = append(list, v)
			}
		}
	}
	if slices.ContainsFunc(jumps, isReturn) {
		list = append(list, l.functionResults()...)
	}
	return list
}

func isReturn(s ast.Stmt) bool {
	_, ok := s.(*ast.ReturnStmt)
	return ok
}

// jumpsOutOf returns the statements by which a loop's body goes elsewhere than to the loop's own start or end.
func (l *lowerer) jumpsOutOf(s *ast.RangeStmt) (jumps []ast.Stmt) {
	ast.Inspect(s.Body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.ReturnStmt:
			jumps = append(jumps, n)
		case *ast.BranchStmt:
			if n.Label == nil || n.Label.Obj == nil {
				break
			}
			labelled, _ := n.Label.Obj.Decl.(*ast.LabeledStmt)
			outside := labelled.Pos() < s.Pos() || labelled.Pos() >= s.End()
			if outside && (labelled.Stmt != s || n.Tok == token.GOTO) {
				jumps = append(jumps, n)
			}
		case *ast.FuncLit:
			return false
		}
		return true
	})
	return jumps
}

// functionResults returns the variables that a return statement assigns. In an inlined body they are those of the function around it.
func (l *lowerer) functionResults() []*Var {
	in := l.instance
	for in.loopOf != nil {
		in = in.loopOf.in
	}
	return in.results
}
