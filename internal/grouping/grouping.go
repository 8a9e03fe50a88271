// Package grouping sums up the snapshots of a probe on errors or panics, by origin and type.
package grouping

import (
	"cmp"
	"maps"
	"slices"

	"github.com/borescope/borescope/probes"
)

// maxGroups is far more origins than fail in any real program.
const maxGroups = 10_000

type key struct {
	function, file, typ string
	line                int
}

// Groups gathers snapshots. The zero value is ready.
type Groups struct {
	byKey map[key]*probes.Group
	// Partial says that some snapshots are in no group, as there were too many groups.
	Partial bool
}

// Add counts a snapshot, of which it needs the ID, time, build, place, error or panic, and repeats.
func (g *Groups) Add(s *probes.Snapshot) {
	failure := cmp.Or(s.Error, s.Panic)
	if failure == nil {
		return
	}
	held := failure
	if len(failure.Children) == 1 {
		held = &failure.Children[0]
	}
	k := key{s.Function, s.File, held.Type, s.Line}
	group := g.byKey[k]
	if group == nil {
		if len(g.byKey) == maxGroups {
			g.Partial = true
			return
		}
		if g.byKey == nil {
			g.byKey = map[key]*probes.Group{}
		}
		group = &probes.Group{Function: k.function, File: k.file, Line: k.line, Type: k.typ}
		g.byKey[k] = group
	}
	if !s.Time.Before(group.LastSeen) {
		group.Snapshot, group.Text = s.ID, cmp.Or(failure.Display, held.Display, *cmp.Or(held.Value, new("")))
	}
	group.Snapshots++
	count(&group.Occurrences, s)
	i := slices.IndexFunc(group.Builds, func(b probes.GroupBuild) bool { return b.Build == s.Build })
	if i < 0 {
		i, group.Builds = len(group.Builds), append(group.Builds, probes.GroupBuild{Build: s.Build})
	}
	count(&group.Builds[i].Occurrences, s)
}

func count(o *probes.Occurrences, s *probes.Snapshot) {
	if o.Count == 0 || s.Time.Before(o.FirstSeen) {
		o.FirstSeen = s.Time
	}
	if s.Time.After(o.LastSeen) {
		o.LastSeen = s.Time
	}
	o.Count += 1 + s.Repeats
}

// List returns the groups: those that are new first, and then the most frequent.
// builds are those that the probe runs in, the newest first.
func (g *Groups) List(builds []string) []probes.Group {
	// Lines move from build to build, so they have no part in what is new.
	older, hasOlder := map[key]bool{}, len(builds) > 1
	for k, group := range g.byKey {
		if len(builds) == 0 || slices.ContainsFunc(group.Builds, func(b probes.GroupBuild) bool { return b.Build != builds[0] }) {
			older[key{function: k.function, typ: k.typ}], hasOlder = true, true
		}
	}
	list := make([]probes.Group, 0, len(g.byKey))
	for group := range maps.Values(g.byKey) {
		group.New = hasOlder && !older[key{function: group.Function, typ: group.Type}]
		slices.SortFunc(group.Builds, func(a, b probes.GroupBuild) int {
			return cmp.Or(b.FirstSeen.Compare(a.FirstSeen), cmp.Compare(a.Build, b.Build))
		})
		list = append(list, *group)
	}
	slices.SortFunc(list, func(a, b probes.Group) int {
		if a.New != b.New {
			if a.New {
				return -1
			}
			return 1
		}
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Function, b.Function),
			cmp.Compare(a.Line, b.Line), cmp.Compare(a.Type, b.Type))
	})
	return list
}
