package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// unwinding writes the hooks that close the calls which run no RET. They are
// the only sites in the runtime, and none is part of its unwinder. A build
// that lacks one has no code that could get there.
func (c *compiler) unwinding() {
	g, _ := c.Binary.LookupType("runtime.g") // nil with an error
	_, pointer := goruntime.Member(g, "_panic")
	if pointer == nil {
		c.warn(probes.UnknownRuntime, "this build does not describe its panics, so a call that panics is reported late, as unfinished")
		return
	}
	arg, _ := goruntime.Member(pointer.Elem(), "arg")
	a := c.a

	// gopanic prints the panics of a goroutine that recovers none of them. This
	// comes just before, while an error is still itself and not its text.
	c.hook("runtime.preprintpanics", func() {
		a.Set(regPanic, c.arch.FirstArg.Plus(arg))
		c.unwindFrom(c.arch.G, vm.RegZero)
	})
	c.hook("runtime.Goexit", func() {
		a.Set(regG, c.arch.G)
		c.goroutine(c.exit.done)
		again := a.Here()
		a.Pop(vm.RegZero, c.exit.done)
		a.Abandon()
		a.Jump(again)
	})

	// runtime.recovery runs on the system stack and resumes the frame that
	// recovered. That frame's stack pointer is the CFA of the outermost call
	// that is unwound. From Go 1.22 the panic is still linked and holds it.
	if _, modern := goruntime.Member(pointer.Elem(), "startSP"); modern == nil {
		c.oldRecovery(g, arg)
		return
	}
	sp, _ := goruntime.Member(pointer.Elem(), "sp")
	c.hook("runtime.recovery", func() {
		p := a.Peeked(c.arch.FirstArg.Plus(c.Runtime.GPanic), 8, c.exit.done)
		a.Set(regPanic, p.Plus(arg))
		c.unwindFrom(c.arch.FirstArg, a.Peeked(p.Plus(sp), 8, c.exit.done))
	})
}

// oldRecovery serves Go 1.21 and older, where gopanic unlinks the panic and
// leaves the stack pointer in g.sigcode0 before it calls mcall(recovery). The
// panic is then only a variable of gopanic.
func (c *compiler) oldRecovery(g *gobin.Type, arg int64) {
	a := c.a
	sigcode, _ := goruntime.Member(g, "sigcode0")
	for _, fn := range c.Binary.FuncsNamed("runtime.gopanic") {
		insts, _ := c.Binary.Decode(fn) // none with an error
		for _, in := range insts {
			if callee := c.Binary.FuncAt(in.Target); in.Flow != arch.Call || callee == nil || callee.Name != "runtime.mcall" {
				continue
			}
			c.hookAt(fn, in.PC, func() {
				a.Set(regPanic, vm.RegZero)
				if home, ok := c.homeOfPanic(fn); ok {
					a.Set(regPanic, c.arch.SP.Plus(c.cfa(fn, in.PC)+home+arg))
				}
				c.unwindFrom(c.arch.G, a.Peeked(c.arch.G.Plus(sigcode), 8, c.exit.done))
			})
		}
	}
}

// homeOfPanic returns where gopanic has its _panic, from its CFA.
func (c *compiler) homeOfPanic(gopanic *gobin.Func) (int64, bool) {
	vars, _ := c.Binary.Declarations(gopanic) // none in a stripped build
	i := slices.IndexFunc(vars, func(v gobin.Declaration) bool { return v.Name == "p" && v.Node < 0 && v.Home != nil })
	if i < 0 {
		return 0, false
	}
	return *vars[i].Home, true
}

// unwindFrom closes the calls of a goroutine whose CFA is at or below cfa, or
// all of them if that is RegZero.
func (c *compiler) unwindFrom(g, cfa vm.Reg) {
	c.a.Set(regG, g)
	c.a.Set(regCFA, cfa)
	c.goroutine(c.exit.done)
	if cfa == vm.RegZero {
		c.a.Set(regDepth, vm.RegZero)
	}
	for _, f := range c.followers {
		f.unwound()
	}
	c.a.Jump(c.unwind.done)
}

func (c *compiler) hook(name string, write func()) {
	for _, fn := range c.Binary.FuncsNamed(name) {
		entry, err := c.locator.Entry(fn)
		if err != nil {
			c.warn(probes.UnknownRuntime, "calls that %s ends are reported late, as unfinished: %v", name, err)
			continue
		}
		c.hookAt(fn, entry.PC, write)
	}
}

func (c *compiler) hookAt(fn *gobin.Func, pc uint64, write func()) {
	if err := c.trap(fn, pc, vm.Return, true); err != nil {
		c.warn(probes.UnknownRuntime, "calls that %s ends are reported late, as unfinished: %v", fn.Name, err)
		return
	}
	if c.followers == nil {
		c.a.Idle(c.exit.done)
	}
	write()
}
