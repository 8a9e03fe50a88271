//go:build next

package main

// The next release has other code at the same line of the same file.
//
//line lab/quote.go:5
//go:noinline
func quote(cents int) int {
	discount := step(cents) / 5
	return cents - step(discount)
}
