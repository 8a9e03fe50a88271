package probes

import "strings"

// Target says which processes a probe attaches to. Every field that is set
// must match.
type Target struct {
	Service string            `json:"service,omitempty"`
	Host    string            `json:"host,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"` // of the host's agent
	PID     int               `json:"pid,omitempty"`
	Build   string            `json:"build,omitempty"` // the executable's SHA-256 in hex, or the start of it

	Namespace string            `json:"namespace,omitempty"`
	Workload  string            `json:"workload,omitempty"`
	Pod       string            `json:"pod,omitempty"`
	PodLabels map[string]string `json:"pod_labels,omitempty"`
}

// MatchesAgent reports whether the target's host and labels fit an agent.
func (t *Target) MatchesAgent(a *Agent) bool {
	return fits(t.Host, a.Name) && hasAll(a.Labels, t.Labels)
}

// Matches reports whether the rest of the target fits a process of such an agent.
func (t *Target) Matches(p *Process) bool {
	inPod := fits(t.Namespace, p.Namespace) && fits(t.Workload, p.Workload) && fits(t.Pod, p.Pod)
	return fits(t.PID, p.PID) && fits(t.Service, p.Service) && strings.HasPrefix(p.Build, t.Build) &&
		inPod && hasAll(p.PodLabels, t.PodLabels)
}

func fits[T comparable](want, got T) bool {
	var unset T
	return want == unset || want == got
}

func hasAll(labels, wanted map[string]string) bool {
	for key, want := range wanted {
		if got, ok := labels[key]; !ok || got != want {
			return false
		}
	}
	return true
}

// PodNames are what Kubernetes calls a process. They are empty outside a pod, and until its pod is known.
type PodNames struct {
	Namespace    string `json:"namespace,omitempty"`
	Workload     string `json:"workload,omitempty"`      // what made the pod, or else the pod itself
	WorkloadKind string `json:"workload_kind,omitempty"` // such as Deployment
	Pod          string `json:"pod,omitempty"`
	Container    string `json:"container,omitempty"`
}
