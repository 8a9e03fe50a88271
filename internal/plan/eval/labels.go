package eval

import (
	"go/ast"
	"go/constant"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// The guards on a value whose name is data: a field, an element or a key beside it.

func (c *Compiler) labelled() vm.Label { return c.fail(probes.Redacted, "%s", redact.ByLabel.Reason) }

// guardField fails if another field of a struct names f as a secret.
func (c *Compiler) guardField(v Value, f gobin.Field) {
	if !c.guarded() {
		return
	}
	for _, label := range c.Redact.FieldLabels(v.Type, f) {
		c.guardPair(v.part(label.Type, label.Offset), redact.Vital(label.Name, f.Name), f.Type)
	}
}

// guardPair fails if the label of a pair hides its value, which is of type t.
func (c *Compiler) guardPair(label Value, vital bool, t *gobin.Type) {
	if slices.ContainsFunc(clip(label.Pieces, 0, 16), func(p Piece) bool { return p.Where == Nowhere }) {
		if vital && redact.Needed(t) == redact.Weak {
			c.A.Jump(c.blinded(*redact.NoLabel))
		}
		return
	}
	c.withText(label, func(name text) { c.guardLabel(name, redact.Needed(t), false) }, c.guardTypeLabel)
}

// guardElement fails if the element before number i names that as a secret.
func (c *Compiler) guardElement(first Value, i vm.Reg) {
	if !c.guarded() || !redact.CanLabel(first.Type) || len(first.Pieces) != 1 || first.Pieces[0].Where < InTarget {
		return
	}
	c.A.If(vm.OpNe, i, vm.RegZero, func() {
		c.withText(c.advance(first, c.A.New(i.Plus(-1))), func(t text) { c.guardLabel(t, redact.Weak, false) }, nil)
	})
}

// guardKey fails if a map's key names its element as a secret.
func (c *Compiler) guardKey(n ast.Node, m *gobin.Type, key Value) {
	needed := redact.Needed(m.Elem())
	switch {
	case key.constant != nil:
		if key.constant.Kind() == constant.String && c.Redact.MapKey(m, constant.StringVal(key.constant)) >= needed {
			panic(c.redacted(n))
		}
	case c.guarded() && key.Type != nil && redact.CanLabel(key.Type) && key.kind() != reflect.Pointer:
		c.withText(key, func(t text) {
			c.guardLabel(t, needed, true)
			if m.Path != redact.QueryType {
				return
			}
			for _, name := range redact.QueryNames {
				c.not(c.labelled(), func(no vm.Label) { c.equalText(t, c.text(Value{constant: constant.MakeString(name)}), no) })
			}
		}, nil)
	}
}

// guardEntry fails if a map is a pair, the key is that of its value, and its name is a secret's.
func (c *Compiler) guardEntry(n ast.Node, m, key Value) {
	if !c.guarded() || !c.Redact.CanPair(m.Type) ||
		key.constant != nil && !slices.Contains(redact.PairValues, constant.StringVal(key.constant)) {
		return
	}
	a, isValue, done := c.A, c.A.Label(), c.A.Label()
	literal := func(s string) Value { return Value{Type: m.Type.Key(), constant: constant.MakeString(s)} }
	for _, value := range redact.PairValues {
		c.not(isValue, func(no vm.Label) { c.equal(n, key, literal(value), no) })
	}
	a.Jump(done)
	a.Bind(isValue)
	for _, name := range redact.PairNames {
		free := a.Scope()
		c.guardPair(c.search(n, m, literal(name)), true, m.Type.Elem())
		free()
	}
	a.Bind(done)
}

// withText writes use for the text that a label is, points to or holds, and
// other, if set, for the descriptor of anything else in an interface.
func (c *Compiler) withText(label Value, use func(text), other func(descriptor vm.Reg)) {
	a, done := c.A, c.A.Label()
	defer a.Scope()()
	defer a.Bind(done)
	switch label.kind() {
	case reflect.Pointer:
		addr := c.word(label, 0, 8)
		a.JumpIf(vm.OpEq, addr, vm.RegZero, done)
		label = At(gobin.Predeclared("string"), addr, 0)
	case reflect.Interface:
		descriptor := c.dynamicType(label)
		a.JumpIf(vm.OpEq, descriptor, vm.RegZero, done)
		a.If(vm.OpNe, c.kindOf(descriptor), vm.Imm(reflect.String), func() {
			if other != nil {
				other(descriptor)
			}
			a.Jump(done)
		})
		label = At(gobin.Predeclared("string"), c.word(label, 8, 8), 0)
	default:
	}
	use(c.text(label))
}

// judgeText sets regLevel for the first n bytes of a text, and returns where they are.
func (c *Compiler) judgeText(t text, n vm.Reg) vm.Reg {
	a, at := c.A, c.fetch(t, vm.RegZero, n, leftAt)
	a.Set(regAt, at)
	a.Do(vm.OpAdd, regStop, at, n)
	a.Set(regWhole, vm.Imm(1))
	a.Call(regBack, c.routine().judgeName)
	return at
}

// guardLabel fails as redact.Label, or for a map's key redact.MapKey, would have it.
func (c *Compiler) guardLabel(t text, needed redact.Level, ofMap bool) {
	a, harmless := c.A, c.A.Label()
	defer a.Scope()()
	defer a.Bind(harmless)
	if !ofMap {
		a.JumpIf(vm.OpNotBelow, t.length, vm.Imm(redact.LabelBytes+1), harmless)
	}
	at := c.judgeText(t, a.Calc(vm.OpMin, t.length, vm.Imm(markedBytes)))
	a.JumpIf(vm.OpBelow, regLevel, vm.Imm(needed), harmless)
	if ofMap {
		a.JumpIf(vm.OpEq, regLevel, vm.Imm(redact.Strong), c.labelled())
	}
	ended := a.New(vm.RegZero) // by a sign, after which a label has only more of them
	a.For(at, regStop, vm.Imm(1), func(next vm.Label) {
		char, sign := a.Loaded(at, 1), a.Label()
		for _, s := range " =:" {
			a.JumpIf(vm.OpEq, char, vm.Imm(s), sign)
		}
		a.JumpIf(vm.OpEq, char, vm.Imm('/'), harmless)
		a.JumpIf(vm.OpNe, ended, vm.RegZero, harmless)
		a.Jump(next)
		a.Bind(sign)
		a.Set(ended, vm.Imm(1))
	})
	a.Jump(c.labelled())
}

// guardTypeLabel fails if a key that is no text, as a context has, is of a type
// with a secret's name. It does for a constant too, whose name only the decoder knows.
func (c *Compiler) guardTypeLabel(descriptor vm.Reg) {
	const nameOffset = 40 // in abi.Type. A name is a byte of flags, its length and its text.
	a, unreadable := c.A, c.fail(probes.Unreadable, "its memory could not be read")
	name := a.Calc(vm.OpAdd, a.Peeked(descriptor.Plus(nameOffset), 4, unreadable), vm.RegBias.Plus(int64(c.Runtime.Types)))
	length := a.Peeked(name.Plus(1), 1, unreadable)
	at := c.judgeText(text{where: InTarget, at: a.New(name.Plus(2)), length: length}, length)
	a.JumpIf(vm.OpEq, regLevel, vm.Imm(redact.Strong), c.labelled())
	a.If(vm.OpBelow, c.kindOf(descriptor), vm.Imm(reflect.Float32), func() {
		declared := c.fail(probes.Redacted, "its key is a constant that may name a secret; watch the pair")
		a.For(at, regStop, vm.Imm(1), func(vm.Label) { a.JumpIf(vm.OpEq, a.Loaded(at, 1), vm.Imm('.'), declared) })
	})
}
