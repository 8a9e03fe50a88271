package eval

import (
	"encoding/binary"
	"go/ast"
	"go/constant"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// equalFold writes strings.EqualFold. The kernel has no tables of Unicode, but those for a constant can be applied now.
func (c *Compiler) equalFold(n *ast.CallExpr, no vm.Label) {
	x, y := c.textArgument(n.Args[0]), c.textArgument(n.Args[1])
	if x.constant != nil {
		x, y = y, x
	}
	// RuneError also stands for each byte that is not UTF-8.
	if y.constant != nil && !strings.ContainsRune(constant.StringVal(y.constant), utf8.RuneError) {
		c.foldsTo(c.text(x), constant.StringVal(y.constant), no)
	} else {
		c.foldASCII(c.text(x), c.text(y), no)
	}
}

// foldsTo goes to no unless a text has, for each character of a constant, that or one of its other cases.
func (c *Compiler) foldsTo(t text, wanted string, no vm.Label) {
	a := c.A
	defer a.Scope()()
	longest := utf8.UTFMax * utf8.RuneCountInString(wanted)
	a.JumpIf(vm.OpNotBelow, t.length, vm.Imm(longest+1), no)
	a.JumpIf(vm.OpNotBelow, t.length, vm.Imm(textBytes+1), c.tooLong())
	at := a.New(c.fetch(t, vm.RegZero, t.length, leftAt))
	end, bytes := a.Calc(vm.OpAdd, at, t.length), a.Temp()
	for _, r := range wanted {
		matched := a.Label()
		a.JumpIf(vm.OpNotBelow, at, end, no)
		for other := unicode.SimpleFold(r); ; other = unicode.SimpleFold(other) {
			var encoded [8]byte
			size := int64(utf8.EncodeRune(encoded[:], other))
			a.Load(bytes, at, 8)
			a.Do(vm.OpAnd, bytes, bytes, vm.Imm(1<<(8*size)-1))
			a.If(vm.OpEq, bytes, vm.Imm(binary.LittleEndian.Uint64(encoded[:])), func() {
				a.Set(at, at.Plus(size))
				a.Jump(matched)
			})
			if other == r {
				break
			}
		}
		a.Jump(no)
		a.Bind(matched)
	}
	a.JumpIf(vm.OpNe, at, end, no)
}

// foldASCII is undecided where two texts first differ, or one ends, in a character that is not ASCII.
func (c *Compiler) foldASCII(x, y text, no vm.Label) {
	const lowerBit = 'a' - 'A'
	a := c.A
	defer a.Scope()()
	undecided := c.fail(probes.Unreadable,
		"they differ in a character that is not ASCII, which a probe can fold only against a constant")
	common := a.Calc(vm.OpMin, x.length, y.length)
	n, i := a.Calc(vm.OpMin, common, vm.Imm(textBytes)), a.New(vm.RegZero)
	left, right := c.fetch(x, vm.RegZero, n, leftAt), c.fetch(y, vm.RegZero, n, rightAt)
	last := a.New(vm.RegZero)
	a.For(i, n, vm.Imm(1), func(next vm.Label) {
		a.Load(last, a.Calc(vm.OpAdd, left, i), 1)
		other := a.Loaded(a.Calc(vm.OpAdd, right, i), 1)
		a.JumpIf(vm.OpEq, last, other, next)
		a.JumpIf(vm.OpNotBelow, a.Calc(vm.OpOr, last, other), vm.Imm(utf8.RuneSelf), undecided)
		a.JumpIf(vm.OpNe, a.Calc(vm.OpXor, last, other), vm.Imm(lowerBit), no)
		jumpIfIn(a, a.Calc(vm.OpOr, last, vm.Imm(lowerBit)), 'a', 'z', next)
		a.Jump(no)
	})
	a.JumpIf(vm.OpNe, n, common, c.tooLong())
	a.If(vm.OpNe, x.length, y.length, func() {
		// Alone, the first byte of RuneError is no UTF-8, and so folds to all three.
		a.JumpIf(vm.OpEq, last, vm.Imm(string(utf8.RuneError)[0]), undecided)
		a.Jump(no)
	})
}
