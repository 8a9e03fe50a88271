package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"
)

type (
	textError  string
	ownWrapper struct{ err error }
	gauges     struct {
		N       atomic.Int32
		On, Off atomic.Bool
		At      atomic.Pointer[point]
		Any     atomic.Value
		Pair    any
	}
	table[K comparable, V any] struct {
		size int
		rows map[K]V
		last [2]V
	}
)

func (e textError) Error() string  { return string(e) }
func (e ownWrapper) Error() string { return "own" }

//go:noinline
func (e ownWrapper) Unwrap() error { return e.err }

//go:noinline
func classify(err, target error) error { use(err, target); return err }

//go:noinline
func measure(g *gauges) { use(g) }

//go:noinline
func (t *table[K, V]) put(k K, v V, more []V) V {
	use(t, k, v, more)
	return v
}

//go:noinline
func copier(secretKey [4]int, one [3]int, n int) func() int {
	return func() int {
		use()
		use() // copies are yet to be read
		return one[1] + secretKey[2] + n
	}
}

//go:noinline
func chooser[T any](kept T) func(T) T {
	return func(given T) T {
		use()
		use(given) // in a generic closure
		return kept
	}
}

//go:noinline
func validate(n int) *custom {
	if n < 0 {
		return &custom{n}
	}
	return nil
}

//go:noinline
func reduce(a, b int) int {
	for {
		a -= b
		if a < b {
			return a
		}
	}
}

func init() {
	// Each pair prints what errors.Is says of it.
	scenes["chains"] = func() {
		_, missing := os.Open("/no/such/file")
		wrap := func(err error) error { return fmt.Errorf("a: %w", err) }
		all := []error{
			nil, io.EOF, wrap(wrap(io.EOF)), missing, wrap(missing), fs.ErrNotExist, fs.ErrExist, syscall.ENOENT, syscall.EEXIST,
			context.DeadlineExceeded, &custom{1}, textError("a"), wrap(textError(os.Args[0][:0] + "a")), textError("b"), &fs.PathError{},
		}
		for _, err := range all {
			for _, target := range all {
				classify(err, target)
				expect("%t", errors.Is(err, target))
			}
		}
	}
	scenes["texts"] = func() {
		for _, err := range []error{fmt.Errorf("read: %w", io.EOF), io.EOF, io.ErrClosedPipe, nil, ownWrapper{io.EOF}, errors.Join(io.EOF)} {
			classify(err, io.EOF)
		}
	}
	scenes["unwrap"] = func() { use(errors.Unwrap(ownWrapper{&fs.PathError{Op: "open"}})) }
	scenes["gauges"] = func() {
		g := &gauges{Pair: box[int]{8}}
		g.N.Store(-4)
		g.On.Store(true)
		g.At.Store(&point{1, 2})
		g.Any.Store("v")
		measure(g)
	}
	scenes["tables"] = func() {
		p, n := &point{1, 2}, &node{N: 3}
		(&table[string, *point]{rows: map[string]*point{"k": p}, last: [2]*point{1: p}}).put("k", p, []*point{p})
		(&table[string, *node]{rows: map[string]*node{"k": n}, last: [2]*node{1: n}}).put("k", n, []*node{n})
	}
	scenes["chooser"] = func() { chooser(&point{1, 2})(&point{3, 4}) }
	scenes["validate"] = func() { use(validate(1), validate(-2)) }
	scenes["copies"] = func() {
		copier([4]int{1, 2, 3, 4}, [3]int{5, 6, 7}, 8)()
		use(reduce(len(os.Args)+9, 3)) // calls reduce
	}
}
