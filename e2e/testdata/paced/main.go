// Paced calls one function at a set rate, however long the calls take.
//
//	start RATE STEP SLOW  makes the calls that are due every STEP milliseconds. Unless
//	                      SLOW is 0, one in a hundred waits for SLOW milliseconds
//	stop                  answers with the number of calls, and of slow ones
package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

var errNegative = errors.New("negative")

//go:noinline
func handle(n int, wait time.Duration) error {
	if strconv.Itoa(n)[0] == '-' {
		return errNegative
	}
	time.Sleep(wait)
	return nil
}

type load struct {
	stopping    atomic.Bool
	running     sync.WaitGroup
	calls, slow int
}

func (l *load) run(rate float64, step, wait time.Duration) {
	defer l.running.Done()
	for began := time.Now(); !l.stopping.Load(); time.Sleep(step) {
		for due := int(rate * time.Since(began).Seconds()); l.calls < due && !l.stopping.Load(); l.calls++ {
			if wait == 0 || l.calls%100 != 50 {
				_ = handle(l.calls, 0)
				continue
			}
			l.slow++
			l.running.Add(1)
			go func(n int) {
				defer l.running.Done()
				_ = handle(n, wait)
			}(l.calls)
		}
	}
}

func main() {
	l := new(load)
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		var rate float64
		var step, wait time.Duration
		if _, err := fmt.Sscanf(in.Text(), "start %g %d %d", &rate, &step, &wait); err == nil {
			l = new(load)
			l.running.Add(1)
			go l.run(rate, step*time.Millisecond, wait*time.Millisecond)
			fmt.Println("ok")
			continue
		}
		l.stopping.Store(true)
		l.running.Wait()
		fmt.Println(l.calls, l.slow)
	}
}
