package hub

import (
	"fmt"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/store"
)

// An agent closes a batch after the snapshot that fills it, so one may be that much over.
const (
	maxBatch = wire.BatchSize + wire.MaxSnapshot + 1024
	maxItems = 10 * wire.BatchItems
)

// receive checks a batch while those before it are being committed.
func (l *link) receive(b *wire.Batch, reserved int) error {
	if len(b.Data) > maxBatch {
		return fmt.Errorf("a batch of %d bytes is over the limit of %d", len(b.Data), maxBatch)
	}
	l.free(reserved - len(b.Data))
	items, err := wire.Items(b.Data)
	if err != nil {
		return err
	}
	if len(items) > maxItems {
		return fmt.Errorf("a batch of %d snapshots is over the limit of %d", len(items), maxItems)
	}
	batch := l.hub.Registry.Admit(&l.agent, b, items)
	batch.Stored = l.hub.OnStored
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unacked++; l.unacked > wire.Window {
		return fmt.Errorf("more than %d batches are unacknowledged", wire.Window)
	}
	l.batches, l.waiting = append(l.batches, batch), l.waiting+len(b.Data)
	if !l.storing {
		l.storing = true
		l.workers.Go(l.storeBatches)
	}
	return nil
}

func (l *link) storeBatches() {
	for {
		l.mu.Lock()
		batches, size := l.batches, l.waiting
		if l.storing = len(batches) > 0; !l.storing {
			l.mu.Unlock()
			return
		}
		l.batches, l.waiting = nil, 0
		l.mu.Unlock()
		if !l.commit(batches) {
			return
		}
		l.free(size)
		l.mu.Lock()
		l.unacked -= len(batches)
		l.mu.Unlock()
		if err := l.conn.Send(wire.Message{Ack: &wire.Ack{Seq: batches[len(batches)-1].Seq}}); err != nil {
			l.end(err)
			return
		}
	}
}

// commit keeps trying while the store is full or away. The agent spools meanwhile.
func (l *link) commit(batches []store.Batch) bool {
	for failures := 0; ; failures++ {
		err := l.hub.Store.Append(l.ctx, batches)
		if err == nil {
			return true
		}
		if l.hub.Failures.Add(1); failures == 0 && l.ctx.Err() == nil {
			l.hub.Log.Error("snapshots cannot be stored, and stay with their agent", "agent", l.agent.Name, "error", err)
		}
		if !mirror.Sleep(l.ctx, wire.Backoff(failures)) {
			return false
		}
	}
}
