// Host is called back by the plugin that its argument names.
package main

import (
	"bufio"
	"fmt"
	"os"
	"plugin"
)

func main() {
	p, err := plugin.Open(os.Args[1])
	if err != nil {
		panic(err)
	}
	call, _ := p.Lookup("Call")
	for in := bufio.NewScanner(os.Stdin); in.Scan(); fmt.Println("done") {
		call.(func(func()))(inner)
	}
}

func inner() { fmt.Println("inner") }
