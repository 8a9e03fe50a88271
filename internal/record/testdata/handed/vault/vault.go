// Package vault is one that an agent forbids.
package vault

import "errors"

type Card struct{ Number string }

//go:noinline
func Open(number string) *Card { return &Card{number} }

//go:noinline
func Check(n int) error {
	if n > 0 {
		return errors.New("declined")
	}
	return nil
}
