// Package emulate works out what a small method would return, by running its
// machine code on a copy of the target's memory. A probe never calls into its
// target, and this needs neither source nor DWARF.
//
// Take an error of the user's own:
//
//	func (e *NotFound) Error() string { return "no " + e.Kind + ": " + e.Err.Error() }
//
// Its code loads e.Err's itab and calls through it, loads e.Kind, and calls
// runtime.concatstring4. The loads are answered by a [Target]. The first call is
// followed like any other, and the second is done here, without its code.
//
// A result is exact, or there is none. The machine gives up at an instruction
// that it does not know, a load that the Target cannot answer, a store outside
// its own memory, any other call of the runtime, and a bound on steps.
package emulate

import (
	"encoding/binary"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// Target is what is known of a process. Addresses in its executable are link-time ones.
type Target interface {
	// Read fills a buffer from an address.
	Read(into []byte, addr uint64) bool
	// Text returns the bytes of a string. If not all are known, it may end in an ellipsis.
	Text(addr, length uint64) (string, bool)
	// Answer may say what a method of a value in an interface returns, so that its code is not run.
	Answer(entry, receiver uint64) (text string, answered bool)
	// Dispatch tells Answer that the code at entry is that of a method of t.
	Dispatch(entry uint64, t *gobin.Type, method string)
}

// The machine's own memory is at addresses that no process can have: a
// goroutine whose stack never runs out, its stack, and then a heap.
const (
	ownAt      = 0x0100_0000_0000_0000
	gBytes     = 256
	stackBytes = 8 << 10
	heapBytes  = 64 << 10

	finished  = ownAt - 8 // the return address of a call that the machine itself makes
	wordBytes = 8
)

// maxSteps bounds the instructions of a Machine's life. An Error method takes dozens.
const maxSteps = 5000

var le = binary.LittleEndian

// A cpu is what differs between architectures.
type cpu struct {
	step      func(m *Machine)
	call      func(m *Machine, returnTo uint64) // leaves a return address where the callee expects it
	leave     func(m *Machine)                  // returns
	arguments []int                             // the registers of Go's ABI, in order
	sp, g     int
}

var cpus = map[string]*cpu{"amd64": amd64(), "arm64": arm64()}

// Machine runs methods of one target.
type Machine struct {
	// Steps counts the instructions that were run, and Tests the conditions among them.
	Steps, Tests int

	bin    *gobin.Binary
	target Target
	cpu    *cpu

	pc      uint64
	regs    [32]uint64
	vectors [32][16]byte
	flags   flags
	own     []byte

	fetched   []byte // some of the code
	fetchedAt uint64
}

// New returns a machine for a target that runs a build.
func New(bin *gobin.Binary, target Target) *Machine {
	return &Machine{bin: bin, target: target, cpu: cpus[bin.Arch]}
}

// gaveUp is what the machine panics with.
type gaveUp struct{}

func need(holds bool) {
	if !holds {
		panic(gaveUp{})
	}
}

func attempt(run func()) (ok bool) {
	defer func() {
		if r := recover(); r != nil && r != (gaveUp{}) {
			panic(r)
		}
	}()
	run()
	return true
}

// Call runs a method that has no parameters, and returns the first three words of its results.
func (m *Machine) Call(entry, receiver uint64) (results [3]uint64, ok bool) {
	ok = attempt(func() {
		need(m.cpu != nil)
		if m.own == nil {
			m.own = make([]byte, gBytes+stackBytes)
		}
		m.regs[m.cpu.g], m.regs[m.cpu.sp] = ownAt, ownAt+gBytes+stackBytes
		results = m.call(entry, receiver)
	})
	return results, ok
}

// Text returns a string that a Call returned.
func (m *Machine) Text(addr, length uint64) (text string, ok bool) {
	ok = attempt(func() { text = m.text(addr, length) })
	return text, ok
}

// Word reads memory that a Call's result leads to.
func (m *Machine) Word(addr uint64) (word uint64, ok bool) {
	ok = attempt(func() { word = m.load(addr, wordBytes) })
	return word, ok
}

// call runs a method below the frame at hand, and leaves the registers as they were.
func (m *Machine) call(entry, receiver uint64) [3]uint64 {
	const spillBytes = 64 // a callee may spill its arguments to its caller's frame
	pc, regs := m.pc, m.regs
	m.regs[m.cpu.sp] -= spillBytes
	m.setResults(receiver)
	m.cpu.call(m, finished)
	m.enter(entry)
	for m.pc != finished {
		m.Steps++
		need(m.Steps <= maxSteps)
		m.cpu.step(m)
	}
	results := [3]uint64{m.argument(0), m.argument(1), m.argument(2)}
	m.pc, m.regs = pc, regs
	return results
}

// enter goes to the target of a call whose return address is in place.
func (m *Machine) enter(entry uint64) {
	if text, answered := m.target.Answer(entry, m.argument(0)); answered {
		m.cpu.leave(m)
		m.returnText(text)
		return
	}
	fn := m.bin.FuncAt(entry)
	need(fn != nil)
	if fn.Sanitizes() {
		m.cpu.leave(m)
		return
	}
	if do := builtinFor(fn.Name); do != nil {
		m.cpu.leave(m)
		do(m)
		return
	}
	need(!strings.HasPrefix(fn.Name, "runtime.") || strings.HasPrefix(fn.Name, "runtime.duff"))
	m.pc = entry
}

// argument returns a word of the arguments or the results that are in registers.
func (m *Machine) argument(i int) uint64 { return m.regs[m.cpu.arguments[i]] }

func (m *Machine) setResults(words ...uint64) {
	for i, word := range words {
		m.regs[m.cpu.arguments[i]] = word
	}
}

// Own returns n bytes of the machine's own memory, or nil if they are not that.
func (m *Machine) Own(addr, n uint64) []byte {
	if at, size := addr-ownAt, uint64(len(m.own)); at <= size && n <= size-at {
		return m.own[at:][:n:n]
	}
	return nil
}

func (m *Machine) read(addr, n uint64) []byte {
	if own := m.Own(addr, n); own != nil || n == 0 {
		return own
	}
	need(n <= heapBytes)
	data := make([]byte, n)
	need(m.target.Read(data, addr))
	return data
}

func (m *Machine) write(addr uint64, data []byte) {
	own := m.Own(addr, uint64(len(data)))
	need(own != nil || len(data) == 0)
	copy(own, data)
}

// load returns up to 8 bytes, zero-extended.
func (m *Machine) load(addr, size uint64) uint64 {
	var word [wordBytes]byte
	copy(word[:], m.read(addr, size))
	return le.Uint64(word[:])
}

func (m *Machine) store(addr, size, value uint64) { m.write(addr, le.AppendUint64(nil, value)[:size]) }

func (m *Machine) text(addr, length uint64) string {
	if own := m.Own(addr, length); own != nil || length == 0 {
		return string(own)
	}
	text, ok := m.target.Text(addr, length)
	need(ok)
	return text
}

// allocate returns the address of n bytes of zeros.
func (m *Machine) allocate(n uint64) uint64 {
	at := uint64(len(m.own))
	need(n <= heapBytes && at+n <= gBytes+stackBytes+heapBytes)
	m.own = append(m.own, make([]byte, n+wordBytes-n%wordBytes)...)
	return ownAt + at
}

// allocateCopy returns the address of a copy of data.
func (m *Machine) allocateCopy(data []byte) uint64 {
	addr := m.allocate(uint64(len(data)))
	m.write(addr, data)
	return addr
}

func (m *Machine) returnText(text string) {
	m.setResults(m.allocateCopy([]byte(text)), uint64(len(text)))
}

// code returns the n bytes at the program counter.
func (m *Machine) code(n int) []byte {
	const fetchBytes = 256 // since each read of the file checks that it is unchanged
	if at := m.pc - m.fetchedAt; at > fetchBytes || int(at)+n > len(m.fetched) {
		code, err := m.bin.Read(m.pc, fetchBytes)
		need(err == nil)
		m.fetched, m.fetchedAt = code, m.pc
	}
	return m.fetched[m.pc-m.fetchedAt:][:n]
}
