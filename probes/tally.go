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

	// HitRate is recent hits a second of armed time, summed over the present
	// instances. Alone of these numbers, it may fall.
	HitRate         float64 `json:"hit_rate,omitempty"`
	LastUnevaluated string  `json:"last_unevaluated,omitempty"`

	// Of a metric probe, whose aggregated hits count as stored.
	Series   []Series `json:"series,omitempty"`
	Duration bool     `json:"duration,omitempty"` // its values are nanoseconds
}
