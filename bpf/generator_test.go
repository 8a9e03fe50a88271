package bpf

import (
	"math"
	"math/rand/v2"

	"github.com/borescope/borescope/internal/vm"
)

// generator writes random programs for both interpreters. They may do anything
// whose outcome is defined, so they keep to three rules: they read no register
// or scratch memory that they have not written, they let no time into a record,
// and they copy and send only within a record that they have begun.
type generator struct {
	*rand.Rand
	vm.Asm
	arena *arena

	values   []vm.Reg // the registers that statements work on
	routines []vm.Label
	nesting  int
}

const (
	valueRegs  = 8
	tempBytes  = 576 // of scratch memory that is written when a hit starts
	keptBytes  = 32
	blockBytes = 8*valueRegs + tempBytes
	handlers   = 12 // in a program; target's first argument picks one
	goroutines = 3
)

// statements write the instructions that may stand anywhere in a record. The
// rest are in the handlers below.
var statements []func(g *generator)

func init() {
	statements = []func(g *generator){
		(*generator).arithmetic, (*generator).arithmetic, (*generator).arithmetic,
		(*generator).branch, (*generator).loop, (*generator).subroutine,
		(*generator).load, (*generator).store, (*generator).peek, (*generator).read,
		(*generator).copy, (*generator).follow, (*generator).follow, (*generator).stack,
		(*generator).count, (*generator).token, (*generator).observe, (*generator).idle,
		(*generator).keep, (*generator).recall, (*generator).hint, (*generator).findHint, (*generator).isOpen, (*generator).tokenFor,
		(*generator).mark, (*generator).findMark, (*generator).clock,
	}
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

// generate returns a program that starts at instruction 0.
func generate(random *rand.Rand, mem *arena) []vm.Insn {
	g := &generator{Rand: random, arena: mem}
	g.Registers(vm.RegFirst, math.MaxUint8)
	for range valueRegs {
		g.values = append(g.values, g.Temp())
	}
	for range 3 {
		g.routines = append(g.routines, g.Label())
	}

	g.prologue()
	for n := range handlers {
		g.If(vm.OpEq, args[0], vm.Imm(n), func() {
			pick(g, g.whole, g.whole, g.whole, g.entry, g.entry, g.end, g.end, g.extreme)()
			g.Exit()
		})
	}
	g.Exit()
	for _, routine := range g.routines {
		g.routine(routine)
	}
	return g.Code()
}

// prologue gives a value to all that a hit may read.
func (g *generator) prologue() {
	defer g.Scope()()
	g.Count(vm.CountHits, vm.RegZero)
	for _, r := range g.values {
		g.Set(r, pick[vm.Operand](g, args[1], args[2], vm.Imm(g.number())))
	}
	g.fill(vm.TempAt, tempBytes+8)
	g.fill(vm.KeptAt, keptBytes)
	g.Do(vm.OpShr, vm.RegGoroutine, args[1], vm.Imm(8))
	g.Do(vm.OpMin, vm.RegGoroutine, g.Calc(vm.OpAnd, vm.RegGoroutine, vm.Imm(3)), vm.Imm(goroutines-1))
	// Goroutine 0 cannot keep, and makes all forget when it tries, so it is rare.
	g.If(vm.OpNe, g.Calc(vm.OpAnd, args[1], vm.Imm(0xf<<16)), vm.RegZero, func() {
		g.Set(vm.RegGoroutine, vm.RegGoroutine.Plus(1))
	})
	g.Set(vm.RegBias, vm.Imm(g.number()))
	g.Set(vm.RegCallNote, g.value())
}

// fill writes scratch memory with words that differ from hit to hit.
func (g *generator) fill(at, bytes int64) {
	defer g.Scope()()
	i := g.New(vm.Imm(at))
	g.For(i, vm.Imm(at+bytes), vm.Imm(8), func(vm.Label) { g.Store(i, g.Calc(vm.OpMul, i, args[1])) })
}

// number favours the values at which instructions change their behaviour.
func (g *generator) number() int64 {
	switch g.IntN(5) {
	case 0:
		return pick[int64](g, 0, 1, -1, 63, 64, math.MaxInt32, math.MinInt32, math.MaxUint32, math.MaxInt64, math.MinInt64)
	case 1:
		return int64(1)<<g.IntN(64) + g.Int64N(3) - 1
	case 2:
		return int64(g.Uint64())
	default:
		return g.Int64N(100)
	}
}

func (g *generator) value() vm.Reg { return pick(g, g.values...) }

func (g *generator) operand() vm.Operand {
	return pick(g, vm.Operand(g.value()), vm.Operand(vm.Imm(g.number())), g.value().Plus(g.number()))
}

// address returns a register with an address of the target: mostly a good one.
func (g *generator) address() vm.Reg {
	nearEnd := g.arena.end() - g.Uint64N(40)
	return g.New(pick(g, vm.Operand(args[2]), args[2].Plus(g.Int64N(64)),
		vm.Operand(vm.Imm(g.arena.pointer(g.Rand))), vm.Operand(vm.Imm(pick(g, 0, 1<<63, nearEnd)))))
}

// temp returns an offset in scratch memory with room for size bytes, or now and
// then one outside it.
func (g *generator) temp(size int64) int64 {
	if g.IntN(12) == 0 {
		return pick[int64](g, -1, vm.MemoryEnd+1, 1<<32)
	}
	return vm.TempAt + g.Int64N(tempBytes-size+1)
}

// note mixes a number into a value, so that the path taken shows in the record.
func (g *generator) note(n vm.Operand) {
	r := g.value()
	g.Do(vm.OpMul, r, r, vm.Imm(31))
	g.Do(vm.OpAdd, r, r, n)
}

// fallible runs what write writes, and notes whether it jumped to its label.
func (g *generator) fallible(write func(failed vm.Label)) {
	failed := g.Label()
	write(failed)
	g.note(vm.Imm(1))
	g.Bind(failed)
}

func (g *generator) some(most int) {
	const maxNesting = 3
	if g.nesting == maxNesting {
		return
	}
	g.nesting++
	for range 1 + g.IntN(most) {
		free := g.Scope()
		pick(g, statements...)(g)
		free()
	}
	g.nesting--
}

func (g *generator) arithmetic() {
	op := vm.OpAdd + vm.Op(g.IntN(int(vm.OpMin-vm.OpAdd)+1))
	g.Do(op, g.value(), g.value(), g.operand())
}

func (g *generator) branch() {
	op := vm.OpEq + vm.Op(g.IntN(int(vm.OpNotLess-vm.OpEq)+1))
	x := g.value()
	g.If(op, x, pick(g, g.operand(), x.Plus(g.Int64N(3)-1)), func() {
		g.note(vm.Imm(2))
		g.some(3)
	})
}

func (g *generator) loop() {
	g.For(g.New(vm.RegZero), vm.Imm(g.IntN(4)), vm.Imm(1), func(vm.Label) { g.some(3) })
}

func (g *generator) subroutine() {
	link, body, after := g.Temp(), g.Label(), g.Label()
	g.Call(link, body)
	g.Jump(after)
	g.Bind(body)
	g.some(2)
	g.Goto(link)
	g.Bind(after)
}

func (g *generator) load()  { g.Load(g.value(), vm.Imm(g.temp(8)), g.Int64N(9)) }
func (g *generator) store() { g.Store(vm.Imm(g.temp(8)), g.value()) }

func (g *generator) peek() {
	g.fallible(func(failed vm.Label) { g.Peek(g.value(), g.address().Plus(g.Int64N(17)-8), g.Int64N(10), failed) })
}

func (g *generator) read() {
	size := g.Int64N(tempBytes / 2)
	to := g.New(vm.Imm(g.temp(size)))
	size = pick(g, size, size, size, 0, vm.ItemBytes+1)
	g.fallible(func(failed vm.Label) { g.Read(to, g.address(), vm.Imm(size), failed) })
	if g.IntN(4) == 0 {
		g.fallible(func(failed vm.Label) { g.Reread(g.New(vm.Imm(g.temp(16))), g.address(), failed) })
	}
}

func (g *generator) copy() {
	size := pick(g, g.Int64N(9), g.Int64N(100), g.Int64N(3000), vm.ItemBytes-g.Int64N(9), vm.ItemBytes+1)
	g.fallible(func(failed vm.Label) { g.note(g.Copy(g.address(), vm.Imm(size), failed)) })
}

// follow queues a routine for two words of the arena.
func (g *generator) follow() {
	at := g.New(vm.Imm(g.Int64N(tempBytes - 16)))
	g.fallible(func(failed vm.Label) {
		g.Read(at, g.address(), vm.Imm(16), failed)
		g.Set(vm.RegRoot, vm.Imm(pick(g, 0, 1, 2, vm.Roots+1)))
		g.followAt(at, 0)
	})
}

func (g *generator) followAt(base vm.Reg, offset int64) {
	how := pick(g, vm.FollowPointer, vm.FollowSequence, vm.FollowInterface)
	if g.nesting == 0 || g.IntN(2) == 0 { // a routine always goes deeper, so that copying ends
		how |= vm.FollowDeeper
	}
	limit := pick[int64](g, 0, 5, 100, math.MaxUint16)
	g.Follow(how, base, offset, limit, pick(g, vm.RegZero, vm.RegZero, g.value()), pick(g, g.routines...))
}

// routine copies an object, and follows some of its words.
func (g *generator) routine(start vm.Label) {
	defer g.Scope()()
	g.Bind(start)
	for _, r := range []vm.Reg{vm.RegAddr, vm.RegCount, vm.RegAux, vm.RegDepth, vm.RegRoot} {
		g.note(r)
	}
	done := g.Label()
	words := 2 + g.Int64N(8)
	at := g.Copy(vm.RegAddr, g.Calc(vm.OpMin, vm.RegCount, vm.Imm(500)).Plus(8*words), done)
	for word := range words - 1 {
		g.followAt(at, 8*word)
	}
	g.Bind(done)
	g.Next()
}

func (g *generator) stack() {
	frame := g.arena.frames[g.IntN(len(g.arena.frames))]
	g.Set(vm.RegStackTop, vm.Imm(pick(g, g.arena.end(), g.arena.end(), g.arena.end()+4096, frame+g.Uint64N(2000))))
	g.StackTo(pick(g, vm.RegZero, g.value()), pick(g, vm.RegZero, g.value()), pick(g, g.New(vm.Imm(frame)), g.New(vm.Imm(frame)), g.address()))
}

func (g *generator) count() {
	g.Count(vm.Counter(g.IntN(vm.Counters+1)), pick(g, vm.Operand(vm.RegZero), g.operand()))
}

func (g *generator) token() { g.fallible(g.Token) }
func (g *generator) idle()  { g.fallible(g.Idle) }

// keep and recall use few keys, so that they meet.
func (g *generator) keep() {
	if g.IntN(10) == 0 {
		g.Forget()
	}
	g.Keep(g.IntN(2), g.Calc(vm.OpAnd, args[1], vm.Imm(1)), vm.Imm(g.temp(vm.KeepBytes)))
}

func (g *generator) recall() {
	depth := g.Calc(vm.OpAnd, args[1], vm.Imm(1))
	g.fallible(func(missing vm.Label) { g.Recall(g.IntN(2), depth, vm.Imm(g.temp(vm.KeepBytes)), missing) })
}

func (g *generator) mark() {
	if g.IntN(4) == 0 {
		g.Unmark(vm.RegGoroutine)
		return
	}
	g.fallible(func(full vm.Label) { g.Mark(vm.RegGoroutine, vm.Imm(g.temp(vm.MarkBytes)), full) })
}

func (g *generator) findMark() {
	g.fallible(func(none vm.Label) { g.FindMark(vm.RegGoroutine, vm.Imm(g.temp(vm.MarkBytes)), none) })
}

// clock lets into a record only that time does not run backwards.
func (g *generator) clock() {
	earlier, later := g.Temp(), g.Temp()
	g.Clock(earlier)
	g.ClockAfterTrap(later)
	g.If(vm.OpNotBelow, later, earlier, func() { g.note(vm.Imm(3)) })
}

func (g *generator) observe() {
	const labelBytes = 16 + vm.LabelTextBytes
	label := g.New(vm.Imm(g.temp(labelBytes)))
	g.Observe(label, pick(g, nil, g.operand(), g.operand()))
}
