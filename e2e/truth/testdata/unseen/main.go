package main

import (
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/debug"
)

// main says when its packages are initialised, and then works once for each
// byte of input. With one processor and no collector, a sync.Pool is steady.
func main() {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1)
	os.Stdout.WriteString("done\n")
	for {
		if n, _ := os.Stdin.Read(make([]byte, 1)); n == 0 {
			return
		}
		work()
		os.Stdout.WriteString("done\n")
	}
}

var errBroken = errors.New("broken pipe")

// broken is a writer that fails after so many bytes.
type broken int

func (b *broken) Write(p []byte) (int, error) {
	n := min(len(p), int(*b))
	if *b -= broken(n); n < len(p) {
		return n, errBroken
	}
	return n, nil
}

func breaksAfter(n int) io.Writer {
	b := broken(n)
	return &b
}
