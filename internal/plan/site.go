package plan

import (
	"fmt"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// trap makes the instruction at pc a site, whose code starts here. Only an
// instruction that was decoded from the function's own text can become one.
func (c *compiler) trap(fn *gobin.Func, pc uint64, role vm.Role, hook bool) error {
	insts, err := c.Binary.Decode(fn)
	if err != nil {
		return err
	}
	return c.trapAmong(insts, fn, pc, role, hook)
}

// trapAmong is trap for a caller that has kept some of the function's instructions, in order.
func (c *compiler) trapAmong(insts []arch.Inst, fn *gobin.Func, pc uint64, role vm.Role, hook bool) error {
	i, found := arch.Search(insts, pc)
	if !found || insts[i].Refused || c.spDelta(fn, pc) < 0 {
		return &gobin.UnsafeError{Function: fn.Name, Reason: fmt.Sprintf("has no instruction at %#x that a uprobe can be put on", pc)}
	}
	start, err := c.Binary.FileOffset(fn.Entry)
	if err != nil {
		return err
	}
	index, known := c.functions[fn]
	if hook {
		index = -1
	} else if !known || index >= len(c.Functions) || c.Functions[index].Offset != start {
		index = len(c.Functions)
		c.functions[fn] = index
		c.Functions = append(c.Functions, Function{Name: gobin.BaseName(fn.Name), Offset: start, Size: int(fn.End - fn.Entry), Group: -1})
	}
	c.Program.Sites = append(c.Program.Sites, vm.Site{
		Offset: start + pc - fn.Entry, Text: append([]byte(nil), insts[i].Bytes...), Start: c.a.PC(),
		Role: role, Emulated: insts[i].Emulated, Function: index, Group: c.groupOf(index),
	})
	c.a.Registers(regTemps, walk.FirstRegister-1)
	c.a.Do(vm.OpSub, vm.RegBias, c.arch.PC, vm.Imm(pc))
	return nil
}

// cfa returns how far above the stack pointer at pc the function's CFA is.
func (c *compiler) cfa(fn *gobin.Func, pc uint64) int64 {
	return int64(c.spDelta(fn, pc)) + c.Binary.CPU.Pushed
}

// call runs a shared routine for the call that is running at pc.
func (c *compiler) call(routine vm.Label, fn *gobin.Func, pc uint64) {
	c.a.Set(regG, c.arch.G)
	c.a.Set(regCFA, c.arch.SP.Plus(c.cfa(fn, pc)))
	c.a.Call(regLink, routine)
}

// condition writes the test of a probe's condition, if it has one.
func (c *compiler) condition(s *eval.Scope, o outcomes) error {
	if c.exprs.When == nil {
		return nil
	}
	c.eval.Blind = nil
	if err := c.eval.Condition(s, c.exprs.When, o.filtered, o.unevaluated); err != nil {
		return err
	}
	if c.eval.Blind != nil && s.Ending < eval.Panicked {
		return c.eval.Blind
	}
	return nil
}

// write writes all the sites of a point.
func (c *compiler) write(p point) error {
	if p.kind == atCall && c.needsEnd(p) {
		return c.writeCall(p)
	}
	p.kind = min(p.kind, atEntry)
	p = c.moveForFloats(p)
	v, err := c.view(p)
	if err != nil {
		return err
	}
	if v.reading != nil {
		if err := v.reading.writeKeepers(); err != nil {
			return err
		}
	}
	if err := c.startHit(p); err != nil {
		return err
	}
	// What keepers saved is found by the goroutine.
	early := v.reading != nil && len(v.reading.Keepers) > 0 && (c.exprs.When != nil || c.spec.Metric != nil)
	if early {
		c.call(c.identify, p.Func, p.PC)
	}
	if err := c.condition(&v.scope, c.exit); err != nil {
		return err
	}
	if c.spec.Metric != nil {
		return c.observe(&v.scope, c.exit)
	}
	c.a.Token(c.exit.done)
	if !early {
		c.call(c.identify, p.Func, p.PC)
	}
	if err := c.captureStart(p, v); err != nil {
		return err
	}
	c.a.Emit(vm.KindWhole)
	c.a.Exit()
	return nil
}

// startHit starts the code of a point's entry site.
func (c *compiler) startHit(p point) error {
	if err := c.trap(p.Func, p.PC, vm.Entry, false); err != nil {
		return err
	}
	if p.kind < atEntry {
		reading, err := p.Read(nil)
		if err != nil {
			return err
		}
		c.Program.Sites[len(c.Program.Sites)-1].Guarded = reading.Guard != reading.Pool.Const(1)
		(&recipes{compiler: c, Reading: reading, fn: p.Func, pc: p.PC, sp: c.arch.SP}).guard(c.exit.done)
	}
	c.countHit(p)
	return nil
}

// countHit counts a hit, and ends it unless it is within what the probe asks for.
func (c *compiler) countHit(p point) {
	c.a.Count(vm.CountHits, vm.RegZero)
	if c.outer != nil {
		c.outer.admit(p)
	}
	if c.recorder != nil {
		c.recorder.admit(p)
	}
}

// unevaluable writes a site that only counts its hits.
func (c *compiler) unevaluable(p point, why string) error {
	if err := c.startHit(p); err != nil {
		return err
	}
	c.a.Count(vm.CountUnevaluated, vm.Imm(c.Reasons.Add(probes.Note{Code: probes.BadExpression, Reason: why})))
	c.a.Exit()
	return nil
}
