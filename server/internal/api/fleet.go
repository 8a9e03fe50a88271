package api

import (
	"cmp"
	"slices"

	"github.com/borescope/borescope/probes"
)

func (a *API) listAgents(c *call) error {
	agents := slices.Concat(a.Fleet.Agents(c.caller.Services), a.Fleet.Gone(c.caller.Services))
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

func (a *API) processes(c *call, t probes.Target) []probes.Process {
	return slices.DeleteFunc(a.Fleet.Matching(t), func(p probes.Process) bool {
		return !c.caller.Sees(p.Service) || !a.Builds.Ready(&p)
	})
}

func (a *API) listProcesses(c *call) error {
	list := a.processes(c, probes.Target{Service: c.query("service"), Host: c.query("host")})
	return replyList(c, list, func(p probes.Process) string { return placeKey(p.Host, p.PID) })
}

func (a *API) listServices(c *call) error {
	processes := a.processes(c, probes.Target{})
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
	}
	for _, s := range services {
		slices.Sort(s.Hosts)
		s.Hosts = slices.Compact(s.Hosts)
	}
	return replyList(c, services, func(s *probes.Service) string { return s.Name })
}
