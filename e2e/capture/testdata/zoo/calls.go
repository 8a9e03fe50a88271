package main

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"
)

var errOdd = errors.New("odd")

//go:noinline
func halve(n int, label string) (int, error) {
	if n%2 != 0 {
		return 0, errOdd // halve fails
	}
	use(label)
	return n / 2, nil // halve succeeds
}

// descend has a frame large enough to make the stack move many times.
//
//go:noinline
func descend(n int) int {
	var pad [64]int
	pad[n%64] = n
	if n == 0 {
		return 0
	}
	return descend(n-1) + pad[n%64]
}

//go:noinline
func nothing() {}

//go:noinline
func many(a, b, c, d, e, f, g, h int8, s string, list [2]int, k uint16, last int32) (x [2]int, y string) {
	return [2]int{list[1], int(last)}, s + "!"
}

//go:noinline
func blank(_ uint16, last int32) int32 { return last }

//go:noinline
func rename(p *node, name string) (bool, string) {
	p.N++
	return p.N > 1, name + "?"
}

//go:noinline
func explode(n int) int {
	if n == 0 {
		panic(fmt.Errorf("boom: %w", errOdd))
	}
	return explode(n-1) + 1
}

//go:noinline
func survive(n int) (result int) {
	defer func() {
		recover()
		result = -1
	}()
	return explode(n)
}

//go:noinline
func load(p *node) int { return p.N }

//go:noinline
func leave() { runtime.Goexit() }

//go:noinline
func wait(c chan struct{}, started *sync.WaitGroup) {
	started.Done()
	<-c
}

//go:noinline
func nap(d time.Duration) { time.Sleep(d) }

//go:noinline
func spilled(price float64, n int) float64 {
	use()
	return price * float64(n+counter) // not known until the call is over
}

//go:noinline
func spilledLater(price float32, n *int) {
	*n++
	use()
	sink = price
}

//go:noinline
func unspilled(a, b float64) float64 { return a * b }

//go:noinline
func reloaded(n int) float64 {
	f := float64(n) / 4
	use()
	return f
}

//go:noinline
func crowd(big *[100][10]string, small *outer, after []string) { use(big, small, after) }

func init() {
	scenes["halve"] = func() {
		for n := 0; n < 10; n++ {
			halve(n, fmt.Sprint("n", n))
		}
	}
	scenes["one failure"] = func() {
		for n := 0; n < 20000; n++ {
			halve(2*n+n/15000*(1-n/15001), "")
		}
	}
	scenes["descend"] = func() {
		var wg sync.WaitGroup
		for g := 0; g < 8; g++ {
			wg.Add(1)
			go func() {
				defer wg.Done()
				runtime.LockOSThread()
				descend(200)
			}()
		}
		wg.Wait()
	}
	scenes["signatures"] = func() {
		nothing()
		many(1, 2, 3, 4, 5, 6, 7, -8, "s", [2]int{9, 10}, 11, -12)
		blank(13, 14)
	}
	scenes["rename"] = func() {
		n := &node{}
		rename(n, "a")
		rename(n, "b")
	}
	scenes["panic"] = func() {
		survive(2)
		defer func() { recover() }()
		load(nil)
	}
	scenes["crash"] = func() { explode(0) }
	scenes["goexit"] = func() {
		gone := make(chan struct{})
		go func() {
			defer close(gone)
			leave()
		}()
		<-gone
	}
	scenes["wait"] = func() {
		var started sync.WaitGroup
		started.Add(1)
		go wait(nil, &started)
		started.Wait()
	}
	scenes["nap"] = func() {
		nap(0)
		nap(3 * time.Second / 10)
	}
	scenes["floats"] = func() {
		spilled(2.5, 3)
		spilled(0.5, 4)
		spilledLater(0.25, new(int))
		unspilled(2, 3)
		reloaded(3)
	}
	scenes["crowd"] = func() {
		var big [100][10]string
		for i := range big {
			for j := range big[i] {
				big[i][j] = strings.Repeat("x", 250)
			}
		}
		crowd(&big, &outer{base{1}, &point{2, 3}, "small"}, []string{"a", "b"})
	}
}

//go:noinline
func lookup(stock map[int]int, n *node, user login) { use(stock, n, user) }

func init() {
	scenes["lookup"] = func() {
		stock := map[int]int{}
		lookup(stock, nil, login{})
		for i := 0; i < 5000; i++ {
			stock[i] = 1
		}
		lookup(stock, &node{N: 1}, login{})
	}
}

// stamp is slow to capture and quick to run.
//
//go:noinline
func stamp(words []string) (now int64) {
	use(words)
	return time.Now().UnixNano()
}

func init() {
	scenes["stamp"] = func() {
		words := strings.Fields(strings.Repeat(strings.Repeat("x", 200)+" ", 100))
		for i := 0; i < 5; i++ {
			stamp(words)
		}
	}
}
