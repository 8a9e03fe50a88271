package probes

import "time"

// On makes a probe's hits failures, wherever they are, and not passes through one place.
type On string

// With OnError a hit is the birth of an error, and with OnPanic a panic, recovered or not.
const (
	OnError On = "error"
	OnPanic On = "panic"
)

// DefaultLimitsOn is DefaultLimits for a probe that has this On, or none.
func DefaultLimitsOn(on On) Limits {
	limits := DefaultLimits()
	if on != "" {
		limits.Frames = 3
	}
	return limits
}

// Undecided warns that some of a function's returns cannot be told to fail before they do.
const Undecided Code = "undecided_returns"

// Group is a probe's stored errors or panics that have one origin and one type.
type Group struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Type     string `json:"type"`
	Text     string `json:"text"`     // of the newest, if that is known
	Snapshot string `json:"snapshot"` // the ID of the newest

	Occurrences
	Snapshots uint64 `json:"snapshots"`

	// New says that only the target's newest build has this type of failure in this function, though the probe has run in others.
	New    bool         `json:"new"`
	Builds []GroupBuild `json:"builds"`
}

// Occurrences counts stored snapshots and their Repeats.
type Occurrences struct {
	Count     uint64    `json:"count"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
}

// GroupBuild is the part of a Group that is from one build.
type GroupBuild struct {
	Build string `json:"build"`
	Occurrences
}

// MaxSampled is how many places Status.Sampled names.
const MaxSampled = 5
