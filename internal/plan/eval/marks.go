package eval

import (
	"encoding/binary"

	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// The kernel cannot run redact's search, so it looks only for what every
// secret comes after, and keeps back any part of a text that follows one.

const (
	markedBytes = 512 // how far into a text a part may start; the search takes about 35 steps a byte
	markBytes   = 64  // a mark that starts this far into a part is whole in it, for the decoder to find
	lookAhead   = 512 // for the @ after a password
)

// guardText fails if a secret may start in the first n bytes of a text.
func (c *Compiler) guardText(t text, n vm.Reg, clipped bool) {
	a := c.A
	defer a.Scope()()
	tooFar := c.fail(probes.Redacted,
		"it is more than %d bytes into a text, too far to check for secrets; watch a slice of the text", markedBytes)
	a.JumpIf(vm.OpNotBelow, n, vm.Imm(markedBytes+markBytes+1), tooFar)
	read := a.Calc(vm.OpMin, t.length, n.Plus(lookAhead))
	if t.kept {
		a.Do(vm.OpMin, read, read, vm.Imm(keptTextBytes))
	}
	a.Set(regAt, c.fetch(t, vm.RegZero, read, leftAt))
	a.Do(vm.OpAdd, regStop, regAt, read)
	a.Do(vm.OpAdd, regEnd, regAt, a.Calc(vm.OpMin, n, read))
	switch {
	case clipped:
		a.Set(regClipped, vm.Imm(1))
	case t.kept:
		a.Do(vm.OpSub, regClipped, t.length, read)
	default:
		a.Set(regClipped, vm.RegZero)
	}
	a.Call(regMarkedBack, c.routine().findMark)
	marked := c.fail(probes.Redacted, "the text may hold a secret by there; watch the text, or a slice of it")
	a.JumpIf(vm.OpNe, regLevel, vm.RegZero, marked)
}

// writeFindMark writes the routine that sets regLevel to 0 unless one of three
// things starts between regAt and regEnd: a marker, a colon that has an @ after
// it, or a secret's name that is not part of a path.
func writeFindMark(a *vm.Asm, r routines) {
	found := a.Label()
	a.Bind(r.findMark)
	colon := a.New(regStop)
	findMarker(a, colon, found)

	a.If(vm.OpNe, colon, regStop, func() { a.JumpIf(vm.OpNe, regClipped, vm.RegZero, found) })
	a.For(colon, regStop, vm.Imm(1), func(vm.Label) { a.JumpIf(vm.OpEq, a.Loaded(colon, 1), vm.Imm('@'), found) })

	a.Set(regWhole, vm.RegZero)
	a.For(regAt, regEnd, vm.Imm(1), func(next vm.Label) {
		a.JumpIf(vm.OpBelow, a.Loaded(regAt, 1), vm.Imm('-'), next)
		a.Call(regBack, r.judgeName)
		a.JumpIf(vm.OpEq, regLevel, vm.RegZero, next)
		a.JumpIf(vm.OpNotBelow, regAt, regStop, next)
		a.JumpIf(vm.OpNe, a.Loaded(regAt, 1), vm.Imm('/'), found)
	})
	a.Set(regLevel, vm.RegZero)
	a.Goto(regMarkedBack)
	a.Bind(found)
	a.Set(regLevel, vm.Imm(redact.Strong))
	a.Goto(regMarkedBack)
}

// findMarker goes to found if there is a marker, by its first 8 bytes. It notes the first colon too.
func findMarker(a *vm.Asm, colon vm.Reg, found vm.Label) {
	defer a.Scope()()
	groups := map[vm.Imm][]redact.Marker{}
	for _, m := range redact.Markers() {
		groups[vm.Imm(m.Text[0])] = append(groups[vm.Imm(m.Text[0])], m)
	}
	at, inWord := a.New(regAt), a.New(vm.RegZero)
	a.For(at, regEnd, vm.Imm(1), func(next vm.Label) {
		char, alphanumeric, look := a.Loaded(at, 1), a.Label(), a.Label()
		jumpIfIn(a, char, 'a', 'z', alphanumeric)
		jumpIfIn(a, char, 'A', 'Z', alphanumeric)
		jumpIfIn(a, char, '0', '9', alphanumeric)
		a.If(vm.OpEq, char, vm.Imm(':'), func() { a.Do(vm.OpMin, colon, colon, at) })
		afterWord := a.New(inWord)
		a.Set(inWord, vm.RegZero)
		a.JumpIf(vm.OpNe, char, vm.Imm('-'), look)
		a.JumpIf(vm.OpEq, afterWord, vm.RegZero, look)
		a.Jump(next) // a hyphen, not an option
		a.Bind(alphanumeric)
		a.JumpIf(vm.OpNe, inWord, vm.RegZero, next)
		a.Set(inWord, vm.Imm(1))

		a.Bind(look)
		bytes := a.Loaded(at, 8)
		dispatch(a, char, groups, func(m redact.Marker) {
			defer a.Scope()()
			var want [8]byte
			n := min(len(m.Text), len(want))
			copy(want[len(want)-n:], m.Text)
			a.If(vm.OpEq, a.Calc(vm.OpShl, bytes, vm.Imm(64-8*n)), vm.Imm(binary.LittleEndian.Uint64(want[:])), func() {
				a.JumpIf(vm.OpNe, regClipped, vm.RegZero, found)
				a.JumpIf(vm.OpNotBelow, regStop, at.Plus(int64(len(m.Text)+m.Least)), found)
			})
		})
	})
}
