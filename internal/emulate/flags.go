package emulate

import "math/bits"

// flags are arm64's. amd64's differ only in that a subtraction's carry is inverted.
type flags struct {
	known                           bool
	negative, zero, carry, overflow bool
}

// A condition is numbered as on arm64. Each odd one is the opposite of the one before.
type condition uint32

const (
	equal condition = iota
	notEqual
	aboveOrEqual
	below
	minus
	plus
	overflowed
	notOverflowed
	above
	belowOrEqual
	greaterOrEqual
	less
	greater
	lessOrEqual
)

func (m *Machine) holds(c condition) bool {
	f := m.flags
	need(f.known && c <= lessOrEqual)
	m.Tests++
	even := [...]bool{
		f.zero, f.carry, f.negative, f.overflow, f.carry && !f.zero,
		f.negative == f.overflow, f.negative == f.overflow && !f.zero,
	}
	return even[c/2] == (c%2 == 0)
}

// Values have a size in bytes, and are zero-extended.

func truncate(x, size uint64) uint64   { return x << (64 - 8*size) >> (64 - 8*size) }
func signExtend(x, size uint64) uint64 { return signExtendBits(x, 8*size) }
func isNegative(x, size uint64) bool   { return x>>(8*size-1)&1 != 0 }

func signExtendBits(x, width uint64) uint64 { return uint64(int64(x<<(64-width)) >> (64 - width)) }

func flagsOf(result, size uint64) flags {
	return flags{known: true, negative: isNegative(result, size), zero: truncate(result, size) == 0}
}

func addWithCarry(x, y, carry, size uint64) (uint64, flags) {
	x, y = truncate(x, size), truncate(y, size)
	wide, carried := bits.Add64(x, y, carry)
	sum := truncate(wide, size)
	f := flagsOf(sum, size)
	f.carry = carried != 0 || wide != sum
	f.overflow = isNegative((x^sum)&(y^sum), size)
	return sum, f
}

func add(x, y, size uint64) (uint64, flags)      { return addWithCarry(x, y, 0, size) }
func subtract(x, y, size uint64) (uint64, flags) { return addWithCarry(x, ^y, 1, size) }
