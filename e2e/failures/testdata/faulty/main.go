// Command faulty fails and panics in the ways that its input names, a line each.
package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
)

var commands = map[string]func(n int){}

func main() {
	for in := bufio.NewScanner(os.Stdin); in.Scan(); fmt.Println("done") {
		name, number, _ := strings.Cut(in.Text(), " ")
		n := 0
		for _, digit := range number {
			n = 10*n + int(digit-'0')
		}
		if run := commands[name]; run != nil {
			run(n)
		}
	}
}
