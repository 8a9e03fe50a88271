package main

import (
	"context"
	"os"
	"runtime/pprof"
	"syscall"
	"time"
)

type config struct {
	Region   string
	Retries  int
	Password string
}

type job struct {
	ID       int
	Customer string
}

var (
	settings = &config{Region: "eu", Retries: 3, Password: "correct horse"}
	queue    = make(chan job, 8)
	prices   = map[string]int{"tea": 250, "jam": 410}

	never = make(chan struct{})
	kept  []any
)

type pool struct {
	name string
	jobs chan job
	quit chan struct{}
}

func (p *pool) work() {
	for {
		select {
		case j := <-p.jobs:
			println(p.name, j.ID)
		case <-p.quit:
			return
		}
	}
}

//go:noinline
func deliver(j *job, attempt int, token string, out chan int) {
	note := "attempt for " + j.Customer
	out <- j.ID
	println(j.ID, attempt, note, token)
}

//go:noinline
func relay(text, to string) {
	<-never
	println(text, to)
}

var first, second, third, fourth = make(chan int), make(chan int), make(chan int), make(chan int)

// choose keeps none of its channels.
//
//go:noinline
func choose(a, b, none, c, d chan int) {
	select {
	case <-a:
	case b <- 1:
	case <-none:
	case n := <-c:
		println(n)
	case d <- 2:
	}
}

//go:noinline
func watch(ctx context.Context) {
	<-ctx.Done()
	println(ctx.Err())
}

func tenant(name string) {
	pprof.Do(context.Background(), pprof.Labels("tenant", name, "password", "correct horse"), func(context.Context) { <-never })
}

func plain() {
	go func() { relay(settings.Password, settings.Region) }()
	queue <- job{1, "ann"}
	queue <- job{2, "bob"}
	kept = append(kept, settings, prices)

	p := &pool{"resize", make(chan job), make(chan struct{})}
	for i := 0; i < 4; i++ {
		go p.work()
	}
	go deliver(&job{7, "eve"}, len(os.Args)+2, "correct horse", make(chan int))
	ctx, cancel := context.WithCancel(context.Background())
	kept = append(kept, cancel)
	go watch(ctx)
	go choose(first, second, nil, third, fourth)
	for _, name := range []string{"acme", "acme", "initech"} {
		go tenant(name)
	}
	go time.Sleep(time.Hour)
	go func() { <-(chan int)(nil) }()
	go func() { select {} }()

	r, w, _ := os.Pipe()
	kept = append(kept, w)
	go r.Read(make([]byte, 1))
	var raw [2]int
	syscall.Pipe(raw[:])
	go syscall.Read(raw[0], make([]byte, 1))
}
