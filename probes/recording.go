package probes

import "fmt"

// Within limits a probe to the calls of a function that met a condition at
// their entry, and to the goroutines that those calls start.
type Within struct {
	Function string `json:"function"`
	When     string `json:"when,omitempty"`
}

// Record makes each snapshot of a function the steps of one call.
type Record struct {
	Lines bool `json:"lines"` // the lines that ran, with what each assigned
	Calls int  `json:"calls"` // how deep its callees are recorded
}

// DefaultRecord returns what a Record that asks for nothing stands for.
func DefaultRecord() Record { return Record{Lines: true, Calls: 2} }

// MaxRecordCalls is the most that Record.Calls may be.
const MaxRecordCalls = 8

// Recording is what a probe with Record adds to a call's snapshot.
type Recording struct {
	Steps []Step `json:"steps,omitzero"`
	// StepsTruncated says that the recording lacks its end, or a goroutine's, and StepsCut why.
	StepsTruncated bool  `json:"steps_truncated,omitempty"`
	StepsCut       *Note `json:"steps_cut,omitempty"`
	// Unseen are the lines that are no step, even if they ran.
	Unseen []UnseenLines `json:"unseen,omitempty"`
	// TrapsNS is the time that the recording's own traps took. It has been taken out of every other.
	TrapsNS int64 `json:"traps_ns,omitempty"`
}

// Step is a line that ran or, if it has a Call, a call that the line made.
type Step struct {
	Line int   `json:"line"`
	AtNS int64 `json:"at_ns"` // since the recorded call began
	// Changed are the variables that the line assigned, as they were after it.
	Changed []Value `json:"changed,omitzero"`
	// Declared names those of them that are new. Each hides any other of its name until a later step has Left it.
	Declared []string `json:"declared,omitempty"`
	Left     []string `json:"left,omitempty"`
	Call     *Call    `json:"call,omitempty"`
	// Round counts from 1. A loop's line is a step at the start of each of its rounds.
	Round int `json:"round,omitempty"`
	// Skipped is the part of a long loop that is left out just before this step.
	Skipped *SkippedSteps `json:"skipped,omitempty"`
}

// SkippedSteps counts what a recording leaves out of a loop.
type SkippedSteps struct {
	Rounds int `json:"rounds,omitempty"` // 0 where the start of a round cannot be seen
	Steps  int `json:"steps"`
}

// Call is a callee of a recorded call.
type Call struct {
	Function  string `json:"function"`
	File      string `json:"file"`
	Line      int    `json:"line,omitempty"`
	Goroutine uint64 `json:"goroutine,omitempty"`
	Go        bool   `json:"go,omitempty"` // the step started a goroutine for it, and did not wait
	Inlined   bool   `json:"inlined,omitempty"`

	Args       []Value `json:"args,omitzero"`
	Results    []Value `json:"results,omitzero"`
	Outcome    Outcome `json:"outcome"`
	Panic      *Value  `json:"panic,omitempty"`
	DurationNS int64   `json:"duration_ns"`

	// Steps are left out for a call that was not stepped into.
	Steps          []Step `json:"steps,omitzero"`
	StepsTruncated bool   `json:"steps_truncated,omitempty"`
}

// UnseenLines are lines of a function for which a recording has no trap.
type UnseenLines struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Lines    []int  `json:"lines,omitempty"` // left out for all of them
	Reason   string `json:"reason"`
}

// Why a recording was cut; also SizeLimit.
const (
	StepLimit  Code = "step_limit"
	TimeLimit  Code = "time_limit"
	OverBudget Code = "over_budget" // its traps had to go
	StepsLost  Code = "steps_lost"  // a buffer was full
)

// LinesUnseen warns that a recording cannot have some lines.
const LinesUnseen Code = "lines_unseen"

// CheckRecord says why a probe's Record does not fit the rest of it, or returns nil.
func (s *Spec) CheckRecord() *Refusal {
	refuse := func(field, detail string) *Refusal { return &Refusal{Code: Invalid, Field: field, Detail: detail} }
	switch {
	case s.Record == nil:
		return nil
	case s.Record.Calls < 0 || s.Record.Calls > MaxRecordCalls:
		return refuse("record.calls", fmt.Sprintf("record.calls is %d; it must be from 0 to %d", s.Record.Calls, MaxRecordCalls))
	case s.Function == "":
		return refuse("record", "a recording is of one function's call; name the function, in place of a line or a pattern")
	case s.Metric != nil:
		return refuse("record", "a metric takes no snapshots, so it cannot record")
	case s.At == AtEntry:
		return refuse("at", "a recording goes from a call's entry to its end, so it cannot be of the entry only")
	case s.Allows(Inlined):
		return refuse("record", "an inlined copy has no call of its own to record; record the function that it is inlined in")
	}
	return nil
}
