// Package random writes programs that tempt the optimiser, from a seed. Their
// behaviour is defined by the language: no expression both reads a variable and
// calls something that changes it, and no float sum has an inexact product in
// it, which a compiler may fuse.
package random

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

//go:embed prelude.txt
var prelude string

type variable struct {
	name, typ string
	used      bool
	fixed     bool // it bounds a loop, so nothing assigns it
}

type function struct {
	name            string
	params, results []string // types
}

type generator struct {
	*rand.Rand
	text    strings.Builder
	goMinor int
	small   []function // those that the compiler may inline

	// Of the function being written.
	scopes   [][]*variable
	results  []string
	names    int
	budget   int // of statements
	loops    int
	recovers bool
}

// Program returns a main package with so many functions, for a version of Go.
// For each byte of input it calls each function a few times and prints "done".
func Program(seed uint64, functions, goMinor int) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), goMinor: goMinor}
	g.text.WriteString(prelude)
	var calls []string
	for n := range functions {
		small := n%4 == 0
		fn := g.function(fmt.Sprint("f", n), small)
		if small {
			g.small = append(g.small[max(0, len(g.small)-3):], fn)
		}
		for range 3 {
			calls = append(calls, g.call(fn))
		}
	}
	// One line, which is judged once, and a closure apiece, which keeps it quick to compile.
	g.line("\nvar calls = []func(){func() { %s }}", strings.Join(calls, " }, func() { "))
	g.line("\nfunc work() {\n\tfor _, call := range calls {\n\t\tcall()\n\t}\n}")
	return g.text.String()
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) line(format string, args ...any) {
	fmt.Fprintf(&g.text, strings.Repeat("\t", max(0, len(g.scopes)-1))+format+"\n", args...)
}

func (g *generator) anyType() string {
	return pick(g, "int", "int", "int", "int", "int", "int", "float64", "float64",
		"string", "bool", "uint8", "int32", "pair", "wide", "*pair", "[]int", "error")
}

func (g *generator) function(name string, small bool) function {
	fn := function{name: name, params: []string{"int"}, results: []string{g.anyType()}}
	g.names, g.budget, g.recovers = 0, 5+g.IntN(8), false
	more := pick(g, 0, 1, 1, 1, 2, 2, 3, 6)
	if small {
		g.budget, more, fn.results = 1+g.IntN(3), g.IntN(3), []string{"int"}
	} else if g.oneIn(4) {
		fn.results = append(fn.results, "error")
	}
	for range more {
		fn.params = append(fn.params, g.anyType())
	}
	g.line("")
	if !small {
		g.line("//go:noinline")
	}
	g.results = fn.results
	params := g.variables(fn.params...)
	declared, results := params, strings.Join(fn.results, ", ")
	if g.oneIn(3) {
		named := g.variables(fn.results...)
		declared, results = slices.Concat(params, named), typed(named)
		for _, v := range named {
			v.fixed = !hasZero(v.typ)
		}
		declared = slices.DeleteFunc(declared, func(v *variable) bool { return v.fixed })
	}
	g.line("func %s(%s) (%s) {", name, typed(params), results)
	g.scopes = [][]*variable{nil}
	g.block(declared, func() {
		if !small && g.oneIn(5) {
			g.deferred()
		}
		for g.budget > 0 {
			g.statement()
		}
	}, g.returns)
	g.scopes = nil
	g.line("}")
	return fn
}

// hasZero reports whether a type's zero value can be used: nothing generated checks for nil or for a length.
func hasZero(typ string) bool { return typ != "*pair" && typ != "[]int" }

func (g *generator) variables(types ...string) (list []*variable) {
	for _, typ := range types {
		g.names++
		list = append(list, &variable{name: fmt.Sprint("v", g.names), typ: typ, used: true})
	}
	return list
}

func typed(list []*variable) string {
	var parts []string
	for _, v := range list {
		parts = append(parts, v.name+" "+v.typ)
	}
	return strings.Join(parts, ", ")
}

// block writes the inside of a block that starts with some variables. Its
// ending, if it has one, is a statement that must come last.
func (g *generator) block(declared []*variable, body, ending func()) {
	g.scopes = append(g.scopes, declared)
	body()
	for _, v := range g.scopes[len(g.scopes)-1] {
		if !v.used {
			g.consume(v)
		}
	}
	if ending != nil {
		ending()
	}
	g.scopes = g.scopes[:len(g.scopes)-1]
}

func (g *generator) declare(v *variable) {
	v.used = false
	g.scopes[len(g.scopes)-1] = append(g.scopes[len(g.scopes)-1], v)
}

// visible returns the variables that names mean here, of one type or of any.
func (g *generator) visible(typ string) (list []*variable) {
	hidden := map[string]bool{}
	for _, scope := range slices.Backward(g.scopes) {
		for _, v := range scope {
			if !hidden[v.name] && (typ == "" || v.typ == typ) {
				list = append(list, v)
			}
			hidden[v.name] = true
		}
	}
	return list
}

// read returns a variable of a type, or "" if there is none.
func (g *generator) read(typ string) string {
	list := g.visible(typ)
	if len(list) == 0 {
		return ""
	}
	v := pick(g, list...)
	v.used = true
	return v.name
}

// assignable returns a variable of a type, or of any, or nil.
func (g *generator) assignable(typ string) *variable {
	list := slices.DeleteFunc(g.visible(typ), func(v *variable) bool { return v.fixed })
	if len(list) == 0 {
		return nil
	}
	return pick(g, list...)
}
