package arch

import (
	"cmp"
	"slices"
)

// Flow is where control goes after an instruction.
type Flow uint8

// Branch is conditional, and Indirect is a jump to a computed address.
const (
	Next Flow = iota
	Jump
	Branch
	Call
	Return
	Indirect
	Trap
)

// Class is what an instruction does, as far as the choice of a site cares.
type Class uint8

// A Move only copies a constant, an address or a value among registers and
// the frame: the compiler puts those far from their line. A Compare sets the
// flags and cannot fault.
const (
	Other Class = iota
	Nop
	Move
	Compare
)

// Inst is one instruction.
type Inst struct {
	PC     uint64
	Len    int
	Flow   Flow
	Target uint64 // of a direct jump, branch or call
	Bytes  []byte

	// The kernel's uprobes emulate some instructions, which is many times
	// cheaper than stepping them, and refuse or mishandle others.
	Emulated, Refused bool
	// Restarts marks an arm64 instruction that only builds an operand in R27 for
	// the next. A goroutine that is preempted between them runs it again.
	Restarts bool

	// Selects marks one that makes a value from the flags, such as a conditional move.
	Selects bool
	// Float marks one whose first operand is a floating-point register.
	Float bool

	Class   Class
	Small   uint8  // a constant below 256 that it puts in a register, or 0
	Address uint64 // a pc-relative address that it computes, or 0
	Slot    Slot
}

// Access is what an instruction does to the frame.
type Access uint8

// Fills and Copies take its address to write or to read from there on, and
// TakesAddress for some other purpose.
const (
	NoAccess Access = iota
	Loads
	Stores
	TakesAddress
	Fills
	Copies
)

// Slot is a part of the frame that an instruction names.
type Slot struct {
	Access Access
	Offset int64 // from the stack pointer
	Size   int64
	// Regs are the registers that a plain store writes there, one after another.
	Regs []Reg
}

// Reg is a register by its DWARF number. Floating-point ones count from 0.
type Reg struct {
	Number int
	Float  bool
}

// addressed holds, for each register, the instruction that has put the address of a slot in it.
type addressed map[int]int

// use notes what the code does through a register, and reports whether that leads to the frame.
func (a addressed) use(insts []Inst, reg int, access Access) bool {
	i, ok := a[reg]
	if ok && insts[i].Slot.Access != Fills {
		insts[i].Slot.Access = access
	}
	return ok
}

// Search returns the index of the instruction that starts at pc.
func Search(insts []Inst, pc uint64) (int, bool) {
	return slices.BinarySearchFunc(insts, pc, func(in Inst, pc uint64) int { return cmp.Compare(in.PC, pc) })
}
