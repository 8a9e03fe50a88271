package dapserver

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/borescope/borescope/internal/valuepath"
	"github.com/borescope/borescope/probes"
)

// A replay steps through a recording. It lists every moment at which a debugger
// could stop: before each line, and at the end of each call.
//
//	41 discount := coupon.Discount(subtotal)    Total:41
//	     23 if c.Kind == Fixed {                Discount:23
//	     26 return subtotal * c.Amount / 100    Discount:26, Discount:end
//	44 due := clamp(…)                          Total:44
//
// Line 41's step holds discount, but that is assigned after Discount returns. So
// a moment has the changes of the steps before its own line, and not those of the line.
type replay struct {
	snapshot *probes.Snapshot
	moments  []moment
	at       int
}

type moment struct {
	call   *probes.Call
	line   int
	done   int     // how many of the call's steps have made their changes
	end    bool    // the call is over
	caller *moment // nil in the recorded function
}

func newReplay(s *probes.Snapshot) *replay {
	r := &replay{snapshot: s}
	r.add(&probes.Call{
		Function: s.Function, File: s.File, Line: s.Line, Args: s.Args, Results: s.Results,
		Outcome: s.Outcome, Panic: s.Panic, Steps: s.Steps, StepsTruncated: s.StepsTruncated,
	}, nil)
	if s.ReturnLine != 0 {
		r.moments[len(r.moments)-1].line = s.ReturnLine
	}
	return r
}

func (r *replay) add(call *probes.Call, caller *moment) {
	here := moment{call: call, line: call.Line, caller: caller}
	for i, step := range call.Steps {
		// A call may be made by a line that has no step, or after another line's, as in a literal that spans both.
		if step.Call == nil || i == 0 {
			here.line, here.done = step.Line, i
			r.moments = append(r.moments, here)
		}
		if step.Call != nil {
			calling := here
			calling.line = step.Line
			r.add(step.Call, &calling)
		}
	}
	here.done, here.end = len(call.Steps), true
	r.moments = append(r.moments, here)
}

// within reports whether a moment is of a call, or of a callee of it.
func (m *moment) within(call *probes.Call) bool {
	return m != nil && (m.call == call || m.caller.within(call))
}

// seek moves to the nearest moment in a direction that fits, if there is one.
func (r *replay) seek(direction int, fits func(*moment) bool) bool {
	for i := r.at + direction; i >= 0 && i < len(r.moments); i += direction {
		if fits(&r.moments[i]) {
			r.at = i
			return true
		}
	}
	return false
}

func (r *replay) now() *moment { return &r.moments[r.at] }

// onStack reports whether a moment is of the present call, or of one of its callers.
func (r *replay) onStack(m *moment) bool { return r.now().within(m.call) }

func (r *replay) into() bool { return r.seek(1, func(*moment) bool { return true }) }
func (r *replay) over() bool { return r.seek(1, r.onStack) }
func (r *replay) back() bool { return r.seek(-1, r.onStack) }

// out leaves the recorded function by going to its end.
func (r *replay) out() bool {
	if caller := r.now().caller; caller != nil {
		return r.seek(1, func(m *moment) bool { return caller.within(m.call) })
	}
	return r.seek(1, func(m *moment) bool { return m.end && m.caller == nil })
}

func (r *replay) describe() string {
	if now := r.now(); now.end {
		return "Recording: " + cmp.Or(string(now.call.Outcome), "ended")
	}
	return fmt.Sprintf("Recording: step %d of %d", r.at+1, len(r.moments))
}

// gaps says what the recording lacks.
func (r *replay) gaps() (all []string) {
	if cut := r.snapshot.StepsCut; cut != nil {
		all = append(all, "The recording is not whole: "+cut.Reason)
	}
	for _, unseen := range r.snapshot.Unseen {
		lines := "The lines"
		if len(unseen.Lines) > 0 {
			lines = fmt.Sprint("Lines ", unseen.Lines)
		}
		all = append(all, fmt.Sprintf("%s of %s may have run without a step: %s", lines, unseen.Function, unseen.Reason))
	}
	return all
}

func (r *replay) frames() (all []frame) {
	for m := r.now(); m != nil; m = m.caller {
		f := frame{probes.Frame{Function: m.call.Function, File: m.call.File, Line: m.line}, m.scopes()}
		if m.call.Go { // the frames below are as they were when they started it
			f.Function += fmt.Sprintf(" (started as goroutine %d)", m.call.Goroutine)
		}
		all = append(all, f)
	}
	return all
}

const beforeGap = "Before steps that were left out"

// A local is a variable as it was last assigned.
type local struct {
	probes.Value
	doubtful bool // steps have been left out since, and so may an assignment have been
}

// innermostNamed returns the index of the variable that a name means, or -1.
func innermostNamed(locals []local, name string) int {
	for i, l := range slices.Backward(locals) {
		if l.Name == name {
			return i
		}
	}
	return -1
}

// locals lists the variables in scope in order of declaration, hidden ones too.
func (m *moment) locals() (all []local) {
	for _, arg := range m.call.Args {
		all = append(all, local{Value: arg})
	}
	doubt := func() {
		for i := range all {
			all[i].doubtful = true
		}
	}
	for i, step := range m.call.Steps[:min(m.done+1, len(m.call.Steps))] {
		if step.Skipped != nil {
			doubt()
		}
		for _, name := range step.Left {
			if at := innermostNamed(all, name); at >= 0 {
				all = slices.Delete(all, at, at+1)
			}
		}
		if i == m.done {
			break
		}
		for _, changed := range step.Changed {
			if at := innermostNamed(all, changed.Name); at >= 0 && !slices.Contains(step.Declared, changed.Name) {
				all[at] = local{Value: changed}
			} else {
				all = append(all, local{Value: changed})
			}
		}
	}
	if m.end && m.call.StepsTruncated {
		doubt()
	}
	return all
}

func (m *moment) scopes() (all []scope) {
	var results, known, doubtful []probes.Value
	if m.end {
		results = slices.Concat(m.call.Results, valuepath.Named("panic", m.call.Panic))
	}
	locals := m.locals()
	for i, l := range locals {
		isResult := slices.ContainsFunc(results, func(result probes.Value) bool { return result.Name == l.Name })
		switch {
		case isResult || innermostNamed(locals, l.Name) != i:
		case l.doubtful:
			doubtful = append(doubtful, l.Value)
		default:
			known = append(known, l.Value)
		}
	}
	if len(results) > 0 {
		all = append(all, scope{"Results", results})
	}
	all = append(all, scope{"Locals, as last assigned", known})
	if len(doubtful) > 0 {
		all = append(all, scope{beforeGap, doubtful})
	}
	return all
}
