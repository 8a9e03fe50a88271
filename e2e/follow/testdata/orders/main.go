// Command orders has a function for each thing that a recording must follow.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"
)

//go:noinline
func double(n int) int {
	twice := 2 * n
	return twice
}

//go:noinline
func price(n int) int {
	cents := double(n)
	return cents + 1
}

//go:noinline
func total(n int) int {
	sum := 0
	for i := 0; i < n; i++ {
		if i == 500 {
			keep(-1)
			continue
		}
		sum += price(i)
	}
	return sum
}

var kept int

//go:noinline
func keep(n int) { kept = n }

var errEmpty = errors.New("empty")

//go:noinline
func parse(text string) (int, error) {
	if text == "" {
		return 0, errEmpty
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, err
	}
	return double(n), nil
}

func less(n int) int {
	keep(n)
	return n - 5
}

//go:noinline
func inlines(n int) int {
	a := less(n)
	b := less(a)
	return a + b
}

type rate interface{ of(cents int) int }

type flat struct{ fee int }

//go:noinline
func (f flat) of(cents int) int {
	return f.fee + cents
}

type percent struct{ share int }

//go:noinline
func (p *percent) of(cents int) int {
	part := cents * p.share
	return part / 100
}

var rates = []rate{flat{7}, &percent{50}}

//go:noinline
func charge(r rate, then func(int) int) int {
	fee := r.of(200)
	return then(fee)
}

//go:noinline
func divide(a, b int) int {
	defer keep(b)
	return a / b
}

//go:noinline
func guarded(b int) (n int, err error) {
	defer func() {
		if recover() != nil {
			err = errEmpty
			keep(0)
		}
	}()
	n = divide(12, b)
	return n, nil
}

//go:noinline
func unguarded(b int) int {
	return divide(12, b)
}

//go:noinline
func work(wg *sync.WaitGroup, n int) {
	keep(n)
	wg.Add(-1) // Done is inlined, and shows only with the source of sync
}

var late = make(chan int)

//go:noinline
func fanOut(n int) {
	var wg sync.WaitGroup
	wg.Add(1)
	go work(&wg, n)
	wg.Wait()
	go func() {
		late <- double(n)
	}()
}

//go:noinline
func abandons() {
	go wait(time.Hour)
}

//go:noinline
func factorial(n int) int {
	if n <= 1 {
		return 1
	}
	return n * factorial(n-1)
}

//go:noinline
func sorted(list []int) int {
	sort.Ints(list)
	return list[0]
}

//go:noinline
func digest(data string) int {
	trimmed := strings.TrimSpace(data)
	return len(trimmed)
}

//go:noinline
func login(user, password string) int {
	n := digest(user)
	n += digest(password)
	return n
}

//go:noinline
func wait(d time.Duration) {
	time.Sleep(d)
}

//go:noinline
func slow(ms int) int {
	n := total(20)
	wait(time.Duration(ms) * time.Millisecond)
	return n
}

//go:noinline
func wide(n int) int {
	if n == 0 {
		return 1
	}
	return wide(n-1) + wide(n-1) + wide(n-1) + wide(n-1)
}

//go:noinline
func each(n int, then func(int)) {
	for i := 0; i < n; i++ {
		then(i)
	}
}

func run(what, text string, n int) {
	defer func() { _ = recover() }()
	switch what {
	case "total":
		total(n)
	case "parse":
		_, _ = parse(strings.Trim(text, "-"))
	case "inlines":
		inlines(n)
	case "charge":
		charge(rates[n], double)
	case "guarded":
		_, _ = guarded(n)
	case "unguarded":
		unguarded(n)
	case "fanOut":
		fanOut(n)
		<-late
		time.Sleep(50 * time.Millisecond) // for the goroutine to end
	case "abandons":
		abandons()
	case "factorial":
		factorial(n)
	case "sorted":
		sorted([]int{3, 1, 2})
	case "login":
		login("ann", "hunter2")
	case "slow":
		slow(n)
	case "wide":
		wide(n)
	case "together":
		var wg sync.WaitGroup
		wg.Add(n)
		each(n, func(i int) {
			go func() {
				defer wg.Done()
				slow(1 + i)
			}()
		})
		wg.Wait()
	}
}

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println("done") {
		what, text, _ := strings.Cut(lines.Text(), " ")
		n, _ := strconv.Atoi(text)
		run(what, text, n)
	}
}
