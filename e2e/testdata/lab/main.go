// Lab does what each line of its input says, and answers with one line.
package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

func main() {
	for _, greeting := range os.Args[1:] {
		fmt.Println(greeting)
	}
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		command, argument, _ := strings.Cut(in.Text(), " ")
		n, _ := strconv.Atoi(argument)
		fmt.Println(run(command, argument, n))
	}
}

func run(command, argument string, n int) any {
	switch command {
	case "add":
		return addItems(n)
	case "step":
		for i := 0; i < n; i++ {
			steps++
			step(steps)
		}
		return steps
	case "descend":
		return onThreads(8, func() { descend(n) })
	case "owner":
		return fmt.Sprint(greet(nil), greet(&Owner{Name: "Ada"}), greet(&Owner{Name: "Bob"}))
	case "say":
		text, _ := strconv.Unquote(argument)
		return say(text)
	case "login":
		return login(Account{User: "ada", Password: argument, Voucher: argument})
	case "quote":
		return quote(n)
	case "hold":
		go wait(released)
		return <-waiting
	case "release":
		released <- true
		return "ok"
	case "pid":
		pid, _ := os.Readlink("/proc/self")
		return pid
	case "env":
		return fmt.Sprintf("%d %q", os.Getuid(), os.Getenv(argument))
	case "exec":
		words := strings.Fields(argument)
		return syscall.Exec(words[0], words, os.Environ())
	case "spawn":
		for i := 0; i < n; i++ {
			child := exec.Command("/proc/self/exe")
			child.Stdin = strings.NewReader("step 3\n")
			if out, err := child.Output(); err != nil || string(out) != "3\n" {
				return fmt.Sprint(string(out), err)
			}
		}
		return "ok"
	}
	return runLoad(command, n)
}

func onThreads(n int, f func()) string {
	var all sync.WaitGroup
	for i := 0; i < n; i++ {
		all.Add(1)
		go func() {
			defer all.Done()
			runtime.LockOSThread()
			f()
		}()
	}
	all.Wait()
	return "ok"
}
