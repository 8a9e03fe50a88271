// Greedy makes a probe take as much of an agent as it can. Each line of input is a command and a count.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
)

type cell struct{ Row, Column int16 }

var (
	page    = strings.Repeat("p", 30<<10)
	board   [][]cell
	blocked sync.WaitGroup
	done    sync.WaitGroup
	gate    = make(chan bool)
)

//go:noinline
func block(text string, until chan bool) error {
	blocked.Done()
	<-until
	return errors.New("released")
}

//go:noinline
func bulky(text string) int { return len(text) }

//go:noinline
func intricate(cells [][]cell) int { return len(cells) }

//go:noinline
func modest(n int) error { return fmt.Errorf("refused %d", n) }

func main() {
	for i := 0; i < 100; i++ {
		board = append(board, make([]cell, 100))
	}
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		var command string
		var count int
		_, _ = fmt.Sscan(in.Text(), &command, &count)
		for i := 0; i < count; i++ {
			run(command, i)
		}
		fmt.Println("ok")
	}
}

func run(command string, i int) {
	switch command {
	case "block":
		blocked.Add(1)
		done.Add(1)
		go func() {
			defer done.Done()
			_ = block(page, gate)
		}()
		blocked.Wait()
	case "release":
		close(gate)
		done.Wait()
		gate = make(chan bool)
	case "bulky":
		bulky(page)
	case "intricate":
		intricate(board)
	case "modest":
		_ = modest(i)
	}
}
