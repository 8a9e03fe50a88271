package look

import (
	"maps"
	"regexp"
	"slices"

	"github.com/borescope/borescope/internal/gather"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// Goroutines answers a request for this process alone. It leaves it to package gather to say which process that is.
func (p *Process) Goroutines(req *probes.GoroutinesRequest) (*probes.Goroutines, error) {
	c, err := newCensus(p, req)
	if err != nil {
		return nil, err
	}
	if err := c.take(); err != nil {
		return nil, err
	}
	groups, waits := c.listed(), c.waits()
	e, err := newExaminer(c, req.Limits)
	for _, g := range groups {
		if req.Examples > 0 && err == nil {
			err = p.prepareOwn(c.members[g.members[0]].shape, req.Limits)
		}
	}
	if err != nil {
		return nil, err
	}
	// A lock's name tells what it is a field of, that tells who may hold it, and they are the best examples.
	if err := e.nameWaits(waits); err != nil {
		return nil, err
	}
	answer := &probes.Goroutines{}
	suspects, first := c.suspects(waits, e.namer.names), map[*group][]int32{}
	for _, w := range waits {
		described := probes.Wait{Awaited: e.describe(w.object), Count: len(w.waiters), Groups: c.byGroup(w.waiters)}
		for _, h := range e.holders(w, append(suspects[w], e.reentrants(w)...)) {
			described.PossibleHolders = append(described.PossibleHolders, h.PossibleHolder)
			g := c.members[h.member].shape.group
			first[g] = append(first[g], h.member)
		}
		answer.Waits = append(answer.Waits, described)
	}
	if err := e.addExamples(groups, first, req.Examples); err != nil {
		return nil, err
	}
	for _, g := range groups {
		g.WaitedNS = e.waited(g.waitSince)
		g.describeLabels()
		answer.Items = append(answer.Items, g.GoroutineGroup)
	}
	answer.GoroutineCounts, answer.Warnings = c.counts, c.warnings
	return answer, p.pace()
}

func newCensus(p *Process, req *probes.GoroutinesRequest) (*census, error) {
	scheduler, err := goruntime.ReadScheduler(p.bin)
	if err != nil {
		return nil, &probes.Refusal{Code: probes.Unsupported, Detail: "the goroutines of this build cannot be read: " + err.Error()}
	}
	c := &census{
		watcher: watcher{Process: p, scheduler: scheduler}, unwinder: newUnwinder(p),
		shapes: map[string]*shape{}, groups: map[string]*group{}, labels: labelReader{limits: req.Limits},
	}
	if req.FunctionPattern != "" {
		if c.pattern, err = regexp.Compile(req.FunctionPattern); err != nil {
			return nil, &probes.Refusal{Code: probes.Invalid, Field: "function_pattern", Detail: "the pattern is not RE2: " + err.Error()}
		}
	}
	if !p.bin.HasDWARF() {
		c.warn(probes.NoDebugInfo, "build %.12s is stripped, so it has no variables, no times and few names; "+
			"supply its unstripped twin with `borescope upload-debug`, or under --debug-dir", p.bin.Hash)
	}
	if p.bin.Untested {
		c.warn(probes.Untested, "this build is from %s, which is newer than any Go that this agent was tested with", p.bin.GoVersion)
	}
	return c, nil
}

// listed returns the groups that the answer has room for, the largest first.
func (c *census) listed() (groups []*group) {
	for _, g := range c.groups {
		g.Count = len(g.members)
	}
	bytes := 0
	for _, g := range slices.SortedFunc(maps.Values(c.groups), func(a, b *group) int {
		return gather.BySize(&a.GoroutineGroup, &b.GoroutineGroup)
	}) {
		if !g.matched {
			if g.State == "running" {
				c.warn(probes.Moved, "a running goroutine has no stack to match, and some were running")
			}
			continue
		}
		if bytes += gather.WeighStack(g.Stack); len(groups) == probes.MaxGroups || bytes > gather.ProcessBytes {
			c.counts.Omitted += g.Count
			continue
		}
		groups = append(groups, g)
	}
	return groups
}
