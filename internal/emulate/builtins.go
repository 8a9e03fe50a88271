package emulate

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// A builtin does what a function of the runtime or the standard library does.
// It runs after the return, with the arguments still in place.
type builtin func(m *Machine)

// builtinFor returns nil for a function whose own code is to be run.
func builtinFor(name string) builtin {
	switch name {
	case "runtime.concatstring2", "runtime.concatstring3", "runtime.concatstring4", "runtime.concatstring5":
		return func(m *Machine) { m.concatenate(int(name[len(name)-1] - '0')) }
	case "runtime.concatstrings":
		return (*Machine).concatenateSlice
	case "runtime.slicebytetostring":
		return func(m *Machine) { m.returnText(m.text(m.argument(1), m.argument(2))) }
	case "runtime.convT16", "runtime.convT32", "runtime.convT64":
		return func(m *Machine) { m.box(1) }
	case "runtime.convTstring":
		return func(m *Machine) { m.box(2) }
	case "runtime.convTslice":
		return func(m *Machine) { m.box(3) }
	case "runtime.convT", "runtime.convTnoptr":
		return func(m *Machine) { m.setResults(m.allocateCopy(m.read(m.argument(1), m.sizeOf(m.argument(0))))) }
	case "runtime.newobject":
		return func(m *Machine) { m.setResults(m.allocate(m.sizeOf(m.argument(0)))) }
	case "runtime.makeslice":
		return func(m *Machine) { m.setResults(m.allocateArray(m.argument(0), m.argument(2))) }
	case "internal/bytealg.MakeNoZero":
		return func(m *Machine) { m.setResults(m.allocate(m.argument(0)), m.argument(0), m.argument(0)) }
	case "runtime.growslice":
		return (*Machine).growSlice
	case "runtime.memmove":
		return func(m *Machine) { m.write(m.argument(0), m.read(m.argument(1), m.argument(2))) }
	case "runtime.memequal":
		return (*Machine).compareMemory
	case "strconv.Itoa", "internal/strconv.Itoa":
		return func(m *Machine) { m.returnText(strconv.FormatInt(int64(m.argument(0)), 10)) }
	case "strconv.FormatInt", "internal/strconv.FormatInt":
		return func(m *Machine) { m.returnText(strconv.FormatInt(int64(m.argument(0)), m.base())) }
	case "strconv.FormatUint", "internal/strconv.FormatUint":
		return func(m *Machine) { m.returnText(strconv.FormatUint(m.argument(0), m.base())) }
	case "strconv.Quote":
		return func(m *Machine) { m.returnText(strconv.Quote(m.text(m.argument(0), m.argument(1)))) }
	case "strconv.quoteWith":
		return (*Machine).quoteWith
	case "strings.Join":
		return (*Machine).join
	case "fmt.Sprintf":
		return (*Machine).sprintf
	}
	if strings.HasPrefix(name, "runtime.mallocgc") { // which has a version for each size class from Go 1.27
		return func(m *Machine) { m.setResults(m.allocate(m.argument(0))) }
	}
	return nil
}

func (m *Machine) typeAt(descriptor uint64) *gobin.Type {
	t, err := m.bin.TypeAt(descriptor)
	need(err == nil)
	return t
}

func (m *Machine) sizeOf(descriptor uint64) uint64 { return uint64(m.typeAt(descriptor).Size) }

func (m *Machine) allocateArray(descriptor, length uint64) uint64 {
	need(length <= heapBytes)
	return m.allocate(length * m.sizeOf(descriptor))
}

// box returns the address of a copy of the first arguments.
func (m *Machine) box(words int) {
	var data []byte
	for i := range words {
		data = le.AppendUint64(data, m.argument(i))
	}
	m.setResults(m.allocateCopy(data))
}

func (m *Machine) base() int {
	base := m.argument(1)
	need(base >= 2 && base <= 36)
	return int(base)
}

// concatenate takes a buffer and then the strings. On amd64 a fifth is on the stack.
func (m *Machine) concatenate(count int) {
	var text string
	for word := 1; word < 1+2*count; word += 2 {
		if word+1 < len(m.cpu.arguments) {
			text += m.text(m.argument(word), m.argument(word+1))
		} else {
			text += m.textAt(m.regs[m.cpu.sp])
		}
	}
	m.returnText(text)
}

func (m *Machine) textAt(header uint64) string {
	return m.text(m.load(header, wordBytes), m.load(header+wordBytes, wordBytes))
}

// maxElements bounds a slice that a builtin goes through.
const maxElements = 100

func (m *Machine) texts(addr, count uint64) []string {
	need(count <= maxElements)
	texts := make([]string, count)
	for i := range count {
		texts[i] = m.textAt(addr + 2*wordBytes*i)
	}
	return texts
}

func (m *Machine) concatenateSlice() {
	m.returnText(strings.Join(m.texts(m.argument(1), m.argument(2)), ""))
}

func (m *Machine) join() {
	separator := m.text(m.argument(3), m.argument(4))
	m.returnText(strings.Join(m.texts(m.argument(0), m.argument(1)), separator))
}

// quoteWith is what strconv.Quote becomes where it is inlined.
func (m *Machine) quoteWith() {
	quote, onlyASCII, onlyGraphic := byte(m.argument(2)), byte(m.argument(3)), byte(m.argument(4))
	need(quote == '"' && onlyASCII == 0 && onlyGraphic == 0)
	m.returnText(strconv.Quote(m.text(m.argument(0), m.argument(1))))
}

// growSlice has had these parameters since Go 1.20.
func (m *Machine) growSlice() {
	need(m.bin.GoMinor >= 20)
	old, length, added, elem := m.argument(0), m.argument(1), m.argument(3), m.argument(4)
	need(length <= heapBytes && added <= length)
	capacity := 2 * length
	grown := m.allocateArray(elem, capacity)
	m.write(grown, m.read(old, (length-added)*m.sizeOf(elem)))
	m.setResults(grown, length, capacity)
}

func (m *Machine) compareMemory() {
	var same uint64
	if size := m.argument(2); bytes.Equal(m.read(m.argument(0), size), m.read(m.argument(1), size)) {
		same = 1
	}
	m.setResults(same)
}
