// Lines has functions whose lines need more than one plain trap. It answers a
// command, which is a word and a number, with the line "done".
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"
)

var sink atomic.Int64

//go:noinline
func use(n int) { sink.Add(int64(n)) }

//go:noinline
func feeFor(n int) int { return 7 * n }

// settle has no use for fee by its rare line, so only a keeper can save it.
//
//go:noinline
func settle(n int, rare *bool) {
	fee := feeFor(n)
	use(fee)
	if *rare {
		use(0) // rare
	}
}

//go:noinline
func atLeast(n, floor int) {
	if n < floor {
		n = floor // a conditional move
	}
	use(n)
}

func clamp(v, floor int) int {
	if v < floor {
		v = floor // clamped
	}
	return v
}

// both has two copies of clamp, and one instruction that the kernel emulates.
//
//go:noinline
func both(a, b int) {
	a = clamp(a, 10)
	b = clamp(b, 20)
	use(a + b)
}

//go:noinline
func retry(tries int) {
	tries -= feeFor(1)
	use(tries) // counted down
}

var (
	stopping    atomic.Bool
	moves       = make(chan int)
	always, not = true, false
)

// pace calls settle and atLeast at a rate. One call in ten takes the move.
func pace(rate int) {
	calls, moved := 0, 0
	for began := time.Now(); !stopping.Load(); time.Sleep(time.Millisecond) {
		for due := int(float64(rate) * time.Since(began).Seconds()); calls < due && !stopping.Load(); calls++ {
			settle(calls, &not)
			atLeast(calls%10, 1)
			if calls%10 == 0 {
				moved++
			}
		}
	}
	moves <- moved
}

func main() {
	debug.SetGCPercent(-1)
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		var command string
		var n int
		_, _ = fmt.Sscan(in.Text(), &command, &n)
		switch command {
		case "start":
			stopping.Store(false)
			go pace(n)
		case "stop": // answers with the number of moves
			stopping.Store(true)
			fmt.Println(<-moves)
			continue
		case "rare":
			settle(n, &always)
		case "both":
			both(n, n+1)
		case "retry":
			retry(n)
		case "ship":
			ship(newOrder(n), n%2 == 1)
		case "secrets":
			secrets()
		}
		fmt.Println("done")
	}
}
