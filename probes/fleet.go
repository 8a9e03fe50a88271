package probes

import "time"

// Process is a running Go program that an agent has selected.
type Process struct {
	Host      string `json:"host"`
	PID       int    `json:"pid"`
	Service   string `json:"service"` // empty while it depends on a pod that is not yet known
	Build     string `json:"build"`   // the executable's SHA-256, in hex
	GoVersion string `json:"go_version"`
	DebugInfo bool   `json:"debug_info"`

	Executable  string    `json:"executable,omitempty"`
	StartedAt   time.Time `json:"started_at,omitzero"`
	ContainerID string    `json:"container_id,omitempty"`
	PodUID      string    `json:"pod_uid,omitempty"`

	PodNames
	PodLabels map[string]string `json:"pod_labels,omitempty"`

	// Unavailable says why its build cannot be probed at all. Such a process
	// is listed under its agent, not among the others.
	Unavailable *Note `json:"unavailable,omitempty"`
}

// Agent is an agent that is connected, or that has gone within a day.
type Agent struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels"`
	Version     string            `json:"version,omitempty"`
	Kernel      string            `json:"kernel,omitempty"`
	Arch        string            `json:"arch,omitempty"`
	CPUBudget   float64           `json:"cpu_budget"`
	ConnectedAt time.Time         `json:"connected_at"`
	Connected   bool              `json:"connected"`
	LastSeen    time.Time         `json:"last_seen,omitzero"` // of one that has gone
	CPUSeconds  float64           `json:"cpu_seconds"`        // of its targets' time, taken by the probes that exist
	Processes   int               `json:"processes"`
	Instances   int               `json:"instances"`
	Unprobeable []Process         `json:"unprobeable,omitempty"`

	// NeedsUpgrade marks an agent that is too old for its server. It gets no probes.
	NeedsUpgrade bool `json:"needs_upgrade,omitempty"`
	Health
}

// Health is what an agent says of itself.
type Health struct {
	Indexing   int    `json:"indexing"`          // builds that it is still reading
	SpoolBytes int64  `json:"spool_bytes"`       // of snapshots not yet acknowledged
	Problem    string `json:"problem,omitempty"` // what keeps it from working, if anything
	// Unidentified counts the processes that it cannot read, or whose pods it does not know. Problem says why.
	Unidentified int `json:"unidentified,omitempty"`
}

// Service is the processes that share a name.
type Service struct {
	Name      string   `json:"name"`
	Processes int      `json:"processes"`
	Hosts     []string `json:"hosts"`
	Builds    []Build  `json:"builds"` // the most recently started first

	Workloads []Workload `json:"workloads,omitempty"` // by namespace and name
}

// Workload is the part of a service that runs in one Kubernetes workload.
type Workload struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Kind      string `json:"kind"`
	Processes int    `json:"processes"`
}

// Build is an executable that a service runs.
type Build struct {
	Build     string `json:"build"`
	GoVersion string `json:"go_version"`
	DebugInfo bool   `json:"debug_info"`
	Processes int    `json:"processes"`
}

// DebugFile is debug info that was supplied for a stripped build.
type DebugFile struct {
	Build    string `json:"build"`
	SHA256   string `json:"sha256"`
	Size     int64  `json:"size"`
	Verified bool   `json:"verified"`          // an agent proved that it belongs to the build
	Refused  string `json:"refused,omitempty"` // what differs, if an agent found later that it does not
}

// BuildSource is the source that was uploaded for a build.
type BuildSource struct {
	Build string `json:"build"`
	Files int    `json:"files"`
	Size  int64  `json:"size"` // compressed
}
