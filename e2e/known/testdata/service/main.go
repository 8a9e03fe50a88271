// Service makes seeded random values of known types, and prints what their own
// libraries say of them. With the tag libraries, and old.mod or new.mod, it has
// those of other modules too.
//
// Each line of input is a command, a seed and a count. Each line of output is JSON.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"runtime"
	"sort"
	"strings"
)

var (
	random   *rand.Rand
	output   = json.NewEncoder(os.Stdout)
	commands = map[string][]func(round int){}
)

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println("done") {
		var command string
		var seed int64
		var rounds int
		_, err := fmt.Sscan(lines.Text(), &command, &seed, &rounds)
		check(err)
		random = rand.New(rand.NewSource(seed))
		for round := 0; round < rounds; round++ {
			for _, run := range commands[command] {
				run(round)
			}
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// sample passes each value to show, as its own type, and then to boxed. It prints the text that is wanted for it.
func sample[T any](show func(T), make func() (v T, want string)) {
	commands["values"] = append(commands["values"], func(int) {
		v, want := make()
		show(v)
		boxed(v)
		check(output.Encode(want))
	})
}

// printed is sample for a type that prints itself.
func printed[T fmt.Stringer](show func(T), make func() T) {
	sample(show, func() (T, string) {
		v := make()
		return v, v.String()
	})
}

//go:noinline
func boxed(v any) { runtime.KeepAlive(v) }

// report prints what Go makes of some conditions. A test reads their text from the source.
func report(results ...bool) {
	pc, _, _, _ := runtime.Caller(1)
	check(output.Encode(map[string]any{"Function": runtime.FuncForPC(pc).Name(), "Results": results}))
}

func oneOf[T any](choices ...T) T { return choices[random.Intn(len(choices))] }

func word() string { return oneOf("", "acme", "ACME", "globex", "née", "a b", `"q"`, "50%") }

func number() int64 { return random.Int63()>>random.Intn(64) - random.Int63()>>random.Intn(64) }

func someBytes(n int) []byte {
	b := make([]byte, n)
	random.Read(b)
	return b
}

func several[T any](most int, make func() T) (list []T) {
	for n := random.Intn(most + 1); n > 0; n-- {
		list = append(list, make())
	}
	return list
}

// braced is how a test writes a composite: its parts in order.
func braced(parts ...string) string { return "{" + strings.Join(parts, " ") + "}" }

func quoted(texts []string) string {
	var parts []string
	for _, text := range texts {
		parts = append(parts, fmt.Sprintf("%q", text))
	}
	return braced(parts...)
}

func multimap(m map[string][]string) string {
	var keys, parts []string
	for key := range m {
		keys = append(keys, key)
	}
	sort.Strings(keys)
	for _, key := range keys {
		parts = append(parts, fmt.Sprintf("%q:%s", key, quoted(m[key])))
	}
	return braced(parts...)
}
