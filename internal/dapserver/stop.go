package dapserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-dap"

	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/internal/valuepath"
	"github.com/borescope/borescope/probes"
)

// thread is the only one. It stands for the goroutine of whichever snapshot is shown.
const thread = 1

var errNoStop = errors.New("no snapshot is shown; it is waiting for one")

// A stop is a snapshot that is being shown.
type stop struct {
	hit
	*probes.Snapshot
	replay *replay // nil unless it is a recording
	frames []frame
}

type frame struct {
	probes.Frame
	scopes []scope
}

type scope struct {
	name   string
	values []probes.Value
}

func (f *frame) values() (all []probes.Value) {
	for _, s := range f.scopes {
		all = append(all, s.values...)
	}
	return all
}

// showNext stops at the next snapshot, if the editor is waiting and there is one.
func (s *session) showNext(ctx context.Context) {
	for s.configured && s.stop == nil && s.next < len(s.hits) {
		s.next++
		if err := s.show(ctx, s.hits[s.next-1]); err != nil {
			s.say("A snapshot cannot be shown: %v", err)
			if !isGone(err) { // the next would fare no better
				return
			}
		}
	}
}

func (s *session) show(ctx context.Context, h hit) error {
	snapshot, err := s.client.Snapshot(ctx, h.snapshot)
	if err != nil {
		return err
	}
	s.stop = &stop{hit: h, Snapshot: &snapshot}
	s.say("%s at %s on %s/%d, with %d more waiting: %s/snapshots/%s", h.of.name(), snapshot.Time.Local().Format(time.TimeOnly),
		snapshot.Host, snapshot.PID, len(s.hits)-s.next, s.client.Server(), snapshot.ID)
	reason := "breakpoint"
	switch {
	case h.of.on != "":
		reason = "exception"
	case h.of.function != "":
		reason, s.stop.replay = "function breakpoint", newReplay(&snapshot)
		for _, gap := range s.stop.replay.gaps() {
			s.say("%s", gap)
		}
	}
	s.stopped(reason)
	return nil
}

// stopped tells the editor of the present stop, or of a new step within it.
func (s *session) stopped(reason string) {
	st := s.stop
	body := dap.StoppedEventBody{Reason: reason, ThreadId: thread, AllThreadsStopped: true, Description: "Snapshot"}
	st.frames = []frame{innermost(st.Snapshot)}
	if st.replay != nil {
		st.frames, body.Description = st.replay.frames(), st.replay.describe()
	}
	for _, caller := range st.Stack[min(1, len(st.Stack)):] {
		st.frames = append(st.frames, callerFrame(caller))
	}
	if reason != "step" {
		body.HitBreakpointIds = []int{st.of.shown.Id}
	}
	if failure := st.failure(); reason == "exception" && failure != nil {
		body.Text = render.Line(failure, valueBytes)
	}
	s.handles.reset()
	s.event("stopped", body)
}

func innermost(s *probes.Snapshot) frame {
	failure := slices.Concat(valuepath.Named("error", s.Error), valuepath.Named("panic", s.Panic))
	return frame{
		Frame:  probes.Frame{Function: s.Function, File: s.File, Line: s.Line},
		scopes: []scope{{"Locals", slices.Concat(s.Args, s.Locals, s.Results, failure)}},
	}
}

func callerFrame(f probes.Frame) frame {
	if f.Variables != nil {
		return frame{f, []scope{{"Locals", f.Variables}}}
	}
	why := f.Unavailable
	if why == nil {
		why = &probes.Note{Code: probes.DepthLimit, Reason: `to have this caller's variables, raise "frames" in attach's "limits"`}
	}
	return frame{f, []scope{{"Locals", []probes.Value{{Name: "(none)", Unavailable: why}}}}}
}

func (st *stop) failure() *probes.Value {
	if st.Error != nil {
		return st.Error
	}
	return st.Panic
}

func (s *session) exceptionInfo(context.Context, json.RawMessage) (any, error) {
	if s.stop == nil || s.stop.failure() == nil {
		return nil, errors.New("this stop is no error or panic")
	}
	failure := s.stop.failure()
	held := failure
	if len(failure.Children) == 1 {
		held = &failure.Children[0]
	}
	body := dap.ExceptionInfoResponseBody{
		ExceptionId: "error", Description: render.Line(failure, valueBytes), BreakMode: "always",
		Details: &dap.ExceptionDetails{TypeName: render.Text(held.Type)},
	}
	if s.stop.Error == nil {
		body.ExceptionId = "panic"
	}
	if s.stop.Recovered != nil && *s.stop.Recovered {
		body.ExceptionId = "recovered panic"
	}
	return body, nil
}

func (s *session) threads(context.Context, json.RawMessage) (any, error) {
	name := "snapshots of " + render.Target(s.target)
	if st := s.stop; st != nil {
		name = fmt.Sprintf("goroutine %d on %s/%d", st.Goroutine, st.Host, st.PID)
	}
	return dap.ThreadsResponseBody{Threads: []dap.Thread{{Id: thread, Name: render.Text(name)}}}, nil
}

func (s *session) stackTrace(ctx context.Context, ask dap.StackTraceArguments) (any, error) {
	if s.stop == nil {
		return nil, errNoStop
	}
	all := []dap.StackFrame{}
	for i, f := range s.stop.frames {
		shown := dap.StackFrame{Id: i + 1, Name: render.Text(render.Place(&probes.Spec{Function: f.Function}))}
		if i >= ask.StartFrame && (ask.Levels <= 0 || i-ask.StartFrame < ask.Levels) && f.File != "" {
			shown.Source = s.sources.show(ctx, s.stop.Build, f.File)
			shown.Line, shown.Column = f.Line-1+s.firstLine, s.firstColumn
		}
		all = append(all, shown)
	}
	if s.stop.StackTruncated {
		all = append(all, dap.StackFrame{Id: len(all) + 1, Name: "frames that were not captured", PresentationHint: "label"})
	}
	return dap.StackTraceResponseBody{StackFrames: window(all, ask.StartFrame, ask.Levels), TotalFrames: len(all)}, nil
}

// window is the part of a list that a request names. A count of 0 is all the rest.
func window[T any](all []T, start, count int) []T {
	all = all[min(max(start, 0), len(all)):]
	if count > 0 {
		all = all[:min(count, len(all))]
	}
	return all
}

func (s *session) goOn(ctx context.Context, _ json.RawMessage) (any, error) {
	s.stop = nil
	s.showNext(ctx)
	return dap.ContinueResponseBody{AllThreadsContinued: true}, nil
}

// goBack goes to the start of a recording, and from there to the snapshot before.
func (s *session) goBack(ctx context.Context, _ json.RawMessage) (any, error) {
	if s.stop == nil {
		return nil, errNoStop
	}
	at := slices.Index(s.hits, s.stop.hit)
	switch r := s.stop.replay; {
	case r != nil && r.at > 0:
		r.at = 0
	case at > 0:
		s.next = at
		return nil, s.show(ctx, s.hits[at-1])
	default:
		s.say("There is no earlier snapshot.")
	}
	s.stopped("step")
	return nil, nil
}

// step moves within a recording. An editor waits for a stop after any step, so it gets one where it cannot move too.
func (s *session) step(move func(*replay) bool) handler {
	return func(context.Context, json.RawMessage) (any, error) {
		switch {
		case s.stop == nil:
			return nil, errNoStop
		case s.stop.replay == nil:
			s.say("A snapshot is of one moment. To step, set a function breakpoint on %s, which records its calls.",
				render.Place(&probes.Spec{Function: s.stop.Function}))
		case !move(s.stop.replay):
			s.say("The recording goes no further. Continue shows the next.")
		}
		s.stopped("step")
		return nil, nil
	}
}
