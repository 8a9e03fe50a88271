//go:build amd64 || arm64

package calibrate

// emulated starts with a jump, which the kernel carries out itself.
func emulated()

// stepped starts with a move, which the kernel single-steps.
func stepped()

// addresses returns where the two start. A func value would lead to their wrappers.
func addresses() (emulatedAt, steppedAt uintptr)
