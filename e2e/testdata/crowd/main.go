// Crowd is a service that is stuck. It answers each line of its input with a line.
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"
)

type settings struct {
	Region   string
	Password string
	Limits   map[string]*int
}

var config = &settings{Region: os.Getenv("REGION"), Password: "correct horse", Limits: map[string]*int{"a": new(int), "b": new(int)}}

type ledger struct {
	entries int
	last    string
	mu      sync.Mutex
	audit   chan string
	jobs    chan int
}

var started sync.WaitGroup

//go:noinline
func (l *ledger) post(customer, password string) {
	l.mu.Lock()
	started.Done()
	l.audit <- "posting" // holds
	l.last = customer + password
	l.mu.Unlock()
}

//go:noinline
func (l *ledger) balance() {
	started.Done()
	l.mu.Lock()
	l.entries++
	l.mu.Unlock()
}

//go:noinline
func (l *ledger) work() {
	started.Done()
	for n := range l.jobs {
		l.entries += n
	}
}

//go:noinline
func (l *ledger) serve(ctx context.Context) {
	started.Done()
	select {
	case <-ctx.Done():
	case <-make(chan int):
	}
	l.entries++
}

// spawn starts n goroutines: a half on one channel, a quarter on the lock, and a quarter in selects of their own.
func (l *ledger) spawn(n int) {
	started.Add(n)
	ctx, cancel := context.WithCancel(context.Background())
	kept = append(kept, cancel)
	pprof.Do(ctx, pprof.Labels("tenant", "\x1b[2Jacme"), func(ctx context.Context) {
		for i := 0; i < n; i++ {
			switch i % 4 {
			case 0:
				go l.balance()
			case 1:
				go l.serve(ctx)
			default:
				go l.work()
			}
		}
	})
	started.Wait()
}

var (
	kept    []func()
	longest atomic.Int64 // between two beats
	beats   atomic.Int64
)

func beat() {
	for last := time.Now(); ; beats.Add(1) {
		time.Sleep(100 * time.Microsecond)
		now := time.Now()
		longest.Store(max(longest.Load(), int64(now.Sub(last))))
		last = now
	}
}

func main() {
	l := &ledger{audit: make(chan string), jobs: make(chan int)}
	started.Add(1)
	go l.post("Ada of "+config.Region, config.Password)
	started.Wait()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var command string
		var n int
		fmt.Sscan(lines.Text(), &command, &n)
		switch command {
		case "spawn":
			l.spawn(n)
		case "beat": // with no collection, whose pauses would count as ours
			runtime.GC()
			debug.SetGCPercent(-1)
			go beat()
		case "dump":
			pprof.Lookup("goroutine").WriteTo(io.Discard, 2)
		case "stall":
			for seen := beats.Load(); beats.Load() < seen+2; {
				time.Sleep(time.Millisecond)
			}
			n = int(longest.Swap(0))
		}
		fmt.Println(n)
	}
}
