// Values whose headers the test tears. It knows them by the mark before them.
package main

import "strings"

const mark = 0x7465617274656172

type marked[T any] struct {
	Mark uint64
	Torn T
	Kept string
}

type all struct {
	Text   marked[string]
	Bytes  marked[[]byte]
	List   marked[[]int]
	Held   marked[any]
	Array  [2]marked[string]
	Table  map[int]marked[string]
	Behind []*marked[string]
}

func markOf[T any](v T) marked[T] { return marked[T]{mark, v, "kept"} }

var sink any

//go:noinline
func look(static *all, dynamic any) { sink = []any{static, dynamic} }

func newAll() *all {
	text := strings.Repeat("ab", 8)[:4]
	behind := markOf(text)
	return &all{
		markOf(text), markOf([]byte(text + text)[:4]), markOf([]int{1, 2, 3, 4}[:2]), markOf[any]([2]int{1, 2}),
		[2]marked[string]{markOf(text), markOf(text)}, map[int]marked[string]{1: markOf(text)}, []*marked[string]{&behind},
	}
}

// tire has more to scan than a hit has steps for.
//
//go:noinline
func tire(first *marked[string], rest []any) []any {
	sink = first
	return rest
}

func main() {
	look(newAll(), newAll())

	rest := make([]any, 500)
	for i := range rest {
		rest[i] = new(struct{ A, B, C, D [2]*int })
	}
	tire(newAll().Behind[0], rest)
}
