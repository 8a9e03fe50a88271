package softfloat

import "github.com/borescope/borescope/internal/vm"

// signOf sets dst to 1 if a float's sign bit is set, and otherwise to 0.
func (w writer) signOf(dst, float vm.Reg) {
	w.Do(vm.OpShr, dst, float, vm.Imm(w.bits-1))
	w.Do(vm.OpAnd, dst, dst, vm.Imm(1))
}

// abs leaves a float's magnitude. Magnitudes order as unsigned integers do, with
// the NaNs above infinity.
func (w writer) abs(float vm.Reg) { w.Do(vm.OpAnd, float, float, vm.Imm(w.signBit()-1)) }

func (w writer) ifNaN(magnitude vm.Reg, to vm.Label) {
	w.JumpIf(vm.OpNotBelow, magnitude, vm.Imm(w.infinity()+1), to)
}

func (w writer) ifInfinite(magnitude vm.Reg, to vm.Label) {
	w.JumpIf(vm.OpEq, magnitude, vm.Imm(w.infinity()), to)
}

// unpack splits a finite magnitude into mantissa × 2^exponent.
func (w writer) unpack(mantissa, exponent, magnitude vm.Reg) {
	w.Do(vm.OpShr, exponent, magnitude, vm.Imm(w.fractionBits))
	w.Do(vm.OpAnd, mantissa, magnitude, vm.Imm(w.hiddenBit()-1))
	// A subnormal has no hidden bit, and the exponent of the smallest normal number.
	w.If(vm.OpNe, exponent, vm.RegZero, func() {
		w.Do(vm.OpOr, mantissa, mantissa, vm.Imm(w.hiddenBit()))
		w.Do(vm.OpSub, exponent, exponent, vm.Imm(1))
	})
	w.Do(vm.OpAdd, exponent, exponent, vm.Imm(1-w.bias()-w.fractionBits))
}

// normalise shifts a mantissa that is not 0 until its top bit is set, and keeps the value.
func (w writer) normalise(mantissa, exponent vm.Reg) {
	defer w.Scope()()
	top := w.Temp()
	for shift := vm.Imm(32); shift > 0; shift /= 2 {
		w.Do(vm.OpShr, top, mantissa, 64-shift)
		w.If(vm.OpEq, top, vm.RegZero, func() {
			w.Do(vm.OpShl, mantissa, mantissa, shift)
			w.Do(vm.OpSub, exponent, exponent, shift)
		})
	}
}

// stick sets a mantissa's sticky bit if any of the lost bits is set. It overwrites lost.
func (w writer) stick(mantissa, lost vm.Reg) {
	w.Do(vm.OpMin, lost, lost, vm.Imm(1))
	w.Do(vm.OpOr, mantissa, mantissa, lost)
}

// shiftRight shifts by any count, and keeps a sticky bit. It overwrites count.
func (w writer) shiftRight(mantissa, count vm.Reg) {
	defer w.Scope()()
	w.Do(vm.OpMin, count, count, vm.Imm(63)) // which leaves only the sticky bit, as any more would
	lost := w.New(mantissa)
	w.Do(vm.OpShr, mantissa, mantissa, count)
	w.Do(vm.OpSub, lost, lost, w.Calc(vm.OpShl, mantissa, count))
	w.stick(mantissa, lost)
}

// These are the ends of subroutines. All but nan give the result the sign regSign.

func (w writer) nan() vm.Label {
	return w.subroutine("NaN", func(w writer) { w.answer(vm.Imm(w.infinity() | w.hiddenBit()/2)) })
}

func (w writer) zero() vm.Label {
	return w.subroutine("zero", func(w writer) { w.answerSigned(vm.RegZero) })
}

func (w writer) infinite() vm.Label {
	return w.subroutine("infinity", func(w writer) { w.answerSigned(vm.Imm(w.infinity())) })
}

// rounded returns the float nearest to regMantissa × 2^regExponent.
func (w writer) rounded() vm.Label { return w.subroutine("round", writer.round) }

func (w writer) answerSigned(magnitude vm.Operand) {
	w.Do(vm.OpShl, regSign, regSign, vm.Imm(w.bits-1))
	w.Do(vm.OpOr, regX, regSign, magnitude)
	w.Goto(regLink)
}

func (w writer) round() {
	w.JumpIf(vm.OpEq, regMantissa, vm.RegZero, w.zero())
	w.normalise(regMantissa, regExponent)

	// The field is one too small, since the hidden bit will be added to it.
	field := regExponent
	w.Do(vm.OpAdd, field, regExponent, vm.Imm(63+w.bias()-1))
	w.JumpIf(vm.OpNotLess, field, vm.Imm(w.maxField()-1), w.infinite())
	w.If(vm.OpLess, field, vm.RegZero, func() { // a subnormal
		w.shiftRight(regMantissa, w.Calc(vm.OpSub, vm.RegZero, field))
		w.Set(field, vm.RegZero)
	})

	extraBits := 63 - w.fractionBits
	extra := w.Calc(vm.OpAnd, regMantissa, vm.Imm(1<<extraBits-1))
	w.Do(vm.OpShr, regMantissa, regMantissa, vm.Imm(extraBits))
	odd := w.Calc(vm.OpAnd, regMantissa, vm.Imm(1))
	w.Do(vm.OpAdd, extra, extra, odd) // so that a tie goes up only from an odd mantissa
	half := int64(1) << (extraBits - 1)
	w.If(vm.OpNotBelow, extra, vm.Imm(half+1), func() { w.Set(regMantissa, regMantissa.Plus(1)) })

	// A mantissa that has overflowed carries into the field, as far as infinity.
	w.Do(vm.OpShl, field, field, vm.Imm(w.fractionBits))
	w.answerSigned(w.Calc(vm.OpAdd, field, regMantissa))
}
