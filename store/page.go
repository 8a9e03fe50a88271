package store

import (
	"context"
	"errors"
)

const (
	maxPageBytes = 32 << 20  // a page ends early once it lists this much
	maxPageSkips = 10_000    // or has passed over this many documents
	maxPageHeld  = 256 << 10 // of its documents, in memory
)

// Page is a part of a list of JSON documents. It holds the first few, and reads
// the others as they are wanted, so that a slow reader ties up little memory.
type Page struct {
	Next string // empty on the last page

	items         []item
	size          int
	held, largest int
	skipped       int
	edit          func([]byte) ([]byte, error)
}

// Pick says what to do with a document of a list. It must not keep the bytes. nil takes them all.
type Pick func(document []byte) Choice

// Choice is a Pick's answer.
type Choice int

// Stop also skips all the documents that follow.
const (
	Take Choice = iota
	Skip
	Stop
)

// offer adds a document if pick takes it, and reports whether the list goes on.
func (p *Page) offer(document []byte, it item, pick Pick) bool {
	choice := Take
	if pick != nil {
		choice = pick(document)
	}
	if choice == Take {
		p.add(document, it)
	} else {
		p.skipped++
	}
	return choice != Stop
}

// Edited makes Each hand out what edit makes of each document, and returns p.
func (p *Page) Edited(edit func(document []byte) ([]byte, error)) *Page {
	p.edit = edit
	return p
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

func (p *Page) full(limit int) bool {
	return len(p.items) >= limit || p.size >= maxPageBytes || p.skipped >= maxPageSkips
}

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
		if err == nil && p.edit != nil {
			it.document, err = p.edit(it.document)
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
