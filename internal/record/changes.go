package record

import (
	"maps"
	"math"
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/probes"
)

// A line's site comes before the line, so what it assigns is in the record of a later one:
//
//	12  price := quote(item)   the step owes price
//	13  total += price         has price; owes total
//	14  log(item)              total is not yet computed here, and stays owed
//	15  return total           has total, which is line 13's since no line has assigned it

// A change is a variable that a step assigned.
type change struct {
	capture.Assignment
	in   *capture.Inlined // the call that made it, or nil for the frame's own
	data []byte           // the record that has its value, or says why not; nil if there is none
	root int
	// overtaken says that a line which is no step may have assigned it before it could be read.
	overtaken bool
	outlived  bool          // the variable is still in scope at the call's next line
	own       *probes.Value // what was read of it, once a result has taken its place
}

// line takes the event of a line, in the frame's innermost call.
func (r *Recording) line(t *thread, f *frame, e event) {
	c := f.innermost()
	left := c.leaveLoops(e.Step)
	if last := c.lastLine; last != nil {
		between := func(after, before int) { f.overtake(after, before, last, e.Shows) }
		between(last.line, e.Line)
		for _, changed := range last.changes {
			changed.outlived = inScope(changed.Variable, e.Line)
		}
		switch {
		case left != nil:
			between(left.Line-1, left.EndLine+1)
		case e.Line <= last.line && e.Heads == nil: // by a goto, or in a loop whose rounds cannot be seen
			between(0, math.MaxInt)
		}
		if l := e.Heads; l != nil && last.line > l.Line {
			between(last.line, l.EndLine+1)
			between(l.Line, e.Line)
		}
	}
	if opener := c.lastLine; e.Heads != nil {
		f.owe(r.startRound(t, c, e.Heads), e.Opens)
	} else if opener != nil {
		f.owe(opener, e.Opens)
	}
	f.settle(e)

	s := &step{site: e.Step, line: e.Line}
	r.add(t, c, e.Step, s)
	f.owe(s, e.Assigns)
	if c.lastLine = s; e.Starts != nil {
		r.startLoop(t, c, s)
	}
}

// leave takes the values that a return has.
func (f *frame) leave(e event) {
	f.overtake(0, math.MaxInt, f.innermost().lastLine, nil)
	f.settle(e)
}

func inScope(v *capture.Variable, line int) bool {
	return v.Line == 0 || v.Line <= line && line <= v.ScopeEnd
}

// isSame reports whether two are one variable of the source. An inlined closure has its own record of one that it captures.
func isSame(a, b *capture.Variable) bool {
	return a.Name == b.Name && a.Line == b.Line && a.ScopeEnd == b.ScopeEnd
}

// owe notes what a step assigns. What an earlier one did to the same variables can no longer be read.
func (f *frame) owe(s *step, assigns []capture.Assignment) {
	if f.owed == nil && len(assigns) > 0 {
		f.owed = map[*capture.Variable]*change{}
	}
	for _, a := range assigns {
		c := &change{Assignment: a, in: f.innermost().inlined}
		if i := slices.IndexFunc(s.changes, func(other *change) bool { return other.Variable == a.Variable }); i >= 0 {
			c.Perhaps = c.Perhaps && s.changes[i].Perhaps
			s.changes[i] = c
		} else {
			s.changes = append(s.changes, c)
		}
		maps.DeleteFunc(f.owed, func(v *capture.Variable, earlier *change) bool {
			return isSame(v, a.Variable) && !f.isUnderWay(earlier)
		})
		f.owed[a.Variable] = c
	}
}

// reenter gives up what the last run of an inlined call still owes: its parameters now have new values, which no line assigns.
func (f *frame) reenter(inlined *capture.Inlined) {
	maps.DeleteFunc(f.owed, func(_ *capture.Variable, c *change) bool { return c.in == inlined })
}

// isUnderWay reports whether a change is that of a line which has inlined the innermost call, and so is yet to finish.
func (f *frame) isUnderWay(c *change) bool {
	return slices.ContainsFunc(f.calls[:len(f.calls)-1], func(outer *call) bool {
		return outer.lastLine != nil && slices.Contains(outer.lastLine.changes, c)
	})
}

// overtake is for the variables that a line between two others may have assigned unseen. One that is owed is
// given up. Any other that can be read now counts as perhaps changed by the last step, so that it is not out of date.
func (f *frame) overtake(after, before int, last *step, readable []capture.Shown) {
	mayHaveChanged := func(v *capture.Variable) bool {
		return slices.ContainsFunc(v.Unseen, func(line int) bool { return after < line && line < before })
	}
	for v, c := range f.owed {
		isLasts := last != nil && slices.Contains(last.changes, c)
		if (!c.Perhaps || !isLasts) && mayHaveChanged(v) {
			c.overtaken, c.data = true, nil
			delete(f.owed, v)
		}
	}
	for _, shown := range readable {
		listed := slices.ContainsFunc(last.changes, func(c *change) bool { return c.Variable == shown.Variable })
		if shown.Always && !listed && f.owed[shown.Variable] == nil && mayHaveChanged(shown.Variable) {
			f.owe(last, []capture.Assignment{{Variable: shown.Variable, Perhaps: true}})
		}
	}
}

// settle gives the owed variables what an event's record has of them.
func (f *frame) settle(e event) {
	for _, shown := range e.Shows {
		c := f.owed[shown.Variable]
		if c == nil || shown.Later && c.data != nil {
			continue
		}
		if c.data, c.root = e.data, shown.Root; !shown.Later {
			delete(f.owed, shown.Variable)
		}
	}
}
