package main

// Each of these makes a location list name a value that its variable does not have.

var sink [64]int

//go:noinline
func use(n int) { sink[n&63]++ }

//go:noinline
func foldedSteps(s string) {
	for i := 0; i < len(s); {
		if s[i] != '\\' {
			i++
			continue
		}
		i++
		if i >= len(s) {
			return
		}
		sink[0] = int(s[i])
		i++
	}
}

//go:noinline
func sharedSum(b []byte) int {
	at := 0
	for len(b)-at >= 4 {
		if b[at : at+4][3] == ' ' {
			return at
		}
		sink[1]++
		at += 4
	}
	return -at
}

//go:noinline
func onlyAJump(c byte, op int) {
	switch c {
	case '*':
		op = 14
	case '+':
		op = 15
	case '?':
		op = 16
	}
	use(op)
}

//go:noinline
func conditionalMove(list []int) int {
	most := 0
	for _, n := range list {
		if n > most {
			most = n
		}
		sink[n]++
	}
	return most
}

//go:noinline
func startsAsACopy(b []byte, from, to int) {
	for i := from; i < to; i++ {
		b[i] = b[i-from] + 1
	}
}

//go:noinline
func assignedLater(given *int, kind int) *int {
	var kept *int
	use(kind)
	if kind == 2 {
		kept = given
	}
	use(kind)
	return kept
}

func traps() {
	foldedSteps(`a\nb\tc`)
	sharedSum([]byte("abcdefghijk "))
	onlyAJump('*', 1)
	onlyAJump('+', 2)
	conditionalMove([]int{3, 1, 7})
	startsAsACopy(make([]byte, 8), 2, 6)
	assignedLater(&sink[0], 1)
}
