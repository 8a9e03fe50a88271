package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

type Order struct {
	Country  string
	Tags     map[string]int
	Password string
}

var errRare = errors.New("rare")

var sink int

var home Order // it starts as zeros, so the file has no bytes for it

func init() {
	commands["ship"] = func(n int) { _ = serve(n) }
	commands["parse"] = func(n int) { _, _ = parse(strings.Repeat("x", n)) }
	commands["check"] = func(n int) { _, _ = check("item"+strconv.Itoa(n), n) }
	commands["home"] = func(int) {
		home.Country = strings.ToUpper("uk")
		_ = refuse(&home)
	}
	commands["seat"] = func(n int) { _, _ = seat(n) }
	commands["join"] = func(int) { _ = join() }
	commands["hand"] = func(n int) { _ = hand(n) }
	commands["flood"] = func(n int) {
		for i := 0; i < n; i++ {
			_ = next(io.EOF)
		}
		_ = next(errRare)
	}
}

//go:noinline
func serve(grams int) error {
	order := &Order{Country: strings.ToUpper("uk"), Tags: map[string]int{"gift": grams}, Password: "hunter2"}
	apiKey := strings.Repeat("k", 12)
	keep(order)
	err := ship(order, grams*2) // serve
	sink += len(order.Country) + grams + len(apiKey)
	keep(order, apiKey)
	return err
}

//go:noinline
func keep(values ...any) { kept = values }

var kept []any

//go:noinline
func ship(to *Order, grams int) error {
	limit := len(to.Country) * 100
	if grams > limit { // ship checks
		return fmt.Errorf("too heavy by %d", grams-limit) // ship
	}
	return nil
}

//go:noinline
func refuse(to *Order) error {
	defer keep(to)
	return errors.New("no carrier to " + to.Country)
}

//go:noinline
func parse(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("parse %q: %w", text, err) // parse
	}
	return n, nil
}

//go:noinline
func check(name string, qty int) (int, error) {
	if qty > 100 {
		return 0, fmt.Errorf("too many of %s", name) // check
	}
	if qty < 0 {
		panic("negative")
	}
	return qty, nil
}

//go:noinline
func join() error { return errors.Join(errRare, io.EOF) }

var guests = map[int]string{1: "ann"}

// guest is inlined, and its failing return has no code of its own.
func guest(id int) (string, error) {
	name, ok := guests[id]
	if !ok {
		return "", errRare
	}
	return name, nil
}

//go:noinline
func seat(number int) (string, error) {
	name, err := guest(number + 1)
	if err != nil {
		return "", fmt.Errorf("seat %d: %w", number, err)
	}
	return name, nil
}

//go:noinline
func hand(n int) error { return next(errRare) }

//go:noinline
func next(from error) error {
	if from != nil {
		sink++
		return from
	}
	return nil
}
