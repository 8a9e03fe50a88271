package eval

import (
	"reflect"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A part of a text, such as dsn[11:], leaves behind what marks a secret in it.
// So the value remembers its whole. If it is shown, the decoder is sent the text
// around it. A single byte and a metric's label never reach the decoder as
// text, and are guarded in the kernel.

// A whole is the text that a value is, or is a part of.
type whole struct {
	text
	from, to vm.Reg // the addresses between which no byte is spent
}

func isText(v Value) bool {
	return v.constant == nil && (v.kind() == reflect.String || v.kind() == reflect.Slice && goruntime.IsBytes(v.Type))
}

// wholeOf returns what a part of v is a part of, or nil if it needs no guard.
func (c *Compiler) wholeOf(v Value) *whole {
	if v.whole != nil || !c.guarded() || !isText(v) {
		return v.whole
	}
	t := c.text(v)
	return &whole{text: t, from: t.at, to: c.A.Calc(vm.OpAdd, t.at, t.length)}
}

// buffer returns the whole that a struct's field is, if that is a buffer with spent bytes.
func (c *Compiler) buffer(v Value, f gobin.Field) *whole {
	buffer, ok := c.Redact.Buffer(v.Type, f.Name)
	if !ok || !c.guarded() {
		return nil
	}
	w := c.wholeOf(v.part(f.Type, f.Offset))
	bound := func(field string, otherwise vm.Reg) vm.Reg {
		if at, t := goruntime.Member(v.Type, field); t != nil {
			return c.A.Calc(vm.OpAdd, w.at, c.word(v, at, 8))
		}
		return otherwise
	}
	w.from, w.to = bound(buffer.From, w.from), bound(buffer.To, w.to)
	return w
}

// IsPart reports whether v was taken from a text that the decoder must see too.
func (v Value) IsPart() bool { return v.whole != nil }

// StoreSurroundings writes those of a part, as package capture lays them out.
// It is for use within Evaluate.
func (c *Compiler) StoreSurroundings(v Value, to int64) {
	a, w := c.A, v.whole
	defer a.Scope()()
	offset := a.Calc(vm.OpMin, a.Calc(vm.OpSub, c.word(v, 0, 8), w.at), w.length)
	skipped := a.Calc(vm.OpSub, offset, a.Calc(vm.OpMin, offset, vm.Imm(capture.TextBefore)))
	a.Store(vm.Imm(to+capture.SurroundingsText), a.Calc(vm.OpAdd, w.at, skipped))
	a.Store(vm.Imm(to+capture.SurroundingsText+8), a.Calc(vm.OpSub, w.length, skipped))
	a.Store(vm.Imm(to+capture.SurroundingsFrom), w.from)
	a.Store(vm.Imm(to+capture.SurroundingsTo), w.to)
}

// guardByte fails if byte i of a text may be a secret's.
func (c *Compiler) guardByte(v Value, i vm.Reg) {
	a := c.A
	defer a.Scope()()
	if w := c.wholeOf(v); w != nil {
		c.guardBytes(w, a.Calc(vm.OpAdd, c.word(v, 0, 8), i), a.New(vm.Imm(1)), v.Clipped)
	}
}

// detach returns a part that is to go on without its whole, and fails if a
// secret may start before it or at its start. The decoder finds any later one.
func (c *Compiler) detach(v Value) Value {
	if v.whole != nil {
		c.guardBytes(v.whole, c.word(v, 0, 8), c.word(v, 8, 8), false)
		v.whole, v.Clipped = nil, true
	}
	return v
}

func (c *Compiler) guardBytes(w *whole, at, n vm.Reg, clipped bool) {
	a := c.A
	a.If(vm.OpNe, n, vm.RegZero, func() {
		spent := c.fail(probes.Redacted, "the spent part of a buffer may hold what is left of a secret; slice the part in use")
		a.JumpIf(vm.OpBelow, at, w.from, spent)
		a.JumpIf(vm.OpBelow, w.to, a.Calc(vm.OpAdd, at, n), spent)
		offset := a.Calc(vm.OpSub, at, w.at)
		a.If(vm.OpNe, offset, vm.RegZero, func() {
			c.guardText(w.text, a.Calc(vm.OpAdd, offset, a.Calc(vm.OpMin, n, vm.Imm(markBytes))), clipped)
		})
	})
}
