// Command steps makes one call that has every kind of step.
package main

import (
	"strconv"
	"sync"
)

var kept string

//go:noinline
func keep(text string) { kept = text }

func name(n int) string {
	keep("naming")
	return strconv.Itoa(n)
}

//go:noinline
func fail() {
	defer func() { _ = recover() }()
	panic("failed")
}

//go:noinline
func work(n int) {
	var wg sync.WaitGroup
	wg.Add(1)
	go func() {
		keep("apart")
		wg.Done()
	}()
	wg.Wait()
	for i := 0; i < n; i++ {
		keep(name(i))
	}
	fail()
}

func main() { work(60) }
