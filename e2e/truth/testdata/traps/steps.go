package main

// These tempt a recording to show a value with the wrong step, or to leave an old one standing.

//go:noinline
func scaled(n int) int { return 7*n + 3 }

//go:noinline
func parsed(n int) (int, error) { return 5*n + 168, check(n &^ 1) }

// The result cannot be read until the return has assigned it again.
//
//go:noinline
func passedAndReturned(a, b int) (n int) {
	wide := unusedFields{a: n, c: 1}
	add := func(k int) int {
		for i := 0; i < 3; i++ {
			keep(n)
			keep(wide)
			keep(unusedFields{s: "s"})
		}
		if b != 25 {
			a += wide.c
		}
		return a << 2
	}
	n = a << 6
	use(add(b))
	a++
	use(add(b))
	return scaled(n)
}

// Two lines that are no steps may each assign n.
//
//go:noinline
func twiceUnseen(n int) {
	sink[3] = n * n
	m, err := parsed(n)
	if err != nil {
		m, n = n, m
	}
	if n < 10 {
		n = n + m
	}
	keep(err)
	switch m & 3 {
	case 0:
		m = m + n
	case 1, 2:
		n = scaled(m)
	default:
		err = check(n)
	}
}

// The inlined closure has its own record of n.
//
//go:noinline
func assignedInlined(a, n int, rate float64) (err error) {
	p := &unusedFields{b: n}
	n = scaled(a)
	rate -= float64(a)
	set := func(k int) int {
		switch p.b & 3 {
		case 0:
			n = p.b * 2
		case 1, 2:
			err = check(1)
		}
		return scaled(a)
	}
	_ = rate
	use(set(a))
	p.a += 7
	if n > 29 {
		rate = float64(p.b) * 1.1
	}
	return err
}

func steps() {
	passedAndReturned(-84, 710)
	twiceUnseen(-17)
	_ = assignedInlined(91, 0, 1)
}
