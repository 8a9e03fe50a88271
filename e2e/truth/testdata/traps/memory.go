package main

import "io"

// These have variables in memory that the code leaves behind the source, or that look like something else.

var anything any

//go:noinline
func keep(v any) { anything = v }

// The closure has a pointer to n, and never loads it.
//
//go:noinline
func foldedCapture(n int) {
	calls := 0
	defer func() {
		if recover() != nil {
			calls = n ^ n
		}
		sink[2] = calls
	}()
	use(n)
	n, calls = calls, n
}

// The store of n is dead.
//
//go:noinline
func overwrittenElement(n int) {
	list := []int{n, 4}
	list[0] = 10
	keep(list)
	list = append(list, n)
	list[len(list)-1] = 11
	keep(list)
}

// The first stores of list's length and of n are dead, and others of as many bytes are made in their place.
//
//go:noinline
func overwrittenCaptures(n int) {
	var list []int
	change := func(by int) {
		list = []int{by, 4}
		list = list[:1]
		use(len(list))
		n += n
		pair := [4]int{by, by, by, by}
		n = 0
		use(pair[by&3])
	}
	keep(change)
	change(5)
	use(n)
}

//go:noinline
func read(n int) error {
	if n > 0 {
		return nil
	}
	return io.EOF
}

// Three branches compare err, and their ways join within the comparison.
//
//go:noinline
func replacedError(n int) (err error) {
	for ; err == nil; n-- {
		err = read(n)
	}
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	keep(n)
	return err
}

// DWARF gives a result of one word no place where a defer keeps it in the frame.
//
//go:noinline
func accumulated(list []int) (sum int) {
	defer func() { sum *= 2 }()
	for _, n := range list {
		if n < 0 {
			continue
		}
		sum += n
	}
	use(sum)
	return sum
}

type unusedFields struct {
	a, b, c, d int
	s          string
}

// The unused argument is never stored in its home, and the others move to the heap in the same breath.
//
//go:noinline
func neverStored(unused unusedFields, n int, rate float64, last int) {
	keep(func() { n, rate, last = last, 0, n })
	use(n)
}

// The argument is never used, and its name is on a later value, which is loaded through a pointer made at the entry.
//
//go:noinline
func deadArgument(n int) (kept int) {
	use(kept)
	n |= kept
	half := kept & 2
	n = half * 4
	if check(half) == nil {
		keep(func() int { kept++; return n })
	}
	return n ^ kept
}

// The literal is cleared and filled in, but for a, which the next line sets.
//
//go:noinline
func halfFilled(n int) {
	local := unusedFields{a: n, s: "w"}
	local.a = 2
	fill(&local)
	p := filled
	*p = unusedFields{a: n, b: 1}
	p.a = 2
	fill(p)
}

var filled = new(unusedFields)

//go:noinline
func fill(p *unusedFields) { p.d++ }
