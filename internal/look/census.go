package look

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// A census sorts every goroutine of a process into a group.
type census struct {
	watcher
	unwinder *unwinder
	pattern  *regexp.Regexp // nil for all

	began       int64 // by the process's clock
	counts      probes.GoroutineCounts
	shapes      map[string]*shape
	shapeFrames int // in all of those
	key         []byte
	groups      map[string]*group // by ID
	members     []member
	awaits      []await
	words       []uint64 // the members', one after another
	labels      labelReader

	warnings []probes.Note
}

// A shape is the goroutines that have one state, creator and list of return addresses.
// Several may look alike, as when one line has two calls, and then they are one group.
type shape struct {
	group  *group // nil for the runtime's own goroutines
	frames []frame
	shown  []call

	blocker *goruntime.Blocker
	keeper  int // the frame that has what it waits on
	written writing
}

type group struct {
	probes.GoroutineGroup
	matched   bool
	members   []int32
	waitSince int64 // the earliest of the members', or 0
	longest   int32 // the member that has it
	labels    map[label]int
	labelSets int // that were decoded for it
}

// A member is what is remembered of each goroutine.
type member struct {
	addr, id uint64
	shape    *shape
	lock     uint64 // that it waits on, or 0
	wordsEnd int32  // in census.words
}

// maxShapeFrames bounds the memory for a program whose goroutines all differ, as recursion can make them.
const maxShapeFrames = 400_000

// take reads every goroutine. One that moves is read again at once, in ever smaller company, and
// then again at the end, after pauses in which the collector can finish with its stack.
func (c *census) take() error {
	c.began = c.now()
	all, err := c.all()
	if err != nil {
		return err
	}
	c.members = make([]member, 0, len(all))
	var batch, moving []sighting
	for some := range slices.Chunk(all, batchGoroutines) {
		batch = batch[:0]
		for _, addr := range some {
			batch = append(batch, sighting{addr: addr})
		}
		for attempt := 0; attempt < attempts/2 && len(batch) > 0 && err == nil; attempt++ {
			batch, err = c.count(batch, batchGoroutines>>(2*attempt))
		}
		if err != nil {
			return err
		}
		moving = append(moving, batch...)
	}
	for attempt := 0; attempt < attempts/2 && len(moving) > 0 && err == nil; attempt++ {
		time.Sleep(time.Millisecond << attempt)
		moving, err = c.count(moving, 1)
	}
	c.counts.Total += len(moving)
	c.counts.Moved += len(moving)
	return cmp.Or(err, c.pace())
}

// count reads goroutines so many at a time, and returns those that must be read again.
func (c *census) count(list []sighting, atOnce int) ([]sighting, error) {
	again := list[:0]
	for len(list) > 0 {
		if err := c.pace(); err != nil {
			return nil, err
		}
		batch := list[:c.read(list[:min(len(list), atOnce)])]
		list = list[len(batch):]
		var moved []sighting
		for i := range batch {
			if s := &batch[i]; s.spoiled || !s.g.Dead() && !c.add(s) {
				moved = append(moved, sighting{addr: s.addr, window: s.window})
			}
		}
		c.countLabels()
		again = append(again, moved...)
	}
	return again, nil
}

// add counts a goroutine that stood still, unless more of its stack is needed.
func (c *census) add(s *sighting) bool {
	frames, end := c.unwinder.unwind(s)
	if end == windowNarrow {
		s.window *= 8
		return false
	}
	sh := c.shapeOf(s, frames, end)
	if sh != nil && sh.group == nil {
		return true
	}
	if c.counts.Total++; sh == nil {
		c.counts.Omitted++
		return true
	}
	g, index := sh.group, int32(len(c.members))
	m := member{addr: s.addr, id: s.g.ID, shape: sh}
	for _, o := range c.awaited(s, sh, frames) {
		if o.kind.IsLock() {
			m.lock = o.addr
		}
		if g.matched {
			c.awaits = append(c.awaits, await{o, index})
		}
	}
	c.keepWords(s, frames)
	m.wordsEnd = int32(len(c.words))
	c.members = append(c.members, m)

	g.members = append(g.members, index)
	if !g.matched {
		c.counts.Unmatched++
		return true
	}
	if since := s.g.WaitSince; s.g.Blocked() && since != 0 && (g.waitSince == 0 || since < g.waitSince) {
		g.waitSince, g.longest = since, index
	}
	if s.g.Labels != 0 {
		c.labels.waiting = append(c.labels.waiting, labelled{s, g})
	}
	return true
}

// shapeOf returns nil if there are too many.
func (c *census) shapeOf(s *sighting, frames []frame, end ending) *shape {
	key := le.AppendUint16(c.key[:0], s.g.StateKey())
	key = le.AppendUint64(le.AppendUint64(key, s.g.CreatedAt), s.g.Start)
	for _, f := range frames {
		key = le.AppendUint64(key, f.pc)
	}
	c.key = key
	sh := c.shapes[string(key)]
	if sh == nil && c.shapeFrames < maxShapeFrames {
		sh = c.newShape(&s.g, slices.Clone(frames), end)
		c.shapes[string(key)] = sh
		c.shapeFrames += 1 + max(len(frames), len(sh.shown))
	}
	return sh
}

func (c *census) newShape(g *goruntime.G, frames []frame, end ending) *shape {
	shown, all := c.unwinder.shown(frames)
	outside := func(c call) bool { return !strings.HasPrefix(c.Function, "runtime.") }
	start := c.bin.FuncAt(g.Start - c.bias)
	if start != nil && goruntime.StartsOwn(start.Name) && !slices.ContainsFunc(shown, func(c call) bool {
		return outside(c) && goruntime.Shown(c.Frame, "")
	}) {
		return &shape{}
	}
	described := probes.GoroutineGroup{
		State: c.scheduler.State(g), CreatedBy: c.creator(g), Stack: []probes.Frame{},
		StackTruncated: end != whole || len(shown) > probes.MaxStackFrames,
	}
	matched := c.pattern == nil || slices.ContainsFunc(shown, func(f call) bool {
		return c.pattern.MatchString(gobin.BaseName(f.Function))
	})
	sh := &shape{frames: frames, shown: slices.Clone(shown[:min(len(shown), probes.MaxStackFrames)])}
	for _, f := range sh.shown {
		described.Stack = append(described.Stack, describe(f.Frame))
	}
	if g.Waiting() {
		sh.findBlocker(all)
	}
	described.ID = groupID(&described)
	if sh.group = c.groups[described.ID]; sh.group == nil {
		sh.group = &group{GoroutineGroup: described, matched: matched}
		c.groups[described.ID] = sh.group
	}
	return sh
}

// creator returns a goroutine's go statement, unless the runtime started it.
func (c *census) creator(g *goruntime.G) *probes.Frame {
	calls := c.bin.Frames(g.CreatedAt - c.bias - 1)
	if len(calls) == 0 || g.ID == 1 || !goruntime.Shown(calls[len(calls)-1], "") {
		return nil
	}
	return new(describe(calls[0]))
}

func groupID(g *probes.GoroutineGroup) string {
	h := sha256.New()
	fmt.Fprintln(h, g.State, g.StackTruncated)
	for _, f := range g.Stack {
		fmt.Fprintln(h, f.Function, f.File, f.Line)
	}
	if f := g.CreatedBy; f != nil {
		fmt.Fprintln(h, "created by", f.Function, f.File, f.Line)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:8])
}

func (c *census) warn(code probes.Code, format string, args ...any) {
	if n := note(code, format, args...); !slices.Contains(c.warnings, n) {
		c.warnings = append(c.warnings, n)
	}
}
