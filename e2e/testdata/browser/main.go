// Browser is the target of the tests in web/e2e. Each line of its input is
// a command: "greet", "spin N", "ship N", "forget" or "explode". It prints the values it passes.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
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

type Customer struct {
	Name, Password, Note string
	Address              struct{ Country string }
}

// ship succeeds only for the first parcel, and is slow for the twentieth.
//
//go:noinline
func ship(to *Customer, n int) error {
	if n == 20 {
		time.Sleep(300 * time.Millisecond)
	}
	if to.Address.Country != "UK" {
		return errors.New("no carrier")
	}
	return nil
}

// forget has let go of its visitor when the collector runs.
//
//go:noinline
func forget(v *Visitor, n int) int {
	n += v.Number
	kept = nil
	runtime.GC()
	return n // mark:forgotten
}

var kept *Visitor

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
		case "ship":
			parcels, _ := strconv.Atoi(argument)
			for n := 1; n <= parcels; n++ {
				to := &Customer{Name: "Bob", Password: "hunter2", Note: fmt.Sprintf("leave it at door %03d", n)}
				if to.Address.Country = "DE"; n == 1 {
					to.Name, to.Address.Country = "Ada Byron", "UK"
				}
				_ = ship(to, n)
			}
			fmt.Println(parcels)
		case "forget":
			kept = &Visitor{Number: 40}
			fmt.Println(forget(kept, 2))
		case "explode":
			func() {
				defer func() { fmt.Printf("%q\n", recover()) }()
				explode("out of fuel")
			}()
		}
	}
}
