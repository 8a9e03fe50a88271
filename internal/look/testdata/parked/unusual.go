package main

import (
	"runtime"
	"time"
)

//go:noinline
func recurse(n int) int {
	if n == 0 {
		<-never
		return n
	}
	return recurse(n-1) + n
}

//go:noinline
func roomy(n int) byte {
	var buffer [60_000]byte
	buffer[n] = 1
	if n > 0 {
		return roomy(n-1) + buffer[n+1]
	}
	<-never
	return buffer[n]
}

func inner()  { <-never }
func middle() { inner() }

//go:noinline
func generic[T any](v T) T {
	middle()
	return v
}

type waiter struct{ n int }

//go:noinline
func (w waiter) wait() { <-never }

//go:noinline
func fault(p *int) int { return *p } // has no frame of its own on arm64

type garbage struct{ next *garbage }

func unusual() {
	go recurse(300)
	go roomy(5)
	go generic("text")
	go interface{ wait() }(&waiter{1}).wait()
	go func() {
		defer func() { <-never }()
		println(fault(nil))
	}()
	go func() {
		defer middle()
		panic("stuck")
	}()
	go func() {
		defer middle()
		runtime.Goexit()
	}()
	go func() {
		runtime.LockOSThread()
		<-never
	}()
	time.AfterFunc(0, func() { <-never })

	finalizing := make(chan bool, 1)
	runtime.SetFinalizer(new(garbage), func(*garbage) {
		finalizing <- true
		<-never
	})
	for len(finalizing) == 0 {
		runtime.GC()
	}
}
