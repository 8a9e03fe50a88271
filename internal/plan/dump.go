package plan

import (
	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

const (
	dumpedStack = 16 << 10 // the most of a stack that is copied
	// Between a panic and the frame that raised it, the runtime has up to so many of its own.
	runtimeFrames = 4
)

// dumper is the routine that copies a dump, which a program has once.
type dumper struct {
	start vm.Label
	heap  *goruntime.Heap
	used  bool
}

// reserveDump gives a record a dump, if the probe wants any variables from one. See capture.Dump.
func (r *recordWriter) reserveDump(own capture.Own) {
	if r.exprs.Log != nil {
		own = capture.OwnNothing
	}
	if own == capture.OwnNothing && r.Limits.Frames == 0 && !r.Event.IsFailure() {
		return
	}
	r.Dump = &capture.Dump{At: r.Bytes, Own: own}
	r.Bytes += capture.DumpBytes
	r.a.Store(vm.Imm(vm.BlockAt+r.Dump.At+capture.DumpFault+8*int64(r.arch.PC-vm.RegCPU)), vm.RegZero)
}

// dump copies it. It comes last, so that it takes no room from what the probe asks for by name.
func (r *recordWriter) dump() {
	if r.Dump == nil {
		return
	}
	if !r.dumper.used {
		r.dumper = dumper{start: r.a.Label(), heap: goruntime.ReadHeap(r.Binary), used: true}
	}
	r.a.Set(regArgument, vm.Imm(vm.BlockAt+r.Dump.At))
	r.a.Call(regLink, r.dumper.start)
}

// finishDump writes the routine. regArgument is where the dump's words go.
func (c *compiler) finishDump() {
	if !c.dumper.used {
		return
	}
	a, cpu := c.a, c.arch
	a.Registers(regTemps, walk.FirstRegister-1)
	a.Bind(c.dumper.start)
	done := a.Label()
	a.Store(regArgument.Plus(capture.DumpStart), vm.RegZero)
	for i := range capture.DumpWords {
		a.Store(regArgument.Plus(capture.DumpRegisters+8*i), vm.RegCPU+vm.Reg(i))
	}
	size := a.Calc(vm.OpSub, c.endOfDumpedFrames(), cpu.SP)
	a.Do(vm.OpMin, size, size, vm.Imm(dumpedStack))
	stack := a.Copy(cpu.SP, size, done)
	a.Store(regArgument.Plus(capture.DumpStart), stack)
	if heap := c.dumper.heap; heap != nil && c.Binary.HasDWARF() { // without which no variable would be shown
		c.walker.StartUntyped(&walk.Untyped{
			Heap: heap, Goroutine: cpu.G, Bottom: cpu.SP, Scanned: a.Calc(vm.OpAdd, cpu.SP, size),
			Left: a.Temp(), Arenas: a.Temp(), Lowest: a.Temp(),
		})
		scanRegisters := func(set int64) {
			c.walker.ScanUntyped(a.New(regArgument.Plus(set)), a.New(regArgument.Plus(set+8*int64(cpu.PC-vm.RegCPU))))
		}
		scanRegisters(capture.DumpRegisters)
		faulted := a.Loaded(regArgument.Plus(capture.DumpFault+8*int64(cpu.PC-vm.RegCPU)), 8)
		a.If(vm.OpNe, faulted, vm.RegZero, func() { scanRegisters(capture.DumpFault) })
		c.walker.ScanUntyped(stack, a.Calc(vm.OpAdd, stack, size))
		c.walker.Drain()
	}
	a.Bind(done)
	a.Goto(regLink)
}

// endOfDumpedFrames returns a register with the end of the frames that are wanted, and of the last one's arguments.
func (c *compiler) endOfDumpedFrames() vm.Reg {
	const arguments = 256 // as many bytes of them as nearly any function has
	a, frames := c.a, c.Limits.Frames
	if c.spec.On == probes.OnPanic {
		frames += runtimeFrames
	}
	end, top := a.New(regFrame), a.Label()
	a.For(a.New(vm.RegZero), vm.Imm(frames+1), vm.Imm(1), func(vm.Label) {
		next := a.Peeked(end, 8, top)
		a.JumpIf(vm.OpNotBelow, end, next, top)
		a.JumpIf(vm.OpNotBelow, next, vm.RegStackTop, top)
		a.Set(end, next)
	})
	a.Bind(top)
	a.Do(vm.OpMin, end, vm.RegStackTop, end.Plus(arguments))
	return end
}
