// Browser is the target of web/e2e/fleet.spec.ts. Each line of its input is
// a command: "greet", "spin N" or "explode". It prints the values it passes.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

type Visitor struct {
	Name   string
	Number int
	Friend *Visitor
}

//go:noinline
func greet(v *Visitor) string {
	greeting := fmt.Sprint("hello ", v.Number) // mark:greeting
	return greeting
}

//go:noinline
func tick(n int, label string) string {
	return fmt.Sprint(label, n)
}

//go:noinline
func explode(reason string) {
	panic(reason)
}

func main() {
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		switch command, argument, _ := strings.Cut(input.Text(), " "); command {
		case "greet":
			var v *Visitor
			for depth := range 5 {
				v = &Visitor{Name: "=1+1 <img src=x onerror=alert(1)>", Number: int(time.Now().UnixMicro()%1e9) + depth, Friend: v}
			}
			greet(v)
			_ = json.NewEncoder(os.Stdout).Encode(v)
		case "spin": // at 1,000 calls a second
			calls, _ := strconv.Atoi(argument)
			for n, start := 1, time.Now(); n <= calls; n++ {
				time.Sleep(time.Until(start.Add(time.Duration(n) * time.Millisecond)))
				tick(n, "call ")
			}
			fmt.Println(calls)
		case "explode":
			func() {
				defer func() { fmt.Printf("%q\n", recover()) }()
				explode("out of fuel")
			}()
		}
	}
}
