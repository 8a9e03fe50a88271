// Parked blocks goroutines in every way, prints runtime.Stack's account of them, and waits for its input to end.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"time"
)

// more is what other files add, where the toolchain has it.
var more []func()

func main() {
	plain()
	locks()
	unusual()
	for _, start := range more {
		start()
	}
	os.Stdout.Write(settled())
	fmt.Println("end")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		switch lines.Text() {
		case "collect":
			runtime.GC()
		case "channels":
			fmt.Println(first, second, third, fourth)
		case "late":
			go latecomer()
			settled()
		}
		fmt.Println("end")
	}
}

var unsettled = regexp.MustCompile(`\[(running|runnable|preempted|GC )`)

// settled returns the dump once it has stopped changing.
func settled() []byte {
	var last []byte
	for {
		dump := make([]byte, 1<<20)
		_, others, _ := bytes.Cut(dump[:runtime.Stack(dump, true)], []byte("\n\n"))
		if !unsettled.Match(others) && bytes.Equal(others, last) {
			return others
		}
		last = others
		time.Sleep(10 * time.Millisecond)
	}
}

func latecomer() { select {} }
