package probes

import "time"

// Probe is a Spec that the server accepted, with what became of it.
type Probe struct {
	ID string `json:"id"`
	Spec

	Revision  int       `json:"revision"`
	Owner     string    `json:"owner"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	Warnings  []Note    `json:"warnings"`
	Skipped   []Skipped `json:"skipped"`
	Cost      *Cost     `json:"cost,omitempty"`

	// SkippedCounts counts the skipped functions by code. In a list of probes, Skipped has only the first of each.
	SkippedCounts map[Code]int `json:"skipped_counts,omitempty"`

	Status
}

// Status is the part of a probe that changes by itself.
type Status struct {
	State  State  `json:"state"`
	Counts Counts `json:"counts"`

	Diagnosis Diagnosis `json:"diagnosis"`
	HostsGone int       `json:"hosts_gone,omitempty"` // that ran its target, and whose agents have gone since it was placed

	RevisionCounts Counts `json:"revision_counts"` // Counts, for the present revision alone
	Calls          Calls  `json:"calls"`
	Removed        uint64 `json:"removed"` // of the stored snapshots, by retention

	Coverage        float64 `json:"coverage"`                   // armed time over active time, across instances
	HitRate         float64 `json:"hit_rate"`                   // hits a second, had it always been armed
	CPUSeconds      float64 `json:"cpu_seconds"`                // of its targets' time
	LastUnevaluated string  `json:"last_unevaluated,omitempty"` // why the present condition last could not be read

	// Sampled names a few of the places that are armed only part of the time, while the rest of the probe stays armed.
	Sampled []string `json:"sampled,omitempty"`
}

// Diagnosis is the first thing between the present revision's hits and the user, and what to do about it.
type Diagnosis struct {
	Code    Code   `json:"code"`
	Text    string `json:"text"`
	Trouble bool   `json:"trouble"` // something needs mending
}

// Fine is the code of a diagnosis that finds nothing in the way.
const Fine Code = "ok"

// State is where a probe or an instance stands.
type State string

// An active probe is installed in at least one process.
const (
	Pending State = "pending"
	Active  State = "active"
	Paused  State = "paused"
	Done    State = "done"
	Expired State = "expired"
	Failed  State = "failed"
)

// Counts say what became of every hit. With no call open and the spool
// drained, Hits is the sum of the others. None ever decreases.
type Counts struct {
	Hits        uint64 `json:"hits"`
	Filtered    uint64 `json:"filtered"`
	Unevaluated uint64 `json:"unevaluated"`
	RateLimited uint64 `json:"rate_limited"`
	Dropped     uint64 `json:"dropped"`
	Stored      uint64 `json:"stored"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Hits += other.Hits
	c.Filtered += other.Filtered
	c.Unevaluated += other.Unevaluated
	c.RateLimited += other.RateLimited
	c.Dropped += other.Dropped
	c.Stored += other.Stored
}

// Calls bounds how often a probe's place ran while the probe was active: its
// hits, and the calls that went by while it was disarmed.
type Calls struct {
	AtLeast uint64  `json:"at_least"`
	AtMost  *uint64 `json:"at_most,omitempty"` // nil when nothing bounds it
}

// Instance is a probe in one process.
type Instance struct {
	Host   string `json:"host"`
	PID    int    `json:"pid"`
	Build  string `json:"build"`
	State  State  `json:"state"`
	Armed  bool   `json:"armed"`
	Code   Code   `json:"code,omitempty"`
	Reason string `json:"reason,omitempty"`
	PodNames
}
