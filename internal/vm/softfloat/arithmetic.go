package softfloat

import (
	"math"

	"github.com/borescope/borescope/internal/vm"
)

func (w writer) sub() {
	w.Do(vm.OpXor, regY, regY, vm.Imm(w.signBit()))
	w.Jump(w.subroutine("add", writer.add))
}

func (w writer) add() {
	signY := w.Temp()
	w.signOf(regSign, regX)
	w.signOf(signY, regY)
	w.abs(regX)
	w.abs(regY)
	// From here x has the larger magnitude, and so the result's sign.
	w.If(vm.OpBelow, regX, regY, func() {
		w.swap(regX, regY)
		w.swap(regSign, signY)
	})
	w.ifNaN(regX, w.nan())
	w.If(vm.OpEq, regX, regY, func() {
		w.If(vm.OpNe, regSign, signY, func() { // they cancel
			w.ifInfinite(regX, w.nan())
			w.answer(vm.RegZero)
		})
	})
	w.ifInfinite(regX, w.infinite())

	w.unpack(regMantissa, regExponent, regX)
	w.unpack(regMantissaY, regExponentY, regY)
	guardBits := vm.Imm(62 - w.fractionBits) // which leaves the top bit for a carry
	w.Do(vm.OpShl, regMantissa, regMantissa, guardBits)
	w.Do(vm.OpShl, regMantissaY, regMantissaY, guardBits)
	w.shiftRight(regMantissaY, w.Calc(vm.OpSub, regExponent, regExponentY))
	w.Do(vm.OpSub, regExponent, regExponent, guardBits)

	w.If(vm.OpNe, regSign, signY, func() { w.negate(regMantissaY) })
	w.Do(vm.OpAdd, regMantissa, regMantissa, regMantissaY)
	w.Jump(w.rounded())
}

func (w writer) swap(p, q vm.Reg) {
	defer w.Scope()()
	old := w.New(p)
	w.Set(p, q)
	w.Set(q, old)
}

func (w writer) negate(integer vm.Reg) { w.Do(vm.OpSub, integer, vm.RegZero, integer) }

// beginProduct sets the sign of a product or a quotient, leaves the operands'
// magnitudes, and answers if either is NaN.
func (w writer) beginProduct() {
	w.Do(vm.OpXor, regSign, regX, regY)
	w.signOf(regSign, regSign)
	for _, operand := range []vm.Reg{regX, regY} {
		w.abs(operand)
		w.ifNaN(operand, w.nan())
	}
}

func (w writer) unpackNormalised() {
	w.unpack(regMantissa, regExponent, regX)
	w.normalise(regMantissa, regExponent)
	w.unpack(regMantissaY, regExponentY, regY)
	w.normalise(regMantissaY, regExponentY)
}

func (w writer) mul() {
	w.beginProduct()
	w.If(vm.OpBelow, regX, regY, func() { w.swap(regX, regY) })
	w.If(vm.OpEq, regY, vm.RegZero, func() {
		w.ifInfinite(regX, w.nan())
		w.Jump(w.zero())
	})
	w.ifInfinite(regX, w.infinite())
	w.unpackNormalised()

	// The high word of the 128-bit product, by long multiplication of 32-bit halves.
	const halfBits, lowHalf = vm.Imm(32), vm.Imm(math.MaxUint32)
	lowX, lowY, highX, highY := regX, regY, regMantissa, regMantissaY
	w.Do(vm.OpAnd, lowX, regMantissa, lowHalf)
	w.Do(vm.OpAnd, lowY, regMantissaY, lowHalf)
	lowWord := w.Calc(vm.OpMul, regMantissa, regMantissaY)
	w.Do(vm.OpShr, highX, regMantissa, halfBits)
	w.Do(vm.OpShr, highY, regMantissaY, halfBits)

	carry, product := w.Calc(vm.OpMul, lowX, lowY), w.Temp()
	addProduct := func(sum, p, q vm.Reg) {
		w.Do(vm.OpMul, product, p, q)
		w.Do(vm.OpAdd, sum, sum, product)
	}
	w.Do(vm.OpShr, carry, carry, halfBits)
	addProduct(carry, highX, lowY)
	middle := w.Calc(vm.OpAnd, carry, lowHalf)
	addProduct(middle, lowX, highY)
	w.Do(vm.OpShr, carry, carry, halfBits)
	w.Do(vm.OpShr, middle, middle, halfBits)
	addProduct(carry, highX, highY)
	w.Do(vm.OpAdd, regMantissa, carry, middle)

	w.stick(regMantissa, lowWord)
	w.Do(vm.OpAdd, regExponent, regExponent, regExponentY.Plus(64))
	w.Jump(w.rounded())
}

func (w writer) div() {
	w.beginProduct()
	w.If(vm.OpEq, regX, regY, func() {
		w.JumpIf(vm.OpEq, regX, vm.RegZero, w.nan())
		w.ifInfinite(regX, w.nan())
	})
	w.ifInfinite(regX, w.infinite())
	w.JumpIf(vm.OpEq, regY, vm.RegZero, w.infinite())
	w.ifInfinite(regY, w.zero())
	w.JumpIf(vm.OpEq, regX, vm.RegZero, w.zero())
	w.unpackNormalised()

	// Long division, with digits as wide as the room above a mantissa.
	digitBits := 63 - w.fractionBits
	remainder, divisor, quotient, digit := regX, regY, regMantissa, w.Temp()
	w.Do(vm.OpShr, remainder, regMantissa, vm.Imm(digitBits))
	w.Do(vm.OpShr, divisor, regMantissaY, vm.Imm(digitBits))
	w.Set(quotient, vm.RegZero)
	// Enough for the hidden bit of a quotient below 1, the fraction, a bit to round by and the sticky bit.
	wanted, done := 1+w.fractionBits+2, int64(0)
	for ; done < wanted; done += digitBits {
		w.Do(vm.OpShl, remainder, remainder, vm.Imm(digitBits))
		w.Do(vm.OpShl, quotient, quotient, vm.Imm(digitBits))
		w.Do(vm.OpDiv, digit, remainder, divisor)
		w.Do(vm.OpAdd, quotient, quotient, digit)
		w.Do(vm.OpMul, digit, digit, divisor)
		w.Do(vm.OpSub, remainder, remainder, digit)
	}
	w.stick(quotient, remainder)
	w.Do(vm.OpSub, regExponent, regExponent, regExponentY.Plus(done))
	w.Jump(w.rounded())
}

// compare answers whether p op q, where those are regX and regY in some order.
func (w writer) compare(op vm.Op, p, q vm.Reg) {
	no := w.Label()
	// A magnitude with its sign orders as the float does, and both zeros are 0.
	for _, operand := range []vm.Reg{p, q} {
		w.signOf(regSign, operand)
		w.abs(operand)
		w.ifNaN(operand, no)
		w.If(vm.OpNe, regSign, vm.RegZero, func() { w.negate(operand) })
	}
	w.If(op, p, q, func() { w.answer(vm.Imm(1)) })
	w.Bind(no)
	w.answer(vm.RegZero)
}
