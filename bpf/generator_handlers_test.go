package bpf

import "github.com/borescope/borescope/internal/vm"

// record writes a record of random work, with every value and all the written
// scratch memory in its block.
func (g *generator) record(work func()) {
	defer g.Scope()()
	g.Begin(g.IntN(1000), blockBytes)
	g.Set(vm.RegShare, vm.Imm(pick(g, 0, 100, 2000, vm.RecordBytes)))
	g.Set(vm.RegDepth, vm.Imm(g.IntN(6)))
	g.Set(vm.RegRoot, vm.RegZero)
	work()

	drain, drained := g.Label(), g.Label()
	g.Call(vm.RegLink, drain)
	g.Jump(drained)
	g.Bind(drain)
	g.Next()
	g.Bind(drained)
	g.copy() // which nothing may put off

	for n, r := range g.values {
		g.Store(vm.Imm(vm.BlockAt+tempBytes+8*n), r)
	}
	i := g.New(vm.RegZero)
	g.For(i, vm.Imm(tempBytes), vm.Imm(8), func(vm.Label) {
		g.Store(i.Plus(vm.BlockAt), g.Loaded(i.Plus(vm.TempAt), 8))
	})
}

func (g *generator) work() { g.some(16) }

func (g *generator) whole() {
	g.record(g.work)
	g.Emit(pick(g, vm.KindWhole, vm.KindWhole, vm.KindStep))
}

// depth is small, so that calls meet at equal depths and at 0.
func (g *generator) depth() vm.Reg { return g.Calc(vm.OpAnd, args[1], vm.Imm(7)) }

func (g *generator) entry() {
	g.record(g.work)
	g.Open(pick(g, vm.ModeSent, vm.ModeHeld), g.depth(), pick(g, g.routines...))
}

func (g *generator) end() {
	none := g.Label()
	g.Pop(g.depth(), none)
	for _, r := range []vm.Reg{vm.RegCallDepth, vm.RegCallUnwound, vm.RegCallNote} {
		g.note(r)
	}
	for at := int64(0); at < keptBytes; at += 8 {
		g.note(g.Loaded(vm.Imm(vm.KeptAt+at), 8))
	}
	const hour = 3600e9
	g.Do(vm.OpDiv, vm.RegCallDuration, vm.RegCallDuration, vm.Imm(hour))
	g.Set(vm.RegCallDuration, vm.RegCallDuration.Plus(g.number()))

	if g.IntN(4) == 0 {
		g.Abandon()
	} else {
		g.releaseIfHeld()
		g.record(g.work)
		g.Emit(pick(g, vm.KindReturned, vm.KindPanicked))
	}
	g.Bind(none)
}

// releaseIfHeld knows a held call by its kept memory, which the pop has brought
// back in place of what this hit's prologue wrote.
func (g *generator) releaseIfHeld() {
	own := g.Calc(vm.OpMul, args[1], vm.Imm(vm.KeptAt))
	g.If(vm.OpNe, g.Loaded(vm.Imm(vm.KeptAt), 8), own, func() { g.fallible(g.Release) })
}

// extreme reaches a bound that random work seldom does.
func (g *generator) extreme() {
	g.record(pick(g, g.runaway, g.flood, g.brim))
	g.Emit(vm.KindWhole)
}

// runaway counts the reads that it is allowed, and then works on with none.
func (g *generator) runaway() {
	stopped, word := g.Label(), g.New(vm.Imm(g.arena.start()))
	again := g.Here()
	g.Peeked(word, 8, stopped)
	for range 10 + g.IntN(20) {
		g.note(vm.Imm(1))
	}
	g.Jump(again)
	g.Bind(stopped)
	g.work()
}

// flood queues about as many tasks as there is room for.
func (g *generator) flood() {
	g.Set(vm.RegDepth, vm.RegZero)
	skip, after := g.Label(), g.Label()
	i := g.New(vm.Imm(1))
	g.For(i, vm.Imm(vm.QueueTasks+g.IntN(4)), vm.Imm(1), func(vm.Label) {
		g.Store(vm.Imm(vm.TempAt), i)
		g.Follow(vm.FollowPointer, vm.RegZero, vm.TempAt, 0, vm.RegZero, skip)
	})
	g.Jump(after)
	g.Bind(skip)
	g.note(vm.RegAddr)
	g.Next()
	g.Bind(after)
}

// brim leaves a few words of the record for the work that follows.
func (g *generator) brim() {
	room := 8 * g.Int64N(8)
	rest := vm.RecordBytes - vm.HeaderBytes - blockBytes - 2*vm.ItemHeaderBytes - vm.ItemBytes - room
	for _, size := range []int64{vm.ItemBytes, rest} {
		g.fallible(func(failed vm.Label) { g.Copy(g.New(vm.Imm(g.arena.start())), vm.Imm(size), failed) })
	}
	pick(g, g.stack, g.copy, g.work)()
}

// subject has few values, so that hints and buckets meet. They differ in either half of the word.
func (g *generator) subject() vm.Reg { return g.New(vm.Imm(pick[int64](g, 0, 1, 1<<32))) }

func (g *generator) hint() { g.Hint(vm.RegGoroutine, g.subject(), vm.Imm(g.temp(vm.KeepBytes))) }

func (g *generator) findHint() {
	subject := g.subject()
	g.fallible(func(none vm.Label) { g.FindHint(vm.RegGoroutine, subject, vm.Imm(g.temp(vm.KeepBytes)), none) })
}

// isOpen asks about the instance in the record's header, or about none.
func (g *generator) isOpen() {
	instance, depth := g.Loaded(vm.Imm(vm.RecordAt), 4), g.New(vm.Imm(g.IntN(8)))
	g.Set(instance, instance.Plus(pick[int64](g, 0, 0, 1<<31)))
	g.fallible(func(open vm.Label) { g.JumpIfOpen(instance, depth, open) })
}

func (g *generator) tokenFor() {
	origin := g.subject()
	g.fallible(func(limited vm.Label) { g.TokenFor(origin, g.value(), limited) })
}
