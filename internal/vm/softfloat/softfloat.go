// Package softfloat writes bytecode for IEEE 754 arithmetic, since BPF has no
// floats. Results are those of Go, bit for bit: rounded to nearest, ties to
// even, with subnormals, infinities and signed zeros. A NaN is some NaN.
//
// A float is its bits in a register, and size is its width in bytes: 4 or 8. For
// size 4 an operand's upper half is ignored, and a result's is zero. The
// destination may be an operand. Each operation is a subroutine that a program
// has once, so a use costs four instructions and no temporary register.
//
// Every operation unpacks its operands into mantissa × 2^exponent, computes with
// integers, and rounds once. For 1.5 + 0.25 in size 4:
//
//	unpack  0xc00000 × 2^-23   and  0x800000 × 2^-25
//	align   0xc00000 × 2^-23   and  0x200000 × 2^-23
//	add     0xe00000 × 2^-23
//	round   0x3fe00000, which is 1.75
//
// Where low bits are shifted out, the lowest that is left is set if any of them
// was. This sticky bit is all that rounding needs to know of them.
package softfloat

import (
	"fmt"

	"github.com/borescope/borescope/internal/vm"
)

// The subroutines' registers.
const (
	regLink = vm.RegLeaf + iota // the way back
	regX                        // the first operand, and then the result
	regY
	regSign // of the result: 1 if it is negative, else 0
	regMantissa
	regExponent
	regMantissaY
	regExponentY
	regTemps
)

// Add writes dst = x + y.
func Add(a *vm.Asm, size int64, dst, x, y vm.Reg) { in(a, size).call("add", writer.add, dst, x, y) }

// Sub writes dst = x - y.
func Sub(a *vm.Asm, size int64, dst, x, y vm.Reg) { in(a, size).call("sub", writer.sub, dst, x, y) }

// Mul writes dst = x * y.
func Mul(a *vm.Asm, size int64, dst, x, y vm.Reg) { in(a, size).call("mul", writer.mul, dst, x, y) }

// Div writes dst = x / y.
func Div(a *vm.Asm, size int64, dst, x, y vm.Reg) { in(a, size).call("div", writer.div, dst, x, y) }

// Less sets dst to 1 if x < y, and otherwise to 0.
func Less(a *vm.Asm, size int64, dst, x, y vm.Reg) {
	in(a, size).call("less", func(w writer) { w.compare(vm.OpLess, regX, regY) }, dst, x, y)
}

// LessEqual sets dst to 1 if x <= y, and otherwise to 0.
func LessEqual(a *vm.Asm, size int64, dst, x, y vm.Reg) {
	in(a, size).call("less or equal", func(w writer) { w.compare(vm.OpNotLess, regY, regX) }, dst, x, y)
}

// Equal sets dst to 1 if x == y, and otherwise to 0.
func Equal(a *vm.Asm, size int64, dst, x, y vm.Reg) {
	in(a, size).call("equal", func(w writer) { w.compare(vm.OpEq, regX, regY) }, dst, x, y)
}

// FromInt converts an integer, which must have been extended to 64 bits.
func FromInt(a *vm.Asm, size int64, dst, x vm.Reg, signed bool) {
	in(a, size).call(fmt.Sprint("from int ", signed), func(w writer) { w.fromInt(signed) }, dst, x, vm.RegZero)
}

// ToInt truncates x to an integer of intSize bytes, extended to 64 bits. If x is
// NaN or that does not fit, Go's result depends on the CPU: the code then goes
// to undefined, with garbage in dst.
func ToInt(a *vm.Asm, size int64, dst, x vm.Reg, intSize int64, signed bool, undefined vm.Label) {
	name := fmt.Sprint("to int ", intSize, signed)
	in(a, size).call(name, func(w writer) { w.toInt(8*intSize, signed) }, dst, x, vm.RegZero)
	a.JumpIf(vm.OpEq, regY, vm.RegZero, undefined)
}

// Widen converts a float32 to a float64.
func Widen(a *vm.Asm, dst, x vm.Reg) {
	in(a, 4).call("widen", func(w writer) { w.convert(in(a, 8)) }, dst, x, vm.RegZero)
}

// Narrow converts a float64 to a float32.
func Narrow(a *vm.Asm, dst, x vm.Reg) {
	in(a, 8).call("narrow", func(w writer) { w.convert(in(a, 4)) }, dst, x, vm.RegZero)
}

// writer writes code for one format.
type writer struct {
	*vm.Asm
	bits         int64
	fractionBits int64
}

func in(a *vm.Asm, size int64) writer {
	switch size {
	case 4:
		return writer{a, 32, 23}
	case 8:
		return writer{a, 64, 52}
	}
	panic(fmt.Sprintf("softfloat: no float has %d bytes", size))
}

func (w writer) signBit() int64   { return 1 << (w.bits - 1) }
func (w writer) hiddenBit() int64 { return 1 << w.fractionBits }
func (w writer) infinity() int64  { return w.signBit() - w.hiddenBit() }

// maxField is the exponent field of infinities and NaNs.
func (w writer) maxField() int64 { return w.infinity() >> w.fractionBits }
func (w writer) bias() int64     { return w.maxField() / 2 }

func (w writer) subroutine(name string, body func(writer)) vm.Label {
	return w.Subroutine(fmt.Sprintf("float%d %s", w.bits, name), func() {
		w.Registers(regTemps, vm.RegFirst-1)
		body(w)
	})
}

func (w writer) call(name string, body func(writer), dst, x, y vm.Reg) {
	w.Set(regX, x)
	w.Set(regY, y)
	w.Call(regLink, w.subroutine(name, body))
	w.Set(dst, regX)
}

// answer returns from the subroutine.
func (w writer) answer(result vm.Operand) {
	w.Set(regX, result)
	w.Goto(regLink)
}
