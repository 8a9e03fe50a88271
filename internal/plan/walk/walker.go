// Package walk writes the bytecode that copies a value and all that it leads
// to. To scan a value in scratch memory is to queue a routine for each
// reference in it; a routine copies what is referred to and scans that.
//
// A type that is known when the probe is planned gets routines of its own. The
// dynamic value of an interface is walked by one general routine that reads the
// runtime's type descriptors, so it is whole on the first hit.
//
// The decoder applies the limits again, so copying too much only costs bytes.
package walk

import (
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// FirstRegister is the first that routines use. A site's code keeps below it,
// so its registers outlive a Drain.
const FirstRegister vm.Reg = 208

// The registers that last from one routine to the next, and those that each has for itself.
const (
	regItem  = FirstRegister + iota // the item being scanned, as in an entry of the list of headers; 0 for the block
	regList                         // the end of that list
	regBatch                        // the end of the headers whose bounds are yet to be checked
	firstTemp

	lastTemp vm.Reg = 255
)

const wordBytes = goruntime.WordBytes

// The walker's part of scratch memory.
const (
	referenceAt  = vm.TempAt               // two words, to follow a reference that is in registers
	directAt     = referenceAt + pairBytes // an interface's data word, while it is scanned as the value
	descriptorAt = referenceAt + 64
	framesAt     = descriptorAt + 128
	framesEnd    = framesAt + maxNesting*frameBytes

	// The parts of a map that are read and not copied.
	mapHeaderAt    = framesEnd
	mapTableAt     = mapHeaderAt + 64
	mapGroupAt     = mapTableAt + 64
	mapDirectoryAt = mapGroupAt + MaxGroupBytes

	TempEnd = mapDirectoryAt + wordBytes*goruntime.SwissMaxTables
)

// Walker writes routines into one program, each once.
type Walker struct {
	Runtime *goruntime.Layout

	a      *vm.Asm
	bin    *gobin.Binary
	limits probes.Limits
	redact *redact.Rules

	next     vm.Label // a routine's end
	current  vm.Label // the start of the routine being written
	routines []routine
	index    map[routineKey]int
	pending  [][]int // by depth
	depth    int     // the most that is left in the code being written
	refers   map[*gobin.Type]bool
	untyped  *Untyped
}

type routineKey struct {
	job string
	t   *gobin.Type
}

type routine struct {
	start   vm.Label
	t       *gobin.Type
	write   func(*Walker, *gobin.Type)
	written bool
	depth   int // the most that it can start with
}

// New returns a walker that writes to a. A user's entries add to the table of known types.
func New(a *vm.Asm, bin *gobin.Binary, limits probes.Limits, rules *redact.Rules, user ...*goruntime.Known) *Walker {
	w := &Walker{
		Runtime: goruntime.ReadLayout(bin, user...), a: a, bin: bin, limits: limits, redact: rules,
		index: map[routineKey]int{}, refers: map[*gobin.Type]bool{},
		pending: make([][]int, limits.Depth+goruntime.MaxLent+1), depth: limits.Depth,
	}
	w.next = w.routine("next", nil, func(*Walker, *gobin.Type) {})
	return w
}

// routine returns the start of a routine, which Finish writes. It is called for
// each edge of the type graph, so write must capture nothing, or it is allocated.
func (w *Walker) routine(job string, t *gobin.Type, write func(*Walker, *gobin.Type)) vm.Label {
	i, known := w.index[routineKey{job, t}]
	if !known {
		i, w.routines = len(w.routines), append(w.routines, routine{start: w.a.Label(), t: t, write: write, depth: -1})
		w.index[routineKey{job, t}] = i
	}
	r := &w.routines[i]
	if depth := min(w.depth, len(w.pending)-1); !r.written && r.depth < depth {
		r.depth = depth
		w.pending[depth] = append(w.pending[depth], i)
	}
	return r.start
}

func (w *Walker) known(t *gobin.Type) *goruntime.Known { return w.Runtime.Known.Lookup(t) }

// deeper writes code that is one pointer further on, if a hit can get there.
func (w *Walker) deeper(write func()) {
	if w.depth > 0 {
		w.depth--
		write()
		w.depth++
	}
}

// Finish writes the routines that were asked for. Type graphs are cyclic and
// huge, so they are walked without recursion, breadth first, and only as deep
// as a hit can go.
func (w *Walker) Finish() {
	for r := w.nextPending(); r != nil; r = w.nextPending() {
		r.written = true
		w.current, w.depth = r.start, r.depth
		w.a.Registers(firstTemp, lastTemp)
		w.a.Bind(r.start)
		r.write(w, r.t)
		w.a.Next()
	}
}

// nextPending returns the unwritten routine that can start with the most depth, or nil.
func (w *Walker) nextPending() *routine {
	for depth := len(w.pending) - 1; depth >= 0; depth-- {
		for len(w.pending[depth]) > 0 {
			r := &w.routines[w.pending[depth][0]]
			w.pending[depth] = w.pending[depth][1:]
			if !r.written {
				return r
			}
		}
	}
	return nil
}

// Start comes before the scans of the roots in a record's block.
func (w *Walker) Start() {
	w.a.Set(regItem, vm.RegZero)
	w.a.Set(regList, vm.Imm(listAt))
	w.a.Set(regBatch, vm.Imm(batchAt))
}

// Drain runs the routines that were queued since Start, and those that they queue.
func (w *Walker) Drain() {
	w.a.Call(vm.RegLink, w.next)
	w.a.Call(vm.RegLink, w.routine("recheck", nil, func(w *Walker, _ *gobin.Type) { w.recheck() }))
}

// Refer queues the copy of the value at an address of the target.
func (w *Walker) Refer(t *gobin.Type, addr vm.Reg) {
	w.follow(vm.FollowPointer, addr, vm.RegZero, vm.RegZero, w.value(t))
}

// ReferDynamic is Refer for the type whose descriptor is at the address in t.
func (w *Walker) ReferDynamic(t, addr vm.Reg) {
	w.follow(vm.FollowPointer, addr, vm.RegZero, t, w.dynamicValues())
}

// follow queues a routine for a reference that is in registers.
func (w *Walker) follow(how vm.Follow, addr, count, aux vm.Reg, routine vm.Label) {
	w.a.Store(vm.Imm(referenceAt), addr)
	w.a.Store(vm.Imm(referenceAt+8), count)
	w.a.Follow(how, vm.RegZero, referenceAt, vm.ItemBytes, aux, routine)
}

// spend ends the routine if no depth is left, and otherwise takes one.
func (w *Walker) spend() {
	w.a.JumpIf(vm.OpEq, vm.RegDepth, vm.RegZero, w.next)
	w.a.Do(vm.OpSub, vm.RegDepth, vm.RegDepth, vm.Imm(1))
}

func (w *Walker) scanString(base vm.Reg, offset int64) {
	w.scanSequence(base, offset, vm.Imm(1))
	limit := max(w.limits.String, redact.LabelBytes) // since it may name the value beside it
	w.a.Follow(vm.FollowSequence, base, offset, int64(limit), vm.RegZero, w.bytes())
}

// ScanText queues up to limit bytes of the string whose header is in scratch memory.
func (w *Walker) ScanText(header vm.Reg, limit int) {
	w.a.Follow(vm.FollowSequence, header, 0, int64(limit), vm.RegZero, w.bytes())
}

func (w *Walker) scanFunc(base vm.Reg, offset int64) {
	w.a.Follow(vm.FollowPointer, base, offset, 0, vm.RegZero, w.routine("func", nil, func(w *Walker, _ *gobin.Type) {
		w.a.Copy(vm.RegAddr, vm.Imm(8), w.next) // a closure's first word is its code
	}))
}

func (w *Walker) scanChan(base vm.Reg, offset int64) {
	if w.Runtime.Chan != nil {
		w.a.Follow(vm.FollowPointer, base, offset, 0, vm.RegZero, w.routine("chan", nil, func(w *Walker, _ *gobin.Type) {
			w.a.Copy(vm.RegAddr, vm.Imm(w.Runtime.Chan.Size), w.next)
		}))
	}
}
