// Package cpu names the target's registers in the machine, which gets them
// from the kernel's pt_regs, and says what Go uses each for.
package cpu

import (
	"slices"

	"github.com/borescope/borescope/internal/vm"
)

// Arch is one architecture.
type Arch struct {
	PC, Flags, SP, FP vm.Reg
	LR                vm.Reg // the return address, or RegZero where a call pushes it
	G                 vm.Reg // the current goroutine
	Context           vm.Reg // a closure's object, at entry
	FirstArg          vm.Reg

	// Pushed is how far the stack pointer at entry is below the caller's, which is the CFA.
	Pushed int64

	byNumber []vm.Reg
}

var arches = map[string]*Arch{"amd64": amd64(), "arm64": arm64()}

func amd64() *Arch {
	var r []vm.Reg // AX DX CX BX SI DI BP SP R8…R15
	for _, word := range []vm.Reg{10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0} {
		r = append(r, vm.RegCPU+word)
	}
	return &Arch{PC: vm.RegCPU + 16, Flags: vm.RegCPU + 18, SP: r[7], FP: r[6], G: r[14], Context: r[1], FirstArg: r[0], Pushed: 8, byNumber: r}
}

func arm64() *Arch {
	var r []vm.Reg
	for word := range vm.Reg(32) {
		r = append(r, vm.RegCPU+word)
	}
	return &Arch{PC: vm.RegCPU + 32, Flags: vm.RegCPU + 33, SP: r[31], FP: r[29], LR: r[30], G: r[28], Context: r[26], FirstArg: r[0], byNumber: r}
}

// Of returns a GOARCH's registers, or nil.
func Of(goarch string) *Arch { return arches[goarch] }

// Numbered returns the register with a DWARF number, if the kernel shows it.
func (a *Arch) Numbered(n int) (vm.Reg, bool) {
	if n < 0 || n >= len(a.byNumber) {
		return vm.RegZero, false
	}
	return a.byNumber[n], true
}

// Number returns a register's DWARF number.
func (a *Arch) Number(r vm.Reg) int { return slices.Index(a.byNumber, r) }
