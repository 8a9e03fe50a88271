// Command runner is the fixed part of every generated program. A line of its
// input is a case's number and a seed, and it prints what the case saw as JSON.
// It must build with the oldest supported Go.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"reflect"
	"unsafe"
)

var (
	cases []func() any
	rng   = rand.New(rand.NewSource(0))
)

func main() {
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		var index, seed int64
		if _, err := fmt.Sscan(in.Text(), &index, &seed); err != nil {
			panic(err)
		}
		rng.Seed(seed)
		text, err := json.Marshal(cases[index]())
		if err != nil {
			panic(err)
		}
		fmt.Printf("%s\ndone\n", text)
	}
}

// A generated function takes its results from out and new values for its
// parameters from other, and stores its parameters in seen.
var (
	out, other, seen [64]unsafe.Pointer
	escaped          any
	line             int // of the return statement that a twin left by
)

type call struct {
	Args, Results []*value
	Line          int
}

// calls adds a case for each function, which calls it with random values.
func calls(functions ...any) {
	for _, f := range functions {
		fn := reflect.ValueOf(f)
		cases = append(cases, func() any { return invoke(fn, reflect.Value{}) })
	}
}

// twins adds a case for f, whose twin is the same but for setting line.
func twins(f, twin any) {
	cases = append(cases, func() any { return invoke(reflect.ValueOf(f), reflect.ValueOf(twin)) })
}

func invoke(fn, twin reflect.Value) (c call) {
	t := fn.Type()
	args := make([]reflect.Value, t.NumIn())
	for i := range args {
		args[i] = random(t.In(i))
		other[i], seen[i] = random(t.In(i)).Addr().UnsafePointer(), reflect.New(t.In(i)).UnsafePointer()
		c.Args = append(c.Args, describe(args[i]))
	}
	for i := 0; i < t.NumOut(); i++ {
		out[i] = random(t.Out(i)).Addr().UnsafePointer()
	}
	// A new goroutine's stack is small, so some calls move it.
	done := make(chan []reflect.Value)
	go func() {
		if t.IsVariadic() {
			done <- fn.CallSlice(args)
		} else {
			done <- fn.Call(args)
		}
	}()
	for _, result := range <-done {
		c.Results = append(c.Results, describe(result))
	}
	if twin.IsValid() {
		twin.Call(args)
		c.Line = line
	}
	return c
}

// touch makes its caller spill what is live.
//
//go:noinline
func touch() {}

//go:noinline
func grow(n int) byte {
	var room [1024]byte
	if room[n] = 1; n > 0 {
		return grow(n-1) + room[n/2]
	}
	return 0
}

//go:noinline
func opaque(n int) int { return n*7 + 1 }

func inlined(n int) int {
	if n&4 == 0 {
		return n + 3
	}
	return n * 5
}
