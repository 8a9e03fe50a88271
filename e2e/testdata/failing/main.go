// Failing makes calls at a steady rate, of which a few fail. Its input is "RATE CALLS EVERY FLOOD". When
// it has made those calls, it prints how often each of its rare errors was returned, and how long it took.
// With a RATE of 0 it makes one call of describe.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

var errCold = errors.New("cold")

var sink int

//go:noinline
func charge(n, every int) (int, error) {
	if n%every == every-1 {
		return 0, fmt.Errorf("call %d is declined", n)
	}
	return n + 1, nil
}

// read ends its input all the time, if it is asked to, and once in a while has a real error.
//
//go:noinline
func read(n, every int, flood bool) error {
	if flood && n%every == every/2 {
		return errors.New("the disk has gone")
	}
	if flood {
		return io.EOF
	}
	return nil
}

//go:noinline
func audit(n int) error {
	sink += n
	return errCold
}

// describe panics while it makes its error, if it has no such reason.
//
//go:noinline
func describe(reasons []int, n int) error {
	defer func() { _ = recover() }()
	if n >= 0 {
		return fmt.Errorf("call %d has reason %d", n+1000, reasons[n])
	}
	return nil
}

func main() {
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		var rate, calls, every, failures int
		var flood bool
		fmt.Sscan(in.Text(), &rate, &calls, &every, &flood)
		if rate == 0 {
			_ = describe([]int{7}, calls)
			fmt.Println(0, 1)
			continue
		}
		began := time.Now()
		for n := 0; n < calls; n++ {
			if _, err := charge(n, every); err != nil {
				failures++
				_ = audit(n)
			}
			_ = read(n, every, flood)
			if n%100 == 0 {
				time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / time.Duration(rate))))
			}
		}
		fmt.Println(failures, time.Since(began).Seconds())
	}
}
