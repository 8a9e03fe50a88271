package capture

import (
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Dump describes the part of a record from which the variables of stack frames are read afterwards.
//
// Any call can be among a hit's callers, and any instruction can panic, so code for
// their variables cannot be written ahead. Nor can it be learned from an earlier hit:
// a panic that ends the process has none. So the hit copies its registers, its stack and
// the heap objects that those lead to, with no regard to types. The decoder then has the
// frames that were really there planned, and runs that code over the copy.
type Dump struct {
	At  int64 // in the block, of the words below
	Own Own
}

// The words of a dump.
const (
	DumpStart     = 0 // where in scratch memory the first of its items has its bytes, or 0
	DumpRegisters = 8 // the machine's copies of the CPU's
	DumpWords     = int64(vm.RegAddr - vm.RegCPU)
	// For a panic: the registers of the frame that faulted, of which the PC is 0 if they were not kept.
	DumpFault = DumpRegisters + 8*DumpWords
	DumpBytes = DumpFault + 8*DumpWords
)

// BoundedTag is set in the tag of a dump's item that lies in a heap allocation. The bits below it
// say how far from the item's address that ends, which shows a string or a slice that overruns it.
const BoundedTag = 1 << 31

// Own says what a dump supplies of the snapshot's own frame.
type Own uint8

// With OwnArguments the frame stands at a call, and only what it was called with is wanted.
const (
	OwnNothing Own = iota
	OwnVariables
	OwnArguments
)

// Event is what the snapshot of a record reports.
type Event uint8

// An UnseenEntry is a call that was first seen as it failed.
const (
	Pass Event = iota // through a line or a function
	UnseenEntry
	Birth
	Panicking
)

// IsFailure reports whether the snapshot is of an error or a panic.
func (e Event) IsFailure() bool { return e == Birth || e == Panicking }

// FrameAt is where a physical frame stands.
type FrameAt struct {
	PC uint64 // of the instruction that is about to run or that faulted, or a return address
	// AtCall says that PC is a return address. Without Registers, only the stack pointer and the goroutine are known.
	AtCall, Registers bool
	Arguments         bool // as for OwnArguments
	Line              int  // that PC stands for, if it is an error's origin
}

// FramePlan reads the variables of a physical frame and of the calls inlined in it.
type FramePlan struct {
	// Schema has a capture for each of those calls that has variables, whose Frames start with it.
	Schema *Schema
	// Code sends a record for each capture, with no items.
	Code []vm.Insn
	// Missing says why a call has no capture.
	Missing probes.Note
}
