// Command traps has functions that tempt the optimiser: in each, the debug info
// names a value that a variable does not have, or a line that does not run.
package main

import (
	"errors"
	"os"
	"runtime"
)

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
			most = n // a new maximum
		}
		sink[n]++
	}
	return most
}

//go:noinline
func startsAsACopy(b []byte, from, to int) {
	for i := from; i < to; i++ {
		b[i] = b[i-from] + 1 // copying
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

//go:noinline
func retried(attempts int) (err error) {
again:
	for ; attempts > 0; attempts-- { // entered again
		if err = check(attempts); err != nil {
			continue again
		}
		attempts--
		goto again
	}
	return err
}

//go:noinline
func check(n int) error {
	if n%2 == 1 {
		return errors.New("odd")
	}
	return nil
}

//go:noinline
func guarded(list []int, i int) (n int) {
	defer func() {
		if cause := recover(); cause != nil {
			n = -1
		}
	}()
	return list[i]
}

//go:noinline
func priced(cents int, rate float64) float64 {
	net := float64(cents) / 100
	tax := net * rate
	use(cents)
	net += tax
	use(cents)
	return net
}

func larger[T int | string](a, b T) T {
	if a < b {
		a, b = b, a
	}
	return a
}

//go:noinline
func byType(v any) int {
	switch v := v.(type) {
	case int:
		return larger(v, 3) // shadowed
	case string:
		return len(larger(v, "m"))
	}
	return 0
}

var kept *[4]int

//go:noinline
func newCell(n int) *[4]int {
	kept = &[4]int{n}
	return kept
}

//go:noinline
func collected(n int) int {
	cell := newCell(n)
	first := cell[0]
	kept = nil
	runtime.GC()
	refill()
	use(first)
	return first
}

//go:noinline
func refill() {
	for i := 0; i < 600; i++ {
		kept = &[4]int{-1, -1, -1, -1}
	}
}

type options struct {
	a, b, c, d bool
	depth      int32
	name       string
}

// The compiler makes one store of the four.
//
//go:noinline
func mergedStores(o *options) {
	o.a = true
	o.b = true
	o.c = true
	o.d = true
	use(int(o.depth))
}

// The pointer of rest does not move if that is empty, so s cannot be worked out from it.
//
//go:noinline
func emptyRest(s string) string {
	rest := s[1:]
	use(len(s))
	use(2)
	return rest
}

func (o *options) width() int { return len(o.name) }

func (o *options) deepen(by int8, name string) {
	o.depth += int32(by)
	sink[2] = len(name)
}

// One copy of width leaves no code, and deepen is inlined in a function that the compiler makes.
//
//go:noinline
func copies(o *options, by int8) {
	defer o.deepen(by, o.name)
	n := len(o.name)
	same := o.width()
	use(n + same)
	use(o.width())
}

// The debug info gives list no place.
//
//go:noinline
func placeless(n int) {
	for i := 0; i < n; i++ {
		var list [6]int
		use(i)
		list[i] = i + 1
		total(&list)
	}
}

//go:noinline
func total(list *[6]int) { use(list[0] + list[1]) }

//go:noinline
func three() int { return 3 }

// The outer loop always ends in its first round, so the code has only the inner one.
//
//go:noinline
func onceRound(n int) int {
	n -= n
	for outer := 0; outer < 2; outer++ {
		for inner := 0; inner < three(); inner++ {
			n += n - n
		}
		if n < 17 {
			break
		}
	}
	return n
}

func ifEven(n int) int {
	if n&1 == 0 {
		n = three()
	}
	return n + 2
}

// The first copy of ifEven is nothing but a call, and the second is nothing at all.
//
//go:noinline
func halved(n int) {
	use(ifEven(n << 4))
	n = ifEven(7)
	use(n)
}

//go:noinline
func tripled(n int) int { return 3 * n }

func discarded(n int) (zero int) {
	n = tripled(n)
	return n * zero
}

// The next place that has discarded's n is the start of its next call.
//
//go:noinline
func reentered(n int) {
	for i := 0; i < three(); i++ {
		use(n)
		use(discarded(n))
	}
}

//go:noinline
func thirds(n int) (int, int) { return n / 3, n % 3 }

// One RET has the line of neither return, and the test before it may be any of three.
//
//go:noinline
func eitherReturn(a, b int) int {
	c, a := thirds(b)
	if a&1 == 0 && b >= b || c != 2 {
		if b > 18 {
			b, a = a, b
		}
		b = a << 5
	} else if b == b {
		sink[1] += b | a
		a = 0
		return a + c
	}
	return a + 6
}

// Three tests on one line have two branches.
//
//go:noinline
func lastTestProved(n int, small uint8) int {
	for i := 0; i < 3; i++ {
		n = i % 5
		use(n)
		if int(small) > 35 && n != 2 || n > 26 {
			small = small / 6
		}
	}
	return n
}

var onNewGo = func() {}

func work() {
	onNewGo()
	steps()
	misleading()
	accumulated([]int{3, -1, 4})
	neverStored(unusedFields{a: 10, c: 3, s: "w"}, 1, 0.5, 2)
	deadArgument(45)
	halfFilled(80)
	lastTestProved(1, 3)
	lastTestProved(1, 200)
	eitherReturn(1, 7)
	eitherReturn(1, 30)
	mergedStores(new(options))
	emptyRest("-q"[1:])
	copies(&options{name: "deep"}, 3)
	placeless(2)
	reentered(3)
	onceRound(1)
	halved(5)
	foldedCapture(3)
	overwrittenElement(7)
	overwrittenCaptures(4)
	replacedError(2)
	foldedSteps(`a\nb\tc`)
	sharedSum([]byte("abcdefghijk "))
	onlyAJump('*', 1)
	onlyAJump('+', 2)
	conditionalMove([]int{3, 1, 7})
	startsAsACopy(make([]byte, 8), 2, 6)
	assignedLater(&sink[0], 1)
	_ = retried(4)
	guarded([]int{5}, 0)
	guarded(nil, 1)
	priced(1999, 0.25)
	byType(1)
	byType("z")
	collected(7)
}

func main() {
	os.Stdout.WriteString("done\n")
	for {
		if n, _ := os.Stdin.Read(make([]byte, 1)); n == 0 {
			return
		}
		work()
		os.Stdout.WriteString("done\n")
	}
}
