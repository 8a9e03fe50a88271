package store

import (
	"context"
	"fmt"
)

// writer commits in groups: whatever arrives during one commit shares the next.
type writer[T any] struct {
	jobs chan job[T]
	stop chan struct{}
	done chan struct{}
}

type job[T any] struct {
	work   T
	result chan error
}

const maxGroup = 1024

var errClosed = fmt.Errorf("%w: it is closed", ErrUnavailable)

func newWriter[T any](commit func([]T) error) *writer[T] {
	w := &writer[T]{jobs: make(chan job[T]), stop: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(w.done)
		for {
			select {
			case <-w.stop:
				return
			case first := <-w.jobs:
				work, results := w.gather(first)
				err := commit(work)
				for _, result := range results {
					result <- err
				}
			}
		}
	}()
	return w
}

func (w *writer[T]) gather(j job[T]) (work []T, results []chan error) {
	for {
		work, results = append(work, j.work), append(results, j.result)
		if len(work) == maxGroup {
			return work, results
		}
		select {
		case j = <-w.jobs:
		default:
			return work, results
		}
	}
}

// do waits for its group's commit. ctx can end the wait for a turn, but not the commit.
func (w *writer[T]) do(ctx context.Context, work T) error {
	result := make(chan error, 1)
	select {
	case w.jobs <- job[T]{work, result}:
		return <-result
	case <-w.stop:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *writer[T]) close() {
	close(w.stop)
	<-w.done
}
