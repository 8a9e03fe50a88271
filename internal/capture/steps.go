package capture

import "github.com/borescope/borescope/internal/gobin"

// A recording is the entry and the end of a call, as any call probe sends them,
// and a record of the kind vm.KindStep for each thing that happens in between.

// The words with which a step's block starts.
const (
	StepNumberAt = 0  // from 1 on each goroutine, so that a record that was lost shows
	StepClockAt  = 8  // the time, less all that the traps on the goroutine have taken
	StepHeightAt = 16 // how many followed frames the goroutine has, up to the step's own
	StepWordAt   = 24 // this and the next two: see StepKind
	StepFromAt   = 32
	StepCodeAt   = 40
	StepBytes    = 48
)

// StepKind says what a step's record reports.
type StepKind uint8

// A followed function has sites of its own. Any other callee is seen from its caller.
const (
	StepBegin   StepKind = iota // the call was chosen
	StepEnter                   // a followed function was called; Word is its return address, and From is 1 if a panic runs it
	StepLeave                   // and is at a RET; Word is the time that traps have taken
	StepLine                    // a line is about to run
	StepInlined                 // an inlined call begins
	StepCall                    // Word is the callee's address
	StepReturn                  // that call has returned
	StepGo                      // Word is the new goroutine, From the return address of the go statement, and Code where it starts
	StepGone                    // a goroutine has ended
	StepPanic                   // a panic begins
	StepUnwound                 // and has ended the frames above the height; Word is as for StepLeave
	StepCut                     // the goroutine is followed no further; Word is a Cut
	StepJudged                  // the call's end has been judged, so if that has not been sent it is not wanted
)

// Cut says why the kernel side stopped following a goroutine.
type Cut uint64

// The reasons to cut.
const (
	CutByTime Cut = iota + 1
	CutByCount
	CutByHeight
	CutByRoom
)

// Limits on a recording that the kernel side keeps.
const (
	RecordingSeconds = 60
	RecordingSteps   = 1_000_000 // on one goroutine, kept or not
)

// Recording describes what the steps of one plan have in common.
type Recording struct {
	Lines bool
	Calls int
	// Callers are the calls that followed functions make, by their return addresses.
	Callers map[uint64]*Step
}

// Step describes one site of a recording.
type Step struct {
	Kind StepKind
	// Function is the one that is entered or called. It is nil for an indirect call.
	Function *Function
	// Inlined are the inlined calls that are open at the site, outermost first.
	Inlined []*Inlined
	Line    int
	// Secret marks a call on a line that handles a secret, which it may pass on under any name.
	Secret bool
	// Tells marks a step on a line that puts a secret in the text of an error or a panic.
	Tells bool
	// Spelt marks a call that Line itself makes, and not an inlined function that is left out.
	Spelt bool

	// Of a line.
	Assigns []Assignment
	Loops   []*Loop // that it is in, outermost first
	Starts  *Loop   // the loop that it is
	Heads   *Loop   // the loop whose body it is the first of
	// Opens are assigned just before it, by the head of its loop or of its case.
	Opens []Assignment
	// Shows says which roots of the record have the values of earlier assignments.
	Shows []Shown
}

// Function is a function as a recording shows it.
type Function struct {
	gobin.Frame        // its name, its file and its first line
	Entry       uint64 // of its code, if it is not only inlined
	// Wraps is the function that is inlined in a wrapper, or nil.
	Wraps *Function
	// LoopBody marks the body of a range-over-func loop, which is no deeper than the function that it is written in.
	LoopBody bool
	// Unseen are its lines that are no step, by the reason. With no lines, that holds for all.
	Unseen map[string][]int
	// Inlines are the functions that are inlined in it, and have lines that are unseen.
	Inlines map[*Function]bool
}

// Inlined is the calls of one function that are inlined on one line.
type Inlined struct {
	Function *Function
	Line     int
	Secret   bool
}

// Loop is a for statement.
type Loop struct{ Line, EndLine int }

// Variable is one that a function, or a call that is inlined in it, assigns.
type Variable struct {
	Name string
	Type *gobin.Type // nil if no site has it
	// Line declares it, and its scope goes on to ScopeEnd. Both are 0 for a package's.
	Line, ScopeEnd int
	// Unseen are the lines that may assign it without being a step.
	Unseen []int
}

// Assignment says that a line assigns a variable, or a part of what it leads to.
type Assignment struct {
	*Variable
	// Perhaps says that only the variable's value can tell, as when its address is passed to a call.
	Perhaps bool
	// Quiet says that it is not worth a word if the value cannot be read.
	Quiet bool
	// Callee, if set, is the last name of the function whose result it is given as it is, and Result which.
	Callee string
	Result int
}

// Shown is a root that has a variable's value, if it has been assigned since it was last shown.
type Shown struct {
	*Variable
	Root int
	// Later says that the site lacks the value, and that a later one may have it.
	Later bool
	// Always says that the root has the value even if no step has assigned it.
	Always bool
}
