package main

import (
	"runtime"
	"strings"
)

type order struct {
	Note string
	ID   int
}

// A stranger has an order's size and shape, so it is given a dead one's memory.
type stranger struct {
	Text string
	N    int
}

var strangers []*stranger

//go:noinline
func newOrder(id int) *order { return &order{newNote(), id} }

//go:noinline
func newNote() string { return strings.Repeat("fragile ", 2) }

//go:noinline
func wait(collect bool) {
	if !collect {
		return
	}
	strangers = nil
	runtime.GC()
	for i := 0; i < 2000; i++ {
		strangers = append(strangers, &stranger{strings.Repeat("STRANGER", 2), -1})
	}
}

//go:noinline
func ship(passed *order, collect bool) {
	made := newOrder(passed.ID + 100)
	note := newNote()
	use(made.ID + int(note[3]) + len(passed.Note))
	wait(collect)
	use(0) // all are dead
}
