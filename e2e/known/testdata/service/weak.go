//go:build go1.24

package main

import (
	"fmt"
	"weak"
)

func showWeak(v weak.Pointer[int64]) {}

var strong *int64

func init() {
	sample(showWeak, func() (weak.Pointer[int64], string) {
		n := number()
		strong = oneOf(&n, nil)
		v := weak.Make(strong)
		if v.Value() == nil {
			return v, "nil"
		}
		return v, fmt.Sprint(*v.Value())
	})
}
