package probes

import "time"

// Aggregate is what a metric probe has counted since it was made, across the
// fleet. No count in it ever decreases.
type Aggregate struct {
	Name string    `json:"name"`
	Kind string    `json:"kind"`           // "count" or "histogram"
	Unit string    `json:"unit,omitempty"` // "ns" for durations, once a process has the probe
	Time time.Time `json:"time"`           // of this reading

	// Hits are seen only while a probe is armed. With Coverage below 1, the series are a sample.
	Coverage      float64 `json:"coverage"`
	ArmedSeconds  float64 `json:"armed_seconds"`
	ActiveSeconds float64 `json:"active_seconds"`
	Calls         Calls   `json:"calls"`

	// CutShort is how many of the hits outlasted their probe's traps. Their
	// duration is the time that they are known to have taken, and may be more.
	CutShort uint64 `json:"cut_short"`

	Items []Series `json:"items"` // the largest first, and Other last
}
