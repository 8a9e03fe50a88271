package registry

import (
	"slices"
	"time"

	"github.com/borescope/borescope/internal/diagnosis"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/fleet"
)

// Account is a probe's status, with a diagnosis that is not yet addressed to anyone.
type Account struct {
	status  probes.Status
	finding diagnosis.Finding
}

// For returns the status for someone who may change the probe, or for someone who only reads.
func (a *Account) For(mayEdit bool) probes.Status {
	status := a.status
	status.Diagnosis = a.finding.For(mayEdit)
	return status
}

func (r *Registry) account(rec *Record) *Account {
	status := r.Status(rec)
	facts := diagnosis.Facts{Spec: &rec.Spec, Status: &status, Edited: rec.Revision > 1, Coverage: r.revisionCoverage(rec)}
	facts.DryRun = rec.ID == ""
	if !facts.DryRun && r.stopped(rec) == "" {
		facts.Gone = r.goneHosts(rec)
		status.HostsGone = len(facts.Gone)
		// Listing the instances goes through the whole fleet, which a healthy probe is spared.
		if status.State != probes.Active || r.fleet.Fails(rec.ID, rec.Revision) {
			instances := r.Instances(rec)
			facts.NoProcess, facts.Failure = len(instances) == 0, firstFailure(instances, status.State)
			if facts.NoProcess {
				facts.Unidentified = len(r.fleet.Unidentified(&rec.Target))
			}
		}
	}
	return &Account{status, diagnosis.Of(facts)}
}

func (r *Registry) revisionCoverage(rec *Record) float64 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var armed, active time.Duration
	for _, t := range r.byProbe[rec.ID] {
		if rec.Revision == 1 { // also in a store of format 1, which does not tell revisions apart
			armed, active = armed+t.Armed, active+t.Active
		} else if t.Revision == rec.Revision {
			armed, active = armed+t.RevisionArmed, active+t.RevisionActive
		}
	}
	if active == 0 {
		return 1
	}
	return min(1, armed.Seconds()/active.Seconds())
}

// firstFailure returns the first process in which a probe could not be attached.
func firstFailure(instances []probes.Instance, state probes.State) (first *probes.Instance) {
	for _, in := range instances {
		if in.State == probes.Pending && state == probes.Pending {
			return nil // it may yet be attached there
		}
		if in.State == probes.Failed && (first == nil || in.Host < first.Host || in.Host == first.Host && in.PID < first.PID) {
			first = &in
		}
	}
	return first
}

// goneHosts lists the hosts that would have the probe, had their agents not gone since it was placed.
func (r *Registry) goneHosts(rec *Record) []string {
	hosts := r.fleet.GoneFrom(&rec.Target, rec.CreatedAt)
	t := &rec.Target
	narrow := t.PID != 0 || t.Pod != "" || t.Build != "" || len(t.PodLabels) > 0
	if !narrow || len(hosts) == 0 {
		return hosts
	}
	// Only a host's tally shows that the pid, the pod or the build was its own.
	r.mu.RLock()
	defer r.mu.RUnlock()
	counted := map[string]bool{}
	for _, t := range r.byProbe[rec.ID] {
		counted[t.Host] = true
	}
	return slices.DeleteFunc(hosts, func(host string) bool { return !counted[host] })
}

// Costs returns, by host, the targets' time that has gone to the probes that exist, of those that are seen.
func (r *Registry) Costs(sees fleet.Sees) map[string]time.Duration {
	r.mu.RLock()
	defer r.mu.RUnlock()
	costs := map[string]time.Duration{}
	for id, tallies := range r.byProbe {
		if rec := r.Get(id); rec != nil && sees(rec.Target.Service, rec.Target.Namespace) {
			for _, t := range tallies {
				costs[t.Host] += t.CPU
			}
		}
	}
	return costs
}
