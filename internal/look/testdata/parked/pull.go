//go:build go1.23

package main

import "iter"

func init() {
	more = append(more, func() {
		next, _ := iter.Pull(func(yield func(int) bool) { yield(1) })
		next()
		kept = append(kept, next)
	})
}
