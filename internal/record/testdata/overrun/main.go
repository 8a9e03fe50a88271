// Headers as a writer leaves them between its stores, with the old pointer and the new length,
// beside whole ones that reach the very end of each kind of memory.
package main

import (
	"bytes"
	"log/slog"
	"strings"
	"syscall"
	"unsafe"
)

type torn struct {
	Text, Inner, Tiny, Large string
	Bytes, Variable, OverCap []byte
	List                     []int64
	Texts                    []string
	Table                    map[int]string
}

type whole struct {
	Text, Tail, Tiny, Large, Literal string
	Variable, Mapped                 []byte
	List                             []int64
	Pointers                         []*int
	Empty                            []struct{}
	Many                             []string
	Wide                             [90]string // more than a batch of checks, in one scan
}

type both struct {
	Torn  torn
	Whole whole
}

type logged struct{ TornText, TornGroup, Text, Group slog.Value }

// recount overwrites the length that a value keeps apart from its pointer.
func recount(v slog.Value, length int) slog.Value {
	*(*int)(unsafe.Pointer(&v)) = length
	return v
}

func newLogged() *logged {
	group := func() slog.Value { return slog.GroupValue(onHeap([]slog.Attr{slog.Int("a", 1), slog.Int("b", 2)})...) }
	return &logged{recount(slog.StringValue(text(32)), 64), recount(group(), 3), slog.StringValue(text(32)), group()}
}

//go:noinline
func log(static *logged, dynamic any) { sink = []any{static, dynamic} }

// caller has its variables read from a dump.
//
//go:noinline
func caller(torn *torn, whole *whole, logged *logged) {
	log(logged, newLogged())
	sink = []any{torn, whole, logged}
}

var (
	variable  = [8]byte{'v', 'a', 'r', 'i', 'a', 'b', 'l', 'e'}
	neighbour []string
	sink      any
)

// lengthen overwrites a header's length, and a slice's capacity with it.
func lengthen[T any](value T, length int) T {
	words := unsafe.Slice((*int)(unsafe.Pointer(&value)), unsafe.Sizeof(value)/8)
	for i := 1; i < len(words); i++ {
		words[i] = length
	}
	return value
}

// text returns one that fills its slot, if n is a size class, with secrets in the slots around it.
func text(n int) string {
	neighbour = append(neighbour, strings.Repeat("Z", n), strings.Repeat("a", n), strings.Repeat("Z", n))
	return neighbour[len(neighbour)-2]
}

func onHeap[T any](s []T) []T {
	sink = s
	return s
}

func newBoth() *both {
	mapped, err := syscall.Mmap(-1, 0, 4096, syscall.PROT_READ, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		panic(err)
	}
	b := &both{
		torn{
			Text: lengthen(text(32), 33), Inner: lengthen(text(48)[40:], 9), Tiny: lengthen(text(3), 17),
			Large: lengthen(text(40960), 40961), Bytes: lengthen(onHeap(bytes.Repeat([]byte("a"), 32)), 64),
			Variable: lengthen(variable[:], 9), OverCap: onHeap(make([]byte, 4, 32))[:4:4],
			List: lengthen(onHeap(make([]int64, 4)), 5), Texts: []string{lengthen(text(32), 64)},
			Table: map[int]string{1: lengthen(text(32), 64)},
		},
		whole{
			Text: text(32), Tail: text(48)[47:], Tiny: text(3), Large: text(40001), Literal: "literal",
			Variable: variable[:], Mapped: mapped, List: make([]int64, 4), Pointers: make([]*int, 79),
			Empty: make([]struct{}, 1<<20),
		},
	}
	(*[3]int)(unsafe.Pointer(&b.Torn.OverCap))[1] = 5
	for n := range [90]int{} {
		b.Whole.Many = append(b.Whole.Many, text(n+1))
		b.Whole.Wide[n] = text(n + 1)
	}
	return b
}

type looker interface {
	Look(static *both, dynamic any, onStack []byte)
}

type eye struct{ seen int }

//go:noinline
func (e *eye) Look(static *both, dynamic any, onStack []byte) {
	e.seen += len(onStack)
	sink = []any{static, dynamic}
}

var anyone looker = new(eye) // so that a stripped build has the method's types

func main() {
	var local [64]byte
	new(eye).Look(newBoth(), newBoth(), local[:])
	alone := newBoth().Torn // so that a dump has room for what it leads to
	caller(&alone, &whole{Text: text(32), Tail: text(48)[47:], Tiny: text(3), Large: text(40001), List: make([]int64, 4)}, newLogged())
	if sink == nil {
		anyone.Look(nil, nil, nil)
	}
}
