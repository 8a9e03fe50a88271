//go:build !next

package main

//go:noinline
func quote(cents int) int {
	tax := twice(cents) / 10
	return twice(tax) + cents // quoted
}
