package emulate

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
