package emulate

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
)

// fmt.Sprintf is done by our own fmt, on operands that stand for the target's.

// directive matches what our fmt is known to print as the target's would. That
// leaves out %T, %p, %#v, and a width that could take much memory.
var directive = regexp.MustCompile(`%%|%(\[\d\])?[-+ 0]*\d{0,2}(\.\d{0,2})?(\[\d\])?[vsqdxXobctfeEgGU]|%#0?\d{0,2}[xXo]`)

func (m *Machine) sprintf() {
	format := m.text(m.argument(0), m.argument(1))
	need(!strings.Contains(directive.ReplaceAllString(format, ""), "%"))
	first, count := m.argument(2), m.argument(3)
	need(count <= maxElements)
	var failed bool
	operands := make([]any, count)
	for i := range count {
		at := first + 2*wordBytes*i
		operands[i] = m.held(m.load(at, wordBytes), at+wordBytes, &failed, 0)
	}
	text := fmt.Sprintf(format, operands...)
	need(!failed && !strings.Contains(text, "%!")) // a complaint would name our types
	m.returnText(text)
}

// An operand is a value of type t at addr.
type operand struct {
	m       *Machine
	t       *gobin.Type
	addr    uint64
	failed  *bool // since fmt recovers from a panic
	nesting int
}

// held returns the operand that an interface holds, given where its data word is.
func (m *Machine) held(descriptor, dataAt uint64, failed *bool, nesting int) any {
	if descriptor == 0 {
		return nil
	}
	o := operand{m, m.typeAt(descriptor), dataAt, failed, nesting}
	if !o.t.Direct {
		o.addr = m.load(dataAt, wordBytes)
	}
	return o
}

func (o operand) Format(state fmt.State, verb rune) {
	ok := attempt(func() { _, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), o.value(state, verb)) })
	*o.failed = *o.failed || !ok
}

// value returns what fmt would format in the operand's place.
func (o operand) value(state fmt.State, verb rune) any {
	if format, _ := o.t.Method("Format"); len(format.Params) == 2 { // a fmt.Formatter
		asError := (verb == 'v' || verb == 's') && fmt.FormatString(state, verb) == "%"+string(verb)
		need(asError && goruntime.FormatsAsError(o.t))
	}
	need(o.t.Path != "reflect.Value") // fmt looks inside
	if strings.ContainsRune("vsqxX", verb) {
		for _, name := range []string{"Error", "String"} {
			if entry := goruntime.TextMethod(o.t, name); entry != 0 {
				return o.call(entry, name)
			}
		}
	}
	m, size := o.m, uint64(o.t.Size)
	switch k := o.t.Kind; {
	case k == reflect.Bool:
		return m.load(o.addr, size) != 0
	case k >= reflect.Int && k <= reflect.Int64:
		return int64(signExtend(m.load(o.addr, size), size))
	case k >= reflect.Uint && k <= reflect.Uintptr:
		return m.load(o.addr, size)
	case k == reflect.Float32:
		return math.Float32frombits(uint32(m.load(o.addr, size)))
	case k == reflect.Float64:
		return math.Float64frombits(m.load(o.addr, size))
	case k == reflect.String:
		return m.textAt(o.addr)
	}
	need(o.t.Kind == reflect.Slice)
	return o.elements()
}

func (o operand) call(entry uint64, name string) string {
	m, receiver := o.m, o.addr
	if o.t.Direct {
		receiver = m.load(o.addr, wordBytes)
	}
	m.target.Dispatch(entry, o.t, name)
	results := m.call(entry, receiver)
	return m.text(results[0], results[1])
}

func (o operand) elements() any {
	m, elem := o.m, o.t.Elem()
	first, count := m.load(o.addr, wordBytes), m.load(o.addr+wordBytes, wordBytes)
	if goruntime.IsBytes(o.t) {
		return m.read(first, count)
	}
	need(count <= maxElements && o.nesting == 0 && elem.Kind != reflect.Uint8)
	elements := make([]any, count)
	for i := range count {
		at := first + i*uint64(elem.Size)
		if elem.Kind != reflect.Interface {
			elements[i] = operand{m, elem, at, o.failed, o.nesting + 1}
			continue
		}
		descriptor := m.load(at, wordBytes)
		if descriptor != 0 && !elem.EmptyInterface() {
			descriptor = m.load(descriptor+goruntime.ItabTypeAt, wordBytes)
		}
		elements[i] = m.held(descriptor, at+wordBytes, o.failed, o.nesting+1)
	}
	return elements
}
