package store

import (
	"context"
	"errors"
)

const (
	maxPageBytes = 32 << 20  // a page ends early once it lists this much
	maxPageHeld  = 256 << 10 // of its documents, in memory
)

// Page is a part of a list of JSON documents. It holds the first few, and reads
// the others as they are wanted, so that a slow reader ties up little memory.
type Page struct {
	Next string // empty on the last page

	items         []item
	size          int
	held, largest int
}

// An item is a document, or else the way to read it.
type item struct {
	document []byte
	read     func(context.Context) ([]byte, error)
	time     uint64 // to sort by, where the store's own order will not do
}

// add takes a document that is good only during the call, and keeps a copy if there is room.
func (p *Page) add(document []byte, it item) {
	if p.size += len(document); p.held+len(document) <= maxPageHeld {
		p.held += len(document)
		it.document, it.read = append([]byte{}, document...), nil
	} else {
		p.largest = max(p.largest, len(document))
	}
	p.items = append(p.items, it)
}

// AddSnapshot lists a snapshot of a known size, which Each will read from s.
func (p *Page) AddSnapshot(s Store, id string, size int) {
	p.size, p.largest = p.size+size, max(p.largest, size)
	p.items = append(p.items, item{read: func(ctx context.Context) ([]byte, error) { return s.Snapshot(ctx, id) }})
}

func (p *Page) full(limit int) bool { return len(p.items) >= limit || p.size >= maxPageBytes }

// Memory is the most bytes of documents that the page holds at once, during Each.
func (p *Page) Memory() int { return p.held + p.largest }

// Each hands fn the documents in order, but for any that were removed since the page was listed.
func (p *Page) Each(ctx context.Context, fn func(document []byte) error) error {
	for _, it := range p.items {
		var err error
		if it.read != nil {
			it.document, err = it.read(ctx)
		}
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err == nil {
			err = fn(it.document)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
