package softfloat

import (
	"math"

	"github.com/borescope/borescope/internal/vm"
)

func (w writer) convert(to writer) {
	w.signOf(regSign, regX)
	w.abs(regX)
	w.ifNaN(regX, to.nan())
	w.ifInfinite(regX, to.infinite())
	w.unpack(regMantissa, regExponent, regX)
	w.Jump(to.rounded())
}

func (w writer) fromInt(signed bool) {
	w.Set(regSign, vm.RegZero)
	w.Set(regMantissa, regX)
	w.Set(regExponent, vm.RegZero)
	if signed {
		w.If(vm.OpLess, regX, vm.RegZero, func() {
			w.Set(regSign, vm.Imm(1))
			w.negate(regMantissa)
		})
	}
	w.Jump(w.rounded())
}

// toInt is called with 0 in regY, and sets that to 1 if the result is defined.
func (w writer) toInt(intBits int64, signed bool) {
	undefined := w.Label()
	w.signOf(regSign, regX)
	w.abs(regX)
	w.unpack(regMantissa, regExponent, regX)
	// Infinities and NaNs have the largest exponent, so they go here too.
	w.JumpIf(vm.OpNotLess, regExponent, vm.Imm(64-w.fractionBits), undefined)
	w.If(vm.OpLess, regExponent, vm.RegZero, func() {
		w.negate(regExponent)
		w.Do(vm.OpMin, regExponent, regExponent, vm.Imm(63))
		w.Do(vm.OpShr, regMantissa, regMantissa, regExponent)
		w.Set(regExponent, vm.RegZero)
	})
	w.Do(vm.OpShl, regX, regMantissa, regExponent)

	// The largest magnitudes that fit.
	positive, negative := uint64(math.MaxUint64)>>(64-intBits), uint64(0)
	if signed {
		positive, negative = positive/2, positive/2+1
	}
	limit := w.New(vm.Imm(positive))
	w.If(vm.OpNe, regSign, vm.RegZero, func() { w.Set(limit, vm.Imm(negative)) })
	w.JumpIf(vm.OpBelow, limit, regX, undefined)
	w.If(vm.OpNe, regSign, vm.RegZero, func() { w.negate(regX) })
	w.Set(regY, vm.Imm(1))
	w.Bind(undefined)
	w.Goto(regLink)
}
