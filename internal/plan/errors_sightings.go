package plan

import (
	"github.com/borescope/borescope/internal/errflow"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
)

// An error that comes from a library, or through an interface, may have been born in the user's code
// below that call. Only the run tells. So each site leaves a sighting of its error, with the stack:
//
//	err := filepath.Walk(dir, func(…) error {
//		return errTooBig     // born, while the call of Walk is on the stack
//	})
//	if err != nil {          // sighted during that very call, so this is no birth
//
// It is the stack that counts, since a sentinel is the same value each time that it is born. A goroutine
// also leaves a sighting for the one that started it, which may get the error from errgroup's Wait.

// sightings are the routines for that. Each comes back by regLink, but for seenAlready.
type sightings struct {
	admit       vm.Label // ends the hit unless regItab is an error's, and identifies the goroutine
	remember    vm.Label // leaves a sighting of the error
	recall      vm.Label // brings the last one to sightingAt; with regArgument, a child's counts too
	during      vm.Label // goes to seenAlready if that has the return address in regArgument
	seenAlready vm.Label // remembers, and ends the hit
}

func newSightings(a *vm.Asm) sightings {
	return sightings{a.Label(), a.Label(), a.Label(), a.Label(), a.Label()}
}

// A sighting is a hint. It is laid over the header of a stack's item, which the return addresses follow.
const (
	sightingAt     = walk.TempEnd
	sightedOrigin  = 0 // its number, plus 1
	sightedBytes   = 8 // of the return addresses, in 4 bytes
	sightedCallers = vm.ItemHeaderBytes

	forParent    = vm.Imm(-1 << 63) // added to the ID of a goroutine
	wrappersSeen = 4                // how many of a library's wrappers are looked through
)

// skipIfSeen goes to seenAlready if the user's code has had the error before it came to an origin.
func (w *birthWriter) skipIfSeen(o *errflow.Origin, first int) {
	if o.Kind != errflow.Received {
		return
	}
	a := w.a
	defer a.Scope()()
	if a.Set(regArgument, vm.RegZero); o.Joins {
		a.Set(regArgument, vm.Imm(1))
	}
	a.Call(regLink, w.recall)
	for _, returnAddress := range o.Calls {
		a.Set(regArgument, vm.RegBias.Plus(int64(returnAddress)))
		a.Call(regLink, w.during)
	}
	if len(o.After) > 0 {
		last := a.Loaded(vm.Imm(sightingAt+sightedOrigin), 8)
		for _, earlier := range o.After {
			a.JumpIf(vm.OpEq, last, vm.Imm(first+earlier+1), w.seenAlready)
		}
	}
}

// subject returns a register with the key of an error's sightings.
func (w *birthWriter) subject(itab, data vm.Reg) vm.Reg {
	key := w.a.Calc(vm.OpMul, itab, mix)
	w.a.Do(vm.OpAdd, key, key, data)
	return key
}

func (w *birthWriter) writeSightings() {
	a := w.a
	routine := func(start vm.Label, write func(done vm.Label)) {
		a.Registers(regTemps, walk.FirstRegister-1)
		a.Bind(start)
		done := a.Label()
		write(done)
		a.Bind(done)
		a.Goto(regLink)
	}
	routine(w.admit, func(vm.Label) {
		a.JumpIf(vm.OpNe, a.Peeked(regItab, 8, w.exit.done), vm.RegBias.Plus(int64(w.err.Type.Runtime)), w.exit.done)
		a.Set(regG, w.arch.G)
		w.goroutine(w.exit.done)
	})
	routine(w.remember, w.writeRemember)
	routine(w.recall, w.writeRecall)
	routine(w.during, func(vm.Label) {
		at, end := a.New(vm.Imm(sightingAt+sightedCallers)), a.Loaded(vm.Imm(sightingAt+sightedBytes), 4)
		a.Do(vm.OpMin, end, a.Calc(vm.OpAdd, end, at), vm.Imm(sightingAt+vm.KeepBytes))
		a.For(at, end, vm.Imm(8), func(vm.Label) { a.JumpIf(vm.OpEq, a.Loaded(at, 8), regArgument, w.seenAlready) })
	})
	a.Bind(w.seenAlready)
	a.Call(regLink, w.remember)
	a.Exit()
}

func (w *birthWriter) writeRemember(done vm.Label) {
	a, subject := w.a, w.subject(regItab, regData)
	a.Begin(0, 0)
	a.Stack(regReturn, regFrame)
	a.Store(vm.Imm(vm.BlockAt+sightedOrigin), a.New(regOrigin.Plus(1)))
	a.Hint(vm.RegGoroutine, subject, vm.Imm(vm.BlockAt))
	g, _ := w.Binary.LookupType("runtime.g") // nil with an error
	if at, parent := goruntime.Member(g, "parentGoid"); parent != nil {
		a.Hint(a.Calc(vm.OpAdd, a.Peeked(w.arch.G.Plus(at), 8, done), forParent), subject, vm.Imm(vm.BlockAt))
	}
}

func (w *birthWriter) writeRecall(done vm.Label) {
	a, none := w.a, w.a.Label()
	link := w.err
	itab, data, asParent := a.New(regItab), a.New(regData), a.Calc(vm.OpAdd, vm.RegGoroutine, forParent)
	link.Pieces = append(link.Pieces[:0:0], link.Pieces...)
	link.Pieces[0].Reg, link.Pieces[1].Reg = itab, data
	a.For(a.New(vm.RegZero), vm.Imm(1+wrappersSeen), vm.Imm(1), func(vm.Label) {
		subject, notChilds, notOwn := w.subject(itab, data), a.Label(), a.Label()
		a.JumpIf(vm.OpEq, regArgument, vm.RegZero, notChilds)
		a.FindHint(asParent, subject, vm.Imm(sightingAt), notChilds)
		a.JumpIf(vm.OpEq, a.Loaded(vm.Imm(sightingAt+sightedOrigin), 8), vm.RegZero, notChilds)
		a.Store(vm.Imm(sightingAt+sightedOrigin), vm.RegZero) // it serves once
		a.Hint(asParent, subject, vm.Imm(sightingAt))
		a.Jump(w.seenAlready)

		a.Bind(notChilds)
		a.FindHint(vm.RegGoroutine, subject, vm.Imm(sightingAt), notOwn)
		a.Jump(done)
		a.Bind(notOwn)
		w.eval.Unwrap(link, none)
		a.JumpIf(vm.OpEq, itab, vm.RegZero, none)
	})
	a.Bind(none)
	a.Store(vm.Imm(sightingAt+sightedOrigin), vm.RegZero)
	a.Store(vm.Imm(sightingAt+sightedBytes), vm.RegZero)
}
