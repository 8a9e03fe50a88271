package probes

import "time"

// Tally is one agent's running total for one probe, over all its instances,
// past and present. Totals rather than increments make a repeated or a lost
// report harmless. A probe's status is the sum of its tallies.
type Tally struct {
	Probe string `json:"probe"`

	// ID is random, and is made anew whenever counting starts from zero, as it
	// does when the agent restarts.
	ID string `json:"id"`

	Counts Counts        `json:"counts"`    // but for Stored, which the server keeps
	Active time.Duration `json:"active_ns"` // installed
	Armed  time.Duration `json:"armed_ns"`
	CPU    time.Duration `json:"cpu_ns"` // of the targets' time

	Unseen Unseen `json:"unseen,omitzero"`

	// RevisionCounts is the part of Counts that Revision, the newest to run here, has made.
	// Its Stored is the hits that a metric has aggregated.
	Revision       int    `json:"revision,omitempty"`
	RevisionCounts Counts `json:"revision_counts,omitzero"`

	// The parts of Active and Armed that are Revision's.
	RevisionActive time.Duration `json:"revision_active_ns,omitempty"`
	RevisionArmed  time.Duration `json:"revision_armed_ns,omitempty"`

	// HitRate is recent hits a second of armed time, summed over the present
	// instances. Alone of these numbers, it may fall.
	HitRate         float64  `json:"hit_rate,omitempty"`
	LastUnevaluated string   `json:"last_unevaluated,omitempty"`
	Sampled         []string `json:"sampled,omitempty"` // as in Status, for the present instances

	// Of a metric probe, whose aggregated hits count as stored.
	Series   []Series `json:"series,omitempty"`
	Duration bool     `json:"duration,omitempty"`  // its values are nanoseconds
	CutShort uint64   `json:"cut_short,omitempty"` // as in Aggregate
}

// Unseen bounds the calls that went by while a probe was disarmed.
type Unseen struct {
	AtLeast   uint64 `json:"at_least,omitempty"`
	AtMost    uint64 `json:"at_most,omitempty"`
	Unbounded bool   `json:"unbounded,omitempty"` // AtMost leaves out a time of which nothing is known
	// Caught is how many of them failed, and so were hits after all.
	Caught uint64 `json:"caught,omitempty"`
}

// Add adds other to u.
func (u *Unseen) Add(other Unseen) {
	u.AtLeast += other.AtLeast
	u.AtMost += other.AtMost
	u.Caught += other.Caught
	u.Unbounded = u.Unbounded || other.Unbounded
}

// Calls returns the bounds on all calls, given those that were seen.
func (u Unseen) Calls(hits uint64) Calls {
	calls := Calls{AtLeast: hits + u.AtLeast - min(u.AtLeast, u.Caught)}
	if !u.Unbounded {
		calls.AtMost = new(hits + max(u.AtLeast, u.AtMost))
	}
	return calls
}
