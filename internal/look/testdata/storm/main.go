// Storm keeps its goroutines' stacks growing, shrinking, moving and ending, under constant
// collection. Every stack and value that it really has obeys rules that a torn one would not:
//
//   - A stack is visit, then only left or only right, and then the rest of the same side.
//   - Each depth is one less than its caller's, and all the frames have one ticket.
//   - A ticket's text is its number, written over and over.
package main

import (
	"fmt"
	"io"
	"math/rand"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

type ticket struct {
	number int
	text   string
}

var (
	issued  atomic.Int64
	current atomic.Pointer[ticket]
	baton   = make(chan int)
)

func newTicket() *ticket {
	n := int(issued.Add(1))
	return &ticket{n, strings.Repeat(fmt.Sprint(n, "."), 4)}
}

//go:noinline
func left(t *ticket, depth int) int {
	if depth == 0 {
		return leftRest(t.number) + t.number
	}
	return left(t, depth-1) + depth + t.number
}

//go:noinline
func right(t *ticket, depth int) int {
	if depth == 0 {
		return rightRest(t.number) + t.number
	}
	return right(t, depth-1) + depth + t.number
}

//go:noinline
func leftRest(n int) int { return rest(n) + 1 }

//go:noinline
func rightRest(n int) int { return rest(n) + 2 }

// rest leaves the thread in one of many ways. A busy visitor's is a short system call.
//
//go:noinline
func rest(n int) int {
	switch n % 6 {
	case 0:
		syscall.Getpgid(0)
		syscall.Nanosleep(&syscall.Timespec{}, nil)
	case 1:
		runtime.Gosched()
	case 2:
		time.Sleep(time.Duration(rand.Intn(200)) * time.Microsecond)
	case 3:
		time.Sleep(time.Duration(rand.Intn(20)) * time.Millisecond)
	default:
		select {
		case baton <- n:
		case <-baton:
		}
	}
	return n
}

//go:noinline
func visit(t *ticket, depth int) int {
	if rand.Intn(2) == 0 {
		return left(t, depth) + 1
	}
	return right(t, depth) + 2
}

func main() {
	current.Store(newTicket())
	for i := 0; i < 40; i++ {
		go func() { // long-lived, so that the collector shrinks what a deep visit grew
			for {
				visit(newTicket(), rand.Intn(1<<rand.Intn(10)))
			}
		}()
	}
	for i := 0; i < 8; i++ {
		go func() { // always back at one stack pointer and one instruction, by either side
			for t := (&ticket{1, "1.1.1.1."}); ; {
				visit(t, 60)
			}
		}()
	}
	go func() {
		for slots := make(chan bool, 60); ; {
			slots <- true
			current.Store(newTicket())
			go func() {
				visit(newTicket(), rand.Intn(80))
				<-slots
			}()
		}
	}()
	go func() {
		for {
			runtime.GC()
		}
	}()
	fmt.Println("end")
	io.Copy(io.Discard, os.Stdin)
}
