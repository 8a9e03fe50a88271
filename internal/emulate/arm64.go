package emulate

import "math/bits"

// Register 31 is the stack pointer in some operands, and zero in the others.
const (
	armG, armLink, armSP = 28, 30, 31

	armBytes = 4 // of an instruction
)

func arm64() *cpu {
	return &cpu{
		step:      stepARM64,
		call:      func(m *Machine, returnTo uint64) { m.regs[armLink] = returnTo },
		leave:     func(m *Machine) { m.pc = m.regs[armLink] },
		arguments: []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, sp: armSP, g: armG,
	}
}

// armClasses are named, and their fields are, as in the A64 encoding index of the Arm manual.
var armClasses = []struct {
	mask, value uint32
	run         func(a64)
}{
	{0xffffffff, 0xd503201f, func(a64) {}}, // NOP
	{0x9f000000, 0x90000000, a64.pageAddress},
	{0x1f800000, 0x11000000, a64.addSubtractImmediate},
	{0x1f800000, 0x12000000, a64.logicalImmediate},
	{0x1f800000, 0x12800000, a64.moveWide},
	{0x1f800000, 0x13000000, a64.bitfield},
	{0x1f000000, 0x0a000000, a64.logicalShifted},
	{0x1f200000, 0x0b000000, a64.addSubtractShifted},
	{0x1f200000, 0x0b200000, a64.addSubtractExtended},
	{0x3fe00800, 0x1a800000, a64.conditionalSelect},
	{0x7fe00000, 0x1b000000, a64.multiplyAdd},
	{0x7c000000, 0x14000000, a64.branch},
	{0xff000010, 0x54000000, a64.conditionalBranch},
	{0x7e000000, 0x34000000, a64.compareAndBranch},
	{0x7e000000, 0x36000000, a64.testAndBranch},
	{0xff9ffc1f, 0xd61f0000, a64.branchToRegister},
	{0x3a000000, 0x28000000, a64.loadStorePair},
	{0x3a000000, 0x38000000, a64.loadStore},
}

// An a64 is an instruction that is being run. The program counter is already past it.
type a64 struct {
	*Machine
	word uint32
}

func stepARM64(m *Machine) {
	in := a64{m, le.Uint32(m.code(armBytes))}
	m.pc += armBytes
	for _, class := range armClasses {
		if in.word&class.mask == class.value {
			class.run(in)
			return
		}
	}
	need(false)
}

func (in a64) field(low, width uint64) uint64  { return uint64(in.word) >> low & (1<<width - 1) }
func (in a64) signed(low, width uint64) uint64 { return signExtendBits(in.field(low, width), width) }
func (in a64) bit(n uint64) bool               { return in.field(n, 1) != 0 }

// The fields that most classes share: the size of the operands, and the registers.
func (in a64) size() uint64 { return 4 << in.field(31, 1) }
func (in a64) rd() uint64   { return in.field(0, 5) }
func (in a64) rn() uint64   { return in.field(5, 5) }
func (in a64) rm() uint64   { return in.field(16, 5) }

// get and set take register 31 for zero.
func (in a64) get(r uint64) uint64 {
	if r == armSP {
		return 0
	}
	return in.regs[r]
}

func (in a64) set(r, value, size uint64) {
	if r != armSP {
		in.regs[r] = truncate(value, size)
	}
}

func (in a64) result(value uint64) { in.set(in.rd(), value, in.size()) }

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

func (in a64) relative(low, width uint64) uint64 {
	return in.pc - armBytes + armBytes*in.signed(low, width)
}

func (in a64) jump(target uint64, links bool) {
	if links {
		in.regs[armLink] = in.pc
		in.enter(target)
	} else {
		in.pc = target
	}
}

func (in a64) branch()           { in.jump(in.relative(0, 26), in.bit(31)) }
func (in a64) branchToRegister() { in.jump(in.get(in.rn()), in.bit(21)) }

func (in a64) conditionalBranch() {
	if in.holds(condition(in.field(0, 4))) {
		in.pc = in.relative(5, 19)
	}
}

func (in a64) compareAndBranch() {
	in.Tests++
	if nonZero := truncate(in.get(in.rd()), in.size()) != 0; nonZero == in.bit(24) {
		in.pc = in.relative(5, 19)
	}
}

func (in a64) testAndBranch() {
	in.Tests++
	number := in.field(31, 1)<<5 | in.field(19, 5)
	if isSet := in.get(in.rd())>>number&1 != 0; isSet == in.bit(24) {
		in.pc = in.relative(5, 14)
	}
}

// indexed returns the address of an access, and moves the base register if the mode says so.
func (in a64) indexed(offset, mode uint64) uint64 {
	const after, before = 1, 3
	base := in.regs[in.rn()]
	if mode == after || mode == before {
		in.regs[in.rn()] += offset
	}
	if mode == after {
		return base
	}
	return base + offset
}

// transfer loads or stores a general register or, if the instruction's V is set, a vector.
func (in a64) transfer(r, addr, size uint64, loads bool) {
	switch isVector := in.bit(26); {
	case isVector && loads:
		in.vectors[r] = [16]byte{}
		copy(in.vectors[r][:], in.read(addr, size))
	case isVector:
		in.write(addr, in.vectors[r][:size])
	case loads:
		in.set(r, in.load(addr, size), size)
	default:
		in.store(addr, size, in.get(r))
	}
}

func (in a64) loadStorePair() {
	opc := in.field(30, 2)
	size := uint64(4) << opc
	if isVector := in.bit(26); !isVector {
		need(opc%2 == 0)
		size = in.size()
	}
	need(size <= 16)
	addr := in.indexed(in.signed(15, 7)*size, in.field(23, 2))
	in.transfer(in.rd(), addr, size, in.bit(22))
	in.transfer(in.field(10, 5), addr+size, size, in.bit(22))
}

func (in a64) loadStore() {
	const registerOffset = 2
	scale, opc, isVector := in.field(30, 2), in.field(22, 2), in.bit(26)
	extends := !isVector && opc >= 2
	if isVector && opc >= 2 {
		scale = 4
	}
	size := uint64(1) << scale
	var addr uint64
	switch mode := in.field(10, 2); {
	case in.bit(24):
		addr = in.regs[in.rn()] + in.field(10, 12)<<scale
	case !in.bit(21):
		addr = in.indexed(in.signed(12, 9), mode)
	default:
		need(mode == registerOffset) // the others are atomic
		addr = in.regs[in.rn()] + in.extended()<<(scale*in.field(12, 1))
	}
	if extends {
		need(size < wordBytes) // or it is a prefetch
		in.set(in.rd(), signExtend(in.load(addr, size), size), wordBytes>>(opc%2))
	} else {
		in.transfer(in.rd(), addr, size, opc%2 == 1)
	}
}
