//go:build go1.23

package main

//go:noinline
func upTo(n int) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

//go:noinline
func sumUpTo(n int) (sum int) {
	for i := range upTo(n) {
		use(i, sum) // in the range body
		sum += i
	}
	return sum
}

func init() { scenes["iterators"] = func() { sumUpTo(3) } }
