package record

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// DecodeRecording returns the snapshot of a recording, as Decode does of any other hit.
func (d *Decoder) DecodeRecording(r *Recording) (*probes.Snapshot, error) {
	start, err := parse(d.schema, r.start)
	if err != nil {
		return nil, err
	}
	end, err := parse(d.schema, r.end)
	if err != nil {
		return nil, err
	}
	if start.layout == nil || len(start.layout.Frames) == 0 {
		return nil, errors.New("a recording lacks the entry of its call")
	}
	end.start = start
	s := d.snapshot(start, end)

	p := &presenter{Decoder: d, cut: r.cut, values: recordingValueBytes, unseen: map[*capture.Function]bool{}}
	s.Steps = []probes.Step{}
	if r.root != nil {
		p.valueShare = min(max(recordingValueBytes/max(r.size.steps, 1), leastValueBytes), mostValueBytes)
		p.unseen[r.root.function] = true
		s.Steps = p.steps(r.root, position{variables: passed(s.Args)})
	}
	if r.told {
		hideFailures(s, nil)
	}
	s.StepsCut, s.StepsTruncated, s.TrapsNS, s.Unseen = p.cut, p.cut != nil, r.trapsNS, p.unseenLines()
	return s, nil
}

// assemble is Decode for a caller that has no Assembler of its own.
func (d *Decoder) assemble(data []byte) (*probes.Snapshot, error) {
	if r := d.assembler.Add(data, true, time.Now()); r != nil {
		return d.DecodeRecording(r)
	}
	return nil, nil
}

func (d *Decoder) flushRecordings(before time.Time) (snapshots []*probes.Snapshot) {
	d.assembler.GiveUp(func(call uint64) bool { return d.assembler.open[call].began.Before(before) }, time.Time{})
	for _, r := range d.assembler.Expire(time.Now()) {
		if s, err := d.DecodeRecording(r); err == nil {
			snapshots = append(snapshots, s)
		}
	}
	return snapshots
}

// A presenter turns the tree of a recording into steps.
type presenter struct {
	*Decoder
	cut    *probes.Note
	full   bool
	count  int // of steps
	unseen map[*capture.Function]bool

	// In bytes of JSON.
	values     int // that are left
	valueShare int // for one
	overdrawn  int // by values that say only that they did not fit
}

// A position is what the steps of a call have from the calls around it.
type position struct {
	depth  int
	secret bool
	*variables
}

func (p *presenter) steps(c *call, at position) []probes.Step {
	list := []probes.Step{}
	var line *step
	lineAt := 0
	for _, s := range c.steps {
		if p.isFull() {
			break
		}
		first := len(list)
		if s.call == nil {
			p.count++
			line, lineAt, list = s, first, append(list, p.line(s, at))
		} else {
			list = p.appendCall(list, s, at)
			// A loop's head makes its calls after the last line of its body.
			if line != nil && s.line >= line.line && s.call.spelt && len(list) == first+1 && !at.secret && !s.call.secret {
				at.takeResults(line, &list[lineAt], list[first].Call)
			}
		}
		if s.skipped.Steps > 0 && len(list) > first {
			list[first].Skipped = &s.skipped
		}
	}
	return list
}

func (p *presenter) isFull() bool {
	switch {
	case p.count >= maxSteps:
		p.cut, p.full = tooManySteps, true
	case p.overdrawn > recordingValueBytes:
		p.cut, p.full = tooManyBytes, true
	}
	return p.full
}

// appendCall appends the step of a call or, for an inlined wrapper, what that calls.
func (p *presenter) appendCall(list []probes.Step, s *step, at position) []probes.Step {
	c := p.unwrap(s.call)
	f := p.functionOf(c)
	at.secret = at.secret || c.secret
	if c.started != nil && !c.started.awaited && len(c.steps) == 0 {
		return list // a library's own goroutine
	}
	if f.Wrapper && c.inlined != nil {
		for _, inner := range c.steps {
			if inner.call != nil && !p.isFull() {
				list = p.appendCall(list, &step{line: s.line, at: inner.at, call: inner.call}, at)
			}
		}
		return list
	}
	f = p.wrapped(f)
	if at.depth++; f.LoopBody {
		at.depth = 0
	}
	if at.depth > p.schema.Recording.Calls && !holdsLoopBody(c) {
		return list
	}
	p.count++
	shownCall := &probes.Call{
		Function: nameOf(f), File: f.File, Line: f.Line, Go: s.call.started != nil, Inlined: c.inlined != nil,
		Outcome: cmp.Or(c.outcome, probes.Unfinished), DurationNS: max(c.ended-c.began, 0),
	}
	if p.schema.Runtime.GoID != 0 && int64(c.goroutine) > 0 {
		shownCall.Goroutine = c.goroutine
	}
	p.callValues(shownCall, c, at.secret)
	if len(shownCall.Args) > 0 {
		shownCall.Args[0] = asDeclared(shownCall.Args[0], shownCall.Function)
	}
	at.variables = passed(shownCall.Args)
	steppedInto := c.followed && at.depth < p.schema.Recording.Calls
	if steps := p.steps(c, at); len(steps) > 0 || steppedInto {
		shownCall.Steps, p.unseen[f] = steps, true
	}
	shownCall.StepsTruncated = c.outcome == "" || p.full
	return append(list, probes.Step{Line: s.line, AtNS: s.at, Call: shownCall})
}

func holdsLoopBody(c *call) bool {
	return slices.ContainsFunc(c.steps, func(s *step) bool {
		return s.call != nil && (s.call.function != nil && s.call.function.LoopBody || holdsLoopBody(s.call))
	})
}

// unwrap returns the call that one only leads to, if there is one. An indirect call and a
// goroutine are seen from outside, and again from inside if their function is followed.
func (p *presenter) unwrap(c *call) *call {
	for len(c.steps) == 1 && c.steps[0].call != nil && c.steps[0].call.started == nil {
		outer, inner := p.functionOf(c), *c.steps[0].call
		seenTwice := (c.indirect || c.started != nil) && inner.followed && inner.function.Entry == outer.Entry
		inLibrary := c.started != nil && !c.started.awaited
		if !outer.Wrapper && !seenTwice && !inLibrary {
			break
		}
		if inner.secret = inner.secret || c.secret; inner.inlined != nil && c.start != nil && p.hasArguments(c) {
			// The wrapper has what the ABI proves, and the inlined call its lines.
			inner.inlined, inner.start, inner.end, inner.followed = nil, c.start, c.end, c.followed
		}
		c = &inner
	}
	return c
}

// hasArguments reports whether a wrapper is passed those of its function. That of a go or a defer has captured them.
func (p *presenter) hasArguments(wrapper *call) bool {
	f := p.functionOf(wrapper)
	return f.Wrapper && !strings.HasSuffix(f.File, ".go")
}

// wrapped returns the function that a wrapper stands for, if that is known, and otherwise f.
func (p *presenter) wrapped(f *capture.Function) *capture.Function {
	if !f.Wrapper || f.Wraps != nil {
		return cmp.Or(f.Wraps, f)
	}
	// An interface holds a pointer even to a value whose method takes none.
	for _, fn := range p.schema.Binary.FuncsNamed(strings.NewReplacer("(*", "", ")", "").Replace(f.Function)) {
		return p.functionOf(&call{code: fn.Entry})
	}
	return f
}

func (p *presenter) functionOf(c *call) *capture.Function {
	if c.function != nil {
		return c.function
	}
	if fn := p.schema.Binary.FuncAt(c.code); fn != nil {
		return &capture.Function{Frame: gobin.Frame{Function: fn.Name, File: fn.File, Line: fn.Line, Wrapper: fn.Wrapper}, Entry: fn.Entry}
	}
	return &capture.Function{Frame: gobin.Frame{Function: "(code outside the executable)"}}
}

func nameOf(f *capture.Function) string { return strings.TrimSuffix(gobin.BaseName(f.Function), "-fm") }

func (p *presenter) unseenLines() (list []probes.UnseenLines) {
	all := maps.Clone(p.unseen)
	for f := range p.unseen {
		maps.Copy(all, f.Inlines)
	}
	for f := range all {
		for _, reason := range slices.Sorted(maps.Keys(f.Unseen)) {
			list = append(list, probes.UnseenLines{Function: nameOf(f), File: f.File, Lines: f.Unseen[reason], Reason: reason})
		}
	}
	slices.SortFunc(list, func(a, b probes.UnseenLines) int {
		return cmp.Or(cmp.Compare(a.Function, b.Function), cmp.Compare(a.Reason, b.Reason), slices.Compare(a.Lines, b.Lines))
	})
	return slices.CompactFunc(list, func(a, b probes.UnseenLines) bool {
		return a.Function == b.Function && a.Reason == b.Reason && slices.Equal(a.Lines, b.Lines)
	})
}
