// Command values passes one value of each kind to show, under a name.
package main

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unsafe"
)

type node struct {
	N    int
	Next *node
}

type login struct{ User, Password string }

// all has the values under static types, for which the planner writes routines.
type all struct {
	Small  int8
	Large  uint64
	Ratio  float64
	Text   string
	Bytes  []byte
	List   []int16
	Table  map[string][]int
	Queue  chan int
	Ring   *node
	Wait   time.Duration
	Err    error
	Boxed  any
	Login  login
	Astray *int
}

var sink any

//go:noinline
func show(name string, v any) { sink = v }

//go:noinline
func typed(v *all) { sink = v }

//go:noinline
func large(text string, list []int, chain *node) { sink = chain }

func main() {
	ring := &node{N: 1}
	ring.Next = &node{N: 2, Next: ring}
	queue := make(chan int, 3)
	queue <- 7
	close(queue)
	v := &all{
		Small: math.MinInt8, Large: math.MaxUint64, Ratio: -0.25, Text: "héllo", Bytes: []byte{0xff, 0},
		List: []int16{-1, 2}, Table: map[string][]int{"k": {3}}, Queue: queue, Ring: ring,
		Wait: 90 * time.Second, Err: fmt.Errorf("open: %w", errors.New("denied")), Boxed: node{N: 4},
		Login: login{"ann", "hunter2"},
	}
	typed(v)
	for name, boxed := range map[string]any{
		"Small": v.Small, "Large": v.Large, "Ratio": v.Ratio, "Text": v.Text, "Bytes": v.Bytes, "List": v.List,
		"Table": v.Table, "Queue": v.Queue, "Ring": v.Ring, "Wait": v.Wait, "Login": v.Login,
	} {
		show(name, boxed)
	}

	// No page is ever mapped at this address, and the collector leaves it alone.
	typed(&all{Astray: (*int)(unsafe.Add(nil, 1<<13))})

	var chain *node
	for n := 5; n > 0; n-- {
		chain = &node{n, chain}
	}
	large(strings.Repeat("ab", 500), []int{1, 2, 3, 4, 5}, chain)
}
