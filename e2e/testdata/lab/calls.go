package main

var steps int

//go:noinline
func step(n int) int { return twice(n) + 1 }

//go:noinline
func twice(n int) int { return 2 * n }

// descend's frames are large, so that the stack moves while calls are open.
//
//go:noinline
func descend(depth int) int {
	var ballast [128]int
	ballast[depth%len(ballast)] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + ballast[depth%len(ballast)]
}

//go:noinline
func greet(o *Owner) bool { return o != nil }

//go:noinline
func say(text string) int { return len(text) }

type Account struct{ User, Password, Voucher string }

//go:noinline
func login(a Account) int { return len(a.User) + len(a.Password) + len(a.Voucher) }

var waiting, released = make(chan string), make(chan bool)

//go:noinline
func wait(until chan bool) bool {
	waiting <- "waiting"
	return <-until
}
