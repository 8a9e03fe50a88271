package record

import (
	"cmp"
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/probes"
)

// This file builds the tree of a recording's calls and steps, one event at a time.
// The kernel side says how many followed frames a goroutine has at each. What it does
// not say, such as where an inlined call ends, follows from where the next event is.

// An event is the record of a step.
type event struct {
	*capture.Step
	data      []byte
	goroutine uint64

	number, clock, height, word, from, code uint64
}

// A thread is a goroutine that is followed.
type thread struct {
	id     uint64
	base   *call // holds its outermost calls
	frames []*frame
	number uint64 // of its last event
	at     int64  // and its time
	ran    int    // steps, kept or not

	panicked   []byte // the record of its last panic
	panickedIn uint64 // and that event's number

	awaited bool // a go statement in the recording started it
	ended   bool
}

// A frame is an open call of a followed function.
type frame struct {
	calls  []*call // its own, and then those that are open and inlined in it
	callee *call   // one that is open and seen from here, or nil
	owed   map[*capture.Variable]*change
}

func (f *frame) innermost() *call { return f.calls[len(f.calls)-1] }

type call struct {
	function *capture.Function // or nil, if it is the one at code
	code     uint64
	inlined  *capture.Inlined
	started  *thread // by a go statement
	indirect bool
	secret   bool
	followed bool
	spelt    bool // by its line, in the source

	goroutine, number uint64 // of its first event
	start, end, panic []byte // records
	began, ended      int64
	outcome           probes.Outcome // "" while it is open

	steps    []*step
	lastLine *step
	loops    []*loop
	passed   map[any]int // by site: how many steps the thread had run when it last did
}

type step struct {
	site    *capture.Step // of a line
	line    int
	at      int64
	round   int
	skipped probes.SkippedSteps
	changes []*change
	call    *call
}

// stop cuts the whole recording.
func (r *Recording) stop(why *probes.Note) { r.cut, r.full = cmp.Or(r.cut, why), true }

// lose cuts one goroutine's part.
func (r *Recording) lose(t *thread, why *probes.Note) {
	r.cut = cmp.Or(r.cut, why)
	delete(r.threads, t.id)
}

func (r *Recording) awaitsGoroutines() bool {
	for _, t := range r.threads {
		if !r.full && t.base.started != nil && !t.ended && (t.awaited || len(t.frames) > 0) {
			return true
		}
	}
	return false
}

func (r *Recording) take(e event, plan *capture.Recording) {
	if e.Kind == capture.StepBegin && r.root == nil {
		r.clock, r.threads[e.goroutine] = e.clock, &thread{id: e.goroutine, base: new(call)}
	}
	t := r.threads[e.goroutine]
	if t == nil || r.full {
		return
	}
	if t.number++; e.number != t.number || e.height > uint64(len(t.frames))+1 {
		r.lose(t, kernelFull)
		return
	}
	r.told = r.told || e.Tells
	// What is taken out for a trap is an estimate, which must not turn the clock back.
	before := t.at
	t.at = max(t.at, int64(e.clock-r.clock))
	if plan.Lines {
		before = t.at // the line before this one ran until now
	}
	r.sites[e.Step] = true
	r.grow(size{bytes: cap(e.data)})

	switch e.Kind {
	case capture.StepBegin, capture.StepEnter:
		t.unwind(int(e.height) - 1)
		r.enter(t, e, plan.Callers[e.word], before)
	case capture.StepGo:
		r.spawn(t, e, plan.Callers[e.from], before)
	case capture.StepGone:
		t.unwind(0)
		t.ended = true
		t.base.ended, t.base.outcome = t.at, probes.Returned
	case capture.StepPanic:
		t.panicked, t.panickedIn = e.data, t.number
	case capture.StepUnwound:
		t.unwind(int(e.height))
	case capture.StepCut:
		r.lose(t, cmp.Or(kernelCuts[capture.Cut(e.word)], kernelFull))
	default:
		if t.unwind(int(e.height)); e.height == 0 || int(e.height) != len(t.frames) {
			r.lose(t, kernelFull)
			return
		}
		r.inFrame(t, t.frames[e.height-1], e, before)
	}
	if t.base.started == nil && (e.Kind == capture.StepLeave || e.Kind == capture.StepUnwound) {
		r.trapsNS = int64(e.word)
	}
	r.checkSize()
}

// inFrame takes an event in the code of the innermost frame.
func (r *Recording) inFrame(t *thread, f *frame, e event, before int64) {
	if e.Kind == capture.StepReturn && f.callee != nil {
		f.callee.end, f.callee.ended, f.callee.outcome = e.data, t.at, probes.Returned
		f.callee = nil
		return
	}
	t.endCallee(f)
	switch e.Kind {
	case capture.StepLine:
		r.descend(t, f, e.Inlined, before)
		r.line(t, f, e)
	case capture.StepInlined:
		outer := max(len(e.Inlined)-1, 0)
		r.descend(t, f, e.Inlined[:outer], before) // which ends an earlier call on the same line
		r.descend(t, f, e.Inlined, before)
		f.innermost().start = e.data
	case capture.StepCall:
		r.descend(t, f, e.Inlined, before)
		f.callee = &call{function: e.Function, code: e.word, indirect: e.Function == nil, secret: e.Secret, spelt: e.Spelt, start: e.data}
		r.addCall(t, f.innermost(), e.Step, e.Line, f.callee)
	case capture.StepLeave:
		r.descend(t, f, nil, before)
		f.leave(e)
		own := f.calls[0]
		own.end, own.ended, own.outcome = e.data, t.at, probes.Returned
		t.frames = t.frames[:len(t.frames)-1]
	default:
	}
}

// enter opens a frame. caller is the instruction that called it, if that is in a followed function.
func (r *Recording) enter(t *thread, e event, caller *capture.Step, before int64) {
	c := &call{function: e.Function, start: e.data, followed: true}
	if caller != nil {
		c.secret, c.spelt = caller.Secret, caller.Spelt
	}
	parent, line := r.caller(t, caller, e.from != 0, before)
	r.addCall(t, parent, cmp.Or(caller, e.Step), line, c)
	t.frames = append(t.frames, &frame{calls: []*call{c}})
	if e.Kind == capture.StepBegin {
		r.root = c
	}
}

// spawn notes a new goroutine.
func (r *Recording) spawn(t *thread, e event, caller *capture.Step, before int64) {
	base := &call{code: e.code, secret: caller != nil && caller.Secret}
	parent, line := r.caller(t, caller, false, before)
	r.addCall(t, parent, cmp.Or(caller, e.Step), line, base)
	base.goroutine, base.started = e.word, &thread{id: e.word, base: base, at: t.at, awaited: caller != nil}
	r.threads[e.word] = base.started
}

// caller returns the call in which one is made that its own caller has no site for, and the line there.
// deferred says that a panic makes it, for the innermost frame.
func (r *Recording) caller(t *thread, site *capture.Step, deferred bool, before int64) (*call, int) {
	if len(t.frames) == 0 {
		return t.base, 0
	}
	f := t.frames[len(t.frames)-1]
	if f.callee != nil && deferred {
		t.endCallee(f)
	}
	switch {
	case f.callee != nil:
		return f.callee, 0
	case site != nil:
		r.descend(t, f, site.Inlined, before)
		return f.innermost(), site.Line
	case deferred:
		f.calls[0].interrupt()
		for _, c := range f.calls[1:] {
			t.abort(c)
		}
		f.calls = f.calls[:1]
	}
	if last := f.innermost().lastLine; last != nil {
		return f.innermost(), last.line
	}
	return f.innermost(), 0
}

// descend ends and opens inlined calls, until those that are open are the ones given.
func (r *Recording) descend(t *thread, f *frame, inlined []*capture.Inlined, before int64) {
	same := 0
	for same < len(inlined) && same+1 < len(f.calls) && f.calls[same+1].inlined == inlined[same] {
		same++
	}
	for _, c := range f.calls[same+1:] {
		c.ended, c.outcome = max(before, c.began), probes.Returned
	}
	f.calls = f.calls[:same+1]
	for _, in := range inlined[same:] {
		c := &call{function: in.Function, inlined: in, secret: in.Secret}
		r.addCall(t, f.innermost(), in, in.Line, c)
		f.calls = append(f.calls, c)
		f.reenter(c.inlined)
	}
}

func (r *Recording) addCall(t *thread, parent *call, site any, line int, c *call) {
	c.goroutine, c.number, c.began = t.id, t.number, t.at
	r.add(t, parent, site, &step{line: line, call: c})
}

// unwind ends the frames above a height, which have not been seen to return.
func (t *thread) unwind(height int) {
	for _, f := range slices.Backward(t.frames[min(max(height, 0), len(t.frames)):]) {
		t.endCallee(f)
		for _, c := range f.calls {
			t.abort(c)
		}
		t.frames = t.frames[:len(t.frames)-1]
	}
}

func (t *thread) endCallee(f *frame) {
	if f.callee != nil {
		t.abort(f.callee)
		f.callee = nil
	}
}

// abort ends a call that did not return. If no panic did that, it was runtime.Goexit.
func (t *thread) abort(c *call) {
	c.ended, c.outcome = t.at, probes.Unfinished
	if t.panickedIn > c.number {
		c.outcome, c.panic = probes.Panicked, t.panicked
	}
	c.interrupt()
}

// interrupt is for a call whose last line did not finish, and so assigned nothing.
func (c *call) interrupt() {
	if c.lastLine != nil {
		c.lastLine.changes = nil
	}
}
