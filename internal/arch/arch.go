// Package arch is what we know of each CPU: its registers and Go's use of them,
// what each instruction does, and which of them the kernel emulates. A new CPU
// is an Arch in this package, with a decoder and an executor.
package arch

import (
	"debug/elf"

	"github.com/borescope/borescope/internal/term"
	"github.com/borescope/borescope/internal/vm"
)

// Arch is one architecture. Registers are given by DWARF's numbers.
type Arch struct {
	Name    string // its GOARCH
	Machine elf.Machine

	// Go's register ABI.
	IntArgs     []int
	IntArgNames []string
	FloatArgs   int   // how many registers, from the first
	FirstArgAt  int64 // the offset of the stack arguments from the CFA
	Pushed      int64 // by a call, below the CFA
	LocalsEnd   int64 // the offset from the CFA at which a frame's locals end
	DWARFFloat0 int   // DWARF's number for the first floating-point register

	SP, FP, G int
	Context   int // holds a closure's object at entry
	Resume    int // runtime.gogo jumps through it
	Scratch   int // the assembler's own, or -1

	// Zero lists the places that Go code keeps at 0.
	Zero []Place
	// BarrierWrites and DuffWrites are all that runtime.gcWriteBarrier and
	// Duff's devices change. DuffZeroTo and DuffCopyTo say where they write.
	BarrierWrites, DuffWrites []Place
	DuffZeroTo, DuffCopyTo    int
	// Fuses says that the compiler may round x*y+z once, whatever its settings.
	Fuses bool

	// Regs are the machine's copies of the registers, from the kernel's pt_regs.
	Regs Registers

	// Decode decodes text, which lies at pc.
	Decode func(text []byte, pc uint64) ([]Inst, error)
	// Execute applies an instruction to a state. A call's effects are left to the
	// caller. For a branch it returns the truth value of its being taken.
	Execute func(p *term.Pool, in *Inst, s State) (taken term.ID)
	// Calls finds what looks like a direct call in text, without decoding it.
	Calls func(text []byte, pc uint64, found func(pc, target uint64))
	// Operation describes what an instruction computes, without the registers and
	// addresses that change with the code around it. It is empty for a mere move.
	// Stores keep digests of it, so its words stay as they are.
	Operation func(in *Inst) string
	// WordsLoaded returns the offsets, from a pointer in a register, of the whole
	// words that an instruction loads. The frame does not count.
	WordsLoaded func(in *Inst) []int64
	// Accessed returns the fixed address that an instruction reads or writes, or 0. It may need the one before.
	Accessed func(before, in *Inst) uint64
	// KeepsArguments reports whether an instruction cannot fault or branch, and
	// writes only the frame, its pointers, the flags and floating-point registers.
	KeepsArguments func(in *Inst) bool
	// Replayer is set where the kernel single-steps a return.
	Replayer Replayer
}

// Registers names the target's registers in the machine.
type Registers struct {
	PC, Flags, SP, FP vm.Reg
	LR                vm.Reg // the return address, or RegZero where a call pushes it
	G                 vm.Reg // the current goroutine
	Context           vm.Reg // a closure's object, at entry
	FirstArg          vm.Reg

	byNumber []vm.Reg
}

// Numbered returns the register with a DWARF number, if the kernel shows it.
func (r *Registers) Numbered(n int) (vm.Reg, bool) {
	if n < 0 || n >= len(r.byNumber) {
		return vm.RegZero, false
	}
	return r.byNumber[n], true
}

// Replayer lets a site at an emulated instruction stand for a later one, by
// doing on the machine's copies of the registers what lies between.
type Replayer interface {
	// CanStart reports whether a replay can begin at an emulated instruction.
	CanStart(in *Inst) bool
	// CanReplay reports whether an instruction cannot fault, writes no memory,
	// and has a result that Replay can work out.
	CanReplay(in *Inst) bool
	// GivesUpFrame reports whether two instructions are an epilogue.
	GivesUpFrame(first, second *Inst) bool
	// Replay writes code that goes to elsewhere if first is a branch that does not
	// go as taken says, and otherwise does what rest does.
	Replay(a *vm.Asm, first *Inst, taken bool, rest []Inst, elsewhere vm.Label)
}

// Of returns the architecture of an ELF file, or nil.
func Of(machine elf.Machine) *Arch {
	for _, a := range []*Arch{amd64(), arm64()} {
		if a.Machine == machine {
			return a
		}
	}
	return nil
}
