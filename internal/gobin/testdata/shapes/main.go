// Shapes holds one of each shape of code that the reader must understand. It
// compiles with every Go from 1.18.
package main

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"sync/atomic"
	"time"

	lib "example.com/shapes/lib.v2"
)

type Item struct {
	SKU   string
	Price float64
}

type Padded struct {
	A int8
	B int64
	C int16
}

type Big struct{ Words [20]int64 }

type Cart struct {
	*lib.Logger
	Items  []Item
	Counts map[string]int
	Large  map[Big]Big
	Small  map[int8]int64
	Next   *Cart
	Done   chan<- error
	Any    interface{}
	Err    error
	Hook   func(int, ...string) (bool, error)
	When   time.Time
	Anon   struct{ X, y int }
}

type Adder interface {
	Add(item Item, qty int) (int, error)
}

type Box[T any] struct{ V T }

var (
	Sink    interface{}
	Counter int64
	Answer  = 42
)

//go:noinline
func (c *Cart) Add(item Item, qty int) (total int, err error) { // add
	if qty < 0 {
		return 0, errors.New("negative") // add refuses
	}
	// no code here
	c.Items = append(c.Items, item) // add appends
	return len(c.Items) * qty, nil
}

//go:noinline
func (p Padded) Sum(_ int, k int) int64 { return int64(p.A) + p.B + int64(p.C) + int64(k) }

//go:noinline
func (*Cart) Unnamed(int, string, bool) (int, error) { return Answer, nil }

//go:noinline
func blanks(_ int8, a int, _ string, big Big, _ Big, unused Big, b uint16) (_ int, r string) {
	return a + int(big.Words[b]), "x"
}

//go:noinline
func escapes(first int, x Padded, last string) (out int) {
	Sink = &x
	Sink = &out
	local := first * 2 // escapes declares
	Sink = &local      // escapes stores
	return len(last)
}

//go:noinline
func deferred(n int) (res int, err error) {
	defer func() {
		if recover() != nil {
			res = -1
		}
	}()
	for i := 0; i < n; i++ {
		res += i
	}
	return 100 / n, nil // deferred returns
}

//go:noinline
func padded(p Padded, f float64) int64 {
	use(int(p.A)) // padded uses
	return p.B + int64(p.C) + int64(f)
}

//go:noinline
func bump(n *int) { *n++ }

//go:noinline
func addressed(n int) int {
	bump(&n)
	return n // n was bumped
}

// both is inlined, and also called through a func value.
func both(_ int, a int, _ string, b int8) (int, bool) { return a + int(b), a > 0 }

var viaValue = both

func clamp(v, hi int) int {
	if v > hi { // clamp tests
		return hi
	}
	return v
}

//go:noinline
func use(n int) { Counter += int64(n) }

//go:noinline
func clamps(a, b int) int {
	x := clamp(a, 10) // first clamp
	use(x)
	return x + clamp(b, 20) // second clamp
}

//go:noinline
func loops(items []int) int {
	sum := 0
	for i := 0; i < len(items); i++ { // for header
		if items[i] > 2 && items[i] < 9 || items[i] == 0 { // condition
			sum += items[i] // loop body
		}
		use(i)
	}
	for _, v := range items { // range header
		use(v) // range body
	}
	return sum
}

//go:noinline
func shadows(v int) int {
	use(v) // outer v
	if v > 0 {
		v := fmt.Sprint(v)
		use(len(v))
		Sink = v // inner v
	}
	later := v * 3
	use(later)
	return later
}

//go:noinline
func words(n int) (big Big) {
	big.Words[n] = 1
	return big
}

// The two can share a slot, since one is dead before the other is born.
//
//go:noinline
func sharing(n int) {
	early := words(n)
	use(int(early.Words[n])) // early is live
	late := words(n + 1)
	use(int(late.Words[n])) // early is dead
}

//go:noinline
func direct(n int) {
	func() {
		defer use(1)
		n++
	}()
	use(n)
}

//go:noinline
func closure(base int, name string) func(int) int {
	count := 0
	return func(step int) int { // opens a closure
		count += step // in the closure
		return base + count + len(name)
	}
}

//go:noinline
func copies(n int, sent bool, to chan bool) func() int {
	shared := n
	return func() int {
		to <- sent // needs the address of a copy
		shared++
		return shared
	}
}

//go:noinline
func locked(p *int64) {
	atomic.AddInt64(p, 1) // atomic add
}

//go:noinline
func spin(p *int32) {
	for atomic.LoadInt32(p) != 0 {
	}
}

//go:noinline
func First[T any](list []T, fallback T) T {
	if len(list) == 0 {
		return fallback // generic line
	}
	return list[0]
}

//go:noinline
func (b *Box[T]) Set(v T, n int) { b.V = v; use(n) }

func main() {
	n := len(os.Args)
	cart := &Cart{Logger: &lib.Logger{}, Counts: map[string]int{"a": n}, Large: map[Big]Big{{}: {}}, Small: map[int8]int64{1: 2}}
	var adder Adder = cart
	Sink = adder
	fmt.Println(Sink.(Adder).Add(Item{"A-1", 2.5}, n))
	fmt.Println(cart.Unnamed(n, "", true))
	fmt.Println(blanks(1, n, "", Big{}, Big{}, Big{}, 3))
	fmt.Println(deferred(n))
	fmt.Println(both(n, n, "", 1))
	fmt.Println(viaValue(n, n, "", 1))
	fmt.Println(Padded{1, 2, 3}.Sum(0, n), escapes(n, Padded{}, "z"), padded(Padded{1, 2, 3}, 1), clamps(n, n),
		loops([]int{1, 0, 5, 11}), shadows(n), addressed(n), closure(n, "c")(2), copies(n, n > 0, make(chan bool, 1))(), First([]int{n}, 0), First([]*Item{}, nil), cart.Enabled(lib.Info))
	sharing(n)
	send(make(chan int, 1), n)
	direct(n)
	locked(&Counter)
	spin(new(int32))
	(&Box[string]{}).Set("s", n)
	method := cart.Add
	Sink = method
	fmt.Println(Padded{}, Box[Item]{}, reflect.TypeOf(cart))
}

//go:noinline
func send(to chan int, n int) { to <- n }
