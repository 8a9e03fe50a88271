package main

import (
	"fmt"
	"strings"
)

type (
	sealedSecret string
	settings     struct{ Host, Token string }
)

//go:noinline
func show(texts ...string) { use(len(texts[len(texts)-1])) }

//go:noinline
func header(name string) string { return strings.Repeat("hunter2", len(name)/8) }

//go:noinline
func login(user, password string, s sealedSecret, cfg *settings) {
	x := password
	part := x[1:]
	joined := "as " + cfg.Token
	raw := []byte(strings.TrimSpace(part))
	printed := fmt.Sprint(user, x)
	later := "none"
	if user != "" {
		later = string(s)
	}
	k := header("X-Api-Key")
	again := k
	name, host := user, cfg.Host
	show(x, part, joined, string(raw), printed, later, again, name, host) // logged in
}

//go:noinline
func setHeader(name, value, dsn string) {
	use(1)
	show(name, value, dsn) // set
}

func secrets() {
	login("ann", "hunter2", "hunter2", &settings{"db1", "hunter2"})
	setHeader("X-Api-Key", "hunter2", "postgres://ann:hunter2@db1/shop")
	setHeader("Accept", "json", "")
}
