package main

import "sync"

var counter = 41

//go:noinline
func first[T any](list []T, fallback T) T {
	if len(list) == 0 {
		return fallback
	}
	use(list) // first has a list
	return list[0]
}

type stack[T any] struct{ items []T }

//go:noinline
func (s *stack[T]) push(v T) int {
	s.items = append(s.items, v)
	return len(s.items)
}

//go:noinline
func adder(step int) func(int) int {
	total := 100
	return func(n int) int {
		total += n * step
		use(total, step) // adder has added
		return total
	}
}

//go:noinline
func spawn(n int) {
	var wg sync.WaitGroup
	wg.Add(1)
	defer func() {
		use(n) // deferred
	}()
	go func(k int) {
		use(k) // spawned
		wg.Done()
	}(n + 1)
	wg.Wait()
}

type namer interface{ name(prefix string) string }

//go:noinline
func (b base) name(prefix string) string { return prefix + "base" }

//go:noinline
func (n *node) name(prefix string) string { return prefix + "node" }

type linked struct{ *node }

type holder struct {
	pad int
	node
}

//go:noinline
func viaInterface(n namer) string { return n.name("i:") }

func clamp(v, most int) int {
	if v > most { // clamp compares
		counter += v
		return most
	}
	return v
}

//go:noinline
func clampBoth(a, b int) int {
	return clamp(a, 10) + clamp(b, 20) // both clamped
}

//go:noinline
func total(prices []int, owner string) int {
	sum := 100 // if it starts as the loop's index does, arm64's debug info confuses the two
	moved := point{7, 8}
	sink = &moved
	early := len(owner) * 3
	use(early) // early is live
	for _, price := range prices {
		sum += price // in the loop
		use(sum, price)
	}
	use(&moved, owner) // after the loop
	return sum
}

func init() {
	scenes["generics"] = func() {
		first([]int{4}, 0)
		first(nil, "none")
		first([]*point{{1, 2}}, nil)
		first([]*node{{N: 3}}, nil)
		new(stack[*point]).push(&point{5, 6})
		new(stack[status]).push(statusPaid)
	}
	scenes["closures"] = func() {
		add := adder(2)
		add(1)
		add(5)
		spawn(7)
	}
	scenes["wrappers"] = func() {
		method := base{1}.name
		sink = method
		sink.(func(string) string)("v:")
		viaInterface(&base{2})
		viaInterface(outer{base: base{3}})
		viaInterface(linked{&node{N: 4}})
		viaInterface(&holder{node: node{N: 5}})
	}
	scenes["inlined"] = func() { clampBoth(15, 5) }
	scenes["lines"] = func() {
		counter++
		total([]int{3, 4, 5}, "ann")
	}
}
