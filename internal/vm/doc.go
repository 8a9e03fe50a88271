// Package vm defines the machine that runs at each hit of a probe: its
// instructions, registers and memory, and the records that it writes.
//
// The machine is general and small. What is particular to Go (its ABI, its
// maps, its type descriptors) is bytecode that the planner writes with an
// [Asm], so a new Go release never needs a new BPF program.
//
// # Nouns
//
//   - A [Program] is a probe compiled for one build: code, and the sites that run it.
//   - A [Site] is an instruction of the target that gets a trap.
//   - A keeper is a site that saves a value for a later hit in the same call.
//   - A hint is what a hit leaves for any later one of its probe, with no promise.
//   - A mark is state that a program has for one goroutine.
//   - A [Hit] is one thread's arrival at a site, with its registers.
//   - An [Instance] is a program in one process. It has all that lasts from hit
//     to hit: counters, a token bucket, open calls, kept values and a
//     metric's series.
//   - A [Machine] runs one hit at a time. It has registers and scratch memory,
//     which hold garbage when a hit starts.
//   - A record is what a hit sends: a [Header], a block with the variables, and
//     an [Item] for each piece of the target's memory that was copied.
//   - A root is a variable in the block. It pays for all that is copied through it.
//   - A routine is code that copies what one reference points to, and a task is
//     a routine that is queued for one address.
//
// # Two interpreters
//
// The one in bpf/c runs in the kernel, and its header is generated from this
// package. [Machine] is its twin in Go, over any [Memory], and has a file for
// each of the C's. Given the same code, registers and memory, they send the
// same records, but for times and padding; a test in package bpf holds them to
// that. So a new instruction is a constant in op.go, a case in each
// interpreter, and an entry in that test's generator.
//
// What belongs to the kernel has no twin: the cost of traps, the bound on a
// hit's time, and the room that instances share in the ring and the maps.
package vm
