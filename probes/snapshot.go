package probes

import "time"

// Snapshot is what one hit captured.
type Snapshot struct {
	ID       string    `json:"id"`
	Probe    string    `json:"probe"`
	Revision int       `json:"revision"`
	Time     time.Time `json:"time"`

	Service   string `json:"service"`
	Host      string `json:"host"`
	PID       int    `json:"pid"`
	Build     string `json:"build"`
	Goroutine uint64 `json:"goroutine,omitempty"`
	PodNames

	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line,omitempty"`

	// These come before the stack, so that a reader who wants no more can stop there.
	Error *Value `json:"error,omitempty"`
	Panic *Value `json:"panic,omitempty"`
	// Recovered is nil unless the probe is on panics, and if the process ended first.
	Recovered *bool `json:"recovered,omitempty"`
	// Repeats is how many hits of the same origin the rate has left out since its last snapshot.
	Repeats uint64 `json:"repeats,omitempty"`

	Stack          []Frame `json:"stack,omitempty"`
	StackTruncated bool    `json:"stack_truncated,omitempty"`

	// A list that applies to the probe and is empty is written as [].
	Args    []Value `json:"args,omitzero"`
	Locals  []Value `json:"locals,omitzero"`
	Results []Value `json:"results,omitzero"`
	Watches []Value `json:"watches,omitzero"`
	Message string  `json:"message,omitempty"`

	Outcome    Outcome `json:"outcome,omitempty"`
	DurationNS int64   `json:"duration_ns,omitempty"`
	ReturnLine int     `json:"return_line,omitempty"`
	// EntryUnseen marks a call that was first seen as it failed. It has no duration, and
	// what its arguments point to is as it was by then.
	EntryUnseen bool `json:"entry_unseen,omitempty"`

	Recording

	// TraceID and SpanID are those of an OpenTelemetry span in scope, in hex.
	TraceID string `json:"trace_id,omitempty"`
	SpanID  string `json:"span_id,omitempty"`
}

// Frame is one call of a stack.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Inlined  bool   `json:"inlined"`

	// Unnamed marks code that is not the executable's Go. Function then says what it is, and Address is its own, if that is known.
	Unnamed bool   `json:"unnamed,omitempty"`
	Address string `json:"address,omitempty"`

	// Variables are the call's arguments and then its locals, where they were asked for. Unavailable says why there are none.
	Variables   []Value `json:"variables,omitzero"`
	Unavailable *Note   `json:"unavailable,omitempty"`
}

// Outcome is how a call ended.
type Outcome string

// A function that recovers its own panic has returned. A call is unfinished
// when its goroutine, its process or its probe ended first.
const (
	Returned   Outcome = "returned"
	Panicked   Outcome = "panicked"
	Unfinished Outcome = "unfinished"
)
