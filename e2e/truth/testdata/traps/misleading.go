package main

import "math/bits"

// In these, a line number, a name or a store of the code suggests something that the source does not do.

var seen []*int

// Since n is on the heap, the outcome of each condition is put in a variable, and that is tested.
//
//go:noinline
func retested(n int, m uint8) uint8 {
	seen = append(seen[:0], &n)
	if scaled(n) > 20 && n != 39 {
		m = m + m
	}
	if scaled(n) < 16 || n&1 == 0 {
		m -= 3
	}
	return m
}

//go:noinline
func listed(n int) []int { return []int{n, 2, n - 5} }

// With -race, the slot that had b goes to the element, and the debug info still calls it b.
//
//go:noinline
func slotReused(a, b int) float64 {
	sink[7] = 3
	for i := 0; i < scaled(0); i++ {
		for _, element := range listed(b) {
			b = i + 5
			element, a = a, element
			use(element)
		}
	}
	return float64(b) * float64(b)
}

//go:noinline
func spelt(n int) string { return "leftover"[n&3:] }

// With -race, a register has one value of b or another where the paths meet, and neither is the right one.
//
//go:noinline
func leftOver(a, b int, list []int) (zero int) {
	if b&1 == 0 {
		if a&1 == 0 {
			list = []int{a, 4}
		}
		text := spelt(zero)
		if list[0] > 40 {
			b -= a
		}
		keep(text)
	}
	return scaled(b)
}

// The first branch of the inlined closure has the line of the other if, so nothing shows that its outcome is tested again.
//
//go:noinline
func retestedInlined(a, b int, rate float64) {
	if rate > 2.5 {
		b -= 10
	}
	a = scaled(b / 5)
	bump := func(n int) int {
		if b > 43 && check(n) != nil || rate > 2.5 && rate > 2.5 {
			n++
		}
		rate += rate
		use(n)
		return n
	}
	a += b
	use(bump(b))
	use(bump(b))
	use(a)
}

// Either literal could be the one that is allocated, and its last element is never stored.
//
//go:noinline
func halfOfLiteral(a, b int) {
	list := []int{a, 4}[len([]int{a, 4})/2:]
	_ = b
	list[0] = b / 6
	keep(list)
}

// The move that ends the first if has the line of the second, whose test no small number passes.
//
//go:noinline
func swappedRarely(a, b int) int {
	if b < 31 {
		a -= 3
	}
	if priced(a, 0.125) > 2.5 {
		was := a
		a = b
		b = was
	}
	use(b)
	return a - a
}

type counts struct{ a, b int }

//go:noinline
func sum(c *counts) int { return c.a + c.b }

// The object is in the frame, and nothing says where it ends, so a store to it looks like a spill.
//
//go:noinline
func storedInFrame(n int) {
	c := &counts{b: n}
	c.b += n + 3
	use(sum(c))
	c.a = n * 5
	c.b = n * 7
	n++
	c.a += n
	use(sum(c))
}

// Both variables are in one allocation, and one store clears the two.
//
//go:noinline
func clearedTogether(a, b int) {
	b = scaled(b)
	reset := func() {
		a = 0
		b = a & 3
		sink[1] += a - 10
	}
	keep(reset)
	b = 10
	reset()
}

func digits(n int) int { return bits.Len(uint(n))/3 - n }

// Only the sum has the variable's name, and all that it is made of is from the line before.
//
//go:noinline
func namedLater(n, more int) {
	count := digits(n + 6)
	count += more
	use(count)
}

// One store clears both, though the first of b's assignments is another value.
//
//go:noinline
func clearedPastDeadStore(a, b int) {
	use(a + b)
	a = 0
	b += 9
	b = a >> 6
	keep(func() { a, b = b, a })
}

//go:noinline
func mustBeOdd(n int) {
	if n&1 == 0 {
		panic(n)
	}
}

// The division, with its test for -1, is put off until after a call that panics.
//
//go:noinline
func dividedLate(n int) {
	defer func() { _ = recover() }()
	quotient := n / (n | 1)
	mustBeOdd(n)
	use(quotient)
}

// The first store is dropped, so the pointer leads to what n was before it.
//
//go:noinline
func pointsAtStale(n int) {
	defer func() { use(n) }()
	n %= 6
	p := &n
	_ = p
	*p = 1
}

//go:noinline
func (c *counts) add(n int) { c.a += n }

//go:noinline
func bump(n *int) { *n += 11 }

// Neither line that calls a literal names what it changes.
//
//go:noinline
func calledAtOnce(n int) {
	c := counts{n, 2}
	n++
	func() {
		bump(&n)
	}()
	use(n)
	func() {
		c.add(5)
	}()
	use(c.a)
}

// The stores through the pointer are dropped: one is overwritten, and the other never read.
//
//go:noinline
func storedThrough(n int) {
	bump(&n)
	p := &n
	*p += digits(n)
	_ = p
	n -= 6
	use(n)
	m := 4
	q := &m
	*q = digits(n)
	use(3)
	_, _ = m, q
}

// The inner if becomes an addition, and the RET after it has its line.
//
//go:noinline
func addedTruth(a, b int) int {
	if a > 25 {
		use(a)
	} else if spelt(b) < "m" {
		if b&1 == 0 {
			a++
		}
		return a | b
	}
	return a
}

// With a constant argument, the literal leaves no code.
func onlyIfLarge(n int) int {
	func() {
		if n > 7 {
			sink[4] = n
		}
	}()
	return n
}

func lesser(a int, _ string, odd int) (b int) {
	if odd&1 == 0 {
		a, b = b, a
	}
	return min(a, b)
}

// The store of the result could as well be the concatenation's, which comes before the inlined call.
//
//go:noinline
func storedAfterInlined(n int) {
	keep(func() { n++ })
	n = lesser(n%2, spelt(n)+"s", n%5)
	use(n)
}

func plusOdd(a int, _ string, odd int) int {
	if odd&1 == 0 {
		a++
	}
	return a
}

// The same, with no conditional move to show that a test is gone.
//
//go:noinline
func storedAfterSum(n int) {
	keep(func() { n++ })
	n = plusOdd(n%2, spelt(n)+"s", n%5)
	use(n)
}

func greater[T int | float64](a, b T) T {
	if a > b {
		return a
	}
	return b
}

// The call leaves no code, so the counter has n's name too.
//
//go:noinline
func copiedByCall(n int) {
	n -= n
	for i := 0; i < scaled(0); i++ {
		n = greater(i,
			i)
		sink[1] = 5 + n
	}
	use(2)
}

// Without source, only the lines that have no store hint that one is dropped.
//
//go:noinline
func overwritten(c *counts, n int) {
	c.a = 0
	c.b = n
	c.a += n
}

func misleading() {
	overwritten(&counts{66, 1}, 4)
	copiedByCall(8)
	storedAfterSum(12)
	storedAfterInlined(12)
	use(onlyIfLarge(6))
	use(onlyIfLarge(scaled(2)))
	for b := 0; b < 4; b++ {
		addedTruth(b*10, b)
	}
	storedThrough(51)
	calledAtOnce(9)
	pointsAtStale(22)
	namedLater(100, 1)
	clearedPastDeadStore(3, 4)
	dividedLate(4)
	dividedLate(5)
	storedInFrame(4)
	clearedTogether(5, 1)
	swappedRarely(367, 2)
	swappedRarely(-4, 40)
	for b := 42; b < 48; b++ {
		retestedInlined(1, b, 1)
	}
	halfOfLiteral(7, 60)
	leftOver(-2, 6, []int{50})
	leftOver(3, 6, []int{50})
	slotReused(11, 2970)
	for _, n := range []int{-4, 1, 39, 40, 41} {
		retested(n, 20)
	}
}
