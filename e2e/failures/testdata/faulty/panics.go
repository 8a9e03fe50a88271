package main

import (
	"errors"
	"os"
)

func init() {
	commands["index"] = recovering(func(n int) { sink += pick([]int{7, 8, sink & 0}, n) })
	commands["nil"] = recovering(func(n int) { sink += visit(nil, n) })
	commands["map"] = recovering(func(n int) { count(nil, n) })
	commands["negative"] = recovering(func(n int) { _, _ = check("item", -n) })
	commands["again"] = recovering(func(n int) { again() })
	commands["replaced"] = recovering(func(n int) { replaced() })
	commands["fatal"] = func(n int) { sink += pick([]int{7, 8, sink & 0}, n) }
	commands["exit"] = func(n int) {
		defer os.Exit(0)
		panic("leaving")
	}
}

func recovering(run func(int)) func(int) {
	return func(n int) {
		defer func() { _ = recover() }()
		run(n)
	}
}

//go:noinline
func pick(items []int, i int) int {
	at := i + 1
	return items[at] // pick
}

//go:noinline
func visit(o *Order, n int) int {
	total := length(o, n) // visit
	return total + n
}

//go:noinline
func length(o *Order, extra int) int {
	return len(o.Country) + extra // length
}

//go:noinline
func count(m map[int]int, key int) {
	m[key] = 1 // count
}

//go:noinline
func again() {
	defer func() {
		_ = recover()
		panic(errors.New("second"))
	}()
	panic("first")
}

//go:noinline
func replaced() {
	defer func() { panic("second") }()
	panic("first")
}
