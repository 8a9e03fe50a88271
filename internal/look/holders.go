package look

import (
	"cmp"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// Go does not record who holds a lock. But in
//
//	s.mu.Lock()
//	s.results <- r // waits for ever
//	s.mu.Unlock()
//
// the frame must keep s or &s.mu for the Unlock, or else the lock is a package's
// variable and the code names it. So a goroutine that refers to a lock in either way
// is a possible holder. A frame also keeps words that it no longer needs, and an idle
// worker has s too, so those that stand between a Lock and an Unlock are listed first.

const (
	maxWords   = 4 << 20 // of all the stacks of a process
	maxHolders = 5       // groups, for one lock
)

// keepWords remembers what may be pointers out of a stack, in the frames that could have taken a lock.
func (c *census) keepWords(s *sighting, frames []frame) {
	const lowest, highest = 1 << 16, 1 << 52
	for _, f := range frames {
		if f.plumbing {
			continue
		}
		// The arguments' homes are in the caller's frame, which may be one that is skipped.
		end := f.cfa() + uint64(c.bin.CPU.FirstArgAt) + uint64(max(f.fn.ArgsSize, 0))
		for addr := f.sp; addr < end; addr += wordBytes {
			word, ok := s.word(addr)
			if !ok {
				break
			}
			inStack := word >= s.g.StackLo && word < s.g.StackHi
			if word < lowest || word >= highest || word%4 != 0 || inStack {
				continue
			}
			if len(c.words) == maxWords {
				return
			}
			c.words = append(c.words, word)
		}
	}
}

func (c *census) wordsOf(m int32) []uint64 {
	start := int32(0)
	if m > 0 {
		start = c.members[m-1].wordsEnd
	}
	return c.words[start:c.members[m].wordsEnd]
}

// container returns the start of the object that a lock is in. Without a path to it, the
// best sign is the nearest pointer below it that a waiter has.
func (c *census) container(w *wait, names map[object]name) uint64 {
	const reach = 1024
	if start := names[w.object].container; start != 0 {
		return start
	}
	var nearest uint64
	for _, word := range c.wordsOf(w.waiters[0]) {
		if word < w.addr && w.addr-word < reach {
			nearest = max(nearest, word)
		}
	}
	return nearest
}

// suspects returns, for each lock, the members that refer to it and do not wait on it.
func (c *census) suspects(waits []*wait, names map[object]name) map[*wait][]int32 {
	byWord := map[uint64][]*wait{}
	for _, w := range waits {
		if w.kind.IsLock() {
			byWord[w.addr] = append(byWord[w.addr], w)
			if start := c.container(w, names); start != 0 && start != w.addr {
				byWord[start] = append(byWord[start], w)
			}
		}
	}
	if len(byWord) == 0 {
		return nil
	}
	if len(c.words) == maxWords {
		c.warn(probes.SizeLimit, "the stacks were too large to search them all for the holders of locks")
	}
	found, named := map[*wait][]int32{}, namedData{c, byWord, map[*gobin.Func][]uint64{}, map[*shape][]uint64{}}
	for i, m := range c.members {
		index := int32(i)
		for _, words := range [...][]uint64{c.wordsOf(index), named.of(m.shape)} {
			for _, word := range words {
				for _, w := range byWord[word] {
					if list := found[w]; m.lock != w.addr && (list == nil || list[len(list)-1] != index) {
						found[w] = append(list, index)
					}
				}
			}
		}
	}
	return found
}

// namedData finds the wanted addresses that the code on a stack names.
type namedData struct {
	*census
	wanted map[uint64][]*wait
	funcs  map[*gobin.Func][]uint64
	seen   map[*shape][]uint64
}

func (n namedData) of(sh *shape) []uint64 {
	list, known := n.seen[sh]
	if known {
		return list
	}
	for _, f := range sh.frames {
		if _, known := n.funcs[f.fn]; !known && !f.plumbing {
			n.funcs[f.fn] = nil
			for _, addr := range n.bin.DataUsedBy(f.fn) {
				// The code has the variable's address, and the variable may hold a pointer to the lock.
				held := n.memory.bytes(addr+n.bias, wordBytes)
				if n.wanted[addr+n.bias] != nil {
					n.funcs[f.fn] = append(n.funcs[f.fn], addr+n.bias)
				} else if held != nil && n.wanted[le.Uint64(held)] != nil {
					n.funcs[f.fn] = append(n.funcs[f.fn], le.Uint64(held))
				}
			}
		}
		list = append(list, n.funcs[f.fn]...)
	}
	n.seen[sh] = list
	return list
}

// A holder is a possible one, with the member that stands for it.
type holder struct {
	probes.PossibleHolder
	member int32
	named  bool // its Lock is of something with this lock's name
}

// holders sorts a lock's suspects into their groups, the likeliest first.
func (e *examiner) holders(w *wait, suspects []int32) []holder {
	var list []holder
	type key struct {
		*group
		waiting bool
	}
	at := map[key]int{}
	for _, index := range suspects {
		m := e.members[index]
		g := key{m.shape.group, m.lock == w.addr}
		if _, known := at[g]; !known {
			at[g] = len(list)
			h := probes.PossibleHolder{GroupCount: probes.GroupCount{Group: g.ID}, Goroutine: m.id, State: g.State, Waiting: g.waiting}
			h.Frame, h.Locking = e.lockingCall(m.shape)
			list = append(list, holder{h, index, h.Locking && e.tookByName(m.shape, w)})
		}
		list[at[g]].Count++
	}
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(list, func(a, b holder) int {
		// A mutex has one holder, so the rarer stack is the likelier.
		return cmp.Or(
			cmp.Compare(rank[a.Locking], rank[b.Locking]), cmp.Compare(rank[!a.Waiting], rank[!b.Waiting]),
			cmp.Compare(rank[a.named], rank[b.named]), cmp.Compare(a.Count, b.Count), cmp.Compare(a.Group, b.Group),
		)
	})
	return list[:min(len(list), maxHolders)]
}

// lockingCall returns the innermost call that may have taken a lock and not yet given
// it up. If there is none, it returns the innermost in the program's own code.
func (c *census) lockingCall(sh *shape) (_ probes.Frame, locking bool) {
	letGo := sh.blocker != nil && kinds[sh.blocker.Type] == probes.WaitCond // Wait unlocks for its caller
	for _, shown := range sh.shown {
		f := sh.frames[shown.frame]
		if letGo || f.plumbing || goruntime.Plumbing(gobin.PackageOf(shown.Function)) {
			continue
		}
		if slices.ContainsFunc(c.takenAt(f), func(t *taking) bool { return slices.Contains(t.functions, shown.Function) }) {
			return describe(shown.Frame), true
		}
	}
	own := slices.IndexFunc(sh.shown, func(shown call) bool { return c.bin.Owns(gobin.PackageOf(shown.Function)) })
	return describe(sh.shown[max(own, 0)].Frame), false
}
