package main

import (
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	stopping atomic.Bool
	workers  sync.WaitGroup
	rounds   atomic.Int64
	sink     int
)

// runLoad has the commands that keep the program busy.
func runLoad(command string, n int) any {
	switch command {
	case "spin":
		background(func() { spin(1000) })
	case "busy": // a call of serve about every n microseconds
		background(func() {
			for began := time.Now(); time.Since(began) < time.Duration(n)*time.Microsecond; {
			}
			serve(0)
		})
	case "slow": // and others that take n milliseconds
		background(func() { serve(time.Duration(n) * time.Millisecond) })
	case "work":
		background(work)
	case "churn":
		background(churn)
	case "look":
		for i := 0; i < n; i++ {
			look(table)
		}
	case "touch":
		return onThreads(32, func() { touchPages(n) })
	case "rounds":
		return rounds.Load()
	case "stop":
		stopping.Store(true)
		workers.Wait()
		stopping.Store(false)
	case "time": // nanoseconds for each of n calls of step
		began := time.Now()
		for i := 0; i < n; i++ {
			sink += step(i)
		}
		return float64(time.Since(began)) / float64(n)
	case "race":
		return race(time.Duration(n) * time.Millisecond)
	default:
		return "unknown command"
	}
	return "ok"
}

func background(f func()) {
	workers.Add(1)
	go func() {
		defer workers.Done()
		for !stopping.Load() {
			f()
			rounds.Add(1)
		}
	}()
}

// race returns the calls of hot that fit in a time, and the share of that time
// in which the loop was not stalled: a batch takes 2 to 4 µs if nothing stops it.
func race(span time.Duration) string {
	calls, began := 0, time.Now()
	var elapsed, running time.Duration
	for ; elapsed < span; calls += 1000 {
		spin(1000)
		now := time.Since(began)
		if now-elapsed < 10*time.Microsecond {
			running += now - elapsed
		}
		elapsed = now
	}
	return fmt.Sprint(float64(calls)/elapsed.Seconds(), float64(running)/float64(elapsed))
}

//go:noinline
func spin(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum = hot(sum, i)
	}
	return sum
}

//go:noinline
func hot(sum, i int) int { return sum + i }

//go:noinline
func serve(d time.Duration) time.Duration {
	time.Sleep(d)
	return d
}

// work runs through many functions, and dies if one gives a wrong answer.
func work() {
	file, err := parser.ParseFile(token.NewFileSet(), "", "package p; func f(a int) int { return a + 1 }", 0)
	var back map[string][]int
	text, _ := json.Marshal(map[string][]int{file.Name.Name: {len(file.Decls)}})
	if err != nil || json.Unmarshal(text, &back) != nil || fmt.Sprint(back) != "map[p:[1]]" {
		panic("wrong answer")
	}
}

// Each value of the table is its key times seven, whenever it is there.
var table = map[int]int{}

func churn() {
	for i := 1; i < 2000; i++ {
		table[i] = 7 * i
	}
	for i := 1; i < 2000; i++ {
		delete(table, i)
	}
	table = map[int]int{}
}

//go:noinline
func look(m map[int]int) bool { return m != nil }

var tags atomic.Int32

// touchPages passes inspect pages that have never been touched, but for a first byte.
func touchPages(n int) {
	tag := byte('A' + tags.Add(1)%32)
	for i := 0; i < n; i++ {
		pages, err := syscall.Mmap(-1, 0, 3*4096, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
		if err != nil {
			panic(err)
		}
		pages[0] = tag
		inspect(tag, pages)
		_ = syscall.Munmap(pages)
	}
}

//go:noinline
func inspect(tag byte, pages []byte) bool { return pages[0] == tag }
