// Timers fires timers on many threads, and prints how many, for each line of its input.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
)

func main() {
	const goroutines, each = 64, 150
	runtime.GOMAXPROCS(8)
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		var wg sync.WaitGroup
		for i := 0; i < goroutines; i++ {
			wg.Add(1)
			go func() {
				defer wg.Done()
				for j := 0; j < each; j++ {
					<-time.After(50 * time.Microsecond)
				}
			}()
		}
		wg.Wait()
		runtime.GC() // stops the world, so every timer's function has returned
		fmt.Println(goroutines * each)
		fmt.Println("done")
	}
}
