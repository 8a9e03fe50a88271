// Command loader loads the plugins that its arguments name, and waits for its input to end.
package main

import (
	"os"
	"plugin"
)

//go:noinline
func Greet() { println("loaded") }

func main() {
	for _, path := range os.Args[1:] {
		if _, err := plugin.Open(path); err != nil {
			panic(err)
		}
	}
	Greet()
	os.Stdin.Read(make([]byte, 1))
}
