package probes

// Limits bound what one probe captures. Zero means zero, so requests are
// decoded over DefaultLimits.
type Limits struct {
	Rate      float64 `json:"rate"`      // snapshots a second in each process
	Burst     int     `json:"burst"`     // snapshots that may come at once
	Snapshots int     `json:"snapshots"` // in all, across the fleet
	Depth     int     `json:"depth"`     // pointers followed
	Items     int     `json:"items"`     // elements of an array, slice or map
	String    int     `json:"string"`    // bytes of a string or a []byte
	Frames    int     `json:"frames"`    // callers whose variables are captured

	// Each of these is off at zero.
	CPUBudget float64 `json:"cpu_budget,omitempty"` // percent of a core in each process, in place of the agent's default
	Instances int     `json:"instances,omitempty"`  // processes attached to at once
	FleetRate float64 `json:"fleet_rate,omitempty"` // snapshots a second, across the fleet
}

// DefaultLimits returns the limits of a probe that names none.
func DefaultLimits() Limits {
	return Limits{Rate: 1, Burst: 5, Snapshots: 1000, Depth: 3, Items: 100, String: 256}
}

// MaxLimits returns the most that a probe may ask for.
func MaxLimits() Limits {
	return Limits{
		Rate: 10_000, Burst: 10_000, Snapshots: 1_000_000, Depth: 32, Items: 10_000, String: 32 << 10, Frames: 16,
		CPUBudget: 100, Instances: 1_000_000, FleetRate: 1_000_000,
	}
}
