package property

import (
	"fmt"
	"strings"
)

var (
	integers = []string{"int", "int8", "int16", "int32", "int64", "uint", "uint8", "uint16", "uint32", "uint64", "uintptr"}
	scalars  = append([]string{"bool", "string", "string", "float32", "float64", "float64", "complex64", "complex128"}, integers...)
)

// A typeMaker spells random types, and declares those that have names.
type typeMaker struct {
	*generator
	named      []string
	parameters []string // of the generic function at hand
}

// declare writes n named types, and tells the runner what interfaces may hold.
func (m *typeMaker) declare(n int) {
	m.printf("type Shape interface{ shape() }")
	m.printf("type Box[T any] struct { Set bool; V T }")
	m.printf("type List struct { V int16; Next *List }\nfunc (*List) shape() {}")
	held := []string{"*List", "int", "uint8", "string", "float64", "[]int", "struct{}", "[1]*int", "struct{ P *int8 }", "map[string]int", "func()"}
	for i := range n {
		name := fmt.Sprint("T", i)
		m.printf("type %s %s\nfunc (%[1]s) shape() {}", name, m.receiverBase())
		m.named = append(m.named, name)
		held = append(held, pick(m.generator, "", "*")+name, m.concrete(2))
	}
	m.printf("func init() { hold((*%s)(nil)) }", strings.Join(held, ")(nil), (*"))
}

// receiverBase returns a type that a type with methods can be declared as.
func (m *typeMaker) receiverBase() string {
	switch m.IntN(8) {
	case 0:
		return pick(m.generator, scalars...)
	case 1:
		return pick(m.generator, "[]", "[1]", "[2]", "map[string]") + m.any(1)
	}
	return m.structure(2)
}

func (m *typeMaker) concrete(depth int) string {
	for {
		if t := m.any(depth); t != "any" && t != "Shape" {
			return t
		}
	}
}

func (m *typeMaker) any(depth int) string {
	g := m.generator
	if len(m.parameters) > 0 && m.oneIn(3) {
		return pick(g, m.parameters...)
	}
	if depth == 0 || m.oneIn(3) {
		return pick(g, scalars...)
	}
	switch m.IntN(14) {
	case 0, 1, 2:
		return m.structure(depth)
	case 3, 4:
		return fmt.Sprintf("[%d]%s", pick(g, 0, 1, 1, 2, 3), m.any(depth-1))
	case 5:
		return "[]" + m.any(depth-1)
	case 6:
		return "*" + m.any(depth-1)
	case 7:
		return fmt.Sprintf("map[%s]%s", m.key(), m.any(depth-1))
	case 8:
		return pick(g, "any", "Shape")
	case 9:
		return pick(g, "struct{}", "func()", "chan int", "unsafe.Pointer", "[]byte", "*List", "[17]int64", "map[int8][17]int64")
	case 10:
		return "Box[" + m.any(0) + "]"
	}
	if len(m.named) == 0 {
		return "List"
	}
	return pick(g, m.named...)
}

func (m *typeMaker) key() string {
	if m.oneIn(4) {
		return pick(m.generator, "[2]int8", "struct{ A int8; B string }", "*int", "[17]int64", "struct{}")
	}
	return pick(m.generator, scalars...)
}

func (m *typeMaker) structure(depth int) string {
	fields := make([]string, m.IntN(6))
	for i := range fields {
		fields[i] = pick(m.generator, "F", "F", "F", "f") + fmt.Sprint(i)
		if m.oneIn(10) {
			fields[i] = "_"
		}
		fields[i] += " " + m.any(depth-1)
	}
	if len(m.named) > 0 && m.oneIn(8) {
		fields = append(fields, pick(m.generator, "", "*")+pick(m.generator, m.named...))
	}
	return "struct{ " + strings.Join(fields, "; ") + " }"
}
