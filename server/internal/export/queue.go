package export

import (
	"context"
	"slices"
	"sync"
)

// A queue holds snapshots for one reader. When it is full, the newest are dropped.
type queue struct {
	limit int
	wake  chan struct{}

	mu        sync.Mutex
	documents [][]byte
	bytes     int
	dropped   int // since the last take
}

func newQueue(limit int) *queue { return &queue{limit: limit, wake: make(chan struct{}, 1)} }

func (q *queue) push(document []byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bytes+len(document) > q.limit {
		q.dropped++
		return false
	}
	q.documents, q.bytes = append(q.documents, document), q.bytes+len(document)
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return true
}

func (q *queue) size() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes
}

// await returns true when there is something to take, and false when there is not and ctx has ended.
func (q *queue) await(ctx context.Context) bool {
	for q.size() == 0 && ctx.Err() == nil {
		select {
		case <-q.wake:
		case <-ctx.Done():
		}
	}
	return q.size() > 0
}

// take returns the oldest that fit the bounds, or one that does not.
func (q *queue) take(items, bytes int) (documents [][]byte, dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n, size := 0, 0
	for n < min(items, len(q.documents)) && (n == 0 || size+len(q.documents[n]) <= bytes) {
		n, size = n+1, size+len(q.documents[n])
	}
	documents, dropped = slices.Clone(q.documents[:n]), q.dropped
	clear(q.documents[:n])
	q.documents, q.bytes, q.dropped = q.documents[n:], q.bytes-size, 0
	return documents, dropped
}
