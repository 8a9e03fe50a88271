package hub

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxUnstored bounds the bytes of all agents' batches, from when they are read until they are stored.
	// A commit takes some three times as much again.
	maxUnstored = 64 << 20

	// roomTime is how long a batch may wait to be read. Nothing else is read from its agent meanwhile, pings
	// included, so this is under wire.Silence less one ping: the agent is still there to be told why.
	roomTime = 15 * time.Second
)

var errNoRoom = fmt.Errorf("the server has %d MiB of snapshots that its store has yet to take", maxUnstored>>20)

// room is given out in the order that it is asked for, so every agent gets its turn.
type room struct {
	once  sync.Once
	bytes *semaphore.Weighted
}

func (r *room) get() *semaphore.Weighted {
	r.once.Do(func() { r.bytes = semaphore.NewWeighted(maxUnstored) })
	return r.bytes
}

func (l *link) reserve(size int) error {
	ctx, cancel := context.WithTimeoutCause(l.ctx, roomTime, errNoRoom)
	defer cancel()
	if l.hub.room.get().Acquire(ctx, int64(size)) != nil {
		return context.Cause(ctx)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reserved += size
	return nil
}

func (l *link) free(size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reserved -= size
	l.hub.room.get().Release(int64(size))
}
