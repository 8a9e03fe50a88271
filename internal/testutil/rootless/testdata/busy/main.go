// Command busy calls a function from several threads, while the collector
// preempts them with signals. Then it faults at a site, and exits inside a call.
package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
)

//go:noinline
func work(worker, n int) int { return worker*1000 + n }

//go:noinline
func deref(p *int) int { return *p }

//go:noinline
func quit(status int) { os.Exit(status) }

func main() {
	runtime.GOMAXPROCS(4)
	var wg sync.WaitGroup
	for worker := 0; worker < 4; worker++ {
		wg.Add(1)
		go func(worker int) {
			defer wg.Done()
			for n := 0; n < 50; n++ {
				work(worker, n)
				if n%10 == 0 {
					runtime.GC()
				}
			}
		}(worker)
	}
	wg.Wait()

	func() {
		defer func() { fmt.Println(recover() != nil) }()
		deref(nil)
	}()
	io.Copy(os.Stdout, os.Stdin)
	quit(3)
}
