package eval

import (
	"encoding/binary"
	"go/constant"

	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// text is a string's bytes, wherever they are.
type text struct {
	where  Where
	at     vm.Reg
	length vm.Reg
	kept   bool // only the first keptTextBytes are there
}

func (c *Compiler) text(v Value) text {
	a := c.A
	if v.constant == nil {
		t := text{where: InTarget, at: c.word(v, 0, 8), length: c.word(v, 8, 8), kept: v.kept}
		if v.kept || v.hexGroups != nil {
			t.where = InScratch
		} else {
			c.guardHeader(v, t.at, t.length, 1)
		}
		return t
	}
	s := constant.StringVal(v.constant)
	at := c.reserve(int64(len(s)) + 8)
	free := a.Scope()
	word := a.Temp()
	for i := 0; i < len(s); i += 8 {
		var b [8]byte
		copy(b[:], s[i:])
		a.Set(word, vm.Imm(binary.LittleEndian.Uint64(b[:])))
		a.Store(vm.Imm(at+int64(i)), word)
	}
	free()
	return text{where: InScratch, at: a.New(vm.Imm(at)), length: a.New(vm.Imm(len(s)))}
}

// fetch returns where in scratch memory the n bytes of t from an offset are,
// using the buffer if it has to read them. n must be at most textBytes.
func (c *Compiler) fetch(t text, from, n vm.Reg, buffer int64) vm.Reg {
	a := c.A
	if t.kept {
		a.JumpIf(vm.OpNotBelow, a.Calc(vm.OpAdd, from, n), vm.Imm(keptTextBytes+1), c.notKept())
	}
	start := a.Calc(vm.OpAdd, t.at, from)
	if t.where == InScratch {
		return start
	}
	to := a.New(vm.Imm(buffer))
	a.Read(to, start, n, c.fail(probes.Unreadable, "its text could not be read"))
	return to
}

func (c *Compiler) tooLong() vm.Label {
	return c.fail(probes.SizeLimit, "the first %d bytes do not decide it, and a probe reads no more", textBytes)
}

// sameBytes goes to no unless the n bytes at p and at q in scratch memory are equal.
func (c *Compiler) sameBytes(p, q, n vm.Reg, no vm.Label) {
	a := c.A
	defer a.Scope()()
	i := a.New(vm.RegZero)
	a.For(i, n, vm.Imm(8), func(vm.Label) {
		difference := a.Calc(vm.OpXor, a.Loaded(a.Calc(vm.OpAdd, p, i), 8), a.Loaded(a.Calc(vm.OpAdd, q, i), 8))
		past := a.Calc(vm.OpSub, i, n.Plus(-8)) // how many of the word's bytes are past the end
		a.If(vm.OpBelow, past, vm.Imm(8), func() { a.Do(vm.OpShl, difference, difference, a.Calc(vm.OpShl, past, vm.Imm(3))) })
		a.JumpIf(vm.OpNe, difference, vm.RegZero, no)
	})
}

// startsAt goes to no unless all of part is in s at an offset, where there is room for it.
func (c *Compiler) startsAt(s text, offset vm.Reg, part text, no vm.Label) {
	a := c.A
	defer a.Scope()()
	n := a.Calc(vm.OpMin, part.length, vm.Imm(textBytes))
	c.sameBytes(c.fetch(s, offset, n, leftAt), c.fetch(part, vm.RegZero, n, rightAt), n, no)
	a.JumpIf(vm.OpNe, n, part.length, c.tooLong())
}

func (c *Compiler) equalText(x, y text, no vm.Label) {
	c.A.JumpIf(vm.OpNe, x.length, y.length, no)
	c.startsAt(x, vm.RegZero, y, no)
}

func (c *Compiler) hasPrefix(s, prefix text, no vm.Label) {
	c.A.JumpIf(vm.OpBelow, s.length, prefix.length, no)
	c.startsAt(s, vm.RegZero, prefix, no)
}

func (c *Compiler) hasSuffix(s, suffix text, no vm.Label) {
	c.A.JumpIf(vm.OpBelow, s.length, suffix.length, no)
	c.startsAt(s, c.A.Calc(vm.OpSub, s.length, suffix.length), suffix, no)
}

func (c *Compiler) contains(s, part text, no vm.Label) {
	a, yes := c.A, c.A.Label()
	a.JumpIf(vm.OpEq, part.length, vm.RegZero, yes)
	a.JumpIf(vm.OpBelow, s.length, part.length, no)
	a.JumpIf(vm.OpNotBelow, part.length, vm.Imm(textBytes+1), c.tooLong())
	n := a.Calc(vm.OpMin, s.length, vm.Imm(textBytes))
	at, wanted := c.fetch(s, vm.RegZero, n, leftAt), c.fetch(part, vm.RegZero, part.length, rightAt)
	end := a.Calc(vm.OpSub, a.Calc(vm.OpAdd, at, n.Plus(1)), part.length)
	// Text such as "aaaa…" makes the search quadratic, so the work is counted.
	first, work := a.Loaded(wanted, 1), a.New(vm.RegZero)
	a.For(at, end, vm.Imm(1), func(next vm.Label) {
		a.JumpIf(vm.OpNe, a.Loaded(at, 1), first, next)
		a.Do(vm.OpAdd, work, work, part.length.Plus(8))
		a.JumpIf(vm.OpNotBelow, work, vm.Imm(vm.MaxSteps/2), c.fail(probes.SizeLimit, "the search took too long"))
		c.sameBytes(at, wanted, part.length, next)
		a.Jump(yes)
	})
	a.JumpIf(vm.OpNe, n, s.length, c.tooLong())
	a.Jump(no)
	a.Bind(yes)
}

// firstDifference returns two numbers that order as the strings do: their
// first bytes that differ, or else their lengths.
func (c *Compiler) firstDifference(x, y text) (p, q vm.Reg) {
	a, done := c.A, c.A.Label()
	p, q = a.Temp(), a.Temp()
	defer a.Scope()()
	common := a.Calc(vm.OpMin, x.length, y.length)
	n, i := a.Calc(vm.OpMin, common, vm.Imm(textBytes)), a.New(vm.RegZero)
	left, right := c.fetch(x, vm.RegZero, n, leftAt), c.fetch(y, vm.RegZero, n, rightAt)
	a.For(i, n, vm.Imm(1), func(vm.Label) {
		a.Load(p, a.Calc(vm.OpAdd, left, i), 1)
		a.Load(q, a.Calc(vm.OpAdd, right, i), 1)
		a.JumpIf(vm.OpNe, p, q, done)
	})
	a.JumpIf(vm.OpNe, n, common, c.tooLong())
	a.Set(p, x.length)
	a.Set(q, y.length)
	a.Bind(done)
	return p, q
}
