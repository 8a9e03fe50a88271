package main

import (
	"bytes"
	"runtime"
	"sync"
	"time"
)

type account struct {
	owner   string
	balance int
	mu      sync.Mutex
	audit   chan int
}

//go:noinline
func (a *account) withdraw(amount int) {
	a.mu.Lock()
	a.balance -= amount
	a.audit <- amount // holds a.mu
	a.mu.Unlock()
}

//go:noinline
func (a *account) read() (string, int) {
	a.mu.Lock()
	balance := a.balance
	a.mu.Unlock()
	return a.owner, balance
}

// idle has had the lock and given it up.
//
//go:noinline
func (a *account) idle(wake chan int) {
	for {
		a.mu.Lock()
		a.balance++
		a.mu.Unlock()
		<-wake
	}
}

var registry struct {
	entries int
	guard   sync.RWMutex
}

//go:noinline
func browse() {
	registry.guard.RLock()
	defer registry.guard.RUnlock()
	<-never // holds registry.guard
}

//go:noinline
func register() {
	registry.guard.Lock()
	registry.entries++
	registry.guard.Unlock()
}

type shard struct {
	hits int
	sync.Mutex
}

var cache = &struct{ shards []shard }{make([]shard, 200)}

//go:noinline
func hitShard(i int) { cache.shards[i].Lock() }

var byTenant = map[string]*sync.Mutex{"acme": {}}

//go:noinline
func enter(tenant string) { byTenant[tenant].Lock() }

var left, right sync.Mutex

//go:noinline
func cross(first, second *sync.Mutex, both *sync.WaitGroup) {
	first.Lock()
	defer first.Unlock()
	both.Done()
	both.Wait()
	second.Lock() // holds first
	second.Unlock()
}

type ledger struct {
	mu      sync.Mutex
	entries int
}

//go:noinline
func (book *ledger) add() {
	book.mu.Lock()
	defer book.mu.Unlock()
	book.entries = book.count() + 1 // holds book.mu
}

//go:noinline
func (book *ledger) count() int {
	book.mu.Lock()
	defer book.mu.Unlock()
	return book.entries
}

// settle holds a lock of its own, and waits on another of the same name.
//
//go:noinline
func (a *account) settle(book *ledger) {
	a.mu.Lock()
	a.balance = book.count()
	a.mu.Unlock()
}

type vault struct{ door, lid sync.Mutex }

//go:noinline
func (v *vault) enter(stay chan int) {
	v.door.Lock()
	<-stay // holds v.door
	v.door.Unlock()
}

//go:noinline
func (v *vault) peek(linger chan int) {
	v.lid.Lock()
	<-linger // holds v.lid
	v.lid.Unlock()
}

var (
	batch sync.WaitGroup
	ready = sync.NewCond(new(sync.Mutex))
)

// await returns once the dump has some text.
func await(text string) {
	for dump := make([]byte, 1<<20); !bytes.Contains(dump[:runtime.Stack(dump, true)], []byte(text)); {
		time.Sleep(time.Millisecond)
	}
}

func locks() {
	a := &account{owner: "ann", balance: 100, audit: make(chan int)}
	go a.idle(make(chan int))
	await("[chan receive]:\nmain.(*account).idle")
	go a.withdraw(30)
	await("[chan send]:\nmain.(*account).withdraw")
	for i := 0; i < 3; i++ {
		go a.read()
	}

	go browse()
	await("[chan receive]:\nmain.browse")
	go register()
	go register()
	for registry.guard.TryRLock() {
		registry.guard.RUnlock()
		runtime.Gosched()
	}
	go browse()

	hitShard(150)
	go hitShard(150)

	enter("acme")
	go enter("acme")

	both := new(sync.WaitGroup)
	both.Add(2)
	go cross(&left, &right, both)
	go cross(&right, &left, both)

	book := new(ledger)
	go book.add()
	await("main.(*ledger).count")
	go book.count()
	go new(account).settle(book)

	v, closing := new(vault), make(chan int)
	for i := 0; i < 2; i++ {
		go v.enter(closing)
		go v.peek(closing)
	}

	batch.Add(1)
	for i := 0; i < 2; i++ {
		go batch.Wait()
		go func() {
			ready.L.Lock()
			ready.Wait()
		}()
	}
}
