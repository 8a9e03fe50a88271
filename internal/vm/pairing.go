package vm

import (
	"cmp"
	"maps"
	"slices"
)

// The open calls of a goroutine form a linked stack in a map. The innermost is
// under depth 0, so that a return or a panic finds it at once, and each outer
// one is under its own depth. With calls open at depths 40, 96 and 152:
//
//	key 0:  depth 152, outer 96
//	key 96: depth 96,  outer 40
//	key 40: depth 40,  outer 0
//
// Popping takes key 0, and moves the call under key 96 there.

type callKey struct {
	goroutine uint64
	depth     uint32
}

type call struct {
	id      uint64
	start   uint64
	note    uint64
	depth   uint32 // from the top of the goroutine's stack, so it survives a move
	outer   uint32 // the depth of the next open call out, or 0
	unwound uint32 // where the program goes when a panic ends the call
	mode    Mode

	held []byte // scratch memory from KeptAt on, for ModeHeld
	cut  bool   // held lacks the end of the record
}

// Open returns how many calls await their end.
func (in *Instance) Open() int { return len(in.calls) }

// AbandonAll ends every open call as unfinished, oldest first, and frees the marks.
// It is for when the process or the probe has ended.
func (in *Instance) AbandonAll() {
	byAge := func(a, b call) int { return cmp.Compare(a.id, b.id) }
	for _, c := range slices.SortedFunc(maps.Values(in.calls), byAge) {
		in.abandon(&c)
	}
	clear(in.calls)
	clear(in.marks)
}

// abandon accounts for a call whose end will not be seen.
func (in *Instance) abandon(c *call) {
	switch c.mode {
	case ModeSent:
		in.sendBare(KindUnfinished, c.id)
	case ModeHeld:
		in.free(c)
		in.count(CountUnevaluated, ReasonUnfinished)
	}
}

// take removes the call under a key, if it is at minDepth or deeper.
func (in *Instance) take(key callKey, minDepth uint64) (call, bool) {
	c, ok := in.calls[key]
	if !ok || uint64(c.depth) < minDepth {
		return call{}, false
	}
	delete(in.calls, key)
	return c, true
}

// add stores a call, unless another has its key.
func (in *Instance) add(key callKey, c call) bool {
	if _, taken := in.calls[key]; taken {
		return false
	}
	in.calls[key] = c
	return true
}

// putBack stores a call that was open already, or else abandons it.
func (in *Instance) putBack(key callKey, c call) {
	if !in.add(key, c) {
		in.abandon(&c)
	}
}

func (m *Machine) openCall(mode Mode, depth, unwound uint32) {
	in := m.instance
	in.lastCall++
	m.call = call{id: in.lastCall, note: m.regs[RegCallNote], depth: depth, unwound: unwound, mode: mode}
	le.PutUint64(m.header()[callAt:], m.call.id)

	switch {
	case in.Open() >= InstanceCalls:
	case mode == ModeSent && m.send(KindEntry):
		in.Counts[CountCaptured]++
		if !m.pushCall() {
			in.sendBare(KindLost, m.call.id)
		}
		return
	case mode == ModeHeld && m.hold() && m.pushCall():
		m.call.held = nil // it belongs to the stored call now
		return
	}
	in.free(&m.call)
	in.Counts[CountDropped]++
}

// pushCall makes m.call the goroutine's innermost.
func (m *Machine) pushCall() bool {
	in, goroutine := m.instance, m.regs[RegGoroutine]
	innermost := callKey{goroutine: goroutine}
	if outer, nested := in.take(innermost, 0); nested {
		m.call.outer = outer.depth
		in.putBack(callKey{goroutine, outer.depth}, outer)
	}
	m.call.start = in.options.Now() // last, so that a duration leaves out the capture
	return in.add(innermost, m.call)
}

// popCall closes the goroutine's innermost call, if it is at depth or deeper.
func (m *Machine) popCall(depth uint64) bool {
	if m.stopped {
		if m.latePops++; m.latePops > LatePops {
			return false
		}
	}
	in, goroutine := m.instance, m.regs[RegGoroutine]
	innermost := callKey{goroutine: goroutine}
	popped, ok := in.take(innermost, depth)
	if !ok {
		return false
	}
	end := in.options.Now()
	m.call = popped
	if outer, nested := in.take(callKey{goroutine, popped.outer}, 0); nested {
		in.putBack(innermost, outer)
	}
	if popped.mode == ModeHeld {
		m.restore()
	}
	m.regs[RegCallDepth] = uint64(popped.depth)
	m.regs[RegCallUnwound] = uint64(popped.unwound)
	m.regs[RegCallNote] = popped.note
	m.regs[RegCallDuration] = end - popped.start
	return true
}
