package main

import (
	"fmt"
	"strings"
)

type cell struct {
	Row, Column int8
	Live        bool
}

type board struct {
	Before, After [][]cell
	Title         string
}

type row struct {
	ID   int
	Name string
}

//go:noinline
func boards(b *board, name string) *board {
	use(b, name)
	return b
}

//go:noinline
func repeated(texts [][]string, raw [][][]byte, nothing [][][100]struct{}) { use(texts, raw, nothing) }

//go:noinline
func hugeStrings(a, b []string) { use(a, b) }

//go:noinline
func hugeRows(a, b []*row) { use(a, b) }

//go:noinline
func hugeNumbers(a, b, c []int) { use(a, b, c) }

//go:noinline
func hugeHeld(a, b any) { use(a, b) }

//go:noinline
func hugeMaps(a map[string]string, b any) { use(a, b) }

//go:noinline
func hugeTexts(a, b string, c []byte) { use(a, b, c) }

func listOf[T any](n int, element func(i int) T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = element(i)
	}
	return list
}

// square holds one value ten thousand times, in a few kilobytes.
func square[T any](v T) [][]T {
	line := listOf(100, func(int) T { return v })
	return listOf(100, func(int) []T { return line })
}

func init() {
	scenes["boards"] = func() {
		grid := func() [][]cell {
			return listOf(100, func(r int) []cell {
				return listOf(100, func(c int) cell { return cell{int8(r), int8(c), true} })
			})
		}
		boards(&board{grid(), grid(), "life"}, "glider")
	}
	scenes["repeated"] = func() {
		repeated(square(strings.Repeat("<\x01", 128)), square([]byte(strings.Repeat("\xff", 256))), square([100]struct{}{}))
	}
	scenes["huge"] = func() {
		const n = 20000
		names := func() []string { return listOf(n, func(i int) string { return fmt.Sprint("n", i) }) }
		rows := func() []*row { return listOf(n, func(i int) *row { return &row{i, fmt.Sprint("n", i)} }) }
		numbers := func() []int { return listOf(n, func(i int) int { return i }) }
		table := func() map[string]string {
			m := map[string]string{}
			for _, name := range names() {
				m[name] = strings.ToUpper(name)
			}
			return m
		}
		text := func() string { return strings.Join(names(), "é ") }
		hugeStrings(names(), names())
		hugeRows(rows(), rows())
		hugeNumbers(numbers(), numbers(), numbers())
		hugeHeld(names(), rows())
		hugeMaps(table(), table())
		hugeTexts(text(), text(), []byte(text()))
	}
}
