package look

import (
	"cmp"
	"maps"
	"slices"

	"github.com/borescope/borescope/internal/gather"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/probes"
)

// An object is a thing that goroutines wait on.
type object struct {
	kind probes.WaitKind
	addr uint64
}

// An await is one member's waiting on one object.
type await struct {
	object
	member int32
}

// kinds are by the type's name.
var kinds = map[string]probes.WaitKind{
	"sync.Mutex": probes.WaitMutex, "sync.RWMutex": probes.WaitRWMutex,
	"sync.WaitGroup": probes.WaitWaitGroup, "sync.Cond": probes.WaitCond,
}

// savedArgument is where a frame has its first argument, from its CFA.
type savedArgument struct {
	offset int64
	known  bool
}

// findBlocker looks at the innermost calls, up to the one that asked to wait.
func (sh *shape) findBlocker(all []call) {
	var functions []string
	for _, open := range all {
		if !goruntime.Plumbing(gobin.PackageOf(open.Function)) {
			break
		}
		functions = append(functions, open.Function)
	}
	b := goruntime.BlockerOf(functions)
	if b == nil {
		return
	}
	if keeper := all[slices.Index(functions, b.Keeper)]; !keeper.Inlined {
		sh.blocker, sh.keeper = b, keeper.frame
	}
}

// firstArgument returns the first word that a frame's function was passed, if the frame is known to have it.
func (c *census) firstArgument(s *sighting, f frame) (uint64, bool) {
	if f.argument == nil {
		offset, ok := locate.FirstArgument(c.bin, f.pc)
		f.argument = &savedArgument{offset, ok}
	}
	word, ok := s.word(f.cfa() + uint64(f.argument.offset))
	return word, ok && f.argument.known
}

// awaited returns what a goroutine waits on.
func (c *census) awaited(s *sighting, sh *shape, frames []frame) (list []object) {
	if b := sh.blocker; b != nil {
		if addr, ok := c.firstArgument(s, frames[sh.keeper]); ok {
			return []object{{kinds[b.Type], addr - b.Offset}}
		}
	}
	for _, addr := range s.channels {
		list = append(list, object{probes.WaitChannel, addr})
	}
	return list
}

// A wait is an object with its waiters.
type wait struct {
	object
	waiters []int32
}

// waits brings together the goroutines that wait on one object. It leaves out
// those that have one waiter, unless they are locks.
func (c *census) waits() []*wait {
	counts := map[object]int{}
	for _, a := range c.awaits {
		counts[a.object]++
	}
	maps.DeleteFunc(counts, func(o object, n int) bool { return n == 1 && !o.kind.IsLock() })
	objects := slices.SortedFunc(maps.Keys(counts), func(a, b object) int {
		return cmp.Or(gather.ByUrgency(a.kind, counts[a], b.kind, counts[b]), cmp.Compare(a.addr, b.addr))
	})
	if len(objects) > probes.MaxWaits {
		objects = objects[:probes.MaxWaits]
		c.warnings = append(c.warnings, gather.MoreWaits)
	}
	list, chosen := make([]*wait, len(objects)), map[object]*wait{}
	for i, o := range objects {
		list[i] = &wait{object: o}
		chosen[o] = list[i]
	}
	for _, a := range c.awaits {
		if w := chosen[a.object]; w != nil {
			w.waiters = append(w.waiters, a.member)
		}
	}
	return list
}

// byGroup counts members, the largest group first.
func (c *census) byGroup(members []int32) []probes.GroupCount {
	counts := map[*group]int{}
	for _, m := range members {
		counts[c.members[m].shape.group]++
	}
	var list []probes.GroupCount
	for g, n := range counts {
		list = append(list, probes.GroupCount{Group: g.ID, Count: n})
	}
	slices.SortFunc(list, func(a, b probes.GroupCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Group, b.Group))
	})
	return list
}
