// Command zoo holds every kind of value and every shape of code. It runs the
// scenes named on its standard input, and each prints what a probe should see.
package main

import (
	"bufio"
	"fmt"
	"os"
)

var scenes = map[string]func(){}

func main() {
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		scenes[in.Text()]()
		fmt.Println("done")
	}
}

var sink any

// use keeps values alive, and makes its caller set up a frame.
//
//go:noinline
func use(values ...any) { sink = len(values) }

func expect(format string, args ...any) { fmt.Printf(format+"\n", args...) }
