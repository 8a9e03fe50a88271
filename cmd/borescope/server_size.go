package main

import (
	"errors"
	"math"

	"github.com/dustin/go-humanize"
)

// byteSize is a flag such as 500MB or 2GiB.
type byteSize int64

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	if *b == 0 {
		return "0" // which help shows as no default
	}
	return humanize.IBytes(uint64(*b))
}

func (b *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64 {
		return errors.New("write a size such as 500MB or 2GiB")
	}
	*b = byteSize(n)
	return nil
}
