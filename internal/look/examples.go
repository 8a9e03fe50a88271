package look

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/gather"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/probes"
)

var frameAdvice = strings.NewReplacer(
	"; watch it, or ", "; ", "; watch it", "", "; watch this one", "", "the snapshot", "the answer", "the hit", "the reading",
	"it can be read at line", "a probe can read it at line",
)

// An examiner reads single goroutines again, with their variables.
type examiner struct {
	*census
	namer  *namer
	limits probes.Limits
	ends   goruntime.Collections
}

func newExaminer(c *census, limits probes.Limits) (*examiner, error) {
	e := &examiner{census: c, namer: newNamer(c.Process), limits: limits}
	for i := 0; c.collector != nil && i < attempts && e.ends == nil; i++ {
		before := c.collections()
		if b := c.memory.bytes(c.collector.Addr+c.bias, c.collector.Bytes); b != nil && c.collections() == before {
			e.ends = c.collector.ParseCollections(b)
		}
	}
	return e, c.pace()
}

// waited returns for how long a goroutine has waited at least, or 0. The census saw it waiting, so time counts up to that.
func (e *examiner) waited(waitSince int64) int64 {
	if since, ok := e.ends.WaitingSince(waitSince); ok {
		return max(e.began-since, 0)
	}
	return 0
}

// An exhibit is a goroutine that stood still while its variables were copied.
type exhibit struct {
	g       goruntime.G
	shape   *shape
	objects []object
	cases   []uint64
	labels  []label
	frames  []copied // one for each call that is shown
}

var restless = note(probes.Moved, "the goroutine ran, or a collection ended, each time that its variables were read")

// examine returns nil if the goroutine is no longer in its group.
func (e *examiner) examine(index int32) (*exhibit, error) {
	m := e.members[index]
	plans, err := e.prepare(m.shape, e.limits)
	if err != nil {
		return nil, err
	}
	var x *exhibit
	batch := []sighting{{addr: m.addr}}
	for attempt := range attempts {
		if err := e.pace(); err != nil {
			return nil, err
		}
		before := e.collections()
		e.read(batch)
		s := &batch[0]
		if s.spoiled && s.g.Scanned() {
			time.Sleep(time.Duration(attempt) * time.Millisecond)
		}
		if s.spoiled {
			continue
		}
		if s.g.Dead() || s.g.ID != m.id {
			break
		}
		frames, end := e.unwinder.unwind(s)
		if end == windowNarrow {
			s.window *= 8
			continue
		}
		if e.shapeOf(s, frames, end) != m.shape {
			break
		}
		x = &exhibit{g: s.g, shape: m.shape, objects: e.awaited(s, m.shape, frames), cases: e.cases(s, frames)}
		if s.g.Running() {
			return x, nil
		}
		for i, shown := range m.shape.shown {
			x.frames = append(x.frames, e.copy(plans[i], frames[shown.frame].sp, frozen{e.memory, s}))
		}
		if s.g.Labels != 0 {
			x.labels, _ = e.readLabels(s.g.Labels) // none if they cannot be read
		}
		if e.stayed(s); !s.spoiled && e.collections() == before {
			return x, nil
		}
		x.labels, x.frames = nil, slices.Repeat([]copied{{planned: planned{why: &restless}}}, len(x.frames))
	}
	return x, nil
}

// name finds names for what a goroutine waits on, by its variables from the innermost frame out.
func (e *examiner) name(x *exhibit) {
	var roots []record.Root
	for i, f := range x.frames {
		if f.data != nil && !goruntime.Plumbing(gobin.PackageOf(x.shape.shown[i].Function)) {
			roots = append(roots, record.Roots(&f.program.Schema, f.data)...)
		}
	}
	e.namer.inFrames(x.objects, roots)
	e.namer.asSelected(x)
}

// nameWaits asks a waiter of each of the first few groups, then the package variables, and then the source.
func (e *examiner) nameWaits(waits []*wait) error {
	const mostAsked = 3
	var objects []object
	for _, w := range waits {
		objects = append(objects, w.object)
		var asked []*shape
		for _, m := range w.waiters {
			if _, named := e.namer.names[w.object]; named || len(asked) == mostAsked {
				break
			}
			if sh := e.members[m].shape; !slices.Contains(asked, sh) {
				asked = append(asked, sh)
				x, err := e.examine(m)
				if err != nil {
					return err
				}
				if x != nil {
					e.name(x)
				}
			}
		}
	}
	e.namer.inPackages(objects)
	for _, w := range waits {
		for _, m := range w.waiters {
			e.namer.asWritten(w.object, e.members[m].shape)
		}
	}
	return nil
}

func (e *examiner) describe(o object) probes.Awaited {
	return probes.Awaited{Kind: o.kind, Address: hex(o.addr), Name: e.namer.names[o].text}
}

// addExamples gives each group up to so many. The members in first are tried first, and then the one that has waited longest.
func (e *examiner) addExamples(groups []*group, first map[*group][]int32, most int) error {
	const spare = 3 // for those that have gone on
	awaited, room := map[*group][]awaiting{}, gather.ProcessBytes
	wanted := 0
	for _, g := range groups {
		wanted += min(most, g.Count)
	}
	for _, g := range groups {
		members := first[g]
		if g.waitSince != 0 {
			members = append(members, g.longest)
		}
		members = append(members, g.members[:min(len(g.members), most+spare)]...)
		for i, m := range members {
			if len(g.Examples) == most || slices.Contains(members[:i], m) {
				continue
			}
			if room < gather.WeighStack(g.Stack) {
				e.warn(gather.FewerExamples.Code, "%s", gather.FewerExamples.Reason)
				break
			}
			x, err := e.examine(m)
			if err != nil {
				return err
			}
			if x != nil {
				names := e.namer.apart(func() { e.name(x) })
				example := e.example(x, g, room/max(wanted, 1))
				room, wanted = room-gather.WeighStack(example.Stack), wanted-1
				g.Examples, awaited[g] = append(g.Examples, example), append(awaited[g], awaiting{x.shape, x.objects, names})
			}
		}
	}
	e.addNames(groups, awaited)
	return nil
}

// awaiting is what is kept of an exhibit until names have been found.
type awaiting struct {
	shape   *shape
	objects []object
	names   map[object]name // by its own variables
}

// addNames says what each example waits on. Those that have no name yet share one search.
// Another goroutine's name for the same thing comes last, as it means nothing in this one's code.
func (e *examiner) addNames(groups []*group, examples map[*group][]awaiting) {
	var all []object
	for _, g := range groups {
		for _, x := range examples[g] {
			all = append(all, slices.DeleteFunc(slices.Clone(x.objects), func(o object) bool { return x.names[o].text != "" })...)
		}
	}
	global := e.namer.apart(func() { e.namer.inPackages(all) })
	for _, g := range groups {
		for i, x := range examples[g] {
			for _, o := range x.objects {
				awaited := e.describe(o)
				awaited.Name = cmp.Or(x.names[o].text, global[o].text)
				if awaited.Name == "" {
					written := e.namer.apart(func() { e.namer.asWritten(o, x.shape) })
					awaited.Name = cmp.Or(written[o].text, e.namer.names[o].text)
				}
				g.Examples[i].WaitsOn = append(g.Examples[i].WaitsOn, awaited)
				if awaited.Name != "" && !slices.Contains(g.WaitsOn, awaited.Name) {
					g.WaitsOn = append(g.WaitsOn, awaited.Name)
				}
			}
		}
	}
}

// example decodes an exhibit into about so many bytes, which its frames share.
func (e *examiner) example(x *exhibit, g *group, bytes int) probes.Goroutine {
	example := probes.Goroutine{Goroutine: x.g.ID, Parent: x.g.Parent, Stack: slices.Clone(g.Stack)}
	if x.g.Blocked() {
		example.WaitedNS = e.waited(x.g.WaitSince)
	}
	for _, l := range x.labels {
		if example.Labels == nil {
			example.Labels = map[string]string{}
		}
		example.Labels[l.key] = l.value
	}
	calls := make([]record.StackCall, len(x.frames))
	for i, c := range x.frames {
		f := &example.Stack[i]
		if f.Unavailable = c.why; c.why != nil {
			continue
		}
		values, err := decode(c.program, c.data, frameAdvice)
		switch {
		case err != nil:
			f.Unavailable = new(note(probes.Unreadable, "%v", err))
		case gather.Fit(values, bytes/(len(x.frames)-i)):
			f.Variables = append([]probes.Value{}, values...)
			bytes -= gather.WeighValues(values)
		default:
			f.Unavailable = &gather.NoRoom
		}
		calls[i] = record.StackCall{Function: f.Function, Layout: &c.program.Captures[0], Variables: [][]probes.Value{f.Variables}}
	}
	record.HidePassedSecrets(calls)
	return example
}
