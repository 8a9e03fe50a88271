package probes

// GoroutinesRequest asks what a target's goroutines are doing.
type GoroutinesRequest struct {
	Target Target `json:"target"`
	// FunctionPattern, if set, is an RE2 pattern that a function on the stack must match.
	FunctionPattern string `json:"function_pattern,omitempty"`
	Examples        int    `json:"examples"` // of each group, at most
	Limits          Limits `json:"limits"`   // of which Depth, Items, String and Instances apply
}

// Bounds on a GoroutinesRequest and its answer.
const (
	DefaultExamples = 1
	MaxExamples     = 10
	MaxGroups       = 1000
	MaxWaits        = 100
	MaxStackFrames  = 100
)

// Goroutines answers a GoroutinesRequest. As in Go's own dump, the runtime's
// goroutines and frames are left out.
type Goroutines struct {
	Look
	GoroutineCounts
	Items     []GoroutineGroup    `json:"items"` // the largest first
	Waits     []Wait              `json:"waits"` // locks first, and then by their waiters
	Processes []ProcessGoroutines `json:"processes"`
}

// GoroutineCounts accounts for every goroutine: Total is the sum of the others and of the groups' counts.
type GoroutineCounts struct {
	Total     int `json:"total"`
	Unmatched int `json:"unmatched"` // by the pattern
	Moved     int `json:"moved"`     // its stack never stood still
	Omitted   int `json:"omitted"`   // in groups past MaxGroups
}

// ProcessGoroutines is one process's part of the counts.
type ProcessGoroutines struct {
	Looked
	GoroutineCounts
}

// GoroutineGroup is the goroutines that have one state, one stack and one creator.
type GoroutineGroup struct {
	// ID comes from those three alone, so it is the same in a later look.
	ID    string `json:"id"`
	State string `json:"state"` // in the runtime's words, such as "chan receive"
	Count int    `json:"count"`

	Stack          []Frame `json:"stack"` // innermost first; empty if the state is "running"
	StackTruncated bool    `json:"stack_truncated,omitempty"`
	CreatedBy      *Frame  `json:"created_by,omitempty"` // the go statement
	Build          string  `json:"build"`                // one that has this stack, for its source

	// WaitedNS is how long the one that has waited longest has waited at least, if that is known.
	WaitedNS int64 `json:"waited_ns,omitempty"`
	// WaitsOn has the names of what the examples wait on.
	WaitsOn []string `json:"waits_on,omitempty"`

	Labels []LabelCount `json:"labels,omitempty"` // the most common first
	// LabelsTruncated means that there are more labels, or that their counts may be higher.
	LabelsTruncated bool `json:"labels_truncated,omitempty"`

	Processes []ProcessCount `json:"processes"` // the largest first
	Examples  []Goroutine    `json:"examples"`
}

// ProcessCount is how many of a group are in one process.
type ProcessCount struct {
	ProcessID
	Count int `json:"count"`
}

// LabelCount is how many of a group have a pprof label.
type LabelCount struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Count int    `json:"count"`
}

// Goroutine is one goroutine, whose frames have their variables.
type Goroutine struct {
	ProcessID
	Goroutine uint64            `json:"goroutine"`
	Parent    uint64            `json:"parent,omitempty"` // the one that started it, which may have gone
	WaitedNS  int64             `json:"waited_ns,omitempty"`
	WaitsOn   []Awaited         `json:"waits_on,omitempty"` // several in a select
	Labels    map[string]string `json:"labels,omitempty"`
	Stack     []Frame           `json:"stack"`
}

// WaitKind is a kind of thing that a goroutine can wait on.
type WaitKind string

// The kinds whose addresses are known.
const (
	WaitChannel   WaitKind = "channel"
	WaitMutex     WaitKind = "mutex"
	WaitRWMutex   WaitKind = "rwmutex"
	WaitCond      WaitKind = "cond"
	WaitWaitGroup WaitKind = "waitgroup"
)

// IsLock reports whether a thing of this kind has a holder.
func (k WaitKind) IsLock() bool { return k == WaitMutex || k == WaitRWMutex }

// Awaited is a thing that a goroutine waits on.
type Awaited struct {
	Kind    WaitKind `json:"kind"`
	Address string   `json:"address"`
	// Name is an expression for it, in a waiter's frame or over package variables, if one was found.
	Name string `json:"name,omitempty"`
}

// Wait is a lock that goroutines wait on, or another thing that more than one does.
type Wait struct {
	ProcessID
	Awaited
	Count           int              `json:"count"`
	Groups          []GroupCount     `json:"groups"`                     // of the waiters, the largest first
	PossibleHolders []PossibleHolder `json:"possible_holders,omitempty"` // the likeliest first
}

// GroupCount is how many of a group are meant.
type GroupCount struct {
	Group string `json:"group"` // its ID
	Count int    `json:"count"`
}

// PossibleHolder is goroutines of one group whose frames refer to a lock.
// Go does not record a lock's holder, so none of them need be it.
type PossibleHolder struct {
	GroupCount
	Goroutine uint64 `json:"goroutine"` // one of them
	State     string `json:"state"`
	Frame     Frame  `json:"frame"`
	// Locking means that Frame's function can reach its line from a Lock without passing an Unlock.
	Locking bool `json:"locking"`
	// Waiting means that they wait on this very lock, and may have taken it before.
	Waiting bool `json:"waiting,omitempty"`
}
