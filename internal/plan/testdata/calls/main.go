// Command calls makes calls whose arguments, results and ends are known.
package main

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
)

type order struct {
	ID    int
	Buyer string
	Stock map[string]int
}

var (
	errSoldOut = errors.New("sold out")
	placed     int
)

//go:noinline
func place(o *order, item string) (int, error) {
	left := o.Stock[item]
	if left == 0 {
		return 0, fmt.Errorf("%s: %w", item, errSoldOut) // refused
	}
	placed++
	o.Stock[item] = left - 1
	return left - 1, nil // accepted
}

// spread has more arguments than either CPU has registers for.
//
//go:noinline
func spread(a int8, b uint16, s string, list []int, pair [2]int32, c, d, e, f, g, h, i, j, k, last int) ([2]int, bool) {
	return [2]int{int(a) + int(b) + len(s) + len(list) + int(pair[1]), c + d + e + f + g + h + i + j + k + last}, true
}

// triangle's frames are large, so the stack moves while calls are open.
//
//go:noinline
func triangle(n int) int {
	var pad [512]int
	if n == 0 {
		return 0
	}
	pad[n] = n
	return triangle(n-1) + pad[n]
}

//go:noinline
func fail(how string) {
	if how == "exit" {
		runtime.Goexit()
	}
	panic(how)
}

//go:noinline
func survive(how string) (ok bool) {
	defer func() { ok = recover() != nil }()
	fail(how)
	return false
}

//go:noinline
func price(n int) int { return n * 10 }

//go:noinline
func bill(quantity int) int {
	net := price(quantity)
	tax := price(net) // taxed
	return net + tax + quantity
}

//go:noinline
func first[T any](list []T) T { return list[0] }

func main() {
	stock := map[string]int{"tea": 2, "jam": 0}
	for id, item := range []string{"tea", "jam", "tea", "tea"} {
		place(&order{ID: id, Buyer: []string{"ann", "bo"}[id%2], Stock: stock}, item)
	}
	place(new(order), "air")
	spread(-1, 2, "three", []int{4}, [2]int32{5, 6}, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
	triangle(20)
	survive("boom")

	var wg sync.WaitGroup
	wg.Add(1)
	go func() {
		defer wg.Done()
		fail("exit")
	}()
	wg.Wait()

	bill(3)
	first([]string{"x"})
	first([]*order{{ID: 9}})
}
