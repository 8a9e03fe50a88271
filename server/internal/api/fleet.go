package api

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/server/internal/validate"
)

func (a *API) listAgents(c *call) error {
	agents := slices.Concat(a.Fleet.Agents(c.caller.Sees), a.Fleet.Gone(c.caller.Sees))
	if c.r.URL.Query().Has("connected") {
		connected, err := c.flag("connected", true)
		if err != nil {
			return err
		}
		agents = slices.DeleteFunc(agents, func(a probes.Agent) bool { return a.Connected != connected })
	}
	costs := a.Registry.Costs(c.caller.Sees)
	for i := range agents {
		agents[i].CPUSeconds = costs[agents[i].Name].Seconds()
	}
	return replyList(c, agents, func(a probes.Agent) string { return a.Name })
}

// processes lists those of a target that the caller sees and that can be probed. Routes get processes nowhere else.
func (a *API) processes(c *call, t probes.Target) []probes.Process {
	return slices.DeleteFunc(a.Fleet.Matching(t), func(p probes.Process) bool {
		return !c.caller.Sees(p.Service, p.Namespace) || !a.Builds.Ready(&p)
	})
}

func (a *API) listProcesses(c *call) error {
	target, err := c.targetQuery()
	if err != nil {
		return err
	}
	return replyList(c, a.processes(c, target), func(p probes.Process) string { return placeKey(p.Host, p.PID) })
}

func (a *API) listServices(c *call) error {
	target, err := c.targetQuery()
	if err != nil {
		return err
	}
	processes := slices.DeleteFunc(a.processes(c, target), func(p probes.Process) bool { return p.Service == "" })
	slices.SortFunc(processes, func(a, b probes.Process) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), b.StartedAt.Compare(a.StartedAt), cmp.Compare(a.Build, b.Build))
	})
	var services []*probes.Service
	var s *probes.Service
	for _, p := range processes {
		if s == nil || s.Name != p.Service {
			s = &probes.Service{Name: p.Service}
			services = append(services, s)
		}
		s.Processes++
		s.Hosts = append(s.Hosts, p.Host)
		i := slices.IndexFunc(s.Builds, func(b probes.Build) bool { return b.Build == p.Build })
		if i < 0 {
			i, s.Builds = len(s.Builds), append(s.Builds, probes.Build{Build: p.Build, GoVersion: p.GoVersion})
		}
		s.Builds[i].Processes++
		s.Builds[i].DebugInfo = s.Builds[i].DebugInfo || p.DebugInfo
		countWorkload(s, &p.PodNames)
	}
	for _, s := range services {
		slices.Sort(s.Hosts)
		s.Hosts = slices.Compact(s.Hosts)
	}
	return replyList(c, services, func(s *probes.Service) string { return s.Name })
}

func countWorkload(s *probes.Service, in *probes.PodNames) {
	if in.Namespace == "" {
		return
	}
	w := probes.Workload{Namespace: in.Namespace, Name: in.Workload, Kind: in.WorkloadKind}
	i, found := slices.BinarySearchFunc(s.Workloads, w, func(a, b probes.Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	if !found {
		s.Workloads = slices.Insert(s.Workloads, i, w)
	}
	s.Workloads[i].Processes++
}

// targetQuery reads a target from the parameters. It may be empty.
func (c *call) targetQuery() (t probes.Target, err error) {
	t = probes.Target{
		Service: c.query("service"), Host: c.query("host"), Build: c.query("build"),
		Namespace: c.query("namespace"), Workload: c.query("workload"), Pod: c.query("pod"),
	}
	if pid := c.query("pid"); pid != "" {
		if t.PID, err = strconv.Atoi(pid); err != nil {
			return t, problem.Invalid("pid", "pid is %.40q; it must be a number from 1", pid)
		}
	}
	if t.Labels, err = c.labels("label"); err != nil {
		return t, err
	}
	if t.PodLabels, err = c.labels("pod_label"); err != nil {
		return t, err
	}
	return t, validate.TidyFilter(&t)
}

func (c *call) labels(name string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range c.r.URL.Query()[name] {
		key, value, ok := strings.Cut(pair, "=")
		if other, twice := labels[key]; !ok || twice && other != value {
			return nil, problem.Invalid(name, "%s is %.80q; it must be KEY=VALUE, with one value for a key", name, pair)
		}
		labels[key] = value
	}
	return labels, nil
}
