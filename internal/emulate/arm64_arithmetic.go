package emulate

import "math/bits"

// The A64 instructions that compute a register from others.

func (in a64) pageAddress() {
	const pageBits = 12
	pages := in.signed(5, 19)<<2 | in.field(29, 2)
	in.set(in.rd(), ((in.pc-armBytes)>>pageBits+pages)<<pageBits, wordBytes)
}

func (in a64) addSubtract(x, y uint64, toSP bool) {
	operation := add
	if in.bit(30) {
		operation = subtract
	}
	value, f := operation(x, y, in.size())
	in.result(value)
	if setsFlags := in.bit(29); setsFlags {
		in.flags = f
	} else if toSP {
		in.regs[in.rd()] = value
	}
}

func (in a64) addSubtractImmediate() {
	in.addSubtract(in.regs[in.rn()], in.field(10, 12)<<(12*in.field(22, 1)), true)
}

func (in a64) addSubtractShifted() { in.addSubtract(in.get(in.rn()), in.shifted(), false) }

func (in a64) addSubtractExtended() {
	in.addSubtract(in.regs[in.rn()], in.extended()<<in.field(10, 3), true)
}

func (in a64) shifted() uint64 {
	const left, right, arithmetic = 0, 1, 2
	x, amount := truncate(in.get(in.rm()), in.size()), in.field(10, 6)
	switch in.field(22, 2) {
	case left:
		return x << amount
	case right:
		return x >> amount
	case arithmetic:
		return uint64(int64(signExtend(x, in.size())) >> amount)
	}
	return x>>amount | x<<(8*in.size()-amount)
}

func (in a64) extended() uint64 {
	size := uint64(1) << in.field(13, 2)
	if in.bit(15) {
		return signExtend(in.get(in.rm()), size)
	}
	return truncate(in.get(in.rm()), size)
}

func (in a64) logical(y uint64) {
	const andSettingFlags = 3
	x, opc := in.get(in.rn()), in.field(29, 2)
	value := [...]uint64{x & y, x | y, x ^ y, x & y}[opc]
	if opc == andSettingFlags {
		in.flags = flagsOf(value, in.size())
	}
	in.result(value)
}

func (in a64) logicalShifted() {
	if inverted := in.bit(21); inverted {
		in.logical(^in.shifted())
	} else {
		in.logical(in.shifted())
	}
}

// logicalImmediate's operand is a run of ones, rotated within an element that is repeated.
func (in a64) logicalImmediate() {
	immr, imms := in.field(16, 6), in.field(10, 6)
	lengthBits := bits.Len64(in.field(22, 1)<<6 | imms ^ 0x3f)
	need(lengthBits > 1 && (in.rd() != armSP || in.field(29, 2) == 3))
	width := uint64(1) << (lengthBits - 1)
	pattern := uint64(1)<<(imms%width+1) - 1
	for filled := width; filled < 64; filled *= 2 {
		pattern |= pattern << filled
	}
	in.logical(bits.RotateLeft64(pattern, -int(immr%width)))
}

func (in a64) moveWide() {
	const inverted, keeping = 0, 3
	shift := 16 * in.field(21, 2)
	value := in.field(5, 16) << shift
	switch in.field(29, 2) {
	case inverted:
		value = ^value
	case keeping:
		value |= in.get(in.rd()) &^ (0xffff << shift)
	}
	in.result(value)
}

// bitfield is the shifts by a constant, and the extensions.
func (in a64) bitfield() {
	const signed, unsigned = 0, 2
	immr, imms, opc := in.field(16, 6), in.field(10, 6), in.field(29, 2)
	need(opc == signed || opc == unsigned)
	value := in.get(in.rn()) & (1<<(imms+1) - 1)
	if opc == signed {
		value = signExtendBits(value, imms+1)
	}
	switch {
	case imms < immr:
		in.result(value << (8*in.size() - immr))
	case opc == signed:
		in.result(uint64(int64(value) >> immr))
	default:
		in.result(value >> immr)
	}
}

func (in a64) conditionalSelect() {
	if in.holds(condition(in.field(12, 4))) {
		in.result(in.get(in.rn()))
		return
	}
	value := in.get(in.rm())
	if inverted := in.bit(30); inverted {
		value = ^value
	}
	in.result(value + in.field(10, 1))
}

func (in a64) multiplyAdd() {
	product := in.get(in.rn()) * in.get(in.rm())
	if subtracts := in.bit(15); subtracts {
		product = -product
	}
	in.result(in.get(in.field(10, 5)) + product)
}
