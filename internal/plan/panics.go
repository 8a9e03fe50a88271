package plan

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Every panic goes through runtime.gopanic, so a probe on panics is a call probe there. The
// entry captures, before any deferred function has run. The call never returns: the hooks of
// call_unwinding.go end it, when it is known whether the panic was recovered.

func (c *compiler) panics() error {
	var p point
	for _, gopanic := range c.Binary.FuncsNamed("runtime.gopanic") {
		if entry, err := c.locator.Entry(gopanic); err == nil {
			p = point{*entry, atEntry}
		}
	}
	anyType, _ := c.Binary.LookupType("interface {}") // nil with an error
	if p.Func == nil || anyType == nil {
		return refuse(probes.Unsupported, "this build's runtime has no function through which its panics can be seen")
	}
	first, _ := c.arch.Numbered(c.Binary.CPU.IntArgs[0])
	second, _ := c.arch.Numbered(c.Binary.CPU.IntArgs[1])
	value := eval.Variable{Name: "panic", Type: anyType, Pieces: eval.Words(first, second)}
	v := &view{
		scope: eval.Scope{Package: "main", Variables: []eval.Variable{value}, Kept: new(eval.Kept)},
		lists: map[capture.Group][]eval.Variable{capture.Panic: {value}},
	}
	return c.inGroup(Group{Name: "the runtime's panics", Kind: Failing}, func() error {
		if err := c.startHit(p); err != nil {
			return err
		}
		if err := c.condition(&v.scope, c.exit); err != nil {
			return err
		}
		if c.spec.Metric != nil {
			return c.observe(&v.scope, c.exit)
		}
		return c.capturePanic(p, v, first)
	})
}

func (c *compiler) capturePanic(p point, v *view, valueType vm.Reg) error {
	a, ended := c.a, c.a.Label()
	c.call(c.clearStale, p.Func, p.PC)
	c.findCallers(p.Func, p.PC)
	key := c.faultingAddress()
	a.Do(vm.OpMul, key, key, mix)
	a.Do(vm.OpAdd, key, key, valueType)
	a.TokenFor(key, regRepeats, c.exit.done)

	r := &recordWriter{c, capture.Block{Frames: p.Frames, Event: capture.Panicking}}
	r.repeats()
	if err := r.start(v, capture.OwnVariables); err != nil {
		return err
	}
	a.Open(vm.ModeSent, regDepth, ended)
	a.Exit()

	c.calls = true
	a.Bind(ended)
	c.endPanic()
	c.keepFaults()
	return nil
}

// faultingAddress returns a register with the first return address that is not in the runtime, which the linker puts first.
func (c *compiler) faultingAddress() vm.Reg {
	a, found := c.a, c.a.Label()
	address, frame := a.New(regReturn), a.New(regFrame)
	var runtimeEnd uint64
	for _, last := range c.Binary.FuncsNamed("runtime.goexit") {
		runtimeEnd = last.End
	}
	a.For(a.New(vm.RegZero), vm.Imm(2*runtimeFrames), vm.Imm(1), func(vm.Label) {
		a.JumpIf(vm.OpNotBelow, address, vm.RegBias.Plus(int64(runtimeEnd)), found)
		a.Peek(address, frame.Plus(8), 8, found)
		a.Peek(frame, frame, 8, found)
	})
	a.Bind(found)
	return address
}

// endPanic reports the panic just popped: as a call that returned if it was recovered, and otherwise as one that panicked.
//
// A hook may end several, since a deferred function can panic in its turn, before or after it has recovered. Each
// has its _panic in its own gopanic's frame. The one that the runtime is recovering may be unlinked already.
func (c *compiler) endPanic() {
	a := c.a
	a.Registers(regTemps, walk.FirstRegister-1)
	t, _ := c.Binary.LookupType("runtime._panic") // nil with an error
	link, _ := goruntime.Member(t, "link")
	recoveredAt, _ := goruntime.Member(t, "recovered")
	gopanic, _ := c.Binary.Body(c.Binary.FuncsNamed("runtime.gopanic")[0]) // it has a site

	recovered, known := a.Calc(vm.OpMin, regCFA, vm.Imm(1)), a.Label() // regCFA is 0 if the process is about to end
	cfa := a.Calc(vm.OpSub, vm.RegStackTop, vm.RegCallDepth)
	if home, ok := c.homeOfPanic(gopanic.Func); ok {
		a.Peek(recovered, cfa.Plus(home+recoveredAt), 1, known)
		a.Jump(known)
	}
	p := a.Peeked(regG.Plus(c.Runtime.GPanic), 8, known)
	a.For(a.New(vm.RegZero), vm.Imm(vm.MaxFrames), vm.Imm(1), func(vm.Label) {
		a.If(vm.OpBelow, a.Calc(vm.OpSub, cfa, p), vm.Imm(int64(slices.Max(gopanic.SP))+16), func() {
			a.Peek(recovered, p.Plus(recoveredAt), 1, known)
			a.Jump(known)
		})
		a.Peek(p, p.Plus(link), 8, known)
	})
	a.Bind(known)
	a.Store(vm.Imm(vm.BlockAt+capture.ReturnLineAt), vm.RegZero)
	(&recordWriter{c, capture.Block{Bytes: capture.ReturnLineAt + 8}}).begin()
	a.If(vm.OpNe, recovered, vm.RegZero, func() {
		a.Emit(vm.KindReturned)
		a.Jump(c.unwind.done)
	})
	a.Emit(vm.KindPanicked)
	a.Jump(c.unwind.done)
}

// Go saves no register before a failed bounds check or a nil dereference, and the runtime's own frames
// come between those and gopanic. So a hook at each way into the runtime leaves the registers in a hint.
// They hold only if no stack has moved and nothing has been freed since, so the hint has those too.
const (
	faultAt          = walk.TempEnd
	faultStackTop    = 8 * capture.DumpWords
	faultCollections = faultStackTop + 8
	faultHints       = 2 // as many as that takes
)

// keepFaults writes those hooks.
func (c *compiler) keepFaults() {
	heap := goruntime.ReadHeap(c.Binary)
	if heap == nil || heap.Collections == 0 {
		return
	}
	a, cpu, shared := c.a, c.arch, c.a.Label()
	for _, way := range c.waysIntoPanics() {
		if c.trap(way.fn, way.in.PC, vm.Return, true) == nil {
			a.Jump(shared)
		}
	}
	a.Bind(shared)
	a.Registers(regTemps, walk.FirstRegister-1)
	if a.Set(cpu.PC, cpu.LR); cpu.LR == vm.RegZero {
		a.Peek(cpu.PC, cpu.SP, 8, c.exit.done)
		a.Set(cpu.SP, cpu.SP.Plus(8))
	}
	a.Set(regG, cpu.G)
	c.goroutine(c.exit.done)
	for i := range capture.DumpWords {
		a.Store(vm.Imm(faultAt+8*i), vm.RegCPU+vm.Reg(i))
	}
	a.Store(vm.Imm(faultAt+faultStackTop), vm.RegStackTop)
	a.Store(vm.Imm(faultAt+faultCollections), a.Peeked(vm.RegBias.Plus(int64(heap.Collections)), 4, c.exit.done))
	for i := range int64(faultHints) {
		a.Hint(vm.RegGoroutine, a.New(vm.Imm(i)), vm.Imm(faultAt+i*vm.KeepBytes))
	}
	a.Exit()
}

// waysIntoPanics returns instructions that run with the registers of the frame that has faulted,
// and its return address as a call leaves it.
func (c *compiler) waysIntoPanics() (ways []directCall) {
	for fn := range c.Binary.Funcs() {
		name, inRuntime := strings.CutPrefix(fn.Name, "runtime.")
		checksBounds := strings.HasPrefix(name, "panicIndex") || strings.HasPrefix(name, "panicSlice") || name == "panicBounds"
		// A function in Go would run its first instruction again, without them, if its stack had to grow.
		if !inRuntime || !checksBounds && name != "sigpanic0" || !strings.HasSuffix(fn.File, ".s") {
			continue
		}
		insts, _ := c.Binary.Decode(fn) // none with an error
		i := 0
		if name == "sigpanic0" { // which first loads the goroutine, and changes nothing else that a variable can be in
			i = slices.IndexFunc(insts, func(in arch.Inst) bool { return in.Flow == arch.Jump })
		}
		if i >= 0 && i < len(insts) {
			ways = append(ways, directCall{fn, insts[i]})
		}
	}
	return ways
}

// recallFault puts in a panic's dump the registers of the frame that faulted, if they were kept and still hold. They serve once.
func (r *recordWriter) recallFault() {
	heap := goruntime.ReadHeap(r.Binary)
	if r.Event != capture.Panicking || heap == nil || heap.Collections == 0 {
		return
	}
	a, none := r.a, r.a.Label()
	defer a.Scope()()
	for i := range int64(faultHints) {
		a.FindHint(vm.RegGoroutine, a.New(vm.Imm(i)), vm.Imm(faultAt+i*vm.KeepBytes), none)
	}
	top := a.Loaded(vm.Imm(faultAt+faultStackTop), 8)
	a.Store(vm.Imm(faultAt+faultStackTop), vm.RegZero)
	a.Hint(vm.RegGoroutine, a.New(vm.Imm(faultHints-1)), vm.Imm(faultAt+(faultHints-1)*vm.KeepBytes))
	a.JumpIf(vm.OpEq, top, vm.RegZero, none)
	a.JumpIf(vm.OpNe, a.Loaded(vm.Imm(faultAt+faultCollections), 8), a.Peeked(vm.RegBias.Plus(int64(heap.Collections)), 4, none), none)

	// The way to gopanic often grows the stack. What pointed into the old one is moved with it.
	oldSP, moved, word := a.Loaded(vm.Imm(faultAt+8*int64(r.arch.SP-vm.RegCPU)), 8), a.Calc(vm.OpSub, vm.RegStackTop, top), a.Temp()
	at := a.New(vm.RegZero)
	a.For(at, vm.Imm(8*capture.DumpWords), vm.Imm(8), func(vm.Label) {
		a.Load(word, at.Plus(faultAt), 8)
		a.If(vm.OpNotBelow, word, oldSP, func() { a.If(vm.OpBelow, word, top, func() { a.Do(vm.OpAdd, word, word, moved) }) })
		a.Store(at.Plus(vm.BlockAt+r.Dump.At+capture.DumpFault), word)
	})
	a.Bind(none)
}
