package registry

import (
	"fmt"
	"slices"
	"time"

	"github.com/borescope/borescope/internal/series"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// stopped returns why a probe should not run, or "" if it should.
func (r *Registry) stopped(rec *Record) probes.State {
	switch count := r.counts.Get(rec.ID); {
	case count != nil && count.Stored >= uint64(rec.Limits.Snapshots):
		return probes.Done
	case !time.Now().Before(rec.ExpiresAt):
		return probes.Expired
	case rec.Paused:
		return probes.Paused
	}
	return ""
}

// State says where a probe stands. After an edit it is pending until a process has the new revision.
func (r *Registry) State(rec *Record) probes.State {
	if state := r.stopped(rec); state != "" {
		return state
	}
	return r.fleet.State(rec.ID, rec.Revision)
}

// Status sums a probe's tallies. It uses only what is stored, so that no
// restart can make a count fall. It leaves out the diagnosis.
func (r *Registry) Status(rec *Record) probes.Status {
	s := probes.Status{State: r.State(rec), Coverage: 1}
	var unseen probes.Unseen
	var armed, active float64
	var latest time.Time
	r.mu.RLock()
	for _, t := range r.byProbe[rec.ID] {
		s.Counts.Add(t.Counts)
		s.Counts.Stored += series.Hits(t.Series)
		if t.Revision == rec.Revision {
			s.RevisionCounts.Add(t.RevisionCounts)
		}
		unseen.Add(t.unseen())
		armed, active = armed+t.Armed.Seconds(), active+t.Active.Seconds()
		s.CPUSeconds += t.CPU.Seconds()
		if t.Session != "" && s.State == probes.Active {
			if session, _ := r.fleet.Locate(t.Host); session == t.Session {
				s.HitRate += t.HitRate
				s.Sampled = append(s.Sampled, t.Sampled...)
			}
		}
		ofThisCondition := rec.Revision == 1 || t.Revision == rec.Revision && t.RevisionCounts.Unevaluated > 0
		if ofThisCondition && t.UnevaluatedAt.After(latest) {
			latest, s.LastUnevaluated = t.UnevaluatedAt, t.LastUnevaluated
		}
	}
	r.mu.RUnlock()
	if count := r.counts.Get(rec.ID); count != nil {
		s.Removed = count.Removed
		s.Counts.Add(probes.Counts{Stored: count.Stored, Dropped: count.Dropped, RateLimited: count.RateLimited})
		if l := count.Latest; l.Revision == rec.Revision {
			s.RevisionCounts.Add(probes.Counts{Stored: l.Stored, Dropped: l.Dropped, RateLimited: l.RateLimited})
		}
	}
	// Snapshots outrun the tally that counts their hits, and survive a crash that it does not.
	for _, c := range []*probes.Counts{&s.Counts, &s.RevisionCounts} {
		c.Hits = max(c.Hits, c.Filtered+c.Unevaluated+c.RateLimited+c.Dropped+c.Stored)
	}
	if rec.Revision == 1 {
		s.RevisionCounts = s.Counts // also in a store of format 1, which does not tell revisions apart
	}
	slices.Sort(s.Sampled)
	s.Sampled = slices.Compact(s.Sampled)
	s.Sampled = s.Sampled[:min(len(s.Sampled), probes.MaxSampled)]
	s.Calls = unseen.Calls(s.Counts.Hits)
	if active > 0 {
		s.Coverage = min(1, armed/active)
	}
	return s
}

// Probe returns a probe as the API shows it, to someone who may change it or to someone who only reads.
func (r *Registry) Probe(rec *Record, mayEdit bool) probes.Probe {
	p := probes.Probe{
		ID: rec.ID, Spec: rec.Spec, Revision: rec.Revision, Owner: rec.Owner, CreatedAt: rec.CreatedAt, ExpiresAt: rec.ExpiresAt,
		Warnings: rec.Warnings, Skipped: rec.Skipped, Cost: rec.Cost, Status: r.account(rec).For(mayEdit),
		SkippedCounts: map[probes.Code]int{},
	}
	for _, skipped := range rec.Skipped {
		p.SkippedCounts[skipped.Code]++
	}
	if p.Warnings == nil {
		p.Warnings = []probes.Note{}
	}
	if p.Skipped == nil {
		p.Skipped = []probes.Skipped{}
	}
	return p
}

// Instances lists a probe's state in each process that it matches, in no order.
func (r *Registry) Instances(rec *Record) []probes.Instance {
	stopped, placed := r.stopped(rec), r.placements.Get(rec.ID)
	var list []probes.Instance
	for _, p := range r.fleet.Matching(rec.Target) {
		told, known := r.fleet.Instance(p.Host, rec.ID, p.PID)
		passedOver := rec.Limits.Instances > 0 && placed != nil && !slices.Contains(placed.PIDs[p.Host], p.PID)
		if !known && !passedOver && p.Unavailable == nil {
			told, known = r.fleet.Instance(p.Host, rec.ID, wire.OtherProcesses)
		}
		i := probes.Instance{Host: p.Host, PID: p.PID, Build: p.Build, State: probes.Pending, Armed: told.Armed, PodNames: p.PodNames}
		switch {
		case stopped != "":
			i.State = stopped
		case known && told.Revision == rec.Revision:
			i.State, i.Code, i.Reason = told.State, told.Code, told.Reason
		case p.Unavailable != nil:
			i.State, i.Code, i.Reason = probes.Failed, p.Unavailable.Code, p.Unavailable.Reason
		case passedOver:
			i.Code, i.Reason = probes.InstanceLimit, fmt.Sprintf("limits.instances is %d, and other processes were chosen",
				rec.Limits.Instances)
		}
		list = append(list, i)
	}
	return list
}
