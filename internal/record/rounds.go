package record

import (
	"slices"

	"github.com/borescope/borescope/internal/capture"
)

// A long loop keeps its first rounds and its last, and any round that passes a site
// for the first time, so that every line that ran is a step somewhere. The others are
// dropped as newer ones come, and counted on the step that follows them.
//
// Where the start of a round cannot be seen, as without lines, a round is taken to
// start whenever a site comes again. That folds as well, but the rounds are not counted.

// Each end of a loop keeps up to mostRounds, and down to leastRounds if they pass endSteps.
const (
	mostRounds  = 25
	leastRounds = 2
	endSteps    = 1000
)

type loop struct {
	*capture.Loop       // nil for one that is only a repetition
	header        *step // its own line, until the first round starts
	rounds        int

	first     tally // the rounds that are kept at its start
	last      []round
	lastSteps int
	current   round
}

type tally struct{ rounds, steps int }

func (t tally) hasRoom() bool {
	return t.rounds < leastRounds || t.rounds < mostRounds && t.steps < endSteps
}

type round struct {
	start int // in the call's steps
	ran   int // steps of the thread: before it while it is current, and then in it
	sites int // of the recording: passed before it while it is current, and then first passed in it
}

// add appends a step to a call. site tells it from the call's other steps.
func (r *Recording) add(t *thread, c *call, site any, s *step) {
	if c.passed == nil {
		c.passed = map[any]int{}
	}
	var top *loop
	if len(c.loops) > 0 {
		top = c.loops[len(c.loops)-1]
	}
	if last, again := c.passed[site]; again && (top == nil || last >= top.current.ran) {
		if top == nil || top.Loop != nil {
			top = new(loop)
			c.loops = append(c.loops, top)
		}
		r.nextRound(t, c, top)
	}
	c.passed[site] = t.ran
	t.ran++
	s.at = t.at
	c.steps = append(c.steps, s)
	r.grow(size{steps: 1, bytes: stepBytes})
}

// leaveLoops ends the loops that a line is not in, and returns the outermost of them, or nil.
func (c *call) leaveLoops(line *capture.Step) *capture.Loop {
	for i, l := range c.loops {
		if l.Loop != nil && !slices.Contains(line.Loops, l.Loop) {
			c.loops = c.loops[:i]
			return l.Loop
		}
	}
	return nil
}

// startLoop is for the step of a loop's own line, which has just been added.
func (r *Recording) startLoop(t *thread, c *call, s *step) {
	current := round{start: len(c.steps) - 1, ran: t.ran - 1, sites: len(r.sites)}
	c.loops = append(c.loops, &loop{Loop: s.site.Starts, header: s, current: current})
}

// startRound returns the step of a loop's line that starts its next round.
func (r *Recording) startRound(t *thread, c *call, of *capture.Loop) *step {
	i := slices.IndexFunc(c.loops, func(l *loop) bool { return l.Loop == of })
	if i < 0 { // its own line is no step
		i, c.loops = len(c.loops), append(c.loops, &loop{Loop: of})
	}
	c.loops = c.loops[:i+1]
	l := c.loops[i]
	s := l.header
	if l.header = nil; s == nil {
		r.nextRound(t, c, l)
		s = &step{line: of.Line}
		r.add(t, c, of, s)
	} else {
		l.rounds++
	}
	s.round = l.rounds
	return s
}

// nextRound ends a loop's current round, if it has one, and drops what is no longer among its last.
func (r *Recording) nextRound(t *thread, c *call, l *loop) {
	if l.rounds > 0 {
		ended := round{l.current.start, t.ran - l.current.ran, len(r.sites) - l.current.sites}
		if l.first.hasRoom() {
			l.first = tally{l.first.rounds + 1, l.first.steps + ended.ran}
		} else {
			l.last, l.lastSteps = append(l.last, ended), l.lastSteps+ended.ran
		}
	}
	for len(l.last) >= mostRounds || len(l.last) >= leastRounds && l.lastSteps > endSteps {
		oldest := l.last[0]
		l.last, l.lastSteps = slices.Delete(l.last, 0, 1), l.lastSteps-oldest.ran
		if oldest.sites == 0 {
			c.drop(l, oldest)
		}
	}
	l.rounds++
	l.current = round{start: len(c.steps), ran: t.ran, sites: len(r.sites)}
}

// drop removes the round before a loop's last ones.
func (c *call) drop(l *loop, dropped round) {
	end := l.last[0].start
	skipped := c.steps[dropped.start].skipped
	if skipped.Steps += dropped.ran; l.Loop != nil {
		skipped.Rounds++
	}
	c.steps[end].skipped = skipped
	c.steps = slices.Delete(c.steps, dropped.start, end)
	for i := range l.last {
		l.last[i].start -= end - dropped.start
	}
}

// A size is what a recording keeps.
type size struct{ steps, bytes int }

// stepBytes is about what keeps track of a step.
const stepBytes = 384

func (r *Recording) grow(by size) { r.size = size{r.size.steps + by.steps, r.size.bytes + by.bytes} }

// checkSize cuts a recording that has passed a limit. Dropping a round takes nothing
// off its size, so that is measured again whenever it has grown by a part of a limit.
func (r *Recording) checkSize() {
	const part = 4
	if r.size.steps < r.exact.steps+maxSteps/part && r.size.bytes < r.exact.bytes+maxRecordingBytes/part {
		return
	}
	threads := map[uint64]*thread{}
	if own := r.threads[r.root.goroutine]; own != nil {
		threads[own.id] = own
	}
	r.size = size{}
	r.measure(r.root, threads)
	r.exact, r.threads = r.size, threads // without those that were started in dropped rounds
	if r.size.steps > maxSteps {
		r.stop(tooManySteps)
	} else if r.size.bytes > maxRecordingBytes {
		r.stop(tooManyBytes)
	}
}

func (r *Recording) measure(c *call, threads map[uint64]*thread) {
	if t := c.started; t != nil && r.threads[t.id] == t {
		threads[t.id] = t
	}
	r.grow(size{bytes: cap(c.start) + cap(c.end) + cap(c.panic)})
	for _, s := range c.steps {
		r.grow(size{steps: 1, bytes: stepBytes})
		var last []byte
		for _, change := range s.changes {
			if len(change.data) > 0 && (last == nil || &last[0] != &change.data[0]) {
				last = change.data
				r.grow(size{bytes: cap(last)})
			}
		}
		if s.call != nil {
			r.measure(s.call, threads)
		}
	}
}
