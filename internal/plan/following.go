package plan

import (
	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A probe that has `within` or `record` follows goroutines, by a mark on each.
// A mark is worked on where a held call has its kept values, which no capture
// and no expression overwrites. So it must be saved before a call is opened or popped.
const markAt = vm.KeptAt

// A follower writes what becomes of its marks when the runtime acts on the goroutine in regG.
// Its code falls through.
type follower interface {
	// started is for a goroutine that has made another, which has not yet run.
	started(child vm.Reg)
	// unwound is for a panic that has ended the calls at regDepth or deeper.
	unwound()
	ended()
}

// finishFollowing writes the sites that keep marks right, once the hits are written.
func (c *compiler) finishFollowing() error {
	if c.followers == nil {
		return nil
	}
	if c.outer != nil {
		if err := c.outer.write(); err != nil {
			return err
		}
	}
	return c.followGoroutines()
}

// followGoroutines writes the hooks on the start and the end of a goroutine.
func (c *compiler) followGoroutines() error {
	a := c.a
	g, _ := c.Binary.LookupType("runtime.g") // nil with an error
	thread, m := goruntime.Member(g, "m")
	_, panics := goruntime.Member(g, "_panic")
	fn, pc := c.goroutineMade()
	ends := c.Binary.FuncsNamed("runtime.goexit1")
	if m == nil || panics == nil || fn == nil || len(ends) != 1 {
		return refuse(probes.UnknownRuntime, "this build does not show how its goroutines start and end, so a call cannot be followed")
	}
	current, _ := goruntime.Member(m.Elem(), "curg")

	// This runs on the system stack, for the goroutine that the thread was running.
	if err := c.trap(fn, pc, vm.Return, true); err != nil {
		return err
	}
	a.Peek(regG, a.Peeked(c.arch.G.Plus(thread), 8, c.exit.done).Plus(current), 8, c.exit.done)
	for _, f := range c.followers {
		f.started(c.secondArgument())
	}
	a.Exit()

	entry, err := c.locator.Entry(ends[0])
	if err == nil {
		err = c.trap(ends[0], entry.PC, vm.Return, true)
	}
	if err != nil {
		return err
	}
	a.Set(regG, c.arch.G)
	for _, f := range c.followers {
		f.ended()
	}
	a.Exit()
	return nil
}

// goroutineMade returns the call runqput(p, g, next), by which a go statement lets its goroutine run.
func (c *compiler) goroutineMade() (*gobin.Func, uint64) {
	for _, fn := range c.Binary.FuncsNamed("runtime.newproc.func1") {
		insts, _ := c.Binary.Decode(fn) // none with an error
		for _, in := range insts {
			if callee := c.Binary.FuncAt(in.Target); in.Flow == arch.Call && callee != nil && callee.Name == "runtime.runqput" {
				return fn, in.PC
			}
		}
	}
	return nil, 0
}

func (c *compiler) secondArgument() vm.Reg {
	reg, _ := c.arch.Numbered(c.Binary.CPU.IntArgs[1])
	return reg
}

// uncounted accounts for a goroutine that there is no room to follow, as one hit that was lost.
func (c *compiler) uncounted() {
	c.a.Count(vm.CountHits, vm.RegZero)
	c.a.Count(vm.CountDropped, vm.RegZero)
}
