package api

import (
	"net/http"
	"sync"

	"github.com/borescope/borescope/server/internal/problem"
)

// A caller chooses how slowly to send a request or read its answer, and the server holds the bytes meanwhile.
// Those count against one budget. An answer's size is known only once it is made, so few are made at once.
const (
	maxInTransit = 256 << 20 // bytes of requests and answers
	freeOfCharge = 16 << 10  // of each, so that small requests work whatever others hold
	maxPreparing = 8
)

// budget counts bytes in memory, in all and by key. No key gets more than half of the limit.
type budget struct {
	mu    sync.Mutex
	total int
	byKey map[string]int
}

func (b *budget) take(key string, size, limit int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.total+size > limit || b.byKey[key]+size > limit/2 {
		return false
	}
	if b.byKey == nil {
		b.byKey = map[string]int{}
	}
	b.total += size
	b.byKey[key] += size
	return true
}

func (b *budget) release(key string, size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total -= size
	if b.byKey[key] -= size; b.byKey[key] == 0 {
		delete(b.byKey, key)
	}
}

// turns are taken to make an answer that may be large.
type turns chan struct{}

// memory is what all calls share. Each kind of work has its own turns, so that a slow store or git holds up no other.
type memory struct {
	inTransit                       budget
	encoding, reading, findingFiles turns
}

func newMemory() *memory {
	return &memory{encoding: make(turns, maxPreparing), reading: make(turns, maxPreparing), findingFiles: make(turns, maxPreparing)}
}

// prepare waits for a turn, unless the call has one. hold ends it.
func (c *call) prepare(kind turns) error {
	if c.turn != nil {
		return nil
	}
	select {
	case kind <- struct{}{}:
		c.turn = kind
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}

func (c *call) endTurn() {
	if c.turn != nil {
		<-c.turn
		c.turn = nil
	}
}

// hold charges the caller for bytes that stay in memory until the call ends.
func (c *call) hold(size int) error {
	c.endTurn()
	if size <= freeOfCharge {
		return nil
	}
	if !c.memory.inTransit.take(c.payer(), size, maxInTransit) {
		return problem.TooMany("requests and unread answers may take %d MiB for a token and %d MiB in all; "+
			"read or close some, or ask for less with limit", maxInTransit>>21, maxInTransit>>20)
	}
	c.held[c.payer()] += size
	return nil
}

// holdAnswer never refuses the answer to a write, which has happened by then.
func (c *call) holdAnswer(size int) error {
	if err := c.hold(size); err != nil && c.r.Method == http.MethodGet {
		return err
	}
	return nil
}

// payer is the caller's token. All who have none share one part of the budget.
func (c *call) payer() string {
	if c.caller == nil {
		return ""
	}
	return c.caller.ID
}

func (c *call) release() {
	c.endTurn()
	for payer, size := range c.held {
		c.memory.inTransit.release(payer, size)
	}
}
