package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/term"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// What a keeper saves. The two words that follow the first say whether a
// pointer that the program has since dropped still leads to its object: the
// collector frees nothing that was in use until its sweep generation has
// changed, and a stack that moves gets a new top.
const (
	keptFailuresAt = 0 // a bit for each word that could not be read
	keptSweepAt    = 8
	keptStackAt    = 16
	keptWordsAt    = 24

	_ = uint(vm.KeepBytes - keptWordsAt - 8*locate.MaxKept)
)

var notKept = probes.Note{
	Code: probes.OptimizedOut,
	Reason: "it has to be saved earlier in the call, and that trap was not armed then: " +
		"the call began before the probe, or the function runs too often for the budget",
}

// writeKeepers writes the sites that save what the site's variables need.
func (r *recipes) writeKeepers() error {
	const at = vm.BlockAt // a keeper makes no record
	a := r.a
	r.firstSlot = r.keeperSlots
	for _, keeper := range r.Keepers {
		if err := r.trap(r.fn, keeper.PC, vm.Keeper, false); err != nil {
			return err
		}
		a.Set(regG, r.arch.G)
		a.Set(regCFA, r.arch.SP.Plus(r.cfa(r.fn, keeper.PC)))
		r.goroutine(r.exit.done)
		a.Store(vm.Imm(at+keptStackAt), vm.RegStackTop)
		if r.isAskedForTime(keeper) {
			a.Store(vm.Imm(at+keptSweepAt), r.sweepGeneration(r.exit.done))
		}
		failures := a.New(vm.RegZero)
		for i, x := range keeper.Terms {
			free, failed, next := a.Scope(), a.Label(), a.Label()
			w := &termWriter{recipes: r, cfa: r.cfa(r.fn, keeper.PC), fail: func(probes.Note) vm.Label { return failed }}
			a.Store(vm.Imm(at+keptWordsAt+8*i), w.write(x))
			a.Jump(next)
			a.Bind(failed)
			a.Do(vm.OpOr, failures, failures, vm.Imm(1<<i))
			a.Bind(next)
			free()
		}
		a.Store(vm.Imm(at+keptFailuresAt), failures)
		a.Keep(r.keeperSlots, regDepth, vm.Imm(at))
		a.Exit()
		r.keeperSlots++
	}
	return nil
}

// isAskedForTime reports whether some pointer is judged by when a keeper ran.
func (r *recipes) isAskedForTime(keeper locate.Keeper) bool {
	asks := func(s locate.Stale) bool { return s.Keeper >= 0 && r.Keepers[s.Keeper].PC == keeper.PC }
	return slices.ContainsFunc(r.Variables, func(v locate.Variable) bool {
		return slices.ContainsFunc(v.Now.Stale, asks) || slices.ContainsFunc(v.Initial.Stale, asks)
	}) || r.Dict != nil && slices.ContainsFunc(r.Dict.Stale, asks)
}

// sweepGeneration reads the number that the runtime raises as each collection ends its marking.
func (c *compiler) sweepGeneration(unknown vm.Label) vm.Reg {
	heap, t, _ := c.Binary.Global("runtime", "mheap_")
	at, field := goruntime.Member(t, "sweepgen")
	if field == nil {
		c.a.Jump(unknown)
		return vm.RegZero
	}
	return c.a.Peeked(vm.RegBias.Plus(int64(heap)+at), field.Size, unknown)
}

// recall brings back what the keepers of a value have saved.
func (w *termWriter) recall(value locate.Value, words []locate.Word) {
	needed := map[int]bool{}
	for _, stale := range value.Stale {
		needed[stale.Keeper] = true
	}
	for _, word := range words {
		w.Pool.Visit(word.Term, func(part term.ID) bool {
			if keeper, _ := term.Unpair(w.Pool.At(part).K); w.Pool.At(part).Op == term.Kept {
				needed[keeper] = true
			}
			return true
		})
	}
	for keeper := range w.Keepers {
		if needed[keeper] {
			w.a.Recall(w.firstSlot+keeper, regDepth, vm.Imm(w.keptAt(keeper)), w.fail(notKept))
		}
	}
}

func (w *termWriter) keptAt(keeper int) int64 { return w.work + int64(keeper)*vm.KeepBytes }

// kept loads a word that has been recalled.
func (w *termWriter) kept(dst vm.Reg, keeper, word int) {
	a := w.a
	a.Load(dst, vm.Imm(w.keptAt(keeper)+keptFailuresAt), 8)
	a.JumpIf(vm.OpNe, a.Calc(vm.OpAnd, dst, vm.Imm(1<<word)), vm.RegZero, w.fail(unreadable))
	a.Load(dst, vm.Imm(w.keptAt(keeper)+keptWordsAt+8*int64(word)), 8)
}

// check fails unless a stale pointer still leads where it did.
func (w *termWriter) check(s locate.Stale) {
	a, safe, freed := w.a, w.a.Label(), w.fail(*locate.Freed)
	defer a.Scope()()
	defer a.Bind(safe)
	if s.Pointer != term.Unknown {
		start, end := w.Binary.Extent()
		pointer := w.write(s.Pointer)
		a.JumpIf(vm.OpEq, pointer, vm.RegZero, safe)
		a.JumpIf(vm.OpBelow, a.Calc(vm.OpSub, pointer, vm.RegBias.Plus(int64(start))), vm.Imm(end-start), safe)
	}
	if s.Keeper < 0 {
		a.Jump(freed)
		return
	}
	a.JumpIf(vm.OpNe, a.Loaded(vm.Imm(w.keptAt(s.Keeper)+keptStackAt), 8), vm.RegStackTop, freed)
	a.JumpIf(vm.OpNe, a.Loaded(vm.Imm(w.keptAt(s.Keeper)+keptSweepAt), 8), w.sweepGeneration(freed), freed)
}
