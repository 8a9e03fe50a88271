package truth

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/e2e/internal/oracle"
	"github.com/borescope/borescope/e2e/internal/oracle/recorder"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

type pathJudge struct {
	t *testing.T
	judge
	*recordingScore
	at map[oracle.Place][]int // the functions that start on a line
}

func (j *pathJudge) recordings(function int, p *direct.Probe) {
	c := p.Counters()
	if c.Hits != uint64(len(j.truth.Returns[function])) {
		return // it also ran before main, or its name has other functions' code
	}
	for n, s := range p.Snapshots {
		path := j.truth.Paths[function][n]
		if n > 0 && c.Filtered > 0 {
			break // the copy's second call may be inside its first
		}
		call := &probes.Call{Function: s.Function, Args: s.Args, Steps: s.Steps, StepsTruncated: s.StepsTruncated}
		found := j.path(call, path, s.Unseen, true)
		if j.add(found); *only != "" && found.faults != nil {
			j.t.Log(render.Style{Width: 160, Source: readText}.Snapshot(s, ""))
		}
	}
}

// path compares the steps of a call with a path of the copy's.
func (j *pathJudge) path(call *probes.Call, path recorder.Path, unseen []probes.UnseenLines, isRoot bool) *recordingScore {
	r := &recordingScore{calls: 1, missing: map[string]int{}}
	isUnseen := func(step recorder.Step) bool {
		place := j.Lines[step.Line].Place
		return slices.ContainsFunc(unseen, func(u probes.UnseenLines) bool {
			return u.File == place.File && (u.Lines == nil && u.Function == call.Function || slices.Contains(u.Lines, place.Line))
		})
	}
	hasLoopBody := slices.ContainsFunc(path.Steps, func(s recorder.Step) bool { return j.Lines[s.Line].RangesOverFunc })
	fault := func(step probes.Step, format string, args ...any) *recordingScore {
		r.faults = append(r.faults, fmt.Sprintf("%s, call %d, line %d: ", call.Function, path.Call+1, step.Line)+fmt.Sprintf(format, args...))
		return r
	}
	rest, known := path.Steps, newKnown(call.Args)
	steps := call.Steps
	if hasLoopBody {
		if !isRoot {
			return r // whose loop bodies count as calls, which may be too deep
		}
		steps, known = withLoopBodies(steps), nil
	}
	// A line that is unseen in one copy of its function may be a step in another.
	unseenBefore := func(line int) (n int) {
		for n < len(rest) && isUnseen(rest[n]) && j.Lines[rest[n].Line].Line != line {
			n++
		}
		return n
	}
	skipUnseen := func(line int) {
		n := unseenBefore(line)
		rest, r.unseen = rest[n:], r.unseen+n
	}
	ranAt := path.Began
	for i, step := range steps {
		if step.Skipped != nil {
			return r
		}
		if step.Call != nil {
			until := math.MaxInt
			if next := slices.IndexFunc(rest, func(s recorder.Step) bool { return !isUnseen(s) }); next >= 0 {
				until = rest[next].At
			} else if path.Cut {
				return r
			}
			j.callee(r, step.Call, ranAt, until, unseen)
			continue
		}
		// The copy passes a loop's line once, and has no step for that of a case.
		isStatement := slices.ContainsFunc(path.Steps, func(s recorder.Step) bool { return j.Lines[s.Line].Line == step.Line })
		if skipUnseen(step.Line); len(rest) == 0 && path.Cut {
			return r
		}
		if step.Round <= 1 && (isStatement || !j.isCase(path, step.Line)) && (step.Round != 1 || !j.startsUnseen(path, unseen, step)) {
			if len(rest) == 0 || j.Lines[rest[0].Line].Line != step.Line {
				return fault(step, "it is step %d, and did not run then; the copy goes on with %v", i+1, j.numbers(rest))
			}
			ranAt, rest, r.lines = rest[0].At, rest[1:], r.lines+1
		}
		known.take(step)
		// What the next round or a case assigns comes between this line and the copy's next.
		var later []probes.Value
		nextLine := 0
		if next := slices.IndexFunc(steps[i+1:], func(s probes.Step) bool { return s.Call == nil }); next >= 0 {
			if steps[i+1+next].Round > 1 {
				later = steps[i+1+next].Changed
			}
			if following := steps[i+1+next]; j.isCase(path, following.Line) {
				later = following.Changed
			}
			known.leave(steps[i+1+next].Left)
			for _, name := range steps[i+1+next].Left { // by which the copy may mean another
				later = append(slices.Clip(later), probes.Value{Name: name})
			}
			nextLine = steps[i+1+next].Line
		}
		// So does what unseen lines do, which may count as this one's.
		skipped := unseenBefore(nextLine)
		if skipped == len(rest) {
			continue
		}
		if wrong := j.values(r, step.Changed, later, rest[0], rest[skipped]); wrong != "" {
			return fault(step, "%s", wrong)
		}
		if stale := j.stale(known, later, rest[0]); stale != "" && skipped+r.unseen == 0 {
			return fault(step, "it is not said to change %s", stale)
		}
	}
	if skipUnseen(0); len(rest) > 0 && !call.StepsTruncated {
		return fault(probes.Step{}, "the recording ends, and the copy goes on with %v", j.numbers(rest))
	}
	return r
}

// isCase reports whether no statement starts on a line of a path's file.
func (j *pathJudge) isCase(path recorder.Path, line int) bool {
	return len(path.Steps) > 0 && !slices.ContainsFunc(j.Lines, func(l oracle.Line) bool {
		return l.Line == line && l.File == j.Lines[path.Steps[0].Line].File
	})
}

// startsUnseen reports whether a loop's line is a step only as the start of its rounds.
func (j *pathJudge) startsUnseen(path recorder.Path, unseen []probes.UnseenLines, step probes.Step) bool {
	return slices.ContainsFunc(unseen, func(u probes.UnseenLines) bool {
		return len(path.Steps) > 0 && u.File == j.Lines[path.Steps[0].Line].File && slices.Contains(u.Lines, step.Line)
	})
}

func (j *pathJudge) numbers(steps []recorder.Step) (lines []int) {
	for _, s := range steps[:min(len(steps), 5)] {
		lines = append(lines, j.Lines[s.Line].Line)
	}
	return lines
}

// withLoopBodies returns a call's lines with those of its range-over-func loops, which the copy has as the function's own.
func withLoopBodies(steps []probes.Step) (lines []probes.Step) {
	var within func(call *probes.Call)
	within = func(call *probes.Call) {
		for _, step := range call.Steps {
			if step.Call != nil {
				within(step.Call)
			} else if isLoopBody(call.Function) {
				lines = append(lines, probes.Step{Line: step.Line, Round: step.Round, Skipped: step.Skipped})
			}
		}
	}
	for _, step := range steps {
		if step.Call == nil {
			lines = append(lines, probes.Step{Line: step.Line, Round: step.Round, Skipped: step.Skipped})
		} else {
			within(step.Call)
		}
	}
	return lines
}

// callee compares a call that has lines with those of its function that began between two lines of its caller. One must fit.
func (j *pathJudge) callee(r *recordingScore, call *probes.Call, from, until int, unseen []probes.UnseenLines) {
	found := j.at[oracle.Place{File: call.File, Line: call.Line}]
	hasLines := slices.ContainsFunc(call.Steps, func(s probes.Step) bool { return s.Call == nil })
	if !hasLines || len(found) != 1 || j.truth.Paths[found[0]] == nil {
		return
	}
	var best *recordingScore
	for _, path := range j.truth.Paths[found[0]] {
		if path.Began < from || path.Began >= until || best != nil && best.faults == nil {
			continue
		}
		if score := j.path(call, path, unseen, false); best == nil || score.faults == nil || score.lines > best.lines {
			best = score
		}
	}
	if best != nil {
		r.add(best)
	} else if until != math.MaxInt {
		r.faults = append(r.faults, fmt.Sprintf("%s was not called when it is said to be", call.Function))
	}
}

func named(name string) func(probes.Value) bool {
	return func(v probes.Value) bool { return v.Name == name }
}

// values returns what is wrong with those that a line is said to have assigned, going by the copy's next line, or "".
func (j *pathJudge) values(r *recordingScore, changed, later []probes.Value, next, nextSeen recorder.Step) string {
	line := j.Lines[next.Line]
	for _, v := range changed {
		at := slices.IndexFunc(line.Variables, func(in oracle.Variable) bool { return in.Name == v.Name })
		if at < 0 || slices.ContainsFunc(later, named(v.Name)) {
			continue // a package's, or one that is gone by then
		}
		if r.assigned++; whyMissing(v) == "" {
			r.shown++
		} else {
			reason, _, _ := strings.Cut(whyMissing(v), "; ")
			r.missing[reason]++
		}
		fault := j.compare(v, next.Values[at])
		seenAt := slices.IndexFunc(j.Lines[nextSeen.Line].Variables, func(in oracle.Variable) bool { return in.Name == v.Name })
		if fault != "" && (seenAt < 0 || j.compare(v, nextSeen.Values[seenAt]) != "") {
			return v.Name + fault
		}
	}
	return ""
}

// stale returns a number, a truth value or a string that the copy's next line has otherwise than it was last shown, or "".
func (j *pathJudge) stale(known known, later []probes.Value, next recorder.Step) string {
	for at, in := range j.Lines[next.Line].Variables {
		shadowed, kind := known[in.Name], j.truth.Nodes[next.Values[at]].Kind
		if len(shadowed) == 0 || kind > reflect.Complex128 && kind != reflect.String || slices.ContainsFunc(later, named(in.Name)) {
			continue
		}
		if fault := j.compare(shadowed[len(shadowed)-1], next.Values[at]); fault != "" {
			return in.Name + ", which" + fault
		}
	}
	return ""
}

// known is a call's variables as a reader of its steps has them, by name, innermost last.
type known map[string][]probes.Value

func newKnown(args []probes.Value) known {
	k := known{}
	for _, v := range args {
		k[v.Name] = []probes.Value{v}
	}
	return k
}

func (k known) leave(names []string) {
	for _, name := range names {
		if len(k[name]) > 0 {
			k[name] = k[name][:len(k[name])-1]
		}
	}
}

func (k known) take(step probes.Step) {
	for _, v := range step.Changed {
		if !slices.Contains(step.Declared, v.Name) {
			k.leave([]string{v.Name})
		}
		if k != nil {
			k[v.Name] = append(k[v.Name], v)
		}
	}
}
