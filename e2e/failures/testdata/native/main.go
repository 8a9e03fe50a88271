// Command native is called back from C, for each line of its input.
package main

// void cross(int n);
import "C"

import (
	"bufio"
	"fmt"
	"os"
)

func main() {
	for in := bufio.NewScanner(os.Stdin); in.Scan(); fmt.Println("done") {
		outer(2)
	}
}

//go:noinline
func outer(n int) { C.cross(C.int(n)) }

//export back
func back(n C.int) {
	if n > 1 {
		outer(int(n) - 1)
	} else {
		inner()
	}
}

//go:noinline
func inner() { fmt.Println("inner") }
