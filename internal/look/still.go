package look

import (
	"bytes"
	"errors"
	"slices"

	"github.com/borescope/borescope/internal/goruntime"
)

// A goroutine may wake while its stack is copied, and the collector may move the
// stack. So each is read in this order:
//
//	g, stack, g, the channels that it waits on, stack, g
//
// and is believed only if all three readings of g are the same, and both of the stack.
// The g has the status, the stack's bounds, where the goroutine will go on, and a
// count of its turns. That count has 8 bits and rises just after the status changes,
// so by chance it can hide a run in one of the two intervals; the second copy covers
// that. System calls do not count as turns, and have a count in the thread instead.

// A sighting is one goroutine at one moment.
type sighting struct {
	addr   uint64
	g      goruntime.G
	window uint64 // the most of its stack to read

	stack    []byte // from g.SP
	channels []uint64
	spoiled  bool

	// What is compared.
	again, gAgain []byte
	ticks         [][]byte
}

// firstWindow holds most stacks whole. It is widened while a stack's first frames do not fit.
const (
	firstWindow = 32 << 10
	lastWindow  = 16 << 20
)

// A batch is read with a few system calls, and soon enough for most of its goroutines to stand still.
const (
	batchGoroutines = 256
	batchBytes      = 4 << 20
)

// maxCases bounds the channels that are read of one select.
const maxCases = 64

// A watcher reads goroutines. What it returns is valid until its next read.
type watcher struct {
	*Process
	scheduler *goruntime.Scheduler
	arena     arena
	pieces    []piece
	sighted   []*sighting // the batch at hand
}

func (w *watcher) want(addr uint64, n int64, s *sighting) []byte {
	into := w.arena.take(n)
	w.pieces = append(w.pieces, piece{addr, into, &s.spoiled})
	return into
}

func (w *watcher) flush() {
	w.memory.readAll(w.pieces)
	w.pieces = w.pieces[:0]
}

// maxGoroutines bounds the list of all that a process has had at once.
const maxGoroutines = 16 << 20

// all returns the address of every g, in use or not. The runtime never frees one.
func (w *watcher) all() ([]uint64, error) {
	for range attempts {
		for _, addr := range w.scheduler.AllGs {
			if list := w.listAt(addr + w.bias); list != nil {
				return list, nil
			}
		}
	}
	if w.memory.err != nil {
		return nil, w.memory.err
	}
	return nil, errors.New("its list of goroutines was not found; it may still be starting")
}

// listAt reads a []*g, or returns nil if none is there or it was reallocated meanwhile.
func (w *watcher) listAt(addr uint64) []uint64 {
	header := w.memory.bytes(addr, 3*wordBytes)
	if header == nil {
		return nil
	}
	array, n := le.Uint64(header), le.Uint64(header[goruntime.LenAt:])
	if n == 0 || n > maxGoroutines || n > le.Uint64(header[goruntime.CapAt:]) {
		return nil
	}
	words := w.memory.bytes(array, int64(n)*wordBytes)
	if words == nil || !bytes.Equal(w.memory.bytes(addr, wordBytes), header[:wordBytes]) {
		return nil
	}
	first := w.memory.bytes(le.Uint64(words), w.scheduler.GBytes)
	if first == nil || w.scheduler.ParseG(first).Self != le.Uint64(words) {
		return nil
	}
	list := make([]uint64, 0, n)
	for word := range slices.Chunk(words, wordBytes) {
		if g := le.Uint64(word); g != 0 { // the last may be yet to be stored
			list = append(list, g)
		}
	}
	return list
}

// read reads the goroutines at the start of a batch, at least one, and returns how many.
func (w *watcher) read(batch []sighting) int {
	w.arena.reset()
	w.sighted = w.sighted[:0]
	batch = batch[:min(len(batch), batchGoroutines)]
	for i := range batch {
		s := &batch[i]
		*s = sighting{addr: s.addr, window: max(s.window, firstWindow)}
		s.gAgain = w.want(s.addr, w.scheduler.GBytes, s)
	}
	w.flush()

	total := int64(0)
	for i := range batch {
		s := &batch[i]
		if total > batchBytes {
			batch = batch[:i]
			break
		}
		s.g = w.scheduler.ParseG(s.gAgain)
		if s.spoiled = s.spoiled || !s.g.Dead() && !s.plausible(); s.parked() {
			size := int64(min(s.g.StackHi-s.g.SP, s.window))
			s.stack, s.again, total = w.arena.take(size), w.arena.take(size), total+size
		}
		w.sighted = append(w.sighted, s)
	}
	w.readTicks(w.sighted)
	w.readStacks(func(s *sighting) []byte { return s.stack })
	w.compareG(w.sighted)
	w.readChannels(batch)
	w.readStacks(func(s *sighting) []byte { return s.again })
	w.stayed(w.sighted...)
	for _, s := range w.sighted {
		s.spoiled = s.spoiled || !bytes.Equal(s.stack, s.again)
	}
	return len(batch)
}

func (s *sighting) plausible() bool {
	g := &s.g
	return g.Self == s.addr && (g.Running() || !g.Scanned() && g.StackLo <= g.SP && g.SP < g.StackHi)
}

func (s *sighting) parked() bool { return !s.spoiled && !s.g.Dead() && !s.g.Running() }

func (w *watcher) readStacks(into func(*sighting) []byte) {
	for _, s := range w.sighted {
		if s.parked() {
			w.pieces = append(w.pieces, piece{s.g.SP, into(s), &s.spoiled})
		}
	}
	w.flush()
}

// readTicks adds a reading of their threads' counts to those that are in a system call.
func (w *watcher) readTicks(list []*sighting) {
	for _, s := range list {
		if s.parked() && s.g.InSyscall && s.g.M != 0 {
			s.ticks = append(s.ticks, w.want(s.g.M+uint64(w.scheduler.SyscallTick), 4, s))
		}
	}
	w.flush()
}

// compareG spoils the sightings whose g has changed.
func (w *watcher) compareG(list []*sighting) {
	for _, s := range list {
		if !s.spoiled && !s.g.Dead() {
			w.pieces = append(w.pieces, piece{s.addr, s.gAgain, &s.spoiled})
		}
	}
	w.flush()
	for _, s := range list {
		if s.spoiled || s.g.Dead() {
			continue
		}
		later := w.scheduler.ParseG(s.gAgain)
		if s.g.Running() { // it need only be one goroutine throughout
			s.spoiled = later.ID != s.g.ID || later.CreatedAt != s.g.CreatedAt || later.Start != s.g.Start
		} else {
			s.spoiled = !s.g.Same(later)
		}
	}
}

// stayed spoils the goroutines that have run since they were sighted.
func (w *watcher) stayed(list ...*sighting) {
	w.compareG(list)
	w.readTicks(list)
	for _, s := range list {
		if n := len(s.ticks); n > 0 && !bytes.Equal(s.ticks[0], s.ticks[n-1]) {
			s.spoiled = true
		}
	}
}

// readChannels follows each goroutine's list of sudogs, a step of all the lists at a time.
func (w *watcher) readChannels(batch []sighting) {
	type step struct {
		*sighting
		addr  uint64
		bytes []byte
	}
	var steps []step
	for i := range batch {
		if s := &batch[i]; s.parked() && s.g.Waiting() && s.g.Sudog != 0 {
			steps = append(steps, step{s, s.g.Sudog, w.arena.take(w.scheduler.SudogBytes)})
		}
	}
	for round := 0; round < maxCases && len(steps) > 0; round++ {
		for _, s := range steps {
			w.pieces = append(w.pieces, piece{s.addr, s.bytes, &s.spoiled})
		}
		w.flush()
		next := steps[:0]
		for _, s := range steps {
			// From Go 1.26 a semaphore's sudog is here too. It has no channel, and its link is to another waiter.
			sudog := w.scheduler.ParseSudog(s.bytes)
			if s.spoiled || sudog.G != s.sighting.addr || sudog.Channel == 0 {
				continue
			}
			if !slices.Contains(s.channels, sudog.Channel) {
				s.channels = append(s.channels, sudog.Channel)
			}
			if s.addr = sudog.Next; s.addr != 0 {
				next = append(next, s)
			}
		}
		steps = next
	}
}

// frozen is a process's memory, with one goroutine's stack as it was sighted.
type frozen struct {
	*memory
	*sighting
}

// Read implements vm.Memory.
func (f frozen) Read(into []byte, addr uint64) bool {
	if at := addr - f.g.SP; at < uint64(len(f.stack)) && len(into) <= len(f.stack)-int(at) {
		copy(into, f.stack[at:])
		return true
	}
	return f.memory.Read(into, addr)
}
