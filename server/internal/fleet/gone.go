package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/mirror"
)

const (
	// goneFor is how long an agent that has gone is still listed.
	goneFor = 24 * time.Hour
	// A connected agent's sighting is renewed this often, for its server may die without a word.
	sightEvery = 5 * time.Minute
	// An agent that stops lets go of its processes first, so those that ended this shortly before it still count.
	farewell    = 30 * time.Second
	maxServices = 256 // that a sighting names, and as many workloads
)

// sighting is what is stored of an agent, so that it is missed after a restart of the server too.
type sighting struct {
	Agent    probes.Agent  `json:"agent"`          // with LastSeen
	Services []string      `json:"services"`       // that ran there, sorted
	Pods     []podSighting `json:"pods,omitempty"` // sorted
}

// podSighting is a service that ran in a workload's pods.
type podSighting struct {
	Service   string `json:"service"`
	Namespace string `json:"namespace"`
	Workload  string `json:"workload"`
}

// ran reports whether any service that ran there passes a test. Each is also tried as if it were in no pod.
func (s *sighting) ran(fits func(podSighting) bool) bool {
	return slices.ContainsFunc(s.Pods, fits) ||
		slices.ContainsFunc(s.Services, func(service string) bool { return fits(podSighting{Service: service}) })
}

func (h *Host) sighting() *sighting {
	s := &sighting{Agent: h.agent}
	s.Agent.Health, s.Agent.LastSeen = probes.Health{}, time.Now().UTC()
	add := func(ran podSighting) {
		s.Services = append(s.Services, ran.Service)
		if ran.Namespace != "" {
			s.Pods = append(s.Pods, ran)
		}
	}
	for _, p := range h.processes {
		add(podSighting{p.Service, p.Namespace, p.Workload})
	}
	for ran, at := range h.ended {
		if time.Since(at) < farewell {
			add(ran)
		}
	}
	slices.SortFunc(s.Pods, func(a, b podSighting) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Workload, b.Workload))
	})
	s.Pods = slices.Compact(s.Pods)
	s.Pods = slices.Clone(s.Pods[:min(len(s.Pods), maxServices)])
	slices.Sort(s.Services)
	s.Services = slices.Compact(s.Services)
	s.Services = slices.Clone(s.Services[:min(len(s.Services), maxServices)])
	return s
}

// exit removes a process that the agent no longer reports.
func (h *Host) exit(pid int) {
	p, known := h.processes[pid]
	delete(h.processes, pid)
	if h.ended == nil {
		h.ended = map[podSighting]time.Time{}
	}
	if len(h.ended) >= maxServices {
		maps.DeleteFunc(h.ended, func(_ podSighting, at time.Time) bool { return time.Since(at) > farewell })
	}
	if known && len(h.ended) < maxServices {
		h.ended[podSighting{p.Service, p.Namespace, p.Workload}] = time.Now()
	}
}

func (s *sighting) forgotten() bool { return time.Since(s.Agent.LastSeen) > goneFor }

// sighted takes in a stored sighting.
func (f *Fleet) sighted(_ string, _, now *sighting) {
	if now == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	name := now.Agent.Name
	// The server that the agent left may know of services that this one, which noticed a moment later, does not.
	known := cmp.Or(f.gone[name], now)
	if f.hosts[name] == nil && known.Agent.LastSeen.Sub(now.Agent.LastSeen) < farewell {
		merged := *now
		if known.Agent.LastSeen.After(now.Agent.LastSeen) {
			merged.Agent = known.Agent
		}
		merged.Services = slices.Compact(slices.Sorted(slices.Values(slices.Concat(known.Services, now.Services))))
		merged.Services = merged.Services[:min(len(merged.Services), maxServices)]
		f.gone[name] = &merged
	}
}

// Remember stores the sightings, until ctx ends.
func (f *Fleet) Remember(ctx context.Context) {
	f.unsighted.Run(ctx, time.Second, time.Hour, func(names map[string]struct{}) { f.saveSightings(ctx, names) })
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	f.saveSightings(last, f.unsighted.Take())
}

func (f *Fleet) saveSightings(ctx context.Context, names map[string]struct{}) {
	var g errgroup.Group
	g.SetLimit(256) // writes that run together share a commit
	for name := range names {
		g.Go(func() error {
			if f.sightings.Update(ctx, mirror.Key(name), func(old *sighting) (*sighting, error) { return f.sight(name, old), nil }) != nil {
				f.unsighted.Mark(name)
			}
			return nil
		})
	}
	_ = g.Wait() // a failure is the store's, which the API reports
}

// sight returns what a host's stored sighting should be.
func (f *Fleet) sight(name string, old *sighting) *sighting {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if h := f.hosts[name]; h != nil {
		now := h.sighting()
		same := old != nil && slices.Equal(old.Services, now.Services) && slices.Equal(old.Pods, now.Pods)
		if same && time.Since(old.Agent.LastSeen) < sightEvery {
			return old
		}
		return now
	}
	if now := f.gone[name]; now != nil && (old == nil || now.Agent.LastSeen.After(old.Agent.LastSeen)) {
		return now
	}
	return old
}

func (f *Fleet) sweepSightings(ctx context.Context) error {
	f.mu.Lock()
	maps.DeleteFunc(f.gone, func(_ string, s *sighting) bool { return s.forgotten() })
	for name, h := range f.hosts {
		if h.server == "" {
			f.unsighted.Mark(name)
		}
	}
	f.mu.Unlock()
	return f.sightings.Sweep(ctx, func(_ string, s *sighting) bool { return s.forgotten() })
}

// Gone lists the agents that have gone within a day, in no order. It lists only those that ran something that is seen.
func (f *Fleet) Gone(sees Sees) (agents []probes.Agent) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, s := range f.gone {
		seen := sees("", "") || s.ran(func(p podSighting) bool { return sees(p.Service, p.Namespace) })
		if seen && !s.forgotten() {
			agents = append(agents, s.Agent)
		}
	}
	return agents
}

// GoneFrom lists, in order, the hosts that ran a target's service, namespace and workload,
// and whose agents have gone since a time.
func (f *Fleet) GoneFrom(t *probes.Target, since time.Time) (hosts []string) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	sighted := probes.Target{Service: t.Service, Namespace: t.Namespace, Workload: t.Workload}
	fits := func(p podSighting) bool {
		return sighted.Matches(&probes.Process{Service: p.Service, PodNames: probes.PodNames{Namespace: p.Namespace, Workload: p.Workload}})
	}
	for name, s := range f.gone {
		if s.Agent.LastSeen.After(since) && t.MatchesAgent(&s.Agent) && s.ran(fits) {
			hosts = append(hosts, name)
		}
	}
	slices.Sort(hosts)
	return hosts
}
