package plan

import (
	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
)

// findCallers sets regReturn and regFrame to where the callers of the function that is running at pc
// are found. Once it has a frame, the chain starts there; until then, from the return address.
func (c *compiler) findCallers(fn *gobin.Func, pc uint64) {
	a, cpu := c.a, c.arch
	framed := c.spDelta(fn, pc) > 0
	a.Set(regReturn, vm.RegZero)
	switch pushes := cpu.LR == vm.RegZero; {
	case framed && pushes:
		a.Set(regFrame, cpu.SP.Plus(c.cfa(fn, pc)-16))
	case framed:
		a.Set(regFrame, cpu.SP.Plus(-8))
	case pushes:
		unreadable := a.Label()
		a.Set(regFrame, vm.RegZero)
		a.Peek(regReturn, cpu.SP, 8, unreadable)
		a.Set(regFrame, cpu.FP)
		a.Bind(unreadable)
	default:
		a.Set(regReturn, cpu.LR)
		a.Set(regFrame, cpu.FP)
	}
}

// stack appends the callers that findCallers has found.
func (c *compiler) stack() {
	cgo := c.cgoFrames()
	if cgo.callback == nil {
		c.a.Stack(regReturn, regFrame)
		return
	}
	c.a.Call(regLink, c.a.Subroutine("stack", func() { c.stackThroughC(cgo) }))
}

// cgoFrames is what a stack has where C code has called Go.
type cgoFrames struct {
	callback *gobin.Func // runtime.cgocallback; nil in a build without cgo
	resume   uint64      // the address to which runtime.cgocall comes back from C
	frame    int64       // the size of cgocall's frame
}

func (c *compiler) cgoFrames() cgoFrames {
	if c.cgo != nil {
		return *c.cgo
	}
	c.cgo = new(cgoFrames)
	callbacks := c.Binary.FuncsNamed("runtime.cgocallback")
	if len(c.Binary.FuncsNamed("crosscall2")) == 0 || len(callbacks) == 0 {
		return *c.cgo
	}
	for _, call := range c.callsIn("runtime.cgocall", "runtime.asmcgocall") {
		*c.cgo = cgoFrames{callbacks[0], call.in.PC + uint64(call.in.Len), int64(call.fn.SPDelta(call.in.PC))}
	}
	return *c.cgo
}

// stackThroughC writes the routine that appends a stack in a build with cgo.
//
// C runs on the thread's own stack, and the chain of frame pointers follows it there. But
// the frame of a callback lies on the goroutine's stack, just below that of the cgocall
// which entered C. So the walk goes on from there.
func (c *compiler) stackThroughC(cgo cgoFrames) {
	const searched, mostCallbacks = 32 * 8, 8
	a := c.a
	last, word, done := a.Temp(), a.Temp(), a.Label()
	a.StackTo(last, regReturn, regFrame)
	a.For(a.New(vm.RegZero), vm.Imm(mostCallbacks), vm.Imm(1), func(again vm.Label) {
		a.Peek(word, last.Plus(8), 8, done)
		a.Do(vm.OpSub, word, word, vm.RegBias.Plus(int64(cgo.callback.Entry)))
		a.JumpIf(vm.OpNotBelow, word, vm.Imm(cgo.callback.End-cgo.callback.Entry), done)
		end := a.Calc(vm.OpMin, vm.RegStackTop, last.Plus(searched))
		a.For(last, end, vm.Imm(8), func(next vm.Label) {
			a.Peek(word, last, 8, done)
			a.JumpIf(vm.OpNe, word, vm.RegBias.Plus(int64(cgo.resume)), next)
			if c.arch.LR == vm.RegZero {
				a.StackTo(last, word, a.New(last.Plus(cgo.frame)))
			} else {
				a.StackTo(last, vm.RegZero, a.New(last.Plus(-8)))
			}
			a.Jump(again)
		})
		a.Jump(done) // a thread of C's own has no Go frames above
	})
	a.Bind(done)
	a.Goto(regLink)
}

// A directCall is an instruction of a function.
type directCall struct {
	fn *gobin.Func
	in arch.Inst
}

// callsIn returns the calls of one function in another.
func (c *compiler) callsIn(caller, callee string) (calls []directCall) {
	for _, fn := range c.Binary.FuncsNamed(caller) {
		insts, _ := c.Binary.Decode(fn) // none with an error
		for _, in := range insts {
			if in.Flow != arch.Call {
				continue
			}
			if target := c.Binary.FuncAt(in.Target); target != nil && target.Name == callee {
				calls = append(calls, directCall{fn, in})
			}
		}
	}
	return calls
}
