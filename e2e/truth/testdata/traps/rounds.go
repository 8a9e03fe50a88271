//go:build go1.23

package main

func upTo(n int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for i := 0; i < n; i++ {
			if !yield(i) {
				return
			}
		}
	}
}

// The inner body captures round, so each round has a copy, and the register with its name is a round behind.
//
//go:noinline
func copiedEachRound(n, total int, small uint8) int {
	for round := 0; round < 2; round++ {
		for range upTo(2) {
			keep(check(round))
		}
		if round > 8 || int(small) > 9 {
			total = total + 5
		}
		if round > 13 && n >= n {
			return n + total
		}
	}
	return tripled(total)
}

func init() { onNewGo = func() { copiedEachRound(1, 2, 30) } }
