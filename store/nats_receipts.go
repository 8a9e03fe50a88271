package store

import (
	"errors"
	"slices"
	"time"
)

// A receipt is the calls of Batch.Stored that are due if one source's part of an atomic batch is committed.
type receipt struct {
	source    string
	after     uint64    // the sequence number of the mark that it replaces
	at        time.Time // of the new mark, which tells it from another server's
	stored    func([]byte)
	documents [][]byte
}

// receipts are those whose commit is in doubt, as when NATS's leader is lost
// before it answers. Only the appender uses them.
type receipts []receipt

// doubtFor bounds the wait for a source that has gone to another server.
const doubtFor = 10 * time.Minute

func (r *receipt) issue() {
	for _, document := range r.documents {
		r.stored(document)
	}
}

// conclude takes the result of a commit, and returns it.
func (doubtful *receipts) conclude(due []receipt, err error) error {
	for _, r := range due {
		switch {
		case r.stored == nil || errors.Is(err, ErrConflict):
		case err == nil:
			r.issue()
		default:
			*doubtful = append(*doubtful, r)
		}
	}
	return err
}

// settle ends each doubt whose mark has moved on since.
func (doubtful *receipts) settle(marks map[string]*versioned[mark]) {
	*doubtful = slices.DeleteFunc(*doubtful, func(r receipt) bool {
		m := marks[r.source]
		if m == nil || m.seq == r.after {
			return time.Since(r.at) > doubtFor
		}
		if m.value.Time.Equal(r.at) {
			r.issue()
		}
		return true
	})
}
