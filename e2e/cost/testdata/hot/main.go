// Command hot times calls of small functions. Each line of its input is a
// function, a number of calls and a number of threads, and it answers with the
// nanoseconds that one call took on a thread.
package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

// order comes to about 1 KiB, with what it points to.
type order struct {
	ID    int
	Owner string
	Notes [4]string
	Lines []line
}

type line struct {
	SKU        string
	Qty, Cents int
}

//go:noinline
func leaf(n int) int { return n + 1 }

// step ends after a call, so only its RET can show its return.
//
//go:noinline
func step(n int, o *order) int { return leaf(n) + o.ID }

// branch ends after a jump, as most functions that return an error do.
//
//go:noinline
func branch(n int, o *order) (int, error) {
	if n = leaf(n); n < 0 {
		return 0, http.ErrAbortHandler
	}
	return n, nil
}

// bill has a loop, a branch and a call.
//
//go:noinline
func bill(n int, o *order) int {
	total := 0
	for _, l := range o.Lines {
		cents := l.Qty * l.Cents
		if cents > 300 {
			cents = leaf(cents)
		}
		total += cents
	}
	return total + n
}

// These make an order of the same size whose text is in the executable, and not in the heap.
const (
	ten  = "0123456789"
	long = ten + ten + ten + ten + ten + ten + ten + ten + ten + ten + ten + ten + ten + ten + "012345678"
)

var literalLines = []line{
	{"SKU-0", 0, 100}, {"SKU-1", 1, 100}, {"SKU-2", 2, 100}, {"SKU-3", 3, 100},
	{"SKU-4", 4, 100}, {"SKU-5", 5, 100}, {"SKU-6", 6, 100}, {"SKU-7", 7, 100},
}

func main() {
	note := func(c string) string { return strings.Repeat(c, 150) }
	o := &order{1, "ann", [4]string{note("a"), note("b"), note("c"), note("d")}, nil}
	for i := 0; i < 8; i++ {
		o.Lines = append(o.Lines, line{fmt.Sprint("SKU-", i), i, 100})
	}
	literal := &order{1, "ann", [4]string{long + "a", long + "b", long + "c", long + "d"}, literalLines}
	for {
		var name string
		var calls, threads int
		if _, err := fmt.Scan(&name, &calls, &threads); err != nil {
			return
		}
		if name == "serve" { // never asked for: it links in cold functions to probe
			http.ListenAndServe("127.0.0.1:0", nil)
		}
		var wg sync.WaitGroup
		began := time.Now()
		for t := 0; t < threads; t++ {
			wg.Add(1)
			go func() {
				defer wg.Done()
				for i := 0; i < calls && name == "step"; i++ {
					step(i, o)
				}
				for i := 0; i < calls && name == "literal"; i++ {
					step(i, literal)
				}
				for i := 0; i < calls && name == "branch"; i++ {
					branch(i, o)
				}
				for i := 0; i < calls && name == "bill"; i++ {
					bill(i, o)
				}
			}()
		}
		wg.Wait()
		fmt.Printf("%f\ndone\n", float64(time.Since(began))/float64(calls))
	}
}
