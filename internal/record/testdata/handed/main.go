// Secrets that lose their names: in a callee, in the text of a failure and in a package's variable.
package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"example.com/handed/vault"
)

var (
	ErrBadToken = errors.New("bad token")
	config      struct{ Host, Password string }
	last        string
)

type refusal struct{ Detail string }

func (r *refusal) Error() string { return r.Detail }

//go:noinline
func connect() {
	joined := "x" + config.Password
	_ = dial(config.Host, joined)
	last = joined
	fmt.Println(len(last))
}

//go:noinline
func dial(host, value string) error {
	upper := strings.ToUpper(value)
	err := send(upper, host)
	fmt.Println(host, len(value), len(upper))
	return err
}

//go:noinline
func send(data, to string) error {
	if len(data) > len(to) {
		return fmt.Errorf("%s is too long", data)
	}
	return nil
}

//go:noinline
func login(how, password string) error {
	switch how {
	case "format":
		return fmt.Errorf("%s was rejected",
			password)
	case "new":
		return errors.New("rejected " + password)
	case "literal":
		return &refusal{Detail: password}
	case "panic":
		panic("rejected " + password)
	case "plain":
		return fmt.Errorf("%d bytes are too few for %v", len(password), ErrBadToken)
	}
	return nil
}

//go:noinline
func try(how string) (err error) {
	defer func() {
		if r := recover(); r != nil {
			fmt.Println(r != nil)
		}
	}()
	if err := login(how, config.Password); err != nil {
		return fmt.Errorf("try: %w", err)
	}
	return nil
}

//go:noinline
func pay(n int) error {
	card := vault.Open(config.Password)
	note(card.Number)
	return vault.Check(n) // pay
}

//go:noinline
func note(text string) { fmt.Println(len(text)) }

//go:noinline
func limit(n int) *refusal {
	if n > 1 {
		return &refusal{"over"}
	}
	return nil
}

//go:noinline
func keep(password string) error {
	err := fmt.Errorf("rejected %s", password)
	outer := fmt.Errorf("keep: %w", err)
	other := errors.New("harmless")
	note("kept") // kept
	return errors.Join(err, outer, other)
}

//go:noinline
func number(secret string) (int, error) {
	n, err := strconv.Atoi(secret)
	if err != nil {
		return 0, err
	}
	return n, nil
}

func swallow(secret string) int {
	n, _ := strconv.Atoi(secret)
	return n
}

func convert(secret string) (int, error) { return strconv.Atoi(secret) }

//go:noinline
func converted(text string) any {
	_, err := convert(text)
	return err
}

func main() {
	config.Host, config.Password = strings.Clone(os.Args[2]), strings.Clone(os.Args[3])
	switch how := os.Args[1]; how {
	case "connect":
		connect()
	case "pay":
		fmt.Println(pay(1) != nil)
	case "keep":
		fmt.Println(keep(config.Password) != nil)
	case "number":
		n, _ := number(config.Password)
		fmt.Println(n)
	case "swallow":
		fmt.Println(swallow(config.Password))
	case "convert":
		fmt.Println(converted(config.Password) != nil)
	case "limit":
		fmt.Println(error(limit(2)))
	default:
		fmt.Println(try(how) != nil)
	}
}
